import { randomBytes } from 'node:crypto';
import type { EventLog, NewEvent, StoredEvent } from '#event-log/event-log';
import { Refusal } from '#operations/refusal';

export const STORE_STREAM = 'store';
const CLOSED = 'StoreClosed';
const RESTORED = 'StoreRestored';

export type Work = 'migrate' | 'restore' | 'restore --in-place';

/** While this is the last event of its stream, no node starts on the log. */
export interface StoreClosed {
  /** The command that is at work on the log. */
  by: Work;
  /** The era that begins when it has finished. */
  era: string;
}

const newEra = (): string => randomBytes(6).toString('base64url');

export function closing(by: Work): NewEvent<StoreClosed> {
  return { type: CLOSED, version: 1, data: { by, era: newEra() } };
}

/** The command that closed the store, if this is the event with which it did. */
export function closerIn(event: StoredEvent | undefined): Work | undefined {
  return event?.type === CLOSED ? (event.data as StoreClosed).by : undefined;
}

/** The stream of a store that must be there. */
export async function readStore(log: EventLog, where: string): Promise<StoredEvent[]> {
  const events = await log.read(STORE_STREAM);
  if (events.length > 0) return events;
  throw new Refusal(404, 'NOT_FOUND', `The event log ${where} holds no store.`, 'Check RUNLENS_EVENT_LOG.');
}

/** `events` are those of the store's stream. */
export function checkOpen(events: StoredEvent[], where: string): void {
  const by = closerIn(events.at(-1));
  if (!by) return;
  const message = `The event log ${where} is not ready: runlens ${by} has not finished with it.`;
  throw new Refusal(409, 'LOG_UNFINISHED', message, 'Wait for that command. If it was cut off, run it again.');
}

/**
 * From here on the log holds other events than the one that it was copied from, in the same places. It also opens a
 * store that was `closed`, unless another command has taken that over since.
 */
export async function noteRestore(log: EventLog, closed?: StoredEvent<StoreClosed>): Promise<void> {
  const revision = closed?.revision ?? (await log.read(STORE_STREAM)).length;
  await log.append(STORE_STREAM, revision, [
    { type: RESTORED, version: 1, data: { era: closed?.data.era ?? newEra() } },
  ]);
}

/** Closes a store whose stream has these events. */
export async function closeStore(log: EventLog, events: StoredEvent[], by: Work): Promise<StoredEvent<StoreClosed>> {
  const event = closing(by);
  await log.append(STORE_STREAM, events.length, [event]);
  return { ...event, stream: STORE_STREAM, revision: events.length + 1, recordedAt: Date.now() };
}
