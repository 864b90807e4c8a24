import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { EventLog } from '#event-log/event-log';
import { shownAddress } from '#event-log/log-address';
import { checkWhole } from '#event-log/open-database';
import { openSharedLog } from '#event-log/open-shared-log';
import { SqliteLog } from '#event-log/sqlite-log';
import { countEvents, firstEventOf, inspectLog } from '#event-log/sqlite-log-file';
import { LogDamaged, LogUnavailable } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';
import { timeInName } from './backup.js';
import { CUT_AT } from './cut-streams.js';
import { checkHoldsStore, fileIn, readIfPresent, syncFolder } from './data-folder.js';
import { fillSharedLog, isSameStore } from './fill-shared-log.js';
import type { FillOptions } from './fill-shared-log.js';
import { checkKey, keyOf } from './identity.js';
import { markAsNode } from './place.js';
import { keepViews, withStage } from './stage.js';
import { STORE_STREAM, closerIn, noteRestore } from './store-stream.js';

export interface Migrated {
  /** The address, without its user, password and options. */
  to: string;
  events: number;
  /** They go on in the cluster. Null where an earlier try had done all but the last step. */
  unfinishedRuns: number | null;
  /** The embedded log, as a file that `restore` takes. */
  backup: string;
  /** Where the key is that every node needs: a file, or RUNLENS_ENCRYPTION_KEY. */
  key: string;
}

/** Whether a try that was cut off in its last step had opened the target to nodes. No other target may be filled then. */
async function hasArrived(folder: string, target: EventLog, created: unknown): Promise<boolean> {
  const mark = fileIn(folder, 'sharedLog');
  if (!existsSync(mark)) return false;
  const events = await target.read(STORE_STREAM);
  if (isSameStore(created, events)) {
    const [by, isOpen] = [closerIn(events.findLast(closerIn)), closerIn(events.at(-1)) === undefined];
    if (by === 'migrate') return isOpen;
  }
  throw new Refusal(
    409,
    'MIGRATION_UNFINISHED',
    `A migration of ${folder} to ${readIfPresent(mark)} was cut off in its last step, so nodes may be using that log.`,
    `Run it again with the same address. If that log is given up for good, delete ${mark} first.`,
  );
}

/** Gives the number of unfinished runs. */
async function move(options: FillOptions, stage: string, target: EventLog): Promise<number> {
  const { folder, eventLog, onProgress } = options;
  const path = fileIn(folder, 'log');
  const unmark = (): void => rmSync(fileIn(folder, 'sharedLog'), { force: true });
  const source = new SqliteLog(path, Date.now, true);
  onProgress?.('Checking the embedded log', true);
  const { closed, unfinishedRuns } = await source
    .check(CUT_AT)
    .then(([damage]) => {
      if (damage) throw new LogDamaged(path, damage);
      return fillSharedLog(source, target, 'migrate', { ...options, folder: stage }, unmark);
    })
    .finally(() => source.close());
  // The folder is shut before the log is opened, so that no crash leaves two stores that would run the same runs.
  markAsNode(folder, eventLog);
  await syncFolder(folder);
  await noteRestore(target, closed);
  keepViews(stage, folder);
  return unfinishedRuns;
}

async function migrateIn(options: FillOptions, stage: string): Promise<Migrated> {
  const { folder, eventLog } = options;
  const path = fileIn(folder, 'log');
  const movedTo = readIfPresent(fileIn(folder, 'sharedLog'));
  if (movedTo && !existsSync(path)) {
    const hint = 'To start a node there, set RUNLENS_EVENT_LOG. To move to another log, use backup and restore.';
    throw new Refusal(409, 'SHARED_STORE', `${folder} has no store to move: its events are in ${movedTo}.`, hint);
  }
  inspectLog(path, true);
  const created = firstEventOf(path, STORE_STREAM);
  const [encryptionKey, key] = keyOf({ folder, encryptionKey: options.encryptionKey }, true);
  checkKey(created, encryptionKey, key);

  const target = await openSharedLog(eventLog);
  const unfinishedRuns = await hasArrived(folder, target, created)
    .then((arrived) => (arrived ? null : move({ ...options, encryptionKey }, stage, target)))
    .finally(() => target.close());
  const events = countEvents(path);
  // The last writer to close folds the write-ahead log in, which would not go with the file to its new name.
  await new SqliteLog(path, Date.now, true).close();
  checkWhole(path);
  const backup = join(folder, `before-migration-${timeInName()}.db`);
  renameSync(path, backup);
  return { to: shownAddress(eventLog), events, unfinishedRuns, backup, key };
}

/** Moves the folder's embedded store to the shared log `eventLog`, and makes the folder a node's. */
export async function migrate(options: FillOptions): Promise<Migrated> {
  const { folder } = options;
  checkHoldsStore({ folder });
  const inUse = 'A migration needs the folder for itself. Stop the server, and any runlens mcp or run on it.';
  return withStage(folder, inUse, (stage) => migrateIn(options, stage)).catch((error: unknown) => {
    if (!(error instanceof LogUnavailable)) throw error;
    const state = existsSync(fileIn(folder, 'sharedLog'))
      ? 'stays shut until then'
      : 'is whole, and can be used meanwhile';
    const hint = `Check the address, and that its server is running. Then migrate again: the embedded store ${state}.`;
    throw new Refusal(503, 'LOG_UNAVAILABLE', error.message, hint);
  });
}
