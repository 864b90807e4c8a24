import type { StoredEvent } from '#event-log/event-log';
import { logStreamOf } from '../logs/step-log.js';
import type { RunEvent } from '../events.js';

/** Both stand in the run's own stream, so that whatever else writes to the run comes either before or after them. */
export const LOGS_REMOVED = 'LogsRemoved';
export const RUN_EXPIRED = 'RunExpired';
export const REMOVAL_STREAM = 'removals';
/** In the stream of orders: all before it are carried out. */
export const REMOVALS_ENDED = 'RemovalsEnded';

export interface RemovalsEnded {
  /** The bytes of a purge may still be in the log's storage. */
  owesScrub?: boolean;
  /** The revision of the latest order to purge. Orders are deleted, so a node that was down learns of it only here. */
  lastPurge?: number;
}

/** All the logs that the run had so far are gone. */
export interface LogsRemoved {
  at: number;
  reason: 'expired' | 'purged';
  /** The run's latest attempt then. */
  attempt: number;
  by?: string;
}

/** All that is left of a run: its stream is cut off before this event. */
export interface RunExpired {
  at: number;
  origin: NonNullable<RunEvent['origin']>;
  entity?: string;
  /** Its earliest and latest times. */
  from: number;
  to: number;
  /** Only what happens after this is news of the run. */
  until: number;
  /** The identities by which a sync knows that it has pulled the run. */
  marks: string[];
  /** The digest of what its idempotency key asked for. */
  request?: string;
  purged?: LogsRemoved;
}

/** What a run's markers say. */
export interface Removed {
  /** By stream. */
  logs: Map<string, LogsRemoved>;
  purged?: LogsRemoved;
  expired?: RunExpired;
}

export function isPurge({ type, data }: StoredEvent): boolean {
  return type === LOGS_REMOVED && (data as LogsRemoved).reason === 'purged';
}

/** Whether the event takes back some of those before it, so that a state folded from them is of no use. */
export function takesBack(event: StoredEvent): boolean {
  return event.type === RUN_EXPIRED || isPurge(event);
}

/** The streams in which these events of a run may have log text. A probe writes to a try that claims no log. */
export function logStreamsIn(uuid: string, events: StoredEvent[]): string[] {
  const streams = (events as StoredEvent<RunEvent & { step: string; attempt?: number }>[])
    .filter(({ type, data }) => type === 'LogStarted' || data.logged || (type === 'StepStarted' && !data.identity))
    .map(({ data }) => logStreamOf(uuid, data.runAttempt ?? 1, data.step, data.attempt ?? 1));
  return [...new Set(streams)];
}
