import type { Catalog } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import type { EventLog } from '#event-log/event-log';
import type { Follower } from '#event-log/follower';
import type { Sealer } from '#event-log/sealer';
import { RunIndex } from './index/run-index.js';
import { Watchers } from './index/watchers.js';
import { LogStore } from './logs/log-store.js';
import { Recorder } from './report/recorder.js';
import { ExpiredRuns } from './retention/expired-runs.js';
import { RunStore } from './state/run-store.js';

export type SourceLimits = ReadonlyMap<string, Readonly<Record<string, string>>>;

/** A source whose runs after `since` may be missing. */
export interface Silence {
  source: string;
  since: number;
  entities: Defined<'Entity'>[];
  hint: string;
}

export interface Foundation {
  storeId: string;
  /** Differs after each restore. */
  era?: string;
  log: EventLog;
  /** Other nodes write to the log too. */
  isShared: boolean;
  follower: Follower;
  catalog: Catalog;
  sealer: Sealer;
  now: () => number;
  /** By source and fact: why that source lacks the fact, where more can be said than that it was not reported. */
  sourceLimits: SourceLimits;
  silences: () => Silence[];
  /** Whether the engine is executing the run on definitions that have been changed since. */
  isOutdated: (uuid: string) => boolean;
}

export interface RunServices extends Foundation {
  runs: RunStore;
  logs: LogStore;
  index: RunIndex;
  expired: ExpiredRuns;
  recorder: Recorder;
}

export function createRunServices(foundation: Foundation): RunServices {
  const { log, follower, sealer, isShared } = foundation;
  const runs = new RunStore(log, sealer);
  const logs = new LogStore(log, sealer, isShared);
  if (isShared) follower.listeners.add((events) => logs.hear(events));
  const watchers = new Watchers();
  const expired = follower.add((db) => new ExpiredRuns(db));
  const index = follower.add((db) => new RunIndex(db, runs, watchers, isShared));
  return { ...foundation, runs, logs, index, expired, recorder: new Recorder(log, runs, logs, sealer, isShared) };
}
