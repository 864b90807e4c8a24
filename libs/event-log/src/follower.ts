import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import type { Batch, EventLog, Position, StoredEvent } from './event-log.js';
import { eventsAfter, eventsBetween } from './events-after.js';
import { pacer } from './pace.js';
import { LogUnavailable, isDiskFull } from './storage-errors.js';
import type { Comparable } from './view-contents.js';
import type { ViewFile } from './view-file.js';
import { WriteQueue } from './write-queue.js';

const BATCH_EVENTS = 500;
const COUNTED_LAG = 2000;
const SAVE_DELAY_MS = 2000;
/** A save that fails costs a reload, and one that is put off costs nothing but a longer start. */
const FULL_DISK_DELAY_MS = 30_000;

/** A reload copies a new view's fields into the old one, so it has no `#fields`, and no field that captures `this`. */
export interface View extends Comparable {
  /** The streams that feed it. */
  readonly prefixes: readonly string[];
  /** One that reads the log, and finds it unavailable, is given the same events again. */
  apply(events: StoredEvent[]): void | Promise<void>;
  /** Writes what is so far only in memory to the view file, just before the checkpoint. */
  save?(): void;
  /** Drops what it keeps though no row needs it any more, just before a scrub. */
  forgetUnused?(): void;
  /** Is told that a scrub has succeeded. */
  scrubbed?(): void;
}

/** Feeds the log to the views, in order and exactly once, but for a rewritten stream that the log gives again. */
export class Follower {
  readonly views: View[] = [];
  /** What a view threw. It may be half changed, so nothing is applied or saved until the views are replaced. */
  broken: { error: unknown } | undefined;
  /** Called when the views have been loaded again, for whatever was worked out from the old ones. */
  onReload: (() => void) | undefined;
  /** Each is told of every batch once the views have it. */
  readonly listeners = new Set<(events: StoredEvent[]) => void>();
  private readonly makers: ((db: Database) => View)[] = [];
  private position: Position | null;
  /** A batch that only the first so many views have. Nothing is saved until the rest have it too. */
  private partial: { batch: Batch; views: number } | undefined;
  private outage: LogUnavailable | undefined;
  private tail: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | undefined;
  private saveTimer: NodeJS.Timeout | undefined;
  private saveDue = false;

  /** `aside` marks views that nobody reads yet. They give up when it is aborted, or the disk is full. */
  constructor(
    private readonly log: EventLog,
    public file: ViewFile,
    private readonly onFault: (error: unknown) => void,
    private readonly aside?: AbortSignal,
  ) {
    this.position = file.checkpoint;
  }

  /** `make` loads the view from a view file. It is called again for each reload. */
  add<Own extends View>(make: (db: Database) => Own): Own {
    const view = make(this.file.db);
    this.makers.push(make);
    this.views.push(view);
    return view;
  }

  /** The views as that file has them, which nothing feeds. */
  load(db: Database): View[] {
    return this.makers.map((make) => make(db));
  }

  /** Resolves once the views hold every append that was acknowledged before this call. */
  catchUp(): Promise<void> {
    // A pass under way may already have read past the caller's append, so callers share the pass after it.
    const { outage } = this;
    return (this.queued ??= this.enqueue(() => {
      this.queued = undefined;
      // Whoever has waited for one pass to time out does not wait for a second.
      if (this.outage !== outage) throw this.outage!;
      return this.unlessBroken(() => this.drain(pacer(this.aside)));
    }));
  }

  get prefixes(): string[] {
    return [...new Set(this.views.flatMap((view) => view.prefixes))];
  }

  /** The log's end as of this call, or a later place that the views have reached. */
  async head(): Promise<Position> {
    await this.catchUp();
    return this.position!;
  }

  /** How many events the views have yet to apply, counted up to a limit. */
  async lag(): Promise<number> {
    return (await eventsAfter(this.log, this.prefixes, this.position, COUNTED_LAG)).length;
  }

  /** Makes what the views no longer hold leave their file. A failure leaves them as they are, and so breaks nothing. */
  scrub(): Promise<void> {
    return this.enqueue(async () => {
      const full = await this.unlessBroken(async () => {
        await this.drain();
        this.file.begin();
        for (const view of this.views) view.forgetUnused?.();
        return this.saveOrReload();
      });
      if (full) throw full;
      this.file.scrub();
      for (const view of this.views) view.scrubbed?.();
    });
  }

  /** Calls `look` at a moment when the views have caught up, and their file holds all that they do. */
  atRest<Result>(look: (position: Position) => Result): Promise<Result> {
    return this.enqueue(async () => {
      await nextTurn();
      const full = await this.unlessBroken(() => this.drain().then(() => this.saveOrReload()));
      if (full) throw full;
      return look(this.position!);
    });
  }

