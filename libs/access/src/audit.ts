import { randomUUID } from 'node:crypto';
import type { Catalog } from '#catalog/catalog';
import { RevisionConflict } from '#event-log/event-log';
import type { EventLog, NewEvent } from '#event-log/event-log';
import { LogUnavailable } from '#event-log/storage-errors';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue } from '#event-log/write-queue';
import { shorten } from '#evidence/clean';
import { Redactor } from '#evidence/redactor';
import type { Call, Via } from '#operations/registry';
import type { Outcome } from '#operations/toolbox';
import { shownArguments } from './shown-arguments.js';

const DAY_MS = 86_400_000;
const FLUSH_MS = 1000;
const RECORDS_PER_EVENT = 200;
const MAX_UNWRITTEN = 1000;
const READ_BATCH = 50;
const ROOM = { textLength: 200, values: 60, depth: 12 };

export interface AuditRecord {
  at: number;
  user: string;
  /** The token's id. Missing for a call made on the data folder. */
  token?: string;
  tool: string;
  kind?: string;
  via: Via;
  arguments: unknown;
  status: number;
  code?: string;
  durationMs: number;
  /** The same in both records of a write to another system. */
  call?: string;
}

/** The first `count` of the waiting records, on their way to the log. */
interface Append {
  stream: string;
  after: number;
  events: NewEvent[];
  count: number;
}

const streamOf = (day: number): string => `audit-${new Date(day * DAY_MS).toISOString().slice(0, 10)}`;
const dayOf = (at: number): number => Math.floor(at / DAY_MS);

/** Who called what. A stream for each day holds the records in batches; no view reads it, and no read waits for it. */
export class Audit {
  /** Masking a call's arguments is put off until the write, so that its answer does not wait for that. */
  private readonly calls: (() => AuditRecord)[] = [];
  private readonly announced = new WeakMap<Call, string>();
  private waiting: AuditRecord[] = [];
  /** The log could not say whether it has stored this one. */
  private inDoubt: Append | undefined;
  private timer: NodeJS.Timeout | undefined;
  private next: Promise<void> | undefined;
  private readonly queue = new WriteQueue(() => undefined);

  constructor(
    private readonly log: EventLog,
    private readonly catalog: Catalog,
    private readonly now: () => number,
    private readonly onFault: (error: unknown) => void,
  ) {}

  /** Resolves once a record that the call is being sent is durable, so that no kill can hide it. */
  announce(call: Call): Promise<void> {
    this.announced.set(call, randomUUID());
    this.add(call, 102, 'SENDING', 0);
    return this.queue.run('', () => this.write());
  }

  record(call: Call, { status, body }: Outcome, durationMs: number): Promise<void> | undefined {
    const { operation, via } = call;
    // Reading over REST or gRPC is no tool call and no write.
    if ((via === 'rest' || via === 'grpc') && operation?.kind === 'read') return undefined;
    this.add(call, status, body.error?.code, durationMs);
    if (!operation || operation.kind === 'read') {
      if (this.calls.length >= MAX_UNWRITTEN) void this.flush();
      this.timer ??= setTimeout(() => void this.flush(), FLUSH_MS).unref();
      return undefined;
    }
    const stored = this.flush();
    // What `operate` changes has its author in its own events, so its answer need not wait for a second commit.
    return operation.collection === 'operate' ? undefined : stored;
  }

  /** Resolves once every record so far is durable. Those that come together share one append. */
  flush(): Promise<void> {
    return (this.next ??= Promise.resolve()
      .then(() => this.queue.run('', () => this.write()))
      .catch((error: unknown) => {
        this.next = undefined;
        this.onFault(error);
      }));
  }

  /** The records within the window, newest first, a batch at a time. */
  async *read(from: number, to: number): AsyncGenerator<AuditRecord[]> {
    await this.flush();
    for (let day = dayOf(to - 1); day >= dayOf(from); day--) {
      for (let before: number | undefined; before !== 0;) {
        const events = await this.log.read(streamOf(day), { backward: true, from: before, limit: READ_BATCH });
        const records = events.flatMap(({ data }) => (data as AuditRecord[]).toReversed());
        yield records.filter(({ at }) => at >= from && at < to);
        before = events.length < READ_BATCH ? 0 : events.at(-1)!.revision - 1;
      }
    }
  }

  private add(call: Call, status: number, code: string | undefined, durationMs: number): void {
    const { caller, name, operation, via } = call;
    const [at, id] = [this.now(), this.announced.get(call)];
    this.calls.push(() => ({
      at,
      user: caller.user,
      token: caller.token,
      tool: operation?.name ?? shorten(new Redactor().text(name.slice(0, 1000)), 60),
      kind: operation?.kind,
      via,
      // What a mistyped tool was sent may be a secret that nothing marks as one.
      arguments: operation ? shownArguments(operation, call.args, ROOM, this.catalog, call.secrets?.()) : null,
      status,
      code,
      durationMs: Math.round(durationMs * 10) / 10,
      call: id,
    }));
  }

  private async write(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = this.next = undefined;
    for (const recordOf of this.calls.splice(0)) this.waiting.push(recordOf());
    if (this.inDoubt) await this.store(this.inDoubt);
    // Records leave the list only once they are stored, so a failed append is made good by the next.
    for (let left = this.waiting.length; left > 0;) {
      const day = dayOf(this.waiting[0]!.at);
      const other = this.waiting.findIndex(({ at }) => dayOf(at) !== day);
      const count = Math.min(left, MAX_UNWRITTEN, other < 0 ? left : other);
      const events = Array.from({ length: Math.ceil(count / RECORDS_PER_EVENT) }, (_, i) => ({
        type: 'CallsRecorded',
        version: 1,
        data: this.waiting.slice(i * RECORDS_PER_EVENT, Math.min(count, (i + 1) * RECORDS_PER_EVENT)),
      }));
      const after = await lastRevision(this.log, streamOf(day));
      await this.store({ stream: streamOf(day), after, events, count });
      left -= count;
    }
  }

  /** One that is in doubt is sent again at the same revision, so that it cannot be stored twice. */
  private async store(append: Append): Promise<void> {
    const { stream, after, events, count } = append;
    try {
      await this.log.append(stream, after, events);
    } catch (error) {
      if (error instanceof LogUnavailable) this.inDoubt = append;
      if (!this.inDoubt || !(error instanceof RevisionConflict)) throw error;
      const [there] = await this.log.read(stream, { from: after + 1, limit: 1 });
      this.inDoubt = undefined;
      if (JSON.stringify(there?.data) !== JSON.stringify(events[0]!.data)) throw error;
    }
    this.inDoubt = undefined;
    this.waiting = this.waiting.slice(count);
  }
}
