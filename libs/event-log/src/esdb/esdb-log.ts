import type { Batch, NewEvent, Position, ReadOptions, SharedLog, StoredEvent } from '../event-log.js';
import { parseAddress } from './address.js';
import { AllReader } from './all-reader.js';
import { Bulks } from './bulks.js';
import { Check } from './check.js';
import { draftOf, jsonOf } from './entries.js';
import { openStore } from './format.js';
import type { Place } from './places.js';
import { Server } from './server.js';
import { StreamReader } from './stream-reader.js';
import { StreamWriter } from './stream-writer.js';

/** The log on EventStoreDB. Revisions and times are in each event's metadata, because the server's own cannot be set. */
export class EsdbLog implements SharedLog {
  private readonly bulks: Bulks;
  private readonly reader: StreamReader;
  private readonly writer: StreamWriter;
  private readonly all: AllReader;
  private readonly writes = new Set<Promise<void>>();

  private constructor(
    private readonly server: Server,
    private readonly origin: Place,
    private readonly now: () => number,
  ) {
    this.bulks = new Bulks(server);
    this.reader = new StreamReader(server, this.bulks);
    this.writer = new StreamWriter(server, this.bulks, this.reader);
    this.all = new AllReader(server, this.bulks, origin);
  }

  /** `url` is the client's, and may also have `namespace`, which begins the name of each of the store's streams. */
  static async open(url: string, now: () => number = Date.now): Promise<EsdbLog> {
    const server = new Server(parseAddress(url));
    try {
      return new EsdbLog(server, await openStore(server), now);
    } catch (error) {
      await server.close();
      throw error;
    }
  }

  append(stream: string, expectedRevision: number, events: readonly NewEvent[]): Promise<void> {
    return this.writing(() => {
      const recordedAt = this.now();
      const drafts = events.map((event) => draftOf(event, recordedAt));
      return this.writer.append(stream, expectedRevision, drafts);
    });
  }

  async read(stream: string, options?: ReadOptions): Promise<StoredEvent[]> {
    return (await this.reader.read(stream, options)).events;
  }

  follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch> {
    return this.all.follow(prefixes, after, limit);
  }

  /** One append at a time, since nothing else keeps the order between streams. */
  copyIn(events: readonly StoredEvent[]): Promise<void> {
    return this.writing(async () => {
      for (let from = 0, to = 0; from < events.length; from = to) {
        const { stream, revision } = events[from]!;
        while (events[to]?.stream === stream && events[to]!.revision === revision + to - from) to++;
        const drafts = events.slice(from, to).map((event) => draftOf(event, event.recordedAt));
        await this.writer.append(stream, revision - 1, drafts, true);
      }
    });
  }

  delete(stream: string, before?: number): Promise<void> {
    return this.writing(() => this.writer.delete(stream, before));
  }

  rewrite(stream: string, revision: number, data: unknown): Promise<void> {
    return this.writing(() => this.writer.rewrite(stream, revision, jsonOf(data)));
  }

  /** What was deleted or replaced leaves at the next scavenge, which the operator runs on each of the server's nodes. */
  async scrub(): Promise<void> {}

  check(cutAt: readonly string[]): Promise<string[]> {
    return new Check(this.server, this.bulks, this.reader, cutAt).run(this.origin.position);
  }

  watch(prefixes: readonly string[], wake: () => void): void {
    const names = prefixes.map((prefix) => this.server.names.of(prefix));
    if (names.length > 0) void this.server.watch(names, wake);
  }

  async close(): Promise<void> {
    while (this.writes.size > 0) await Promise.allSettled(this.writes);
    await this.server.close();
  }

  private async writing(start: () => Promise<void>): Promise<void> {
    const write = start();
    this.writes.add(write);
    try {
      await write;
    } finally {
      this.writes.delete(write);
    }
  }
}