  /** Brings views that are aside to a recent position, which they must not have passed, and saves them. */
  stopAt(position: Position): Promise<void> {
    return this.enqueue(async () => {
      const events = await eventsBetween(this.log, this.prefixes, this.position, position);
      await this.apply({ batch: { events, position, atEnd: true }, views: 0 });
      this.save();
    });
  }

  /**
   * Goes on from the file that `open` gives once the present one is closed. Every view stays the same object. `prepare`
   * is told where unbroken views stand, so that the new ones neither go back nor skip what listeners are to hear.
   */
  replaceFile(prepare: (position: Position | null) => Promise<void>, open: () => ViewFile): Promise<void> {
    return this.enqueue(async () => {
      await prepare(this.broken ? null : this.position);
      await nextTurn();
      this.broken = undefined;
      await this.unlessBroken(() => {
        this.file.close();
        this.file = open();
        return this.reload();
      });
    });
  }

  /** What cannot be saved is applied again at the next start. */
  close(): Promise<void> {
    return this.enqueue(() => {
      try {
        if (this.saveTimer && !this.broken && !this.partial) this.save();
      } catch (error) {
        if (this.aside) throw error;
        if (!isDiskFull(error)) this.onFault(error);
      } finally {
        this.cancelSave();
        this.file.close();
      }
    });
  }

  private enqueue<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.tail.then(work);
    this.tail = result.catch(() => undefined);
    return result;
  }

  private async unlessBroken<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.broken) throw this.broken.error;
    try {
      return await work();
    } catch (error) {
      if (error instanceof LogUnavailable) this.outage = error;
      else this.broken = { error };
      this.onFault(error);
      throw error;
    }
  }

  /** Without `pace`, it gives no other work a turn. */
  private async drain(pace?: () => Promise<void>): Promise<void> {
    const { prefixes } = this;
    for (;;) {
      const isFresh = !this.partial;
      const partial = (this.partial ??= {
        batch: await this.log.follow(prefixes, this.position, BATCH_EVENTS),
        views: 0,
      });
      await this.apply(partial);
      if (partial.batch.atEnd && isFresh) return;
      if (!pace) continue;
      await pace();
      if (this.saveDue) await this.saveIfDue();
    }
  }

  private async apply(partial: { batch: Batch; views: number }): Promise<void> {
    const { events, position } = partial.batch;
    if (events.length > 0) this.file.begin();
    for (; partial.views < this.views.length; partial.views++) {
      const view = this.views[partial.views]!;
      const own = events.filter(({ stream }) => view.prefixes.some((prefix) => stream.startsWith(prefix)));
      if (own.length > 0) await view.apply(own);
    }
    [this.position, this.partial] = [position, undefined];
    if (events.length === 0) return;
    this.saveIn(SAVE_DELAY_MS);
    for (const listener of this.listeners) listener(events);
  }

  private saveIn(delayMs: number): void {
    this.saveTimer ??= setTimeout(() => {
      this.saveDue = true;
      // Whatever goes wrong has been told by then.
      this.enqueue(() => this.unlessBroken(() => this.saveIfDue())).catch(() => undefined);
    }, delayMs).unref();
  }

  private async saveIfDue(): Promise<void> {
    // The callers whom the last pass let go read the views first, and so never meet a reload halfway.
    await nextTurn();
    if (this.partial) this.cancelSave();
    else if (this.saveDue && !(await this.saveOrReload())) await this.file.foldWal();
  }

  /**
   * A commit that finds no room takes all since the checkpoint with it. That is applied again and held in memory, so
   * that reads stay whole. It gives the error if so.
   */
  private async saveOrReload(): Promise<Error | undefined> {
    try {
      this.save();
      return undefined;
    } catch (error) {
      if (this.aside || !isDiskFull(error)) throw error;
      this.onFault(error);
      this.file.rollBack();
      this.saveIn(FULL_DISK_DELAY_MS);
      await this.reload();
      return error as Error;
    }
  }

  private cancelSave(): void {
    clearTimeout(this.saveTimer);
    this.saveTimer = undefined;
    this.saveDue = false;
  }

  private save(): void {
    this.cancelSave();
    this.file.begin();
    for (const view of this.views) view.save?.();
    this.file.commit(this.position);
  }

  private reload(): Promise<void> {
    this.load(this.file.db).forEach((loaded, i) => {
      const view = this.views[i]!;
      // Writes under way keep their turns.
      const queues = Object.entries(view).filter(([, field]) => field instanceof WriteQueue);
      Object.assign(view, loaded, Object.fromEntries(queues));
    });
    [this.position, this.partial] = [this.file.checkpoint, undefined];
    this.onReload?.();
    return this.drain();
  }
}
