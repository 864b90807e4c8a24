import { LRUCache } from 'lru-cache';
import type { ReadOptions, StoredEvent } from '../event-log.js';
import { EventsMissing } from './bulks.js';
import type { Bulks } from './bulks.js';
import { settle } from './cuts.js';
import { entryOf } from './entries.js';
import type { Entry, Head } from './entries.js';
import { NO_STREAM } from './server.js';
import type { Server } from './server.js';

const KNOWN_HEADS = 50_000;
/** Whoever reads on from a revision is seldom far behind. */
const RECENT_ENTRIES = 4;

export const NEW_STREAM: Head = { number: NO_STREAM, start: 0, first: 1, last: 0 };

/** Reads streams from their end, since only the last entry tells which of the others still count. */
export class StreamReader {
  /** As last seen. Every change to a stream appends to it, so the server refuses a write that rests on a stale one. */
  readonly heads = new LRUCache<string, Head>({ max: KNOWN_HEADS });

  constructor(
    private readonly server: Server,
    private readonly bulks: Bulks,
  ) {}

  async head(stream: string): Promise<Head> {
    return (await this.tail(stream, 1)).head;
  }

  /** The events, and the head as of which they were read. */
  async read(stream: string, options: ReadOptions = {}): Promise<{ head: Head; events: StoredEvent[] }> {
    const { from, backward = false, limit = Infinity } = options;
    const isFromAnEnd = from === undefined || (!backward && from <= 1);
    let { head, entries } = await this.tail(stream, isFromAnEnd ? Math.max(limit, 1) : RECENT_ENTRIES);
    for (;;) {
      const near = backward ? Math.min(from ?? Infinity, head.last) : Math.max(from ?? 1, head.first);
      const low = backward ? Math.max(near - limit + 1, head.first) : near;
      const high = backward ? near : Math.min(near + limit - 1, head.last);
      try {
        const events = low > high ? [] : await this.between(stream, head, entries, low, high);
        return { head, events: backward ? events.reverse() : events };
      } catch (error) {
        if (!(error instanceof EventsMissing)) throw error;
        const { start } = head;
        ({ head, entries } = await this.tail(stream, 1));
        if (head.start === start) throw error;
      }
    }
  }

  /** The entry that holds a live revision. Where each entry from there on holds one event, the first guess is right. */
  async locate(stream: string, head: Head, revision: number): Promise<Entry> {
    let [low, high, guess] = [head.start, head.number, head.number - (head.last - revision)];
    for (let tries = 1; low <= high; tries++) {
      const number = tries <= 2 ? Math.min(Math.max(guess, low), high) : Math.floor((low + high) / 2);
      const [entry] = await this.backFrom(stream, number, 1);
      if (!entry) break;
      if (revision < entry.revision) [high, guess] = [number - 1, number - (entry.revision - revision)];
      else if (revision > entry.last) [low, guess] = [number + 1, number + (revision - entry.last)];
      else return entry;
    }
    throw new EventsMissing(this.server.where, stream);
  }

  /** The last entries that are live, newest first. It finishes a deletion or rewrite that it finds half done. */
  private async tail(stream: string, count: number): Promise<{ head: Head; entries: Entry[] }> {
    const found = await this.backFrom(stream, undefined, count);
    const { number, start, first, last } = found[0] ?? NEW_STREAM;
    // A deleted stream must not begin again before followers have been told, which only a second entry shows.
    if (found.length === 1 && count === 1 && last === 0) return this.tail(stream, 2);
    const head = { number, start, first, last };
    const entries = found.filter((entry) => entry.number >= start);
    if (entries.length < found.length) await settle(this.server, this.bulks, stream, head);
    this.heads.set(stream, head);
    return { head, entries };
  }

  private async between(stream: string, head: Head, tail: Entry[], low: number, high: number): Promise<StoredEvent[]> {
    let entries = tail;
    if (entries.at(-1)!.revision > high + 1) entries = [await this.locate(stream, head, high)];
    for (let oldest = entries.at(-1)!; oldest.revision > low; oldest = entries.at(-1)!) {
      const count = Math.min(oldest.revision - low, oldest.number - head.start);
      const older = count > 0 ? await this.backFrom(stream, oldest.number - 1, count) : [];
      if (older.length === 0) throw new EventsMissing(this.server.where, stream);
      entries = entries.concat(older);
    }
    const parts: StoredEvent[][] = [];
    for (const entry of entries.toReversed()) parts.push(await this.bulks.eventsOf(entry, low, high));
    const events = parts.flat();
    if (events.length !== high - low + 1) throw new EventsMissing(this.server.where, stream);
    return events;
  }

  private async backFrom(stream: string, from: number | undefined, count: number): Promise<Entry[]> {
    const found = await this.server.read(this.server.names.of(stream), { from, backward: true, count });
    return found.map((event) => entryOf(this.server.where, stream, event));
  }
}
