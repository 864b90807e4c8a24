import type { StoredEvent } from '#event-log/event-log';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { RUN_STREAM } from '../events.js';
import type { RunServices } from '../run-services.js';
import { carryOutMarkers } from './carry-out-markers.js';
import { markerFor } from './mark-run.js';
import type { Removal } from './mark-run.js';
import { REMOVALS_ENDED, REMOVAL_STREAM as STREAM } from './markers.js';
import type { RemovalsEnded as Ended } from './markers.js';

const BEGUN = 'RemovalBegun';

type Order = Removal & { runs: string[] };

export interface RemoverServices extends RunServices {
  /** Removes what is kept of the run's logs outside this library. */
  purgeElsewhere(this: void, uuid: string): Promise<void>;
  /** Makes what was removed leave the storage of the log and the views. */
  scrub(this: void): Promise<void>;
}

/**
 * Removes logs and runs. An order is durable before any of it is done, and every part of it can be done twice, so
 * whoever finds an order that did not end carries it out again.
 */
export class Remover {
  private readonly queue = new WriteQueue(() => undefined);

  constructor(private readonly services: RemoverServices) {}

  /** Resolves once this order and all before it are carried out. */
  async remove(order: Order): Promise<void> {
    const { log } = this.services;
    await this.queue.run(STREAM, async () => {
      const after = await lastRevision(log, STREAM);
      await log.append(STREAM, after, [{ type: BEGUN, version: 1, data: order }]);
    });
    const isPurge = order.what === 'purge';
    // Another node may have ended the order first, and has then scrubbed its own views and not these.
    if (!(await this.finishOrders(isPurge)) && isPurge) await this.services.scrub();
  }

  /**
   * Tells whether it scrubbed. That needs room and files that nobody reads, so it may stay owed for long, and holds no
   * order up meanwhile.
   */
  finishOrders(withScrub = true): Promise<boolean> {
    const { log, scrub } = this.services;
    return this.queue.run(STREAM, async () => {
      const events = await log.read(STREAM);
      const ended = events.findLastIndex(({ type }) => type !== BEGUN);
      const open = events.slice(ended + 1) as StoredEvent<Order>[];
      let revision = events.at(-1)?.revision ?? 0;
      const before = (events[ended]?.data ?? {}) as Ended;
      const purge = open.findLast(({ data }) => data.what === 'purge');
      const end = async (owesScrub?: boolean): Promise<void> => {
        const data: Ended = { owesScrub, lastPurge: purge?.revision ?? before.lastPurge };
        await log.append(STREAM, revision, [{ type: REMOVALS_ENDED, version: 1, data }]);
        await log.delete(STREAM, ++revision);
      };
      for (const { data: order, recordedAt } of open)
        await allOf(order.runs.map((uuid) => this.removeFrom(uuid, order, recordedAt)));
      const owesScrub = before.owesScrub || purge !== undefined;
      if (open.length > 0) await end(owesScrub);
      if (!owesScrub || !withScrub) return false;
      await scrub();
      await end();
      return true;
    });
  }

  idle(): Promise<void> {
    return this.queue.idle();
  }

  /** In the recorder's turn, so that no report is between its check of the markers and its writing of a log. */
  private removeFrom(uuid: string, removal: Removal, orderedAt: number): Promise<void> {
    const { log, logs, runs, recorder, follower, purgeElsewhere } = this.services;
    return recorder.inTurn(uuid, async () => {
      const run = await runs.load(uuid);
      const marker = markerFor(run, removal, orderedAt);
      if (marker) await log.append(RUN_STREAM + uuid, run.revision, [marker]);
      await follower.catchUp();
      await carryOutMarkers(uuid, log, logs);
      if (removal.what === 'purge') await purgeElsewhere(uuid);
    });
  }
}
