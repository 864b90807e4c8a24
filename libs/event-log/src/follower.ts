import { setImmediate as nextTurn } from 'node:timers/promises';
import type { EventLog, Position, StoredEvent } from './event-log.js';
import type { ViewFile } from './view-file.js';

const BATCH_EVENTS = 2000;
const SAVE_DELAY_MS = 2000;

export interface View {
  /** The streams that feed it. */
  readonly prefixes: readonly string[];
  apply(events: StoredEvent[]): void | Promise<void>;
  /** Writes what is so far only in memory to the view file, just before the checkpoint. */
  save?(): void;
}

/** Feeds the log to the views, in order and exactly once. */
export class Follower {
  private readonly views: View[] = [];
  private position: Position | null;
  private tail: Promise<void> = Promise.resolve();
  private queued: Promise<void> | undefined;
  private saveTimer: NodeJS.Timeout | undefined;

  /**
   * `onBroken` hears of a view that threw. Such a view may be half changed, so nothing is applied or saved after it;
   * the next start takes up from the last checkpoint.
   */
  constructor(
    private readonly log: EventLog,
    private readonly file: ViewFile,
    private readonly onBroken: (error: unknown) => void,
  ) {
    this.position = file.checkpoint;
  }

  add(...views: View[]): void {
    this.views.push(...views);
  }

  /** Resolves once the views hold every append that was acknowledged before this call. */
  catchUp(): Promise<void> {
    // A pass under way may already have read past the caller's append, so callers share the pass after it.
    return (this.queued ??= this.enqueue(async () => {
      this.queued = undefined;
      await this.drain();
    }));
  }

  /** The log's end as of this call, or a later place that the views have reached. */
  async head(): Promise<Position> {
    await this.catchUp();
    return this.position!;
  }

  /** How many events the views have yet to apply, counted up to one batch. */
  async lag(): Promise<number> {
    const prefixes = this.views.flatMap((view) => view.prefixes);
    return (await this.log.follow(prefixes, this.position, BATCH_EVENTS)).events.length;
  }

  /** Makes what the views no longer hold leave their file. A failure leaves them as they are, and so breaks nothing. */
  async scrub(): Promise<void> {
    let scrubbed = Promise.resolve();
    await this.enqueue(async () => {
      this.save();
      await (scrubbed = (async (): Promise<void> => this.file.scrub())()).catch(() => undefined);
    });
    await scrubbed;
  }

  async close(): Promise<void> {
    await this.enqueue(() => this.save()).catch(this.onBroken);
    clearTimeout(this.saveTimer);
    this.file.close();
  }

  private enqueue(work: () => void | Promise<void>): Promise<void> {
    this.tail = this.tail.then(work);
    this.tail.catch(this.onBroken);
    return this.tail;
  }

  private async drain(): Promise<void> {
    const prefixes = [...new Set(this.views.flatMap((view) => view.prefixes))];
    for (;;) {
      const { events, position, atEnd } = await this.log.follow(prefixes, this.position, BATCH_EVENTS);
      for (const view of this.views) {
        const own = events.filter(({ stream }) => view.prefixes.some((prefix) => stream.startsWith(prefix)));
        if (own.length > 0) await view.apply(own);
      }
      this.position = position;
      if (events.length > 0) {
        this.saveTimer ??= setTimeout(() => void this.enqueue(() => this.save()), SAVE_DELAY_MS).unref();
      }
      if (atEnd) return;
      await nextTurn();
    }
  }

  private save(): void {
    if (!this.saveTimer) return;
    clearTimeout(this.saveTimer);
    this.saveTimer = undefined;
    for (const view of this.views) view.save?.();
    this.file.commit(this.position);
  }
}
