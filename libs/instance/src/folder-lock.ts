import { mkdirSync } from 'node:fs';
import { openDatabase } from '#event-log/open-database';
import { codeOf, fileIn } from './data-folder.js';

export interface FolderLock {
  release(): void;
}

/**
 * Takes the data folder's lock, if it is free. Node has no file locks of its own, so an exclusive transaction on an
 * empty database stands in: the system drops it when the process ends, however it ends.
 */
export function tryLock(folder: string): FolderLock | undefined {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const db = openDatabase(fileIn(folder, 'lock'), { timeout: 0 });
  try {
    db.pragma('journal_mode = MEMORY');
    db.exec('BEGIN EXCLUSIVE');
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
