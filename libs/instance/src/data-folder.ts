import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FILES = {
  log: 'events.db',
  views: 'views.db',
  key: 'encryption.key',
  adminToken: 'admin.token',
  lock: 'owner.lock',
  owner: 'owner.json',
  socket: 'owner.sock',
};

export function fileIn(folder: string, file: keyof typeof FILES): string {
  return join(folder, FILES[file]);
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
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
  writeFileSync(file, text);
  fsyncSync(file);
  closeSync(file);
  renameSync(temporary, path);
}
