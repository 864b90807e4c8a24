import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';

export function sizeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.size;
}

/** Opens a SQLite file that only its owner can read. SQLite gives its side files the same mode. */
export function openDatabase(path: string, options?: Database.Options): Database.Database {
  // Closing any descriptor of a file drops this process's locks on it, so an existing file is left alone.
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
  return new Database(path, options);
}

/** For a closed file that is to be moved. Closing keeps quiet if it finds no room to fold the write-ahead log in. */
export function checkWhole(path: string): void {
  if (existsSync(`${path}-wal`)) throw Object.assign(new Error(`${path} was not written whole.`), { code: 'ENOSPC' });
}

/** Such a connection never changes the file, not even by moving the write-ahead log into it when it closes. */
export function openToRead(path: string): Database.Database {
  return new Database(path, { readonly: true, fileMustExist: true });
}
