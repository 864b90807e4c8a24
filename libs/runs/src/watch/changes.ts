import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Position, StoredEvent } from '#event-log/event-log';
import { BeyondEnd } from '#event-log/storage-errors';
import { jsonBytes } from '#operations/json';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { runUuidOf } from '../state/run-store.js';
import { positionLost } from './position.js';

const SCAN_EVENTS = 1000;

export interface Changes {
  items: RunRow[];
  position: Position;
  hasMore: boolean;
}

/** How much one answer holds. Its first row may pass `bytes`. */
export interface Room {
  rows: number;
  bytes: number;
}

/** A run's row as it stands, if the caller sees it and asked for it. */
export type RowOf = (uuid: string) => RunRow | undefined;

/** Adds the events' runs to `rows` while there is room, and tells how many of the events that covers. */
function take(rows: Map<string, RunRow>, events: StoredEvent[], rowOf: RowOf, room: Room): number {
  const seen = new Set<string>();
  let bytes = jsonBytes([...rows.values()]);
  for (const [i, { stream }] of events.entries()) {
    const uuid = runUuidOf(stream);
    const row = seen.has(uuid) ? undefined : rowOf(uuid);
    seen.add(uuid);
    if (!row) continue;
    const before = rows.get(uuid);
    const count = rows.size + (before ? 0 : 1);
    bytes += jsonBytes(row) - (before ? jsonBytes(before) : -1);
    if (count > 1 && (count > room.rows || bytes > room.bytes)) return i;
    rows.set(uuid, row);
  }
  return events.length;
}

/**
 * The runs that changed after a position, in the order of their first change. It reads on until the answer is full or
 * the log ends, so that where an answer stops never depends on the runs that are left out of it. `view` is asked anew
 * for each stretch of the log, since the index and the caller's rights move meanwhile.
 */
export async function changesAfter(
  after: Position,
  view: () => RowOf,
  room: Room,
  { log, follower, index }: RunServices,
): Promise<Changes> {
  let [rows, position, size] = [new Map<string, RunRow>(), after, room.rows * 2];
  const answer = (hasMore: boolean): Changes => ({ items: [...rows.values()], position, hasMore });
  for (;;) {
    const batch = await log.follow(index.prefixes, position, size).catch((error: unknown) => {
      throw error instanceof BeyondEnd ? positionLost() : error;
    });
    // A row must hold every event that the position passes.
    if (batch.events.length > 0) await follower.catchUp();
    const more = new Map(rows);
    const covered = take(more, batch.events, view(), room);
    if (covered < batch.events.length) {
      if (covered === 0) return answer(true);
      // The log gives a position only for the end of a batch, so the part that fits is read again.
      size = covered;
      continue;
    }
    [rows, position, size] = [more, batch.position, Math.min(size * 2, SCAN_EVENTS)];
    if (batch.atEnd) return answer(false);
    await nextTurn();
    if (index.watchers.ended) return answer(true);
  }
}
