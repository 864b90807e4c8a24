import type { RecordedEvent } from '@eventstore/db-client';
import type { Bulks } from './bulks.js';
import { asJson } from './entries.js';
import type { Entry, Start } from './entries.js';
import type { Server } from './server.js';
import { isAfter, truncate } from './truncation.js';

const CUTS_PER_READ = 4096;

interface Cut extends Start {
  stream: string;
}

/**
 * Carries out what a stream's last entry says of its start: tells followers, and frees what lies before it for a
 * scavenge. It can be done twice. The stream itself is truncated last, so that whoever still sees an entry before the
 * start knows that this was left unfinished.
 */
export function settle(server: Server, bulks: Bulks, stream: string, { start, first }: Start): Promise<void> {
  return truncate(server, server.names.of(stream), { start, first }, async () => {
    const cut: Cut = { stream, start, first };
    await server.append(server.names.cuts, 'any', [asJson('RunlensStreamCut', cut)]);
    await bulks.trim(stream, start);
  });
}

/**
 * The cuts that lie ahead of a follower. $all keeps deleted events until a scavenge, with no sign of it before the cut
 * itself, so all of a store's cuts are also listed in one stream, which can be read ahead.
 */
export class CutsAhead {
  private readonly starts = new Map<string, Start>();
  /** How many of the store's cuts there are, as far as this has seen. */
  count = 0;

  /** `next` is the number of the first cut that the follower has not passed. */
  constructor(
    private readonly isWanted: (stream: string) => boolean,
    private next: number,
  ) {}

  add({ data, revision }: RecordedEvent): void {
    this.count = Math.max(this.count, Number(revision) + 1);
    const { stream, start, first } = data as unknown as Cut;
    const known = this.starts.get(stream);
    if (this.isWanted(stream) && (!known || isAfter({ start, first }, known)))
      this.starts.set(stream, { start, first });
  }

  async readOn(server: Server): Promise<void> {
    for (let isFull = true; isFull;) {
      const cuts = await server.read(server.names.cuts, { from: this.next, count: CUTS_PER_READ });
      for (const cut of cuts) {
        this.add(cut);
        this.next = Number(cut.revision) + 1;
      }
      isFull = cuts.length === CUTS_PER_READ;
    }
  }

  /** The revision from which an entry's events are still live. */
  liveFrom({ stream, number, revision }: Entry): number {
    const cut = this.starts.get(stream);
    if (!cut || number > cut.start) return revision;
    return number === cut.start ? Math.max(cut.first, revision) : Infinity;
  }
}
