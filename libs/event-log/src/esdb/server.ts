import { setTimeout as sleep } from 'node:timers/promises';
import { AccessDeniedError, NotLeaderError, WrongExpectedVersionError, streamNameFilter } from '@eventstore/db-client';
import type { EventData, Position, RecordedEvent } from '@eventstore/db-client';
import { status } from '@grpc/grpc-js';
import { LogUnavailable } from '../storage-errors.js';
import { Names } from './address.js';
import type { Address } from './address.js';
import { readFiltered } from './client.js';
import type { AllRange } from './client.js';
import { Connection, Dropped, Silence } from './connection.js';

/** Enough for a stale connection or a redirection to the leader. Whoever waits for a read would rather hear soon. */
const READ_RETRY_MS = 400;
/** The last try may take 2.5 s more. */
const APPEND_RETRY_MS = 8000;
const MAX_PAUSE_MS = 250;
/** Checkpoints are of no use to a watcher, which keeps no position. */
const CHECKPOINT_INTERVAL = 1000;
const BROKEN = new Set<unknown>([status.UNAVAILABLE, status.CANCELLED, status.INTERNAL]);
/** ABORTED is the server's own timeout. */
const LATE = new Set<unknown>([status.ABORTED, status.DEADLINE_EXCEEDED]);

/** A stream's events have consecutive numbers from 0. This one stands before them. */
export const NO_STREAM = -1;

export interface Range {
  /** By default the stream's first number, or its last when reading backward. */
  from?: number;
  backward?: boolean;
  count: number;
}

export type AllEvent = RecordedEvent & { position: Position };

const codeOf = (error: unknown): unknown => (error as { code?: unknown }).code;

function needsAnotherConnection(error: unknown): boolean {
  if (error instanceof Dropped || error instanceof NotLeaderError) return true;
  return BROKEN.has(codeOf(error)) || /No leader info|write after end/.test((error as Error).message);
}

/** The calls that the adapter makes, each to the leader, and each tried again where that is safe. */
export class Server {
  readonly names: Names;
  readonly where: string;
  private connection: Connection;
  private leader: string | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly address: Address) {
    this.names = new Names(address.namespace);
    this.where = address.where;
    this.connection = new Connection(address, this.names.format);
  }

  /**
   * Gives the number of the last event written, or undefined if the stream's last was not `expected`. The server takes
   * a second try with the same ids at the same number for the first. With 'any', it may store both.
   */
  append(name: string, expected: number | 'any', events: EventData[]): Promise<number | undefined> {
    const expectedRevision = expected === 'any' ? expected : expected === NO_STREAM ? 'no_stream' : BigInt(expected);
    return this.retrying(APPEND_RETRY_MS, async (on) => {
      try {
        const done = await on.call(() => on.client.appendToStream(name, events, { ...on.options, expectedRevision }));
        return Number(done.nextExpectedRevision);
      } catch (error) {
        if (error instanceof WrongExpectedVersionError) return undefined;
        throw error;
      }
    });
  }

  read(name: string, { from, backward, count }: Range): Promise<RecordedEvent[]> {
    const range = {
      fromRevision: from === undefined ? (backward ? 'end' : 'start') : BigInt(from),
      direction: backward ? 'backwards' : 'forwards',
      maxCount: Math.min(count, Number.MAX_SAFE_INTEGER),
    } as const;
    return this.reading((on) => on.read(() => on.client.readStream(name, { ...on.options, ...range })));
  }

  /** Everything in the server, from the event at that position on. */
  readAll(fromPosition: Position, maxCount: number): Promise<AllEvent[]> {
    return this.reading((on) => on.read(() => on.client.readAll({ ...on.options, fromPosition, maxCount })));
  }

  /** It gives fewer than `count` only if it has reached the end. */
  search(range: AllRange): Promise<AllEvent[]> {
    return this.reading((on) => on.search(() => readFiltered(on.client, range, on.options)));
  }

  async newest(): Promise<AllEvent | undefined> {
    const range = { fromPosition: 'end', direction: 'backwards', maxCount: 1 } as const;
    return (await this.reading<AllEvent>((on) => on.read(() => on.client.readAll({ ...on.options, ...range }))))[0];
  }

  /** Subscribes until `close`. Each new subscription wakes too, for what came while there was none. */
  async watch(prefixes: string[], wake: () => void): Promise<void> {
    const { signal } = this.closing;
    const filter = streamNameFilter({ prefixes, checkpointInterval: CHECKPOINT_INTERVAL });
    const subscribe = ({ client, options }: Connection): Promise<void> =>
      new Promise((resolve, reject) => {
        const subscription = client.subscribeToAll({ ...options, fromPosition: 'end', filter });
        const heard = (): void => (signal.aborted ? undefined : wake());
        subscription.on('confirmation', heard).on('data', heard).on('error', reject).on('end', resolve);
      });
    while (!signal.aborted) {
      // Whatever is wrong with the server, the calls that someone waits for report it.
      await this.attempt((on) => on.untilDropped(() => subscribe(on))).catch(() => undefined);
      await sleep(MAX_PAUSE_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.connection.drop(new Dropped('it was closed.'));
  }

  private reading<Event extends RecordedEvent>(read: (on: Connection) => Promise<RecordedEvent[]>): Promise<Event[]> {
    return this.retrying(READ_RETRY_MS, read) as Promise<Event[]>;
  }

  private async retrying<Result>(onceSentMs: number, call: (on: Connection) => Promise<Result>): Promise<Result> {
    const began = performance.now();
    let limitMs = READ_RETRY_MS;
    for (let tries = 1; ; tries++) {
      try {
        return await this.attempt((on) => {
          limitMs = onceSentMs;
          return call(on);
        });
      } catch (error) {
        if (error instanceof AccessDeniedError)
          throw new Error(`The event log ${this.where} refused the user: check its name, password and access to $all.`);
        if (!needsAnotherConnection(error) && !LATE.has(codeOf(error))) throw error;
        const isOwedAnother = tries === 1 && !(error instanceof Silence);
        if (performance.now() - began > limitMs && !isOwedAnother)
          throw new LogUnavailable(this.where, (error as Error).message);
        await sleep(Math.min(5 * 2 ** tries, MAX_PAUSE_MS));
      }
    }
  }

  private async attempt<Result>(call: (on: Connection) => Promise<Result>): Promise<Result> {
    if (this.closing.signal.aborted) throw new Error(`The event log ${this.where} is closed.`);
    if (this.connection.dropped) {
      this.connection = new Connection(this.address, this.names.format, this.leader);
      this.leader = undefined;
    }
    const { connection } = this;
    try {
      await connection.ready();
      return await call(connection);
    } catch (error) {
      if (error instanceof NotLeaderError && !connection.dropped)
        this.leader = `${error.leader.address}:${error.leader.port}`;
      if (needsAnotherConnection(error)) void connection.drop(new Dropped((error as Error).message));
      throw error;
    }
  }
}
