import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { EventData } from '@eventstore/db-client';
import { RevisionConflict } from '../event-log.js';
import { EventsMissing } from './bulks.js';
import type { Bulks } from './bulks.js';
import { settle } from './cuts.js';
import { asJson, draftOf, fitsOneAppend, toServer } from './entries.js';
import type { Draft, Head, Start } from './entries.js';
import type { Server } from './server.js';
import { NEW_STREAM } from './stream-reader.js';
import type { StreamReader } from './stream-reader.js';

const MAX_TRIES = 200;
const MAX_PAUSE_MS = 50;

/** The data of a cut's entry. */
export interface CutNote {
  /** The type of the event that the stream now begins with, if any is left. */
  firstType?: string;
}

interface Rewrite {
  /** The new data as JSON, by revision. */
  changes: Map<number, string>;
  done: Promise<void>;
}

/** Makes each change to a stream take effect by one append, at the number that the stream was seen to have. */
export class StreamWriter {
  private readonly gathering = new Map<string, Rewrite>();

  constructor(
    private readonly server: Server,
    private readonly bulks: Bulks,
    private readonly reader: StreamReader,
  ) {}

  /** With `mayBegin`, an empty stream begins after `expected`, whatever that is. */
  async append(stream: string, expected: number, drafts: readonly Draft[], mayBegin = false): Promise<void> {
    const suits = ({ last }: Head): boolean => last === expected || (mayBegin && last === 0);
    const isPlain = drafts.length > 0 && fitsOneAppend(drafts);
    const guess = this.reader.heads.get(stream) ?? NEW_STREAM;
    let head = isPlain && suits(guess) ? guess : await this.reader.head(stream);
    // A rewrite or a cut moves the server's number and leaves the revision, and so is no conflict.
    while (suits(head)) {
      const start = head.last === 0 ? { start: head.number + 1, first: expected + 1 } : head;
      if (drafts.length === 0 || (await this.put(stream, head, start, expected + 1, drafts))) return;
      const refused = head.number;
      head = await this.reader.head(stream);
      // The server counts events that it does not show, so someone has truncated the stream past its end.
      if (head.number === refused) throw new EventsMissing(this.server.where, stream);
      // A deletion that won may have cleared the side stream before the last of these parts came.
      if (!isPlain && head.last === 0) await this.bulks.trim(stream, head.start);
    }
    throw new RevisionConflict(stream, expected);
  }

  delete(stream: string, before?: number): Promise<void> {
    return this.moveStart(stream, async () => {
      const head = await this.reader.head(stream);
      if (head.last === 0) return head;
      if (before === undefined) return this.cut(stream, head, { start: head.number + 1, first: 1 }, 0, {});
      if (before <= head.first || before > head.last) return head;
      const entry = await this.reader.locate(stream, head, before);
      const [event] = await this.bulks.eventsOf(entry, before, before);
      return this.cut(stream, head, { start: entry.number, first: before }, head.last, { firstType: event!.type });
    });
  }

  /** The server cannot change an event, so the stream is copied to its own end. Calls of one turn share the copy. */
  rewrite(stream: string, revision: number, json: string): Promise<void> {
    let rewrite = this.gathering.get(stream);
    if (!rewrite) {
      const changes = new Map<number, string>();
      const done = nextTurn().then(() => {
        this.gathering.delete(stream);
        return this.moveStart(stream, () => this.copy(stream, changes));
      });
      this.gathering.set(stream, (rewrite = { changes, done }));
    }
    rewrite.changes.set(revision, json);
    return rewrite.done;
  }

  /** `attempt` gives the stream's start, or nothing if another writer came first. */
  private async moveStart(stream: string, attempt: () => Promise<Start | undefined>): Promise<void> {
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      const start = await attempt().catch((error: unknown) => {
        // Another deletion may have overtaken this one.
        if (!(error instanceof EventsMissing) || tries > 2) throw error;
      });
      if (start) return settle(this.server, this.bulks, stream, start);
      await sleep(Math.random() * Math.min(tries, MAX_PAUSE_MS));
    }
    throw new Error(`Stream ${stream} is appended to without a pause, so nothing can be taken out of it. Try again.`);
  }

  private async copy(stream: string, changes: Map<number, string>): Promise<Start | undefined> {
    const { head, events } = await this.reader.read(stream);
    const old = events.map((event) => draftOf(event, event.recordedAt));
    const drafts = old.map((draft, i) => ({ ...draft, json: changes.get(head.first + i) ?? draft.json }));
    if (drafts.every(({ json }, i) => json === old[i]!.json)) return head;
    const start = { start: head.number + 1, first: head.first };
    return (await this.put(stream, head, start, head.first, drafts)) ? start : undefined;
  }

  /** A scavenge never takes a stream's last event, so a deleted stream is left with this one, which tells nothing. */
  private async cut(stream: string, head: Head, to: Start, last: number, note: CutNote): Promise<Start | undefined> {
    const entry = asJson('RunlensCut', note, { ...to, revision: last + 1, kind: 'cut', count: 0 });
    return (await this.commit(stream, head, [entry])) === undefined ? undefined : to;
  }

  private async put(
    stream: string,
    head: Head,
    at: Start,
    revision: number,
    drafts: readonly Draft[],
  ): Promise<boolean> {
    const { start, first } = at;
    const entries = fitsOneAppend(drafts)
      ? drafts.map((draft, i) => toServer(draft, { revision: revision + i, start, first }))
      : [await this.bulks.write(stream, head.number + 1, drafts, { revision, start, first })];
    const number = await this.commit(stream, head, entries);
    if (number === undefined) return false;
    this.reader.heads.set(stream, { number, start, first, last: revision + drafts.length - 1 });
    return true;
  }

  private commit(stream: string, head: Head, entries: EventData[]): Promise<number | undefined> {
    this.reader.heads.delete(stream);
    return this.server.append(this.server.names.of(stream), head.number, entries);
  }
}
