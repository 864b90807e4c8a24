import { Refusal } from '#operations/refusal';

const MINUTE_MS = 60_000;
export const DEFAULT_CALLS_PER_MINUTE = 300_000;

/** Each token may spend a minute's calls at once, and earns them back evenly. */
export class RateLimit {
  /** By token: when it will have earned back all that it has spent. */
  private readonly evenAt = new Map<string, number>();

  constructor(
    private readonly perMinute: number,
    private readonly now: () => number,
  ) {}

  spend(token: string, calls = 1): void {
    const now = this.now();
    const evenAt = Math.max(now, this.evenAt.get(token) ?? 0) + (calls * MINUTE_MS) / this.perMinute;
    const earlyMs = Math.round(evenAt - now - MINUTE_MS);
    if (earlyMs <= 0) return void this.evenAt.set(token, evenAt);
    const retryAfterSeconds = Math.ceil(earlyMs / 1000);
    throw new Refusal(
      429,
      'RATE_LIMITED',
      `This token has passed its limit of ${this.perMinute} calls a minute.`,
      calls < this.perMinute || calls === 1 ? `Send it again in ${retryAfterSeconds} s.` : 'Send smaller batches.',
      { retryAfterSeconds },
    );
  }
}
