import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ADMIN } from '#catalog/definitions';
import { checkWhole } from '#event-log/open-database';
import { copyLog, firstEventOf, inspectLog } from '#event-log/sqlite-log-file';
import { LogDamaged } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';
import { findBackup } from './backup.js';
import { CUT_AT } from './cut-streams.js';
import { fileIn, readIfPresent, syncToDisk, writePrivate } from './data-folder.js';
import { tryLock } from './folder-lock.js';
import { STORE_STREAM, checkKey, noteRestore } from './identity.js';
import { Instance } from './instance.js';
import type { InstanceOptions } from './instance.js';
import type { Services } from './operations.js';

const STAGE = 'restoring';
/** What an empty data folder may hold: the key for this restore, and what a cut-off one or the system left. */
const NO_DATA = /^(?:encryption\.key|owner\..*|restoring|lost\+found)$/;
const KEY_VARIABLE = 'RUNLENS_ENCRYPTION_KEY';
const PAUSED_AT_ONCE = 200;

export interface Restored {
  from: string;
  events: number;
  /** Where the store's key is from now on: a file, or RUNLENS_ENCRYPTION_KEY. */
  key: string;
  pausedRuns: string[];
  rejectedConfirmations: number;
  /** Of Notifications. They were waiting at the backup, and may have been delivered since. */
  droppedMessages: number;
}

function checkEmpty(folder: string): void {
  const other = existsSync(folder) && readdirSync(folder).find((name) => !NO_DATA.test(name));
  if (!other) return;
  const message = `${folder} is not empty: it holds ${other}. Nothing was changed.`;
  throw new Refusal(409, 'FOLDER_NOT_EMPTY', message, 'Restore into a new folder, named with --data.');
}

/** Every key that the restored store would meet must be the backup's. The one beside the backup is the last resort. */
function keyFor(backup: { file: string; keyFile: string }, options: InstanceOptions, keyFile?: string): string {
  const inFile = (path?: string): [string, string | undefined] => [path ?? '', path && readIfPresent(path)];
  if (keyFile !== undefined && !existsSync(keyFile))
    throw new Refusal(404, 'KEY_MISSING', `There is no key file ${keyFile}.`, 'Check --key-file.');
  const given = [inFile(keyFile), [KEY_VARIABLE, options.encryptionKey], inFile(fileIn(options.folder, 'key'))];
  const found = (given.some(([, key]) => key !== undefined) ? given : [inFile(backup.keyFile)]).filter(
    (pair): pair is [string, string] => pair[1] !== undefined,
  );
  const created = firstEventOf(backup.file, STORE_STREAM);
  for (const [origin, key] of found) checkKey(created, key, origin);
  if (found[0]) return found[0][1];
  throw new Refusal(
    409,
    'KEY_MISSING',
    'The backup does not hold its encryption key, and cannot be restored without it. Nothing was changed.',
    `Give the old folder's encryption.key with --key-file, or set ${KEY_VARIABLE}.`,
  );
}

/** The old store may have gone on after the backup, so nothing that was open then goes on by itself. */
async function holdOpenWork({
  activeRuns,
  engine,
  confirmations,
  follower,
  notifier,
}: Services): Promise<Pick<Restored, 'pausedRuns' | 'rejectedConfirmations' | 'droppedMessages'>> {
  const pausedRuns: string[] = [];
  for (const uuids = activeRuns.uuids(); uuids.length > 0;) {
    const some = uuids.splice(0, PAUSED_AT_ONCE);
    const decisions = await Promise.all(some.map((uuid) => engine.submit(uuid, { type: 'restore', by: ADMIN })));
    pausedRuns.push(...decisions.filter(({ state }) => state.paused).map(({ state }) => state.uuid));
  }
  await follower.catchUp();
  const held = confirmations.pending();
  const comment = 'The store was restored from a backup, and the call may have been made since.';
  for (const user of new Set(held.map(({ origin }) => origin.user)))
    await confirmations.rejectAllOf(user, ADMIN, comment);
  return { pausedRuns, rejectedConfirmations: held.length, droppedMessages: await notifier.startAfresh() };
}

async function restoreInto(options: InstanceOptions, from: string, key: string): Promise<Restored> {
  const { folder, encryptionKey } = options;
  // The log takes its place only once its runs are paused, so no crash can leave a store that would go on with them.
  const stage = join(folder, STAGE);
  rmSync(stage, { recursive: true, force: true });
  try {
    mkdirSync(stage, { mode: 0o700 });
    const events = await copyLog(from, fileIn(stage, 'log'), CUT_AT);
    const instance = await Instance.open({ ...options, folder: stage, encryptionKey: key });
    const held = await noteRestore(instance.services.log)
      .then(() => holdOpenWork(instance.services))
      .finally(() => instance.close());
    checkWhole(fileIn(stage, 'log'));
    await syncToDisk(fileIn(stage, 'log'));
    if (!encryptionKey) writePrivate(fileIn(folder, 'key'), `${key}\n`);
    for (const file of ['log', 'views'] as const) renameSync(fileIn(stage, file), fileIn(folder, file));
    return { from, events, key: encryptionKey ? KEY_VARIABLE : fileIn(folder, 'key'), ...held };
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

export async function restore(options: InstanceOptions, source: string, keyFile?: string): Promise<Restored> {
  const { folder } = options;
  const backup = findBackup(source);
  checkEmpty(folder);
  try {
    inspectLog(backup.file, true);
    const key = keyFor(backup, options, keyFile);
    const lock = tryLock(folder);
    if (!lock) throw new Refusal(409, 'FOLDER_IN_USE', `Another process has ${folder}.`, 'Choose another --data.');
    try {
      checkEmpty(folder);
      return await restoreInto(options, backup.file, key);
    } finally {
      lock.release();
    }
  } catch (error) {
    if (!(error instanceof LogDamaged)) throw error;
    throw new Refusal(409, 'BACKUP_DAMAGED', error.message, 'Nothing was restored. Try another backup.');
  }
}
