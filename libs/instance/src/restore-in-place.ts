import type { EventLog } from '#event-log/event-log';
import { LogDamaged } from '#event-log/storage-errors';
import { lastEvent } from '#event-log/stream-end';
import { Refusal } from '#operations/refusal';
import { CUT_AT } from './cut-streams.js';
import type { FillOptions } from './fill-shared-log.js';
import { holdOpenWork } from './hold-open-work.js';
import type { HeldWork } from './hold-open-work.js';
import { LEADER_STREAM } from './leadership.js';
import { markAsNode, openLog, whereIs } from './place.js';
import { keepKey, keyFor } from './restore.js';
import { keepViews, withServices, withStage } from './stage.js';
import { checkOpen, closeStore, closerIn, noteRestore, readStore } from './store-stream.js';

const WORK = 'restore --in-place';

export interface RestoredInPlace extends HeldWork {
  /** The address, without its user, password and options. */
  log: string;
  /** Where the store's key is from now on: a file, or RUNLENS_ENCRYPTION_KEY. */
  key: string;
}

async function checkNoLeader(log: EventLog, now: number): Promise<void> {
  const last = await lastEvent(log, LEADER_STREAM);
  const leftMs = ((last?.data as { until: number } | undefined)?.until ?? 0) - now;
  if (leftMs <= 0) return;
  const seconds = Math.ceil(leftMs / 1000);
  throw new Refusal(
    409,
    'NODES_RUNNING',
    `A node holds the lead of this store for another ${seconds} s. Nothing was changed.`,
    `Stop every node, and run this again. If all are stopped, wait ${seconds} s for the lease to lapse.`,
  );
}

/** Does for a shared log that was put back by its server's own tools what `restore` does for a backup. */
export function restoreInPlace(options: FillOptions, keyFile?: string): Promise<RestoredInPlace> {
  const { folder, eventLog, now = Date.now, onProgress } = options;
  const where = whereIs(options);
  return withStage(folder, 'Stop every node, and run this again.', async (stage) => {
    const { log } = await openLog(options);
    try {
      const events = await readStore(log, where);
      // Half of a copy cannot be made whole here.
      if (closerIn(events.at(-1)) !== WORK) checkOpen(events, where);
      const encryptionKey = keyFor(events[0]!.data, options, keyFile);
      onProgress?.('Checking the log', true);
      const [damage] = await log.check(CUT_AT);
      if (damage) throw new LogDamaged(where, damage);
      await checkNoLeader(log, now());
      const closed = await closeStore(log, events, WORK);
      onProgress?.('Building the views', true);
      const held = await withServices({ ...options, folder: stage, encryptionKey }, holdOpenWork);
      markAsNode(folder, eventLog);
      const key = keepKey(options, encryptionKey);
      await noteRestore(log, closed);
      keepViews(stage, folder);
      return { log: where, key, ...held };
    } finally {
      await log.close();
    }
  });
}
