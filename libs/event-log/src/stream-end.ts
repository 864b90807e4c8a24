import type { EventLog, StoredEvent } from './event-log.js';

export async function lastEvent(log: EventLog, stream: string): Promise<StoredEvent | undefined> {
  const [last] = await log.read(stream, { backward: true, limit: 1 });
  return last;
}

/** The revision that the next append to the stream must expect. */
export async function lastRevision(log: EventLog, stream: string): Promise<number> {
  return (await lastEvent(log, stream))?.revision ?? 0;
}
