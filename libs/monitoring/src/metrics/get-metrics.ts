import type { Operation } from '#operations/operation';
import { Refusal } from '#operations/refusal';
import { Document } from '#operations/toolbox';
import type { ScrapeServices } from './exporter.js';
import type { Meter } from './meter.js';

const PROMETHEUS_TEXT = 'text/plain; version=0.0.4';

// oxlint-disable-next-line typescript/no-extraneous-class
class NoInput {}

export const getMetrics: Operation<NoInput, ScrapeServices & { meter: Meter }> = {
  name: 'get_metrics',
  description:
    "Metrics in Prometheus's text format, as /metrics serves them. It needs global read. To ask about runs, use list_process_runs.",
  kind: 'read',
  collection: 'explore',
  permission: 'read',
  route: { method: 'GET', path: '/metrics', answers: PROMETHEUS_TEXT },
  input: NoInput,
  async handle(_input, { rights }, services) {
    if (!rights.can('read')) {
      const message = "Metrics tell of everyone's runs, so they need the permission read globally.";
      throw new Refusal(403, 'FORBIDDEN', message, 'Ask an admin to bind the viewer role with no scope.');
    }
    return new Document(PROMETHEUS_TEXT, await (await services.meter.start()).scrape(services));
  },
};
