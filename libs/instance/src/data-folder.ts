import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '#event-log/storage-errors';

const FILES = {
  log: 'events.db',
  views: 'views.db',
  key: 'encryption.key',
  sharedLog: 'shared-log.txt',
  eras: 'eras.txt',
  adminToken: 'admin.token',
  lock: 'owner.lock',
  owner: 'owner.json',
  socket: 'owner.sock',
};

export function fileIn(folder: string, file: keyof typeof FILES): string {
  return join(folder, FILES[file]);
}

export { codeOf };

/** Whether the folder has files that are only made once its log is. */
export function expectsLog(folder: string): boolean {
  return (['views', 'key', 'adminToken'] as const).some((file) => existsSync(fileIn(folder, file)));
}

/** For what would make a new store of a mistyped folder, and find nothing wrong with it. */
export function checkHoldsStore({ folder, eventLog }: { folder: string; eventLog?: string }): void {
  if (!eventLog && !existsSync(fileIn(folder, 'log')) && !expectsLog(folder))
    throw new Error(`${folder} holds no store. Name the data folder with --data.`);
}

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Writes a file that only its owner can read. A reader, or a crash, meets the whole of it or none. */
export function writePrivate(path: string, text: string): void {
  const temporary = `${path}.${randomBytes(4).toString('hex')}`;
  const file = openSync(temporary, 'wx', 0o600);
  try {
    writeFileSync(file, text);
    fsyncSync(file);
  } catch (error) {
    rmSync(temporary);
    throw error;
  } finally {
    closeSync(file);
  }
  renameSync(temporary, path);
}

export async function syncToDisk(path: string, flags = 'r+'): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}

/** Makes the names of its files outlast a loss of power. Windows cannot sync a folder. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform !== 'win32') await syncToDisk(folder, 'r');
}
