import { Counter, Histogram, Registry } from 'prom-client';
import type { Call, Via } from '#operations/registry';
import type { Outcome } from '#operations/toolbox';
import { VERSION } from '#operations/version';
import type { RunServices } from '#runs/run-services';
import { currentAt, isStale } from '#sources/sync/source-states';
import type { SourceStates } from '#sources/sync/source-states';
import { DefinitionTimes } from '../definition-times.js';
import type { Health, Notifier } from '../notify/notifier.js';
import { Gauges } from './gauges.js';
import { ProcessLabels } from './process-labels.js';
import { addRunGauges } from './run-gauges.js';

const INTERFACES: readonly Via[] = ['tool', 'rest', 'grpc', 'confirmation'];
const OUTCOMES = ['ok', 'refused', 'failed'] as const;

export interface ScrapeServices extends RunServices {
  sources: SourceStates;
  notifier: Notifier;
}

function addSourceGauges(gauges: Gauges, { catalog, sources, now }: ScrapeServices): void {
  const stale = gauges.add('source_stale', '1 if recent runs of the source may be missing.', 'source');
  const failing = gauges.add('source_failing', '1 if the last sync of the source failed.', 'source');
  const age = gauges.add(
    'source_age_seconds',
    "The time since the source's runs were last known to be complete.",
    'source',
  );
  for (const definition of catalog.of('Source').sorted()) {
    const [source, state] = [definition.slug, sources.of(definition)];
    stale.set({ source }, Number(isStale(definition, state, now())));
    failing.set({ source }, Number(Boolean(state.error)));
    const at = currentAt(definition, state);
    if (at !== undefined) age.set({ source }, (now() - at) / 1000);
  }
}

function addNotificationGauges(gauges: Gauges, healths: Health[]): void {
  const failing = gauges.add('notification_failing', '1 if the notification cannot be delivered.', 'notification');
  const waiting = gauges.add('notification_pending', 'Messages that are still to be delivered.', 'notification');
  const givenUp = gauges.add('notification_abandoned', 'Messages given up in the last 24 hours.', 'notification');
  for (const { definition, problem, pending, abandoned } of healths) {
    const labels = { notification: definition.slug };
    failing.set(labels, Number(problem !== undefined));
    waiting.set(labels, pending);
    givenUp.set(labels, abandoned);
  }
}

/** Measures this process's calls, and adds what the views and the log say at each scrape. */
export class Exporter {
  private readonly registry = new Registry();
  private readonly labels = new ProcessLabels();
  private readonly times = new DefinitionTimes();
  private readonly latency = new Histogram({
    name: 'runlens_request_duration_seconds',
    help: 'How long operations took.',
    labelNames: ['operation', 'interface'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    registers: [this.registry],
  });
  private readonly requests = new Counter({
    name: 'runlens_requests_total',
    help: 'Calls of operations. A failed one is a fault of Runlens itself.',
    labelNames: ['interface', 'outcome'],
    registers: [this.registry],
  });

  constructor() {
    // Prometheus sees no increase in a series that begins at 1.
    for (const via of INTERFACES) for (const outcome of OUTCOMES) this.requests.inc({ interface: via, outcome }, 0);
  }

  record({ operation, via }: Call, { status }: Outcome, durationMs: number): void {
    // The caller chooses the name of a tool that does not exist.
    this.latency.observe({ operation: operation?.name ?? 'unknown', interface: via }, durationMs / 1000);
    this.requests.inc({ interface: via, outcome: status < 400 ? 'ok' : status < 500 ? 'refused' : 'failed' });
  }

  async scrape(services: ScrapeServices): Promise<string> {
    const gauges = new Gauges();
    gauges.add('build_info', 'Always 1.', 'version').set({ version: VERSION }, 1);
    gauges.add('resident_memory_bytes', "The process's resident memory.").set(process.memoryUsage.rss());
    gauges
      .add('view_lag_events', 'Events that the views have yet to apply, counted up to 2,000.')
      .set(await services.follower.lag());
    addNotificationGauges(gauges, await services.notifier.health());
    await this.times.catchUp(services);
    addSourceGauges(gauges, services);
    addRunGauges(gauges, this.labels, this.times, services);
    return Registry.merge([gauges.registry, this.registry]).metrics();
  }
}
