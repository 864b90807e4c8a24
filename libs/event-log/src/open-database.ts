import { closeSync, existsSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';

/** Opens a SQLite file that only its owner can read. SQLite gives its side files the same mode. */
export function openDatabase(path: string, options?: Database.Options): Database.Database {
  // Closing any descriptor of a file drops this process's locks on it, so an existing file is left alone.
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
  return new Database(path, options);
}
