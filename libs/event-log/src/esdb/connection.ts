import type { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { StreamNotFoundError } from '@eventstore/db-client';
import type { BaseOptions, EventStoreDBClient, RecordedEvent, ResolvedEvent } from '@eventstore/db-client';
import { connectivityState } from '@grpc/grpc-js';
import type { Channel } from '@grpc/grpc-js';
import type { Address } from './address.js';
import { channelOf, createClient } from './client.js';

// Silence is counted in ticks, so that the time for which this process was busy or frozen is not the server's fault.
const TICK_MS = 250;
const SILENT_TICKS = 10;
const APPEND_DEADLINE_MS = 3000;
/** The server takes 100 calls on a connection, and one that waited for its turn there would seem unanswered. */
const MAX_CALLS = 80;
const PROBE_EVERY_MS = 500;

/** The connection was given up, with every call on it. */
export class Dropped extends Error {}

export class Silence extends Dropped {
  constructor() {
    super('it does not answer.');
  }
}

/** Gives the events of a read. A stream that does not exist has none. */
function collect(reading: EventEmitter, heard: () => void): Promise<RecordedEvent[]> {
  return new Promise((resolve, reject) => {
    const events: RecordedEvent[] = [];
    reading
      .on('data', ({ event }: ResolvedEvent) => {
        heard();
        if (event) events.push(event);
      })
      .on('error', (error) => (error instanceof StreamNotFoundError ? resolve(events) : reject(error)))
      .on('end', () => resolve(events));
  });
}

/** One client's life, with the time limits that it lacks. Once dropped, it is not used again. */
export class Connection {
  readonly client: EventStoreDBClient;
  /** For every call. A follower may lag behind what the leader has acknowledged, so it must refuse them. */
  readonly options: BaseOptions;
  dropped: Dropped | undefined;
  private readonly calls = new Set<(why: Dropped) => void>();
  private readonly waiting: (() => void)[] = [];
  private running = 0;
  private finding: Promise<Channel> | undefined;
  private channel: Channel | undefined;
  private probing: Promise<unknown> | undefined;

  /** `probeStream` is a small one, read to learn whether the server answers. */
  constructor(
    address: Address,
    private readonly probeStream: string,
    leader?: string,
  ) {
    this.client = createClient(address, leader);
    this.options = { credentials: address.credentials, requiresLeader: true, deadline: APPEND_DEADLINE_MS };
  }

  /** Resolves once a call would be sent, so that a failure before then is known to have stored nothing. */
  async ready(): Promise<void> {
    if (this.channel?.getConnectivityState(false) !== connectivityState.READY) await this.probe();
  }

  /** `start` calls `heard` at each sign of life. */
  async call<Result>(start: (heard: () => void) => Promise<Result>): Promise<Result> {
    if (this.running < MAX_CALLS) this.running++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await this.timed(start);
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }

  read(open: () => EventEmitter): Promise<RecordedEvent[]> {
    return this.call((heard) => collect(open(), heard));
  }

  /** For a filtered read, which is silent for as long as the server finds nothing. It lasts while other calls are answered. */
  async search(open: () => EventEmitter): Promise<RecordedEvent[]> {
    // A probe that meets silence drops the connection, and any other failure shows in the read itself.
    const timer = setInterval(() => void this.probe().catch(() => undefined), PROBE_EVERY_MS);
    try {
      return await this.untilDropped(() => collect(open(), () => undefined));
    } finally {
      clearInterval(timer);
    }
  }

  untilDropped<Result>(start: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.dropped) throw this.dropped;
      const started = start();
      this.calls.add(reject);
      started.finally(() => this.calls.delete(reject)).then(resolve, reject);
    });
  }

  /** Calls are rejected before they are cancelled, because the client ends a cancelled read as if it were whole. */
  async drop(why: Dropped): Promise<void> {
    if (this.dropped) return;
    this.dropped = why;
    for (const reject of this.calls) reject(why);
    // The client cannot take its channel being closed under a call that it is still setting up.
    await nextTurn();
    void this.client.dispose();
    this.finding?.then(
      (channel) => channel.close(),
      () => undefined,
    );
  }

  private probe(): Promise<unknown> {
    return (this.probing ??= this.timed(async (heard) => {
      this.channel = await (this.finding ??= channelOf(this.client)).catch(() => {
        throw new Dropped('none of its nodes gave the members of the cluster.');
      });
      if (this.dropped) throw this.dropped;
      return collect(this.client.readStream(this.probeStream, { ...this.options, maxCount: 1 }), heard);
    }).finally(() => (this.probing = undefined)));
  }

  private async timed<Result>(start: (heard: () => void) => Promise<Result>): Promise<Result> {
    let ticks = 0;
    const timer = setInterval(() => ++ticks >= SILENT_TICKS && void this.drop(new Silence()), TICK_MS);
    try {
      return await this.untilDropped(() => start(() => (ticks = 0)));
    } finally {
      clearInterval(timer);
    }
  }
}
