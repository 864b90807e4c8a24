import { rmSync } from 'node:fs';
import type { Database } from 'better-sqlite3';
import type { Position } from './event-log.js';
import { openDatabase } from './open-database.js';
import { scrubDatabase } from './sqlite-eraser.js';

/**
 * The SQLite file behind the views. It is always inside a transaction that ends with the checkpoint, so after a crash
 * the data and the checkpoint still agree, and the views take up from there.
 */
export class ViewFile {
  readonly db: Database;

  /** A file made under another `stamp` (for another log, or by other view code) starts again empty. */
  constructor(path: string, stamp: string) {
    this.db = open(path, stamp);
    if (this.db.prepare('SELECT stamp FROM checkpoint').pluck().get() !== stamp) {
      this.db.close();
      ViewFile.remove(path);
      this.db = open(path, stamp);
    }
    this.db.exec('BEGIN');
  }

  static remove(path: string): void {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
  }

  get checkpoint(): Position | null {
    return this.db.prepare<[], Position | null>('SELECT position FROM checkpoint').pluck().get() ?? null;
  }

  commit(position: Position | null): void {
    this.db.prepare('UPDATE checkpoint SET position = ?').run(position);
    this.db.exec('COMMIT; BEGIN');
  }

  /** Makes what the views no longer hold leave the file. It comes straight after a commit. */
  scrub(): void {
    this.db.exec('COMMIT');
    try {
      scrubDatabase(this.db);
    } finally {
      this.db.exec('BEGIN');
    }
  }

  /** Drops whatever was written since the last commit. */
  close(): void {
    this.db.close();
  }
}

function open(path: string, stamp: string): Database {
  const db = openDatabase(path);
  db.pragma('journal_mode = WAL');
  db.pragma('synchronous = NORMAL');
  db.pragma('cache_size = -65536');
  db.exec('CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, stamp TEXT NOT NULL, position TEXT)');
  db.prepare('INSERT OR IGNORE INTO checkpoint VALUES (1, ?, NULL)').run(stamp);
  return db;
}
