import type { Position } from '#event-log/event-log';
import { eventsAfter } from '#event-log/events-after';
import { Follower } from '#event-log/follower';
import { checkWhole } from '#event-log/open-database';
import { pacer } from '#event-log/pace';
import { PAGE_CHECK, damageIn } from '#event-log/sqlite-checks';
import { BeyondEnd, isCorrupt, isDiskFull } from '#event-log/storage-errors';
import { memoryOf, tablesOf } from '#event-log/view-contents';
import { ViewFile } from '#event-log/view-file';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { Refusal, messageOf } from '#operations/refusal';
import { runUuidOf } from '#runs/state/run-store';
import { CUT_AT } from './cut-streams.js';
import { syncToDisk } from './data-folder.js';
import { Comparison } from './drift.js';
import type { Difference } from './drift.js';
import { createViews } from './views.js';
import type { Ground } from './views.js';

export interface Verdict {
  ok: boolean;
  /** What is wrong with the log. The views are not compared with a damaged one. */
  log: string[];
  /** What keeps the views from being compared, or from following the log. */
  views: string[];
  drift: (Difference & { in: 'memory' | 'file' })[];
  /** More rows differ than are named. */
  hasMore: boolean;
}

/** Builds a second set of views beside the live ones, to compare them or to take their place. */
export class Integrity {
  private readonly queue = new WriteQueue(() => undefined);
  private readonly stopping = new AbortController();
  private readonly asidePath: string;
  private damaged = false;
  private mending = false;

  constructor(
    private readonly ground: Ground,
    private readonly live: Follower,
  ) {
    this.asidePath = `${live.file.path}.new`;
    ViewFile.remove(this.asidePath);
  }

  verify(): Promise<Verdict> {
    return this.queue.run('', async () => {
      const log = await this.ground.log.check(CUT_AT);
      const verdict: Verdict = { ok: false, log, views: [], drift: [], hasMore: false };
      if (verdict.log.length > 0) return verdict;
      const { broken, file } = this.live;
      verdict.views = await damageIn(file.path, [PAGE_CHECK]);
      if (broken) verdict.views.push(`They have stopped following the log: ${messageOf(broken.error)}`);
      if (verdict.views.length === 0) await this.withAside((aside) => this.compare(aside, verdict));
      return { ...verdict, ok: verdict.views.length + verdict.drift.length === 0 };
    });
  }

  rebuild(): Promise<void> {
    return this.queue.run('', () =>
      this.withAside(async (aside) => {
        const { live, asidePath } = this;
        // New views would hide that the log was put back, and the steps that it has lost would be sent again.
        if (this.ground.isShared && live.broken?.error instanceof BeyondEnd) throw live.broken.error;
        // The live views wait for the last events, so the slow part is done before those are read.
        await syncToDisk(asidePath);
        await aside.catchUp();
        await live.catchUp().catch((error: unknown) => live.broken ?? Promise.reject(error));
        const { path, stamp } = live.file;
        await live.replaceFile(
          async (position) => {
            if (position !== null) await aside.stopAt(position);
            await aside.close();
            checkWhole(asidePath);
            await syncToDisk(asidePath);
          },
          () => {
            ViewFile.move(asidePath, path);
            return new ViewFile(path, stamp);
          },
        );
        this.damaged = false;
      }),
    );
  }

  /** Makes what was removed leave the files. A second set of views may hold it too, so that is waited for. */
  async scrub(): Promise<void> {
    await this.queue.run('', () => allOf([this.ground.log.scrub(), this.live.scrub()]));
  }

  /** The same for this node's views alone. */
  scrubViews(): Promise<void> {
    return this.queue.run('', () => this.live.scrub());
  }

  /** Starts a rebuild if the fault shows that the view file is damaged. */
  notice(fault: unknown): void {
    if (!isCorrupt(fault) || this.mending) return;
    this.damaged = this.mending = true;
    this.rebuild()
      .catch((error: unknown) => error instanceof Refusal || this.ground.onFault(error))
      .finally(() => (this.mending = false));
  }

  /** Gives up the work under way. */
  async stop(): Promise<void> {
    this.stopping.abort(new Refusal(503, 'INTERRUPTED', 'Runlens is stopping.', 'Send the call again.'));
    await this.queue.idle();
  }

  /** For when the view file is closed: one that is known to be damaged is left to the next start to rebuild. */
  discardIfDamaged(): void {
    if (this.damaged) ViewFile.remove(this.live.file.path);
  }

  private async withAside(work: (aside: Follower) => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    signal.throwIfAborted();
    let aside: Follower | undefined;
    try {
      const file = new ViewFile(this.asidePath, this.live.file.stamp, false);
      aside = new Follower(this.ground.log, file, () => undefined, signal);
      createViews(this.ground, aside);
      await aside.catchUp();
      await work(aside);
    } finally {
      // The file is of no more use, so it does not matter if it cannot be saved.
      await aside?.close().catch(() => undefined);
      ViewFile.remove(this.asidePath);
    }
  }

  /**
   * Brings the second set to where the live views were, and gives the ids of what has changed since. A view reads a run
   * as the log has it now, and misses what has been deleted, so the rows of those may rightly differ.
   */
  private async level(aside: Follower, position: Position): Promise<Set<string>> {
    await aside.stopAt(position);
    const later = await eventsAfter(this.ground.log, aside.prefixes, position);
    return new Set(later.map(({ stream }) => runUuidOf(stream)));
  }

  private async compare(aside: Follower, verdict: Verdict): Promise<void> {
    const { live } = this;
    const { saved, memory, position } = await live.atRest((reached) => {
      const db = live.file.snapshot();
      return { saved: db, memory: memoryOf(live.views, db), position: reached };
    });
    const moving = await this.level(aside, position).catch((error: unknown) => {
      saved.close();
      throw error;
    });
    const pace = pacer(this.stopping.signal);
    const comparison = new Comparison(pace, moving);
    const note = (place: 'memory' | 'file', found: Difference[]): unknown =>
      verdict.drift.push(...found.map((difference) => ({ in: place, ...difference })));
    try {
      const { views, file } = aside;
      const rebuilt = memoryOf(views, file.db);
      note('memory', await comparison.differences(rebuilt, memory));
      note('file', await comparison.differences(tablesOf(views, file.db), tablesOf(views, saved)));
      // What the next start would load. That is how coded tables are compared.
      const loaded = aside.load(saved);
      await pace();
      note('file', await comparison.differences(rebuilt, memoryOf(loaded, saved)));
    } catch (error) {
      if (error instanceof Refusal || isDiskFull(error)) throw error;
      verdict.views.push(`The view file cannot be read: ${messageOf(error)}`);
    } finally {
      saved.close();
    }
    verdict.hasMore = comparison.hasMore;
  }
}
