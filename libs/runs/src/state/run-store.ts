import { LRUCache } from 'lru-cache';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Sealer } from '#event-log/sealer';
import { Redactor } from '#evidence/redactor';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import type { Finding, RunEvent } from '../events.js';
import { isExpired } from '../retention/evolve-removed.js';
import { RUN_EXPIRED, takesBack } from '../retention/markers.js';
import { asRemoved } from '../retention/purged-form.js';
import { sealedInputsOf } from './inputs.js';
import { splitAttempts } from './resumptions.js';
import { emptyRun, evolve } from './run-state.js';
import type { Attempt, RunState } from './run-state.js';

const CACHE_BYTES = 64 * 1024 * 1024;

export function runUuidOf(stream: string): string {
  return stream.slice(stream.indexOf('-') + 1);
}

/** What arrived before the parameter that names a secret was stored with that secret in it. */
function maskEarlier(run: RunState, redactor: Redactor): void {
  for (const description of run.descriptions) {
    const { url, labels, parameters, context, initiator } = description;
    Object.assign(description, redactor.knownIn({ url, labels, parameters, context, initiator }));
  }
  const { whole, endings = [] } = run.resumptions ?? {};
  for (const { ending, steps } of [...run.attempts.values(), ...(whole ? [whole] : [])]) {
    for (const step of steps.values()) step.title &&= redactor.known(step.title);
    const tries = [...steps.values()].flatMap((step) => [...step.tries.values()]);
    for (const finish of [ending, ...endings, ...tries.map((own) => own.finish)]) {
      if (finish?.message) finish.message = redactor.known(finish.message);
    }
  }
}

/** The states of runs, folded from the log. Recent ones are kept, so that a long run is not folded again per event. */
export class RunStore {
  private readonly cache = new LRUCache<string, RunState>({
    maxSize: CACHE_BYTES,
    // The cache drops what exceeds it, and the longest runs would be folded again for every event.
    sizeCalculation: (run) => Math.min(run.weight, CACHE_BYTES / 2),
  });
  private expiries = 0;

  constructor(
    private readonly log: EventLog,
    private readonly sealer: Sealer,
  ) {}

  /** The run as the log has it now. One that does not exist has revision 0. */
  async load(uuid: string): Promise<RunState> {
    for (;;) {
      const [known, expiries] = [this.cache.get(uuid), this.expiries];
      let run = known ?? emptyRun(uuid);
      let events = await this.log.read(RUN_STREAM + uuid, { from: run.revision + 1 });
      if (events.some(takesBack)) {
        events = asRemoved(await this.log.read(RUN_STREAM + uuid));
        run = emptyRun(uuid);
        if (events[0]!.type === RUN_EXPIRED) run.revision = events[0]!.revision - 1;
      }
      this.take(run, events);
      if (run.revision > 0 && !isExpired(run))
        this.take(run, await this.log.read(FINDING_STREAM + uuid, { from: run.findingRevision + 1 }));
      // The index writes from the state that is kept, so that must have its findings, and never replace a later one.
      if (this.cache.peek(uuid) !== known) continue;
      // A run that expired during the read has left no state to tell by.
      return events.length > 0 && (known || expiries === this.expiries) ? this.keep(run) : run;
    }
  }

  /** The run as some of its events tell it, with no findings. Secrets that were named later are masked all the same. */
  async past(run: RunState, counts: (event: StoredEvent<RunEvent>) => boolean): Promise<RunState> {
    const past = emptyRun(run.uuid);
    const stored = (await this.log.read(RUN_STREAM + run.uuid, { limit: run.revision })) as StoredEvent<RunEvent>[];
    for (const { type, data, recordedAt } of stored.filter(counts))
      evolve(past, Object.assign(data, { type }), recordedAt);
    splitAttempts(past);
    const { sender, key, sealed, imported, removed } = run;
    maskEarlier(past, new Redactor(this.secretsOf(run)));
    return Object.assign(past, { sender, key, sealed, imported, removed });
  }

  /** The run, at least as the views have it. */
  latest(uuid: string): RunState | Promise<RunState> {
    return this.cache.get(uuid) ?? this.load(uuid);
  }

  /** The run, at least up to these events of it. The log is read only if earlier ones are missing. */
  advance(uuid: string, events: StoredEvent[]): RunState | Promise<RunState> {
    const run = this.cache.get(uuid) ?? emptyRun(uuid);
    return !events.some(takesBack) && this.take(run, events) && run.revision > 0 ? this.keep(run) : this.load(uuid);
  }

  /** For a run that has expired. */
  forget(uuid: string): void {
    this.expiries++;
    this.cache.delete(uuid);
  }

  /** The secrets that the run's parameters held. */
  secretsOf(run: RunState): string[] {
    return run.sealed.flatMap((sealed) => this.sealer.openJson(sealed) as string[]);
  }

  /** Tells whether two attempts were given the same secrets, and nothing else about them. */
  secretsDigestOf(run: RunState, attempt: Attempt): string {
    const given = sealedInputsOf(run, attempt).flatMap((sealed) => this.sealer.openJson(sealed) as string[]);
    return given.length === 0 ? '' : this.sealer.digest(JSON.stringify([...new Set(given)].toSorted()));
  }

  /** Applies those of the events that come next. False if there is a gap before one. */
  private take(run: RunState, events: StoredEvent[]): boolean {
    const weight = run.weight;
    let whole = true;
    for (const { stream, revision, type, data, recordedAt } of events) {
      const isFinding = stream.startsWith(FINDING_STREAM);
      const next = (isFinding ? run.findingRevision : run.revision) + 1;
      whole = revision <= next;
      if (!whole) break;
      if (revision < next) continue;
      if (isFinding) {
        // An expired run's findings may not be deleted yet, and their revisions will be given out again.
        if (isExpired(run)) continue;
        run.findings.set((data as Finding).log, data as Finding);
        run.findingRevision++;
      } else {
        const event = Object.assign(data as RunEvent, { type });
        evolve(run, event, recordedAt);
        if (event.sealed && event.identity && revision > 1) maskEarlier(run, new Redactor(this.secretsOf(run)));
      }
    }
    if (run.weight !== weight) splitAttempts(run);
    return whole;
  }

  private keep(run: RunState): RunState {
    // The cache weighs an entry only when it is added.
    this.cache.delete(run.uuid);
    // Under retention, expired runs would in time fill the whole cache.
    if (!isExpired(run)) this.cache.set(run.uuid, run);
    return run;
  }
}
