import { hash } from 'node:crypto';
import type { Process } from '#catalog/process-definitions';
import type { EventLog } from '#event-log/event-log';
import type { Follower } from '#event-log/follower';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { START_ABANDONED } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import type { Held } from '../engine.js';

/** The run is about to append its start after this revision. */
interface Claimed {
  run: string;
  revision: number;
}

function streamsFor({ slug, concurrency }: Process, entity: string): string[] {
  const process = `claim-${hash('sha256', slug).slice(0, 24)}`;
  return concurrency === undefined ? [`${process}-${entity}`] : [process, `${process}-${entity}`];
}

/**
 * Puts starts that could exclude each other in one order. A starter first sees to it that the claim before its own has
 * either started or never can. The views then hold every rival, and its own claim fails if another came in between.
 */
export class Claims {
  private readonly queue = new WriteQueue(() => undefined);

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
  ) {}

  /** Keeps this node's own starters from abandoning each other. */
  inTurn<Result>(process: Process, entity: string, work: () => Promise<Result>): Promise<Result> {
    return streamsFor(process, entity).reduceRight((inner, stream) => () => this.queue.run(stream, inner), work)();
  }

  /** Runs `check` on views that hold every earlier start, and claims the place unless it throws. */
  async take<Checked>(
    process: Process,
    entity: string,
    { uuid, revision }: Held,
    check: () => Checked,
  ): Promise<Checked> {
    const streams = streamsFor(process, entity);
    const revisions = await allOf(streams.map((stream) => this.settle(stream)));
    await this.follower.catchUp();
    const checked = check();
    const data: Claimed = { run: uuid, revision };
    await allOf(
      streams.map((stream, i) => this.log.append(stream, revisions[i]!, [{ type: 'Claimed', version: 1, data }])),
    );
    return checked;
  }

  private async settle(stream: string): Promise<number> {
    const [last] = await this.log.read(stream, { backward: true, limit: 1 });
    if (!last) return 0;
    const { run, revision } = last.data as Claimed;
    const [start] = await this.log.read(RUN_STREAM + run, { from: revision + 1, limit: 1 });
    if (!start) await this.log.append(RUN_STREAM + run, revision, [{ type: START_ABANDONED, version: 1, data: {} }]);
    return last.revision;
  }
}
