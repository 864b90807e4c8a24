import { randomUUID } from 'node:crypto';
import type { EventData } from '@eventstore/db-client';
import { LRUCache } from 'lru-cache';
import type { StoredEvent } from '../event-log.js';
import { LogDamaged } from '../storage-errors.js';
import { asBinary, asJson, eventOf } from './entries.js';
import type { Draft, Entry, Label } from './entries.js';
import type { Server } from './server.js';
import { truncate } from './truncation.js';

const PART_BYTES = 512 * 1024;
const PARTS_PER_READ = 8;
const KEEP_MS = 10_000;
const NEWLINE = 0x0a;

interface Pointer {
  id: string;
  /** The parts' numbers in the side stream, where rival writers' parts may lie between them. */
  parts: number[];
}

interface PartLabel {
  id: string;
  /** The number that its pointer has in the stream, or would have had. */
  owner: number;
}

type Line = [type: string, version: number, recordedAt: number, data: unknown];
type Packed = [line: Buffer, bytes: Buffer | undefined];

/** What was being read has gone. A deletion may have overtaken the read; otherwise it is damage. */
export class EventsMissing extends LogDamaged {
  constructor(where: string, stream: string) {
    super(where, `events of ${stream} are missing`);
  }
}

/** For each event: the length of its bytes or -1, a line of JSON, and the bytes. */
function pack(drafts: readonly Draft[]): Buffer {
  return Buffer.concat(
    drafts.flatMap(({ type, version, recordedAt, json, bytes }) => {
      const line = Buffer.from(`....[${JSON.stringify(type)},${version},${recordedAt},${json}]\n`);
      line.writeInt32BE(bytes?.length ?? -1);
      return bytes ? [line, bytes] : [line];
    }),
  );
}

function unpack(whole: Buffer): Packed[] {
  const events: Packed[] = [];
  for (let at = 0; at < whole.length;) {
    const length = whole.readInt32BE(at);
    const end = whole.indexOf(NEWLINE, at + 4) + 1 || whole.length;
    events.push([whole.subarray(at + 4, end), length < 0 ? undefined : whole.subarray(end, end + length)]);
    at = end + Math.max(length, 0);
  }
  return events;
}

/** An append too large for the server goes in parts to a side stream, and counts once one entry points to them. */
export class Bulks {
  /** A follower takes a bulk in many batches. */
  private readonly recent = new LRUCache<string, Packed[]>({ max: 2, ttl: KEEP_MS, ttlAutopurge: true });

  constructor(private readonly server: Server) {}

  /** Gives the entry, which must be appended as number `owner` or not at all. */
  async write(stream: string, owner: number, drafts: readonly Draft[], label: Label): Promise<EventData> {
    const whole = pack(drafts);
    const { id, parts }: Pointer = { id: randomUUID(), parts: [] };
    for (let at = 0; at < whole.length; at += PART_BYTES) {
      const part = asBinary('RunlensBulkPart', whole.subarray(at, at + PART_BYTES), { id, owner });
      parts.push((await this.server.append(this.server.names.bulksOf(stream), 'any', [part]))!);
    }
    return asJson('RunlensBulk', { id, parts }, { ...label, kind: 'bulk', count: drafts.length });
  }

  /** The events of any entry, from one revision to another. */
  async eventsOf(entry: Entry, low: number, high: number): Promise<StoredEvent[]> {
    const [from, to] = [Math.max(low, entry.revision), Math.min(high, entry.last)];
    if (from > to) return [];
    if (entry.kind !== 'bulk') return [eventOf(entry)];
    const packed = await this.load(entry);
    return packed.slice(from - entry.revision, to - entry.revision + 1).map(([line, bytes], i) => {
      const [type, version, recordedAt, data] = JSON.parse(line.toString()) as Line;
      const event = { stream: entry.stream, revision: from + i, type, version, recordedAt, data };
      return bytes ? { ...event, bytes: Buffer.from(bytes) } : event;
    });
  }

  /** Lets go of the parts that lie before the first one which an entry from `start` on has, or may come to have. */
  async trim(stream: string, start: number): Promise<void> {
    const name = this.server.names.bulksOf(stream);
    for (let next = 0, endsInPart = false; ;) {
      const parts = await this.server.read(name, { from: next, count: PARTS_PER_READ });
      for (const { revision, metadata } of parts) {
        const part = metadata as PartLabel | undefined;
        if (part && (await this.isLive(stream, start, part)))
          return next > 0 ? truncate(this.server, name, { start: Number(revision), first: 0 }) : undefined;
        [next, endsInPart] = [Number(revision) + 1, part !== undefined];
      }
      if (parts.length === PARTS_PER_READ) continue;
      // A scavenge never takes a stream's last event, so that must be an empty one.
      if (!endsInPart) return next > 0 ? truncate(this.server, name, { start: next - 1, first: 0 }) : undefined;
      await this.server.append(name, next - 1, [asJson('RunlensBulksDeleted', {})]);
    }
  }

  private async isLive(stream: string, start: number, { id, owner }: PartLabel): Promise<boolean> {
    if (owner !== start) return owner > start;
    const [entry] = await this.server.read(this.server.names.of(stream), { from: start, count: 1 });
    return (entry?.data as Partial<Pointer> | null | undefined)?.id === id;
  }

  private async load({ stream, body }: Entry): Promise<Packed[]> {
    const { id, parts } = body as Pointer;
    const known = this.recent.get(id);
    if (known) return known;
    const pieces: Uint8Array[] = [];
    for (const from of parts) {
      const [part] = await this.server.read(this.server.names.bulksOf(stream), { from, count: 1 });
      if (!part || Number(part.revision) !== from) throw new EventsMissing(this.server.where, stream);
      pieces.push(part.data as Uint8Array);
    }
    const packed = unpack(Buffer.concat(pieces));
    this.recent.set(id, packed);
    return packed;
  }
}
