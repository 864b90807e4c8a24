import { randomUUID } from 'node:crypto';

/** The `$tb` of a stream that was deleted softly: the largest 64-bit integer. */
const DELETED = 2 ** 63;
const RECORD_OVERHEAD_BYTES = 71;
const SYSTEM_EVENT_EVERY = 17;

export interface Proposed {
  id: string;
  type: string;
  contentType: string;
  data: Buffer;
  metadata: Buffer;
}

export interface Stored extends Proposed {
  stream: string;
  number: number;
  /** An offset in the server's file, as the real one's is. */
  position: number;
  created: number;
  /** The answer that carries it, once it has been read. */
  wire?: Buffer;
}

export type Expected = number | 'any' | 'exists';
export type Outcome = { last: number; position: number } | { current: number };

export class InvalidPosition extends Error {}

export const sizeOf = ({ type, data, metadata }: Proposed) => data.length + metadata.length + 2 * type.length;

const system = (type: string, json: string): Proposed => ({
  id: randomUUID(),
  type,
  contentType: 'application/json',
  data: Buffer.from(json),
  metadata: Buffer.alloc(0),
});

/** The index of the first item that is not below a value. */
function lowerBound(events: Stored[], key: 'number' | 'position', value: number): number {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (events[middle]![key] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What an EventStoreDB node keeps, and the rules by which it takes, hides and removes events. */
export class Store {
  all: Stored[] = [];
  onWrite: (event: Stored) => void = () => undefined;
  private streams = new Map<string, Stored[]>();
  /** Lost at a restart, like the server's, and with it the knowledge of a repeat that names no revision. */
  readonly recentIds = new Map<string, Stored>();
  private end = 0;
  private scavengedTo = 0;
  private appends = 0;

  constructor() {
    this.write('$projections-$all', [system('$ProjectionsInitialized', '')]);
  }

  append(stream: string, expected: Expected, events: Proposed[]): Outcome {
    const current = this.lastOf(stream);
    const isDeleted = this.truncationOf(stream) === DELETED;
    if (expected === 'exists' && (current < 0 || isDeleted)) return { current };
    if (typeof expected !== 'number' || expected < current) {
      const twins = events.map(({ id }, i) =>
        typeof expected === 'number' ? this.at(stream, expected + 1 + i) : this.recentIds.get(id),
      );
      const repeats = twins.map((twin, i) => twin?.id === events[i]!.id && twin.stream === stream);
      if (repeats[0] && repeats.every(Boolean)) return { last: twins.at(-1)!.number, position: twins.at(-1)!.position };
      if (repeats[0] || (typeof expected === 'number' && !(expected === -1 && isDeleted))) return { current };
    } else if (expected > current) return { current };
    this.write(stream, events);
    const outcome = { last: this.lastOf(stream), position: this.all.at(-1)!.position };
    if (isDeleted) this.write(`$$${stream}`, [system('$metadata', `{"$tb":${current + 1}}`)]);
    if (++this.appends % SYSTEM_EVENT_EVERY === 0) this.write('$streams', [system('$>', `${outcome.last}@${stream}`)]);
    return outcome;
  }

  softDelete(stream: string): void {
    this.write(`$$${stream}`, [system('$metadata', '{"$tb":9223372036854775807}')]);
  }

  /** Undefined for a stream that was never written, or is deleted. */
  readStream(stream: string, from: number, backward: boolean, count: number): Stored[] | undefined {
    const events = this.streams.get(stream);
    const truncation = this.truncationOf(stream);
    if (!events || truncation === DELETED) return undefined;
    const first = lowerBound(events, 'number', truncation);
    if (!backward) {
      const start = Math.max(first, lowerBound(events, 'number', from));
      return events.slice(start, start + count);
    }
    const end = lowerBound(events, 'number', from + 1);
    return events.slice(Math.max(first, end - count), end).reverse();
  }

  /** Forward it includes the event at `from`, and backward it does not. Truncation hides nothing here. */
  *readAll(from: number, backward = false): Generator<Stored> {
    const { all } = this;
    const start = lowerBound(all, 'position', from);
    // A scavenged chunk has a map from which the next record is found. Any other is read at the very offset.
    const isInsideRecord = from <= all.at(-1)!.position && all[start]!.position !== from;
    if (isInsideRecord && from >= this.scavengedTo) throw new InvalidPosition();
    for (let i = backward ? start - 1 : start; i >= 0 && i < all.length; i += backward ? -1 : 1) yield all[i]!;
  }

  /** Removes what is truncated or deleted, but for the last event of each stream. */
  scavenge(): void {
    this.scavengedTo = this.end;
    this.write('$scavengePoints', [system('$scavengePoint', '{}')]);
    this.keep(({ stream, number }) => number >= this.truncationOf(stream) || number === this.lastOf(stream));
  }

  /** Gives the function that puts the store back as it is now. */
  backUp(): () => void {
    const state = { all: [...this.all], end: this.end, scavengedTo: this.scavengedTo };
    return () => {
      Object.assign(this, state);
      this.recentIds.clear();
      this.keep(() => true);
    };
  }

  keep(isKept: (event: Stored) => boolean): void {
    this.all = this.all.filter(isKept);
    this.streams = new Map();
    for (const event of this.all) this.index(event);
  }

  private write(stream: string, events: Proposed[]): void {
    for (const event of events) {
      const stored = { ...event, stream, number: this.lastOf(stream) + 1, position: this.end, created: Date.now() };
      this.end += RECORD_OVERHEAD_BYTES + stream.length + sizeOf(event);
      this.all.push(stored);
      this.index(stored);
      this.recentIds.set(event.id, stored);
      this.onWrite(stored);
    }
  }

  private index(event: Stored): void {
    const events = this.streams.get(event.stream);
    if (events) events.push(event);
    else this.streams.set(event.stream, [event]);
  }

  private at(stream: string, number: number): Stored | undefined {
    const events = this.streams.get(stream) ?? [];
    const event = events[lowerBound(events, 'number', number)];
    return event?.number === number ? event : undefined;
  }

  private lastOf(stream: string): number {
    return this.streams.get(stream)?.at(-1)!.number ?? -1;
  }

  /** A stream of settings shows only its last event. */
  private truncationOf(stream: string): number {
    if (stream.startsWith('$$')) return this.lastOf(stream);
    const settings = this.streams.get(`$$${stream}`)?.at(-1);
    return settings ? ((JSON.parse(settings.data.toString()) as { $tb?: number }).$tb ?? 0) : 0;
  }
}
