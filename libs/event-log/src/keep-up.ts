import type { SharedLog } from './event-log.js';
import type { Follower } from './follower.js';

const POLL_MS = 250;

/** Keeps the views at the end of a log that others write to. Being told of an append only saves waiting for the poll. */
export class KeepUp {
  /** Since when, on the monotonic clock, every look at the log has had an answer. Infinity after one that had none. */
  reachableSince = -Infinity;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    log: SharedLog,
    private readonly follower: Follower,
  ) {
    this.timer = setInterval(() => this.look(), POLL_MS).unref();
    log.watch(follower.prefixes, () => this.look());
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private look(): void {
    if (!this.timer) return;
    // The follower itself tells of what fails.
    this.follower.catchUp().then(
      () => (this.reachableSince = Math.min(this.reachableSince, performance.now())),
      () => (this.reachableSince = Infinity),
    );
  }
}
