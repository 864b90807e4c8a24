import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { RevisionConflict } from '#event-log/event-log';
import type { EventLog } from '#event-log/event-log';
import type { Follower } from '#event-log/follower';
import { lastEvent } from '#event-log/stream-end';

export const LEADER_STREAM = 'leader';
export const LEAD_TAKEN = 'LeadTaken';
const LOOK_MS = 500;
const KEPT_EVENTS = 100;

interface Lead {
  node: string;
  until: number;
}

/** Begins the leader's work, and gives the way to end it. */
export type Duties = () => () => Promise<unknown>;

/**
 * Has one node at a time do the duties, under a lease in the log. A leader that was frozen may go on for a moment
 * beside the next, so every duty must be safe to do twice.
 */
export class Leadership {
  private readonly node = randomUUID();
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private until = 0;
  private revision = 0;

  constructor(
    private readonly services: {
      log: EventLog;
      follower: Follower;
      now: () => number;
      onFault(this: void, error: unknown): void;
    },
    private readonly leaseMs: number,
    duties: Duties,
  ) {
    this.running = this.run(duties);
  }

  /** Ends the duties, and lets the next node take them up at once. */
  stop(): Promise<void> {
    this.stopping.abort();
    return this.running;
  }

  private async run(duties: Duties): Promise<void> {
    const { signal } = this.stopping;
    const { now, onFault } = this.services;
    const unlessBeaten = (error: unknown): unknown => error instanceof RevisionConflict || onFault(error);
    let end: ReturnType<Duties> | undefined;
    while (!signal.aborted) {
      await this.look().catch(unlessBeaten);
      if (this.until <= now()) await end?.().then(() => (end = undefined));
      else if (!signal.aborted) end ??= duties();
      await sleep(LOOK_MS, undefined, { signal }).catch(() => undefined);
    }
    await end?.();
    if (this.until > now()) await this.claim(0).catch(unlessBeaten);
  }

  private async look(): Promise<void> {
    const { log, follower, now } = this.services;
    // A node whose views have stopped lets its lease run out.
    if (follower.broken) return;
    const last = await lastEvent(log, LEADER_STREAM);
    const { node, until = 0 } = (last?.data ?? {}) as Partial<Lead>;
    this.revision = last?.revision ?? 0;
    this.until = node === this.node ? until : 0;
    if (until - now() < (node === this.node ? (2 * this.leaseMs) / 3 : 0)) await this.claim(now() + this.leaseMs);
  }

  private async claim(until: number): Promise<void> {
    const { log } = this.services;
    const data: Lead = { node: this.node, until };
    await log.append(LEADER_STREAM, this.revision, [{ type: LEAD_TAKEN, version: 1, data }]);
    this.until = until;
    if (++this.revision % KEPT_EVENTS === 0) await log.delete(LEADER_STREAM, this.revision);
  }
}
