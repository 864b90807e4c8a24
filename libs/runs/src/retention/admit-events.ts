import type { JsonObject } from '#operations/json';
import type { RunEvent } from '../events.js';
import { logStreamOf } from '../logs/step-log.js';
import type { CheckedEvent } from '../report/check-event.js';
import { stepIdOf } from '../report/stored-form.js';
import type { RunState } from '../state/run-state.js';
import { isExpired, purgeOf } from './evolve-removed.js';
import { purgedForm } from './purged-form.js';

const PROGRESS = new Set(['RunStarted', 'RunFinished', 'StepQueued', 'StepStarted', 'StepFinished']);

function wasPurged(run: RunState, { at, runAttempt = 1 }: Pick<RunEvent, 'at' | 'runAttempt'>): boolean {
  return at <= (purgeOf(run, runAttempt)?.at ?? -Infinity);
}

/**
 * The reported events that do not bring back what was removed. An expired run that its system takes up again is no
 * longer an old run, and is recorded anew.
 */
export function admitted(run: RunState, events: CheckedEvent[]): CheckedEvent[] {
  const { removed } = run;
  if (!removed) return events;
  if (isExpired(run) && !events.some(({ type, at }) => PROGRESS.has(type) && at > removed.expired!.until)) return [];
  return events.filter(
    (event) =>
      event.type !== 'LogAppended' ||
      !(
        wasPurged(run, event) ||
        removed.logs.has(logStreamOf(run.uuid, event.runAttempt ?? 1, stepIdOf(event.step), event.attempt ?? 1))
      ),
  );
}

/** Another snapshot of a purged run tells the same things in events that are new. */
export function withoutPurged(run: RunState, fresh: RunEvent[]): RunEvent[] {
  if (!run.removed?.purged) return fresh;
  return fresh.map((event) =>
    wasPurged(run, event)
      ? (purgedForm(event.type, event as unknown as JsonObject, false) as unknown as RunEvent)
      : event,
  );
}
