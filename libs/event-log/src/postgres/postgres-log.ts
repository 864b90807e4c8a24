import { randomBytes, randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import DataLoader from 'dataloader';
import { RevisionConflict } from '../event-log.js';
import type { Batch, NewEvent, Position, ReadOptions, SharedLog, StoredEvent } from '../event-log.js';
import { BeyondEnd, LogDamaged, LogUnavailable } from '../storage-errors.js';
import { CHANNEL, prepareSchema } from './schema.js';
import { AnswerLost, QUICK_MS, Server } from './server.js';
import { APPEND, CHECK, DELETE, FOLLOW, READ, REWRITE } from './statements.js';
import type { EventRow } from './statements.js';

const PATIENT_MS = 10_000;
const RESEND_MS = 200;

interface Append {
  stream: string;
  /** The revision that it expects, if any. */
  after: number | null;
  events: Omit<StoredEvent<string>, 'stream'>[];
}

/** One array for each column, as `unnest` takes them. */
const columnsOf = (rows: readonly unknown[][], width: number): unknown[][] =>
  Array.from({ length: width }, (_, i) => rows.map((row) => row[i]));

/** What would fail a statement must be found before it joins other calls in one. */
function checked(stream: string): string {
  if (stream.includes('\0')) throw new TypeError('The name of a stream cannot hold a NUL.');
  return stream;
}

/** The log in PostgreSQL. Calls of one kind that are made while one is under way share the next statement. */
export class PostgresLog implements SharedLog {
  private readonly id = randomUUID();
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly commit = this.batched((appends: readonly Append[]) => this.store(appends));
  private readonly fetch = this.batched(async (reads: readonly unknown[][]) => {
    const found = reads.map((): EventRow[] => []);
    const rows = await this.server.query<[...EventRow, number]>(READ(...columnsOf(reads, 4)), PATIENT_MS);
    for (const row of rows) found[row[7] - 1]!.push(row as unknown as EventRow);
    return found;
  });
  private readonly remove = this.changing(DELETE, 2);
  private readonly replace = this.changing(REWRITE, 3);

  private constructor(
    private readonly server: Server,
    private readonly now: () => number,
  ) {}

  static async open(url: string, now: () => number = Date.now): Promise<PostgresLog> {
    const server = new Server(url);
    await prepareSchema(server).catch(async (error: unknown) => {
      await server.close();
      throw error;
    });
    return new PostgresLog(server, now);
  }

  async append(stream: string, after: number, events: readonly NewEvent[]): Promise<void> {
    const recordedAt = this.now();
    const encoded = events.map(({ type, version, data, bytes }, i) => {
      return { type, version, bytes, data: JSON.stringify(data), revision: after + i + 1, recordedAt };
    });
    if (!(await this.commit({ stream: checked(stream), after, events: encoded })))
      throw new RevisionConflict(stream, after);
  }

  async copyIn(events: readonly StoredEvent[]): Promise<void> {
    await this.store(
      events.map((event) => ({
        stream: event.stream,
        after: null,
        events: [{ ...event, data: JSON.stringify(event.data) }],
      })),
    );
  }

  async read(stream: string, { from, backward = false, limit }: ReadOptions = {}): Promise<StoredEvent[]> {
    const rows = await this.fetch([checked(stream), from ?? (backward ? Number.MAX_SAFE_INTEGER : 1), limit, backward]);
    return rows.map((row) => this.toEvent(row));
  }

  /** A position names its commit too, so that a log that was put back and has grown again does not pass for the old. */
  async follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch> {
    const [from = '0', batch] = after?.split('.') ?? [];
    const rows = await this.server.query<[...EventRow, Position | null, string]>(
      FOLLOW(from, prefixes, limit),
      QUICK_MS,
    );
    const [end, start, until] = rows[0]![8].split(' ') as [string, Position, Position];
    if (Number(end) < Number(from) || (batch && start !== after && !start.endsWith('.')))
      throw new BeyondEnd(this.server.where, `it has been put back to before event ${from}, which the views have seen`);
    const events = rows[0]![7] === null ? [] : rows.map((row) => this.toEvent(row));
    if (events.length === limit) return { events, position: rows.at(-1)![7]!, atEnd: false };
    return { events, position: until, atEnd: until.startsWith(`${end}.`) };
  }

  watch(_prefixes: readonly string[], wake: () => void): void {
    this.server.listen(CHANNEL, (sender) => sender === this.id || wake());
  }

  async delete(stream: string, before = Number.MAX_SAFE_INTEGER): Promise<void> {
    await this.remove([checked(stream), before]);
  }

  async rewrite(stream: string, revision: number, data: unknown): Promise<void> {
    await this.replace([checked(stream), revision, JSON.stringify(data)]);
  }

  /** `VACUUM FULL` would also overwrite the freed space, and stop every node meanwhile. */
  async scrub(): Promise<void> {
    await this.server.query({ text: 'VACUUM runlens_events' }, 0);
  }

  async check(cutAt: readonly string[]): Promise<string[]> {
    return (await this.server.query<[string]>(CHECK(cutAt), 0)).flat();
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.underWay);
    await this.server.close();
  }

  private async store(appends: readonly Append[]): Promise<boolean[]> {
    const heads = appends.map(({ stream, after, events }) => [stream, after, events.length]);
    const rows = appends.flatMap(({ events }, i) =>
      events.map((own) => [i + 1, own.revision, own.type, own.version, own.recordedAt, own.data, own.bytes]),
    );
    const query = APPEND(randomBytes(8).readBigInt64BE(), this.id, ...columnsOf(heads, 3), ...columnsOf(rows, 7));
    for (let deadline = 0; ; await sleep(RESEND_MS)) {
      try {
        const stored = new Set((await this.server.query<[number[]]>(query, PATIENT_MS))[0]![0]);
        return appends.map((_, i) => stored.has(i + 1));
      } catch (error) {
        // Only the server knows whether it committed, and it tells by the batch's id once it is back.
        if (error instanceof AnswerLost && appends[0]!.after !== null) deadline ||= performance.now() + PATIENT_MS;
        if (!(error instanceof LogUnavailable) || performance.now() > deadline) throw error;
      }
    }
  }

  private changing(statement: typeof DELETE, width: number): (change: unknown[]) => Promise<unknown> {
    return this.batched(async (changes: readonly unknown[][]) => {
      await this.server.query(statement(...columnsOf(changes, width)), 6 * PATIENT_MS);
      return [...changes];
    });
  }

  private batched<Call, Answer>(send: (calls: readonly Call[]) => Promise<Answer[]>): (call: Call) => Promise<Answer> {
    let last: Promise<unknown> = Promise.resolve();
    const loader = new DataLoader<Call, Answer>(
      (calls) => {
        const answers = send(calls);
        last = Promise.allSettled([answers]);
        return answers;
      },
      {
        cache: false,
        batchScheduleFn: (dispatch) => {
          const sent: Promise<unknown> = last
            .then(() => nextTurn())
            .then(() => (dispatch(), last))
            .then(() => this.underWay.delete(sent));
          this.underWay.add(sent);
        },
      },
    );
    return (call) => loader.load(call);
  }

  private toEvent([stream, revision, type, version, at, json, bytes]: [...EventRow, ...unknown[]]): StoredEvent {
    try {
      const event: StoredEvent = { stream, revision, type, version, recordedAt: Number(at), data: JSON.parse(json) };
      if (bytes) event.bytes = bytes;
      return event;
    } catch {
      throw new LogDamaged(this.server.where, `event ${revision} of ${stream} is not JSON`);
    }
  }
}
