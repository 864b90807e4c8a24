import type { RunEvent } from '../events.js';
import { logStreamOf } from '../logs/step-log.js';
import { LOGS_REMOVED, RUN_EXPIRED } from './markers.js';
import type { LogsRemoved, Removed, RunExpired } from './markers.js';

interface Logging {
  number: number;
  logsOf?: number;
  steps: Map<string, { id: string; tries: Map<number, { number: number; logStartedAt?: number }> }>;
}

/** The parts of a run's state that markers read and change. */
interface MarkedRun {
  uuid: string;
  revision: number;
  abandoned: number[];
  weight: number;
  attempts: Map<number, Logging>;
  resumptions?: { whole: Logging };
  holdsLogs?: boolean;
  removed?: Removed;
}

function* logStreamsOf({ uuid, attempts, resumptions }: MarkedRun): Generator<string> {
  for (const { number, logsOf = number, steps } of [...attempts.values(), ...(resumptions ? [resumptions.whole] : [])])
    for (const step of steps.values())
      for (const own of step.tries.values())
        if (own.logStartedAt !== undefined) yield logStreamOf(uuid, logsOf, step.id, own.number);
}

/** Applies the event if it is a marker, and tells whether it was. */
export function evolveRemoved(run: MarkedRun, event: RunEvent): boolean {
  const type: string = event.type;
  if (type === RUN_EXPIRED) {
    const expired = event as unknown as RunExpired;
    run.removed = { logs: new Map(), expired, purged: expired.purged };
    run.abandoned = Array.from({ length: run.revision }, (_, i) => i + 1);
    run.weight += 8 * run.revision;
  } else if (type === LOGS_REMOVED) {
    const marker = event as unknown as LogsRemoved;
    const removed: Removed = (run.removed ??= { logs: new Map() });
    const isPurge = marker.reason === 'purged';
    if (isPurge) removed.purged = marker;
    for (const stream of logStreamsOf(run)) if (isPurge || !removed.logs.has(stream)) removed.logs.set(stream, marker);
    run.holdsLogs = false;
  } else if (type === 'LogStarted' || event.logged) run.holdsLogs = true;
  return type === RUN_EXPIRED || type === LOGS_REMOVED;
}

/** Whether nothing is left of the run but the word that it expired. */
export function isExpired({ removed, attempts }: MarkedRun): boolean {
  return removed?.expired !== undefined && attempts.size === 0;
}

/** The purge that took this attempt's messages, if one did. */
export function purgeOf({ removed }: MarkedRun, attempt: number): LogsRemoved | undefined {
  return removed?.purged && attempt <= removed.purged.attempt ? removed.purged : undefined;
}
