import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { SqliteLog } from '#event-log/sqlite-log';
import { copyLog, firstEventOf } from '#event-log/sqlite-log-file';
import { LogDamaged } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';
import { CUT_AT } from './cut-streams.js';
import { checkHoldsStore, fileIn, readIfPresent, syncToDisk, writePrivate } from './data-folder.js';
import type { OnProgress } from './fill-shared-log.js';
import { checkKey } from './identity.js';
import { LiveCopy } from './live-copy.js';
import { checkEmbedded, openLog, whereIs } from './place.js';
import type { Place } from './place.js';
import { STORE_STREAM, checkOpen, readStore } from './store-stream.js';

const BACKUP_NAME = /^runlens-\d{8}T\d{9}Z\.db$/;

export interface BackupOptions extends Place {
  withKey?: boolean;
  onProgress?: OnProgress;
}

export interface Backup {
  file: string;
  events: number;
  bytes: number;
  /** Null where the key was left out. */
  keyFile: string | null;
}

export const timeInName = (): string => new Date().toISOString().replaceAll(/[-:.]/g, '');

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** The log and key files that a path stands for: a backup, the newest in a folder, or a copy of a data folder. */
export function findBackup(path: string): { file: string; keyFile: string } {
  let file: string | undefined = resolve(path);
  if (isFolder(file)) {
    if (existsSync(fileIn(file, 'log'))) return { file: fileIn(file, 'log'), keyFile: fileIn(file, 'key') };
    const names = readdirSync(file).filter((name) => BACKUP_NAME.test(name));
    file = names.length > 0 ? join(file, names.toSorted().at(-1)!) : undefined;
  }
  if (file && existsSync(file)) return { file, keyFile: `${file}.key` };
  throw new Refusal(404, 'NOT_FOUND', `There is no backup at ${path}.`, 'Name the file that runlens backup wrote.');
}

/** It goes through a second file, so that the bytes of what was purged meanwhile are left behind. */
async function copyShared(options: BackupOptions, to: string): Promise<number> {
  const [where, draft] = [whereIs(options), `${to}.draft`];
  const { log } = await openLog(options);
  try {
    checkOpen(await readStore(log, where), where);
    const copy = new SqliteLog(draft);
    await new LiveCopy(log, copy)
      .run((events) => options.onProgress?.(`Copying: ${events} events`))
      .finally(() => copy.close());
    // A restore in place may have begun meanwhile.
    checkOpen(await log.read(STORE_STREAM), where);
    return await copyLog(draft, to, CUT_AT).catch((error: unknown) => {
      throw error instanceof LogDamaged ? new LogDamaged(where, error.why) : error;
    });
  } finally {
    for (const suffix of ['', '-wal', '-shm']) rmSync(draft + suffix, { force: true });
    await log.close();
  }
}

/**
 * Copies the log, which is all that a store is besides its key. It reads the files itself, with the rights of whoever
 * runs it, so that no call can make a server write anywhere.
 */
export async function backUp(options: BackupOptions, target: string): Promise<Backup> {
  const { folder, encryptionKey, eventLog, withKey } = options;
  if (!eventLog) checkEmbedded(folder);
  checkHoldsStore(options);
  const name = `runlens-${timeInName()}.db`;
  const file = isFolder(target) || /[\\/]$/.test(target) ? resolve(target, name) : resolve(target);
  if (dirname(file) === resolve(folder))
    throw new Refusal(409, 'BAD_TARGET', 'A backup cannot lie in the data folder.', 'Name a place outside it.');
  const keyFile = withKey ? `${file}.key` : null;
  const taken = [file, keyFile].find((path) => path && existsSync(path));
  if (taken)
    throw new Refusal(409, 'BAD_TARGET', `${taken} exists, and is never overwritten.`, 'Name a new file, or a folder.');
  const key = encryptionKey ?? readIfPresent(fileIn(folder, 'key'));
  if (withKey && !key) {
    const message = `The encryption key is not in ${fileIn(folder, 'key')}.`;
    throw new Refusal(409, 'KEY_MISSING', message, 'Set RUNLENS_ENCRYPTION_KEY, or leave --with-key out.');
  }

  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  try {
    const events = await (eventLog ? copyShared(options, partial) : copyLog(fileIn(folder, 'log'), partial, CUT_AT));
    if (keyFile) {
      checkKey(
        firstEventOf(partial, STORE_STREAM),
        key!,
        encryptionKey ? 'RUNLENS_ENCRYPTION_KEY' : fileIn(folder, 'key'),
      );
      writePrivate(keyFile, `${key}\n`);
    }
    await syncToDisk(partial);
    renameSync(partial, file);
    return { file, events, bytes: statSync(file).size, keyFile };
  } finally {
    rmSync(partial, { force: true });
  }
}
