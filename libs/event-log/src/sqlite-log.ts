import type { Database, Statement } from 'better-sqlite3';
import { FORMAT_VERSION, RevisionConflict } from './event-log.js';
import type { Batch, EventLog, NewEvent, Position, ReadOptions, StoredEvent } from './event-log.js';
import { openDatabase } from './open-database.js';

// AUTOINCREMENT keeps a deleted stream's positions from being given out again, behind a follower's checkpoint.
const SCHEMA = `
  CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    stream TEXT NOT NULL,
    revision INTEGER NOT NULL,
    type TEXT NOT NULL,
    version INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    data TEXT NOT NULL,
    bytes BLOB,
    UNIQUE (stream, revision)
  ) STRICT;
  PRAGMA user_version = ${FORMAT_VERSION};`;

const COLUMNS = 'stream, revision, type, version, recorded_at, data, bytes, position';
type Row = [string, number, string, number, number, string, Buffer | null, number];

interface PendingAppend {
  stream: string;
  expectedRevision: number;
  events: NewEvent<string>[];
  resolve(this: void): void;
  reject(this: void, error: unknown): void;
}

function toEvent([stream, revision, type, version, recordedAt, data, bytes]: Row): StoredEvent {
  return { stream, revision, type, version, recordedAt, data: JSON.parse(data), ...(bytes && { bytes }) };
}

/** The embedded log. Appends made in one turn of the event loop share one commit, and so one fsync. */
export class SqliteLog implements EventLog {
  private readonly db: Database;
  private readonly statements = new Map<string, Statement>();
  private pending: PendingAppend[] = [];

  constructor(
    path: string,
    private readonly now: () => number = Date.now,
  ) {
    this.db = openDatabase(path);
    const format = Number(this.db.pragma('user_version', { simple: true }));
    if (format > FORMAT_VERSION) {
      this.db.close();
      throw new Error(`${path} has format ${format}, and this Runlens reads up to ${FORMAT_VERSION}. Upgrade Runlens.`);
    }
    this.db.pragma('journal_mode = WAL');
    this.db.pragma('synchronous = FULL');
    this.db.pragma('wal_autocheckpoint = 10000');
    if (format === 0) this.db.transaction(() => this.db.exec(SCHEMA))();
  }

  append(stream: string, expectedRevision: number, events: readonly NewEvent[]): Promise<void> {
    return new Promise((resolve, reject) => {
      // Done before the append joins a shared commit, where data that is not JSON would fail the others too.
      const encoded = events.map((event) => ({ ...event, data: JSON.stringify(event.data) }));
      const waiting = this.pending.push({ stream, expectedRevision, events: encoded, resolve, reject });
      if (waiting === 1) setImmediate(() => this.commit());
    });
  }

  async read(stream: string, { from, backward = false, limit = -1 }: ReadOptions = {}): Promise<StoredEvent[]> {
    const range = backward ? 'revision <= ? ORDER BY revision DESC' : 'revision >= ? ORDER BY revision';
    const sql = `SELECT ${COLUMNS} FROM events WHERE stream = ? AND ${range} LIMIT ?`;
    return this.rows(sql, stream, from ?? (backward ? Number.MAX_SAFE_INTEGER : 1), limit).map(toEvent);
  }

  async follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch> {
    const wanted = prefixes.map(() => 'instr(stream, ?) = 1').join(' OR ') || 'FALSE';
    const sql = `SELECT ${COLUMNS} FROM events WHERE position > ? AND (${wanted}) ORDER BY position LIMIT ?`;
    const rows = this.rows(sql, Number(after), ...prefixes, limit);
    const atEnd = rows.length < limit;
    const last = atEnd ? Number(this.statement('SELECT max(position) FROM events').pluck().get()) : rows.at(-1)![7];
    return { events: rows.map(toEvent), position: String(Math.max(last, Number(after))), atEnd };
  }

  async delete(stream: string): Promise<void> {
    this.commit();
    this.statement('DELETE FROM events WHERE stream = ?').run(stream);
  }

  async close(): Promise<void> {
    this.commit();
    this.db.close();
  }

  private commit(): void {
    const appends = this.pending;
    if (appends.length === 0) return;
    this.pending = [];
    try {
      const recordedAt = this.now();
      const written = this.db.transaction(() => appends.map((append) => this.write(append, recordedAt))).immediate();
      appends.forEach(({ stream, expectedRevision, resolve, reject }, i) =>
        written[i] ? resolve() : reject(new RevisionConflict(stream, expectedRevision)),
      );
    } catch (error) {
      for (const { reject } of appends) reject(error);
    }
  }

  private write({ stream, expectedRevision, events }: PendingAppend, recordedAt: number): boolean {
    let revision = Number(this.statement('SELECT max(revision) FROM events WHERE stream = ?').pluck().get(stream));
    if (revision !== expectedRevision) return false;
    const insert = this.statement('INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)');
    for (const { type, version, data, bytes } of events) {
      insert.run(stream, ++revision, type, version, recordedAt, data, bytes ?? null);
    }
    return true;
  }

  private rows(sql: string, ...values: unknown[]): Row[] {
    return this.statement(sql).raw().all(values) as Row[];
  }

  private statement(sql: string): Statement {
    let statement = this.statements.get(sql);
    if (!statement) this.statements.set(sql, (statement = this.db.prepare(sql)));
    return statement;
  }
}
