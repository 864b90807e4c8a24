import type { StoredEvent } from './event-log.js';

/** A clock that is further off than this is broken, and must not take the others with it. */
const MAX_SKEW_MS = 5000;

/**
 * Dates a node's appends after all that it has seen, although its clock may be behind another's. A list's cursor tells
 * by these times what came after its first page.
 */
export class LogClock {
  private latest = -Infinity;

  constructor(private readonly own: () => number) {}

  now(): number {
    const now = this.own();
    return this.latest > now ? Math.min(this.latest + 1, now + MAX_SKEW_MS) : now;
  }

  saw(time: number): void {
    if (time > this.latest && time <= this.own() + MAX_SKEW_MS) this.latest = time;
  }

  hear(events: StoredEvent[]): void {
    for (const { recordedAt } of events) this.saw(recordedAt);
  }
}
