import type { EventLog, Position, StoredEvent } from './event-log.js';

const READ_EVENTS = 2000;

/** All at once, so the position must be a recent one. It stops early once it has `enough`. */
export async function eventsAfter(
  log: EventLog,
  prefixes: readonly string[],
  after: Position | null,
  enough = Infinity,
): Promise<StoredEvent[]> {
  const events: StoredEvent[] = [];
  for (let position = after; events.length < enough;) {
    const batch = await log.follow(prefixes, position, Math.min(READ_EVENTS, enough - events.length));
    events.push(...batch.events);
    if (batch.atEnd) break;
    position = batch.position;
  }
  return events;
}

/** Positions cannot be compared, so these are found as the events after the one, less those after the other. */
export async function eventsBetween(
  log: EventLog,
  prefixes: readonly string[],
  after: Position | null,
  until: Position,
): Promise<StoredEvent[]> {
  const nameOf = ({ stream, revision }: StoredEvent): string => `${revision} ${stream}`;
  const events = await eventsAfter(log, prefixes, after);
  const later = new Set((await eventsAfter(log, prefixes, until)).map(nameOf));
  return events.filter((event) => !later.has(nameOf(event)));
}
