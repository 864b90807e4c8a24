import type { StoredEvent } from '#event-log/event-log';
import { WriteQueue, allOf } from '#event-log/write-queue';
import { canonicalJson } from '#operations/json';
import { FINDING_STREAM, RUN_STREAM } from '../events.js';
import type { Finding } from '../events.js';
import type { RunServices } from '../run-services.js';
import { markerFor } from './mark-run.js';
import type { Removal } from './mark-run.js';
import { LOGS_REMOVED, RUN_EXPIRED, isPurge, logStreamsIn } from './markers.js';
import { asRemoved } from './purged-form.js';

const STREAM = 'removals';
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
      const [last] = await log.read(STREAM, { backward: true, limit: 1 });
      await log.append(STREAM, last?.revision ?? 0, [{ type: BEGUN, version: 1, data: order }]);
    });
    await this.finishOrders();
  }

  finishOrders(): Promise<void> {
    const { log, scrub } = this.services;
    return this.queue.run(STREAM, async () => {
      const events = (await log.read(STREAM)) as StoredEvent<Order>[];
      const open = events.slice(events.findLastIndex(({ type }) => type !== BEGUN) + 1);
      if (open.length === 0) return;
      for (const { data: order, recordedAt } of open)
        await allOf(order.runs.map((uuid) => this.removeFrom(uuid, order, recordedAt)));
      if (open.some(({ data }) => data.what === 'purge')) await scrub();
      const { revision } = open.at(-1)!;
      await log.append(STREAM, revision, [{ type: 'RemovalsEnded', version: 1, data: {} }]);
      await log.delete(STREAM, revision + 1);
    });
  }

  idle(): Promise<void> {
    return this.queue.idle();
  }

  /** In the recorder's turn, so that no report is between its check of the markers and its writing of a log. */
  private removeFrom(uuid: string, removal: Removal, orderedAt: number): Promise<void> {
    const { log, runs, recorder, follower, purgeElsewhere } = this.services;
    return recorder.inTurn(uuid, async () => {
      const run = await runs.load(uuid);
      const marker = markerFor(run, removal, orderedAt);
      if (marker) await log.append(RUN_STREAM + uuid, run.revision, [marker]);
      await follower.catchUp();
      await this.carryOutMarkers(uuid);
      if (removal.what === 'purge') await purgeElsewhere(uuid);
    });
  }

  private async carryOutMarkers(uuid: string): Promise<void> {
    const { log, logs, runs } = this.services;
    const events = await log.read(RUN_STREAM + uuid);
    const last = events.findLastIndex(({ type }) => type === LOGS_REMOVED || type === RUN_EXPIRED);
    if (last < 0) return;
    const streams = logStreamsIn(uuid, events.slice(0, last));
    const { type, revision } = events[last]!;
    const isWhole = type === RUN_EXPIRED;
    await allOf([...streams, ...(isWhole && last > 0 ? [FINDING_STREAM + uuid] : [])].map((own) => log.delete(own)));
    logs.forget(streams);
    // The run's events go last: only they say which logs it had.
    if (isWhole) await log.delete(RUN_STREAM + uuid, revision);
    else if (isPurge(events[last]!)) await this.removeCopies(uuid, events, new Set(streams));
    runs.forget(uuid);
  }

  private async removeCopies(uuid: string, events: StoredEvent[], streams: Set<string>): Promise<void> {
    const { log } = this.services;
    const stored = new Map(events.map(({ revision, data }) => [revision, canonicalJson(data)]));
    const findings = (await log.read(FINDING_STREAM + uuid)) as StoredEvent<Finding>[];
    await allOf([
      ...asRemoved(events)
        .filter(({ revision, data }) => canonicalJson(data) !== stored.get(revision))
        .map(({ stream, revision, data }) => log.rewrite(stream, revision, data)),
      ...findings
        .filter(({ data }) => streams.has(data.log))
        .map(({ stream, revision, data }) =>
          log.rewrite(stream, revision, { ...data, message: null, category: 'unknown' }),
        ),
    ]);
  }
}
