import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { StillInUse } from './event-log.js';

const OF_STREAM = 'stream = (SELECT id FROM streams WHERE name = ?)';

/**
 * Leaves nothing in the file and its WAL but what the database holds now. `secure_delete` would not do: it misses what
 * was freed while it was off, and the copies that moving rows between pages leaves behind.
 */
export function scrubDatabase(db: Database): void {
  db.exec('VACUUM');
  if (db.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0) throw new StillInUse();
}

/** Takes things out of the embedded log. Changes made in one turn of the event loop share one commit. */
export class SqliteEraser {
  private changes: (() => unknown)[] = [];
  private committed: Promise<void> | undefined;

  constructor(private readonly db: Database) {}

  delete(stream: string, before: number | undefined): Promise<void> {
    return this.change(() => {
      this.db.prepare(`DELETE FROM events WHERE ${OF_STREAM} AND revision < ?`).run(stream, before ?? Infinity);
      if (before === undefined) this.db.prepare('DELETE FROM streams WHERE name = ?').run(stream);
    });
  }

  rewrite(stream: string, revision: number, data: unknown): Promise<void> {
    const json = JSON.stringify(data);
    return this.change(() =>
      this.db.prepare(`UPDATE events SET data = ? WHERE ${OF_STREAM} AND revision = ?`).run(json, stream, revision),
    );
  }

  private change(work: () => unknown): Promise<void> {
    this.changes.push(work);
    return (this.committed ??= nextTurn().then(() => {
      const { changes } = this;
      [this.changes, this.committed] = [[], undefined];
      return this.db.transaction(() => changes.forEach((change) => change())).immediate();
    }));
  }
}
