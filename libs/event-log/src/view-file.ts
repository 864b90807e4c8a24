import { renameSync, rmSync } from 'node:fs';
import type { Database } from 'better-sqlite3';
import { checkpointIfDue } from './checkpoint.js';
import type { Position } from './event-log.js';
import { scrubDatabase } from './sqlite-eraser.js';
import { openDatabase, openToRead } from './open-database.js';
import { damageAtAGlance } from './sqlite-checks.js';

const WAL_PAGES = 1000;

/**
 * The SQLite file behind the views. Its changes are in a transaction that ends with the checkpoint, so after a crash
 * the data and the checkpoint still agree, and the views take up from there.
 */
export class ViewFile {
  readonly db: Database;

  /** A file made under another `stamp` (for another log, or by other view code) starts again empty. */
  constructor(
    readonly path: string,
    readonly stamp: string,
    durable = true,
  ) {
    let db = open(path, stamp, durable);
    if (!db) {
      ViewFile.remove(path);
      db = open(path, stamp, durable)!;
    }
    this.db = db;
  }

  static remove(path: string): void {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
  }

  /** Both files must be closed. */
  static move(from: string, to: string): void {
    ViewFile.remove(to);
    renameSync(from, to);
  }

  get checkpoint(): Position | null {
    return this.db.prepare<[], Position | null>('SELECT position FROM checkpoint').pluck().get() ?? null;
  }

  /** Comes before any change. Between a commit and this, readers see the file as it is, whoever changed it. */
  begin(): void {
    if (!this.db.inTransaction) this.db.exec('BEGIN IMMEDIATE');
  }

  commit(position: Position | null): void {
    this.db.prepare('UPDATE checkpoint SET position = ?').run(position);
    this.db.exec('COMMIT');
  }

  /** Keeps the WAL short. It comes straight after a commit, and the next change waits for it. */
  async foldWal(): Promise<void> {
    await checkpointIfDue(this.db, WAL_PAGES);
  }

  /** Goes back to the last commit, where a failed one has not done so already. */
  rollBack(): void {
    if (this.db.inTransaction) this.db.exec('ROLLBACK');
  }

  /** A connection that goes on seeing the file as of its last commit. */
  snapshot(): Database {
    return openToRead(this.path).exec('BEGIN; SELECT * FROM checkpoint');
  }

  /** Makes what the views no longer hold leave the file. It comes straight after a commit. */
  scrub(): void {
    scrubDatabase(this.db);
  }

  /** Drops whatever was written since the last commit. */
  close(): void {
    this.db.close();
  }
}

function open(path: string, stamp: string, durable: boolean): Database | undefined {
  const db = openDatabase(path);
  try {
    db.pragma('journal_mode = WAL');
    db.pragma(`synchronous = ${durable ? 'NORMAL' : 'OFF'}`);
    db.pragma('wal_autocheckpoint = 0');
    db.pragma('cache_size = -65536');
    // Only a commit touches the disk, so only a commit can find it full.
    db.pragma('cache_spill = OFF');
    db.pragma('temp_store = MEMORY');
    const damage = damageAtAGlance(db);
    if (damage) throw new Error(damage);
    db.exec('CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, stamp TEXT NOT NULL, position TEXT)');
    const made = db.prepare('SELECT stamp FROM checkpoint').pluck().get();
    if (made === undefined) db.prepare('INSERT INTO checkpoint VALUES (1, ?, NULL)').run(stamp);
    if ((made ?? stamp) === stamp) return db;
    db.close();
    return undefined;
  } catch (error) {
    db.close();
    throw error;
  }
}
