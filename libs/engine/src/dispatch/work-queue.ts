import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { shownAddress } from '#event-log/log-address';
import { Outage } from '#event-log/storage-errors';
import { Refusal, messageOf } from '#operations/refusal';
import type { Wakeups } from './dispatcher.js';

const NAME = 'wakeups';
const TIMEOUT_MS = 3000;
const AGAIN_MS = 1000;
const AT_ONCE = 100;

interface Wakeup {
  uuid: string;
  at: number;
}

/** Redis cannot be reached, or has lost what a job needed. No work is lost with it. */
class QueueTrouble extends Outage {}

/** Wake-ups in BullMQ. A job names a run and nothing else: what is to be done is read from the log. */
export class WorkQueue implements Wakeups {
  private readonly queue: Queue<Wakeup>;
  private worker: Worker<Wakeup> | undefined;
  private listening: Redis | undefined;
  private reconnected = false;
  private wasAway = false;

  private constructor(
    private readonly url: string,
    private readonly redis: Redis,
    private readonly prefix: string,
    private readonly onFault: (error: unknown) => void,
  ) {
    redis.on('ready', () => (this.reconnected = true));
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true, attempts: Number.MAX_SAFE_INTEGER };
    this.queue = new Queue<Wakeup>(NAME, {
      connection: redis,
      prefix,
      defaultJobOptions,
      streams: { events: { maxLen: 100 } },
    });
    this.queue.on('error', (error) => onFault(this.trouble(error)));
  }

  /** Each `store` has keys of its own. */
  static async open(url: string, store: string, onFault: (error: unknown) => void): Promise<WorkQueue> {
    // A call fails at once while Redis is away, and does not pile up.
    const redis = new Redis(url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
    });
    let cause: unknown;
    redis.on('error', (error) => (cause = error));
    await redis.connect().catch((error: unknown) => {
      redis.disconnect();
      const message = `Redis at ${shownAddress(url)} cannot be reached: ${messageOf(cause ?? error)}`;
      throw new Refusal(503, 'REDIS_UNAVAILABLE', message, 'Check RUNLENS_REDIS, and that its server is running.');
    });
    return new WorkQueue(url, redis, `runlens-${store}`, onFault);
  }

  async add(uuids: string[], at = 0): Promise<void> {
    const delay = Math.max(0, Math.ceil(at - Date.now()));
    // A wake-up for now has no id: one that is under way may have read the run before the change that this is for.
    const jobs = uuids.map((uuid) => ({
      name: 'wake',
      data: { uuid, at },
      opts: delay ? { delay, jobId: `${uuid}_${at}` } : {},
    }));
    await this.queue.addBulk(jobs).catch((error: unknown) => Promise.reject(this.trouble(error)));
  }

  /** A job whose worker is not heard from for `leaseMs` goes to another. */
  work(wake: (uuid: string) => Promise<boolean>, leaseMs: number): void {
    this.listening = new Redis(this.url, { maxRetriesPerRequest: null });
    this.worker = new Worker<Wakeup>(
      NAME,
      async ({ data: { uuid, at } }) => {
        // By this node's clock it may be early, and the job that would replace it has the same id.
        while (Date.now() < at) await sleep(at - Date.now());
        if (await wake(uuid).catch(this.onFault)) return;
        await sleep(AGAIN_MS);
        throw new Error('The run is to be looked at again.');
      },
      {
        connection: this.listening,
        prefix: this.prefix,
        concurrency: AT_ONCE,
        lockDuration: leaseMs,
        stalledInterval: leaseMs / 3,
        maxStalledCount: Number.MAX_SAFE_INTEGER,
      },
    );
    this.worker.on('error', (error) => this.onFault(this.trouble(error)));
  }

  /** Whether jobs may have been lost, or come out of reach, since the last time that this was asked. */
  async mayHaveLostJobs(): Promise<boolean> {
    const { reconnected, wasAway } = this;
    this.reconnected = false;
    try {
      const flushed = await this.redis.set(`${this.prefix}:filled`, 1, 'NX');
      this.wasAway = false;
      // A Redis that was restarted may have loaded an old snapshot, with the mark in it.
      return reconnected || wasAway || flushed !== null;
    } catch (error) {
      this.onFault(this.trouble(error));
      this.wasAway = true;
      return !wasAway;
    }
  }

  /** Takes no more jobs. With Redis away that would never end, and the jobs go to another worker by themselves. */
  async stopWork(): Promise<void> {
    const { worker, listening } = this;
    this.worker = undefined;
    if (!worker) return;
    await Promise.race([worker.close(this.redis.status !== 'ready'), sleep(TIMEOUT_MS, undefined, { ref: false })]);
    listening!.disconnect();
  }

  async close(): Promise<void> {
    await this.stopWork();
    await this.queue.close();
    // It answers after the jobs that were added before it.
    await this.redis.quit().catch(() => this.redis.disconnect());
  }

  private trouble(error: unknown): QueueTrouble {
    return new QueueTrouble(`Redis at ${shownAddress(this.url)}: ${messageOf(error)}`);
  }
}
