import { crc32 } from 'node:zlib';
import { metastreamOf } from '@eventstore/db-client';
import type { Position } from '@eventstore/db-client';
import { LogDamaged } from '../storage-errors.js';
import { EventsMissing } from './bulks.js';
import type { Bulks } from './bulks.js';
import { entryOf } from './entries.js';
import type { Entry } from './entries.js';
import { isBefore } from './places.js';
import { NO_STREAM } from './server.js';
import type { AllEvent, Server } from './server.js';
import type { StreamReader } from './stream-reader.js';
import type { CutNote } from './stream-writer.js';
import type { Signature } from './truncation.js';

const PAGE_EVENTS = 500;
const MAX_FINDINGS = 10;
const META = metastreamOf('');

/**
 * Goes through $all once for streams that look wrong. Deleted events, half a scavenge and writes made meanwhile can
 * all make one look so, and therefore only a read of the stream itself decides.
 */
export class Check {
  /** Each stream's last revision, by a 30-bit hash of its name. Two that share one merely look wrong. */
  private readonly lasts = new Map<number, number>();
  private readonly suspects = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly bulks: Bulks,
    private readonly reader: StreamReader,
    private readonly cutAt: readonly string[],
  ) {}

  async run(origin: Position): Promise<string[]> {
    const own = this.server.names.of('');
    const end = (await this.server.newest())?.position ?? origin;
    for (let from = origin, isFull = true; isFull && isBefore(from, end);) {
      const page = await this.server.search({ from, count: PAGE_EVENTS, prefixes: [own, META + own] });
      for (const event of page) if (isBefore(from, event.position)) await this.inspect(event);
      [from, isFull] = [page.at(-1)?.position ?? from, page.length === PAGE_EVENTS];
    }
    const findings: string[] = [];
    for (const stream of this.suspects) {
      const finding = await this.verdictOn(stream);
      if (finding && findings.push(finding) === MAX_FINDINGS) break;
    }
    return findings;
  }

  private async inspect(event: AllEvent): Promise<void> {
    const isSettings = event.streamId.startsWith(META);
    const stream = this.server.names.streamOf(event.streamId.slice(isSettings ? META.length : 0));
    if (stream === undefined) return;
    try {
      const looksRight = isSettings
        ? (event.metadata as Signature | undefined)?.runlens
        : await this.followsOn(entryOf(this.server.where, stream, event));
      if (!looksRight) this.suspects.add(stream);
    } catch (error) {
      if (!(error instanceof LogDamaged)) throw error;
      this.suspects.add(stream);
    }
  }

  private async followsOn(entry: Entry): Promise<boolean> {
    const key = crc32(entry.stream) >>> 2;
    const before = entry.number === entry.start ? undefined : this.lasts.get(key);
    if (entry.last === 0) this.lasts.delete(key);
    else this.lasts.set(key, entry.last);
    if (entry.kind === 'cut' && !this.mayBegin(entry.first, (entry.body as CutNote).firstType)) return false;
    const [event] = await this.bulks.eventsOf(entry, entry.revision, entry.revision);
    return before === undefined ? this.mayBegin(entry.revision, event?.type) : entry.revision === before + 1;
  }

  private async verdictOn(stream: string): Promise<string | undefined> {
    const missing = `Events of ${stream} are missing`;
    try {
      for (let from = 1; ;) {
        const { head, events } = await this.reader.read(stream, { from, limit: PAGE_EVENTS });
        if (head.number === NO_STREAM || (from === 1 && !this.mayBegin(head.first, events[0]?.type))) return missing;
        if (events.length < PAGE_EVENTS) return undefined;
        from = events.at(-1)!.revision + 1;
      }
    } catch (error) {
      if (!(error instanceof LogDamaged)) throw error;
      return error instanceof EventsMissing ? missing : `An event of ${stream} cannot be read`;
    }
  }

  private mayBegin(revision: number, type = ''): boolean {
    return revision === 1 || this.cutAt.includes(type);
  }
}
