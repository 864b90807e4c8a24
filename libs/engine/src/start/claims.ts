import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Definitions } from '#catalog/catalog';
import type { EventLog } from '#event-log/event-log';
import type { Follower } from '#event-log/follower';
import { lastEvent } from '#event-log/stream-end';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { START_ABANDONED } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import type { Held } from '../engine.js';

/** A claim this young is most likely another node's, whose start is on its way. */
const COURTESY_MS = 250;
const LOOK_MS = 5;

/** The run is about to append its start after this revision. */
interface Claimed {
  run: string;
  revision: number;
}

/** Runs `check` on views that hold every earlier start, and claims the place unless it throws. */
export type Claim = <Checked>(held: Held, check: () => Checked) => Promise<Checked>;

/** The process got a limit while a start waited, and that start is not in order with those on other entities. */
class LimitAdded extends Error {}

/**
 * Puts starts that could exclude each other in one order. A starter first sees to it that the claim before its own has
 * either started or never can. The views then hold every rival, and its own claim fails if another came in between.
 */
export class Claims {
  private readonly queue = new WriteQueue(() => undefined);
  /** By stream: this node's last claim, whose run has started. If another came since, the next append fails. */
  private readonly started = new LRUCache<string, number>({ max: 10_000 });

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    private readonly catalog: Definitions,
    private readonly isShared: boolean,
  ) {}

  /** Keeps this node's own starters from abandoning each other. `work` may be called more than once. */
  async inTurn(process: string, entity: string, work: (claim: Claim) => Promise<void>): Promise<void> {
    const streams = this.streamsFor(process, entity);
    let claimed: number[] = [];
    const claim: Claim = async ({ uuid, revision }, check) => {
      claimed = [];
      const revisions = await allOf(streams.map((stream) => this.settle(stream)));
      await this.follower.catchUp();
      if (this.streamsFor(process, entity).length > streams.length) throw new LimitAdded();
      const checked = check();
      const data: Claimed = { run: uuid, revision };
      await allOf(
        streams.map((stream, i) => this.log.append(stream, revisions[i]!, [{ type: 'Claimed', version: 1, data }])),
      );
      claimed = revisions.map((own) => own + 1);
      return checked;
    };
    try {
      await streams.reduceRight(
        (inner, stream) => () => this.queue.run(stream, inner),
        async () => {
          await work(claim);
          claimed.forEach((revision, i) => this.started.set(streams[i]!, revision));
        },
      )();
    } catch (error) {
      if (!(error instanceof LimitAdded)) throw error;
      await this.inTurn(process, entity, work);
    }
  }

  private streamsFor(process: string, entity: string): string[] {
    const limit = `claim-${hash('sha256', process).slice(0, 24)}`;
    const limited = this.catalog.of('Process').resolve(process).concurrency !== undefined;
    return limited ? [limit, `${limit}-${entity}`] : [`${limit}-${entity}`];
  }

  private async settle(stream: string): Promise<number> {
    const known = this.started.get(stream);
    if (known !== undefined && this.started.delete(stream)) return known;
    const last = await lastEvent(this.log, stream);
    if (!last) return 0;
    const { run, revision } = last.data as Claimed;
    const age = Math.max(0, Date.now() - last.recordedAt);
    const until = performance.now() + (this.isShared ? COURTESY_MS - age : 0);
    while ((await this.log.read(RUN_STREAM + run, { from: revision + 1, limit: 1 })).length === 0) {
      if (performance.now() < until) await sleep(LOOK_MS);
      else await this.log.append(RUN_STREAM + run, revision, [{ type: START_ABANDONED, version: 1, data: {} }]);
    }
    return last.revision;
  }
}
