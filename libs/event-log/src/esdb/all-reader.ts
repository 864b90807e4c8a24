import { LRUCache } from 'lru-cache';
import type { Batch, Position, StoredEvent } from '../event-log.js';
import { BeyondEnd } from '../storage-errors.js';
import { EventsMissing } from './bulks.js';
import type { Bulks } from './bulks.js';
import { CutsAhead } from './cuts.js';
import { entryOf } from './entries.js';
import { formatPlace, isBefore, parsePlace, placeAt, tagOf } from './places.js';
import type { Place } from './places.js';
import type { AllEvent, Server } from './server.js';

/** A follower that is fewer than this many of the server's events behind is served by one read. */
const NEAR_EVENTS = 128;
const KEEP_MS = 60_000;
const MAX_TRIES = 3;
/** How servers, newer and older, answer a read from the middle of an event. */
const INVALID_POSITION = /invalid ?position|ReadAllResult: Error/i;

/** Events of $all from a place on, of which only the unwanted may be left out. */
interface Stretch {
  events: AllEvent[];
  reachesEnd: boolean;
}

interface Taken {
  events: StoredEvent[];
  reached: Place;
  tookAll: boolean;
}

/** Follows $all. */
export class AllReader {
  /** What followers that are behind have read ahead, by the call that each will make next. */
  private readonly ahead = new LRUCache<string, CutsAhead>({ max: 32, ttl: KEEP_MS, ttlAutopurge: true });

  constructor(
    private readonly server: Server,
    private readonly bulks: Bulks,
    private readonly origin: Place,
  ) {}

  async follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch> {
    const place = after === null ? this.origin : parsePlace(after);
    if (place?.store !== this.origin.store) throw this.lost();
    for (let tries = 1; ; tries++) {
      try {
        return await this.batchAfter(prefixes, place, limit);
      } catch (error) {
        // A bulk goes only after its cut is listed, so the next try knows to leave it out.
        if (!(error instanceof EventsMissing) || tries === MAX_TRIES) throw error;
      }
    }
  }

  private async batchAfter(prefixes: readonly string[], place: Place, limit: number): Promise<Batch> {
    const keyOf = (position: Position): string => JSON.stringify([position, prefixes]);
    const isWanted = (stream: string): boolean => prefixes.some((prefix) => stream.startsWith(prefix));
    const known = this.ahead.get(keyOf(formatPlace(place)));
    const cuts = known ?? new CutsAhead(isWanted, place.cuts);
    let stretch = await this.near(place, known ? 1 : NEAR_EVENTS);
    if (!stretch.reachesEnd) stretch = await this.far(place, prefixes, Math.max(limit + 1, NEAR_EVENTS), cuts);
    for (const event of stretch.events) if (event.streamId === this.server.names.cuts) cuts.add(event);
    const { events, reached, tookAll } = await this.take(stretch.events, place, limit, isWanted, cuts);
    const [position, reachedEnd] = [formatPlace(reached), tookAll && stretch.reachesEnd];
    if (!reachedEnd) this.ahead.set(keyOf(position), cuts);
    // Another caller that shares `cuts` may have added a later one, which hid events whose copies are yet to come.
    return { events, position, atEnd: reachedEnd && cuts.count <= reached.cuts };
  }

  /** Unfiltered, so that it begins with the place's own event, and shows whether the server still has that history. */
  private async near({ position, event }: Place, count: number): Promise<Stretch> {
    const events = await this.server.readAll(position, count).catch((error: Error) => {
      throw INVALID_POSITION.test(error.message) ? this.lost() : error;
    });
    // A scavenge may have taken the event, but never the server's last.
    const [first] = events;
    if (!first || (event && !isBefore(position, first.position) && tagOf(first) !== event)) throw this.lost();
    return { events, reachesEnd: events.length < count };
  }

  private async far(place: Place, wanted: readonly string[], count: number, cuts: CutsAhead): Promise<Stretch> {
    const { names } = this.server;
    // Both come first. A search that then reaches the end has passed `newest`, and the copies that any known cut left.
    const [newest] = await Promise.all([this.server.newest(), cuts.readOn(this.server)]);
    const prefixes = [names.cuts, ...wanted.map((prefix) => names.of(prefix))];
    const events = await this.server.search({ from: place.position, count, prefixes });
    const reachesEnd = events.length < count;
    // The server does not say how far it looked, and what it left out should not be searched again.
    if (reachesEnd && newest && isBefore((events.at(-1) ?? place).position, newest.position)) events.push(newest);
    return { events, reachesEnd };
  }

  private async take(
    stretch: AllEvent[],
    from: Place,
    limit: number,
    isWanted: (stream: string) => boolean,
    cuts: CutsAhead,
  ): Promise<Taken> {
    const { names, where } = this.server;
    const events: StoredEvent[] = [];
    let place = from;
    const taken = (tookAll: boolean): Taken => ({ events, reached: place, tookAll });
    for (const found of stretch) {
      const isPassed = from.event !== '' && !isBefore(from.position, found.position);
      if (isPassed && from.resume === 0) continue;
      const next = placeAt(found, place);
      if (found.streamId === names.cuts) next.cuts = Number(found.revision) + 1;
      const stream = names.streamOf(found.streamId);
      if (stream !== undefined && isWanted(stream)) {
        const entry = entryOf(where, stream, found);
        const low = Math.max(cuts.liveFrom(entry), isPassed ? from.resume : 0);
        if (low <= entry.last && events.length === limit) return taken(false);
        const high = low + (limit - events.length) - 1;
        for (const event of await this.bulks.eventsOf(entry, low, high)) events.push(event);
        if (low <= high && high < entry.last) next.resume = high + 1;
      }
      place = next;
      if (place.resume > 0) return taken(false);
    }
    return taken(true);
  }

  private lost(): BeyondEnd {
    return new BeyondEnd(this.server.where, 'it does not have the place that the views have reached');
  }
}
