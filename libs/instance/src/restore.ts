import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { EventLog } from '#event-log/event-log';
import { checkWhole } from '#event-log/open-database';
import { SqliteLog } from '#event-log/sqlite-log';
import { copyLog, firstEventOf, inspectLog } from '#event-log/sqlite-log-file';
import { LogDamaged } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';
import { findBackup } from './backup.js';
import { CUT_AT } from './cut-streams.js';
import { fileIn, readIfPresent, syncToDisk, writePrivate } from './data-folder.js';
import { checkRoom, fillSharedLog } from './fill-shared-log.js';
import type { FillOptions, OnProgress } from './fill-shared-log.js';
import { holdOpenWork } from './hold-open-work.js';
import type { HeldWork } from './hold-open-work.js';
import { checkKey } from './identity.js';
import type { InstanceOptions } from './instance.js';
import { markAsNode, openLog } from './place.js';
import type { Place } from './place.js';
import { keepViews, withServices, withStage } from './stage.js';
import { STORE_STREAM, noteRestore } from './store-stream.js';

/** What an empty data folder may hold: the key for this restore, and what a cut-off one or the system left. */
const NO_DATA = /^(?:encryption\.key|owner\..*|restoring|lost\+found)$/;
const KEY_VARIABLE = 'RUNLENS_ENCRYPTION_KEY';

export type RestoreOptions = InstanceOptions & { onProgress?: OnProgress };

export interface Restored extends HeldWork {
  from: string;
  events: number;
  /** Where the store's key is from now on: a file, or RUNLENS_ENCRYPTION_KEY. */
  key: string;
}

function checkEmpty(folder: string): void {
  const other = existsSync(folder) && readdirSync(folder).find((name) => !NO_DATA.test(name));
  if (!other) return;
  const message = `${folder} is not empty: it holds ${other}. Nothing was changed.`;
  throw new Refusal(409, 'FOLDER_NOT_EMPTY', message, 'Restore into a new folder, named with --data.');
}

/** Every key that the restored store would meet must be its own. The one beside the backup is the last resort. */
export function keyFor(created: unknown, place: Place, keyFile?: string, besideBackup?: string): string {
  const inFile = (path?: string): [string, string | undefined] => [path ?? '', path && readIfPresent(path)];
  if (keyFile !== undefined && !existsSync(keyFile))
    throw new Refusal(404, 'KEY_MISSING', `There is no key file ${keyFile}.`, 'Check --key-file.');
  const given = [inFile(keyFile), [KEY_VARIABLE, place.encryptionKey], inFile(fileIn(place.folder, 'key'))];
  const found = (given.some(([, key]) => key !== undefined) ? given : [inFile(besideBackup)]).filter(
    (pair): pair is [string, string] => pair[1] !== undefined,
  );
  for (const [origin, key] of found) checkKey(created, key, origin);
  if (found[0]) return found[0][1];
  throw new Refusal(
    409,
    'KEY_MISSING',
    `The ${besideBackup ? 'backup' : 'log'} does not hold its encryption key, and cannot be restored without it. Nothing was changed.`,
    `Give the old folder's encryption.key with --key-file, or set ${KEY_VARIABLE}.`,
  );
}

/** Gives where the key is from now on. */
export function keepKey({ folder, encryptionKey }: Place, key: string): string {
  if (encryptionKey) return KEY_VARIABLE;
  writePrivate(fileIn(folder, 'key'), `${key}\n`);
  return fileIn(folder, 'key');
}

/**
 * Makes an embedded store of the backup in the stage. It takes its place only once its runs are paused, so no crash can
 * leave a store that would go on with them.
 */
async function prepare(options: RestoreOptions, from: string): Promise<Omit<Restored, 'key'>> {
  const path = fileIn(options.folder, 'log');
  try {
    const events = await copyLog(from, path, CUT_AT);
    const held = await withServices({ ...options, eventLog: undefined }, (services) =>
      noteRestore(services.log).then(() => holdOpenWork(services)),
    );
    checkWhole(path);
    return { from, events, ...held };
  } catch (error) {
    return blameBackup(error);
  }
}

function blameBackup(error: unknown): never {
  if (!(error instanceof LogDamaged)) throw error;
  throw new Refusal(409, 'BACKUP_DAMAGED', error.message, 'Nothing was restored. Try another backup.');
}

function createdIn(file: string): unknown {
  try {
    inspectLog(file, true);
    return firstEventOf(file, STORE_STREAM);
  } catch (error) {
    return blameBackup(error);
  }
}

function intoFolder(options: RestoreOptions, from: string, key: string): Promise<Restored> {
  const { folder } = options;
  return withStage(folder, 'Choose another --data.', async (stage) => {
    checkEmpty(folder);
    const done = await prepare({ ...options, folder: stage, encryptionKey: key }, from);
    await syncToDisk(fileIn(stage, 'log'));
    const kept = keepKey(options, key);
    for (const file of ['log', 'views'] as const) renameSync(fileIn(stage, file), fileIn(folder, file));
    return { ...done, key: kept };
  });
}

function intoLog(options: FillOptions, target: EventLog, from: string, key: string): Promise<Restored> {
  const { folder, eventLog, onProgress } = options;
  return withStage(folder, 'Stop that node, or choose another --data.', async (stage) => {
    const embedded = join(stage, 'embedded');
    mkdirSync(embedded);
    onProgress?.('Pausing the unfinished runs', true);
    const done = await prepare({ ...options, folder: embedded, encryptionKey: key }, from);
    const source = new SqliteLog(fileIn(embedded, 'log'));
    const node = { ...options, folder: stage, encryptionKey: key };
    const { closed } = await fillSharedLog(source, target, 'restore', node).finally(() => source.close());
    markAsNode(folder, eventLog);
    const kept = keepKey(options, key);
    await noteRestore(target, closed);
    keepViews(stage, folder);
    return { ...done, key: kept };
  });
}

/** Fills an empty data folder, or else the empty shared log of a new folder or a stopped node's. */
export async function restore(options: RestoreOptions, source: string, keyFile?: string): Promise<Restored> {
  const { folder, eventLog } = options;
  const backup = findBackup(source);
  if (!eventLog) checkEmpty(folder);
  const created = createdIn(backup.file);
  const key = keyFor(created, options, keyFile, backup.keyFile);
  if (!eventLog) return intoFolder(options, backup.file, key);
  const { log } = await openLog(options);
  return checkRoom(log, created, eventLog)
    .then(() => intoLog({ ...options, eventLog }, log, backup.file, key))
    .finally(() => log.close());
}
