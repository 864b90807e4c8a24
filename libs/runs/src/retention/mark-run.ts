import type { NewEvent } from '#event-log/event-log';
import type { StartFacts } from '../engine-events.js';
import { describe } from '../state/run-state.js';
import type { RunState } from '../state/run-state.js';
import { LOGS_REMOVED, RUN_EXPIRED } from './markers.js';
import type { LogsRemoved, RunExpired } from './markers.js';

/** What is to go. Retention takes only runs that finished before `before`. */
export type Removal = { what: 'logs' | 'runs'; before: number } | { what: 'purge'; by: string };

/** When the run last finished; Infinity while its latest attempt has not. */
function endOf({ attempts, latestAttempt }: RunState): number {
  if (!attempts.get(latestAttempt)?.finish) return Infinity;
  return Math.max(...[...attempts.values()].map(({ finish, activeAt }) => finish?.at ?? activeAt));
}

/** The engine reads an unfinished run's events back, and goes on writing its logs. */
export function isExecuting({ attempts, latestAttempt, identities }: RunState): boolean {
  return identities.size === 0 && attempts.size > 0 && !attempts.get(latestAttempt)!.finish;
}

function expiryOf(run: RunState, before: number, at: number): RunExpired {
  const { sender, key, via, imported, descriptions, removed } = run;
  const attempts = [...run.attempts.values()];
  const to = endOf(run);
  return {
    at,
    origin: { sender, key, via, imported },
    entity: describe(run).entity,
    from: Math.min(removed?.expired?.from ?? to, to, ...attempts.map(({ firstAt }) => firstAt)),
    to: Math.max(removed?.expired?.to ?? to, to, ...attempts.map(({ startedAt = to }) => startedAt)),
    until: Math.max(before, latestTimeOf(run)),
    marks: descriptions.flatMap(({ type, identity }) => (type === 'RunDescribed' && identity) || []),
    request: (descriptions[0] as Partial<StartFacts> | undefined)?.request,
    purged: removed?.purged,
  };
}

/** Clocks differ, so a step may end after its run. */
function latestTimeOf({ attempts }: RunState): number {
  let latest = 0;
  for (const { activeAt, steps } of attempts.values()) {
    latest = Math.max(latest, activeAt);
    for (const { tries } of steps.values())
      for (const { finish } of tries.values()) latest = Math.max(latest, finish?.at ?? 0);
  }
  return latest;
}

/** The marker that the removal calls for in this run, if any. */
export function markerFor(run: RunState, removal: Removal, at: number): NewEvent<LogsRemoved | RunExpired> | undefined {
  const attempt = run.latestAttempt;
  if (removal.what === 'purge') {
    const data = { at, reason: 'purged', attempt, by: removal.by } as const;
    const { purged } = run.removed ?? {};
    const isMarked = purged?.at === at && purged.attempt === attempt && !run.holdsLogs;
    return attempt === 0 || isMarked || isExecuting(run) ? undefined : { type: LOGS_REMOVED, version: 1, data };
  }
  if (endOf(run) >= removal.before) return undefined;
  if (removal.what === 'runs') return { type: RUN_EXPIRED, version: 1, data: expiryOf(run, removal.before, at) };
  return run.holdsLogs ? { type: LOGS_REMOVED, version: 1, data: { at, reason: 'expired', attempt } } : undefined;
}
