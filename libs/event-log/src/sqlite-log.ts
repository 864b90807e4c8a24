import type { Database, Statement } from 'better-sqlite3';
import { checkpointIfDue } from './checkpoint.js';
import { FORMAT_VERSION, RevisionConflict } from './event-log.js';
import type { Batch, EventLog, NewEvent, Position, ReadOptions, StoredEvent } from './event-log.js';
import { openDatabase } from './open-database.js';
import { SqliteEraser, scrubDatabase } from './sqlite-eraser.js';
import { checkLog, inspectLog, logError } from './sqlite-log-file.js';
import { BeyondEnd } from './storage-errors.js';

// AUTOINCREMENT keeps a deleted stream's positions from being given out again, behind a follower's checkpoint.
// Streams are numbered, so that the index entries of recent ones lie together and a commit writes few pages.
const SCHEMA = `
  CREATE TABLE streams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
  CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    stream INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    type TEXT NOT NULL,
    version INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    data TEXT NOT NULL,
    bytes BLOB,
    UNIQUE (stream, revision)
  ) STRICT;
  PRAGMA user_version = ${FORMAT_VERSION};`;

const COLUMNS = 'name, revision, type, version, recorded_at, data, bytes, position';
// With a bare `LIMIT ?`, SQLite plans the statement again each time it is bound.
const LIMIT = 'LIMIT ? + 0';
const STREAM_EVENTS = `SELECT ${COLUMNS} FROM streams CROSS JOIN events ON stream = id WHERE name = ?`;
const READ_FORWARD = `${STREAM_EVENTS} AND revision >= ? ORDER BY revision ${LIMIT}`;
const READ_BACKWARD = `${STREAM_EVENTS} AND revision <= ? ORDER BY revision DESC ${LIMIT}`;
const HEAD = 'SELECT id, (SELECT max(revision) FROM events WHERE stream = id) FROM streams WHERE name = ?';
const INSERT = 'INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';
type Row = [string, number, string, number, number, string, Uint8Array | null, number];

const WAL_PAGES = 10_000;
const KEPT_ROWS = 10_000;
const LAST_POSITION = "SELECT seq FROM sqlite_sequence WHERE name = 'events'";

interface PendingAppend {
  stream: string;
  expectedRevision: number;
  events: NewEvent<string>[];
  resolve(this: void): void;
  reject(this: void, error: unknown): void;
}

function toEvent([stream, revision, type, version, recordedAt, data, bytes]: Row): StoredEvent {
  const event: StoredEvent = { stream, revision, type, version, recordedAt, data: JSON.parse(data) };
  if (bytes) event.bytes = bytes;
  return event;
}

/** The embedded log. Appends made in one turn of the event loop share one commit, and so one fsync. */
export class SqliteLog implements EventLog {
  private readonly db: Database;
  private readonly statements = new Map<string, Statement>();
  private readonly eraser: SqliteEraser;
  private pending: PendingAppend[] = [];
  /** The rows of the last commit. Views ask for them next, and fetching them costs as much as storing them did. */
  private recent: Row[] = [];
  private checkpoint: Promise<unknown> | undefined;

  /** With `expected`, a file that is missing or empty is damage, and not the start of a new log. */
  constructor(
    private readonly path: string,
    private readonly now: () => number = Date.now,
    expected = false,
  ) {
    const format = inspectLog(path, expected);
    this.db = openDatabase(path);
    this.eraser = new SqliteEraser(this.db);
    this.db.pragma('journal_mode = WAL');
    this.db.pragma('synchronous = FULL');
    // For copies and removals. After appends, another thread does it sooner.
    this.db.pragma(`wal_autocheckpoint = ${2 * WAL_PAGES}`);
    if (format === 0) this.db.transaction(() => this.db.exec(SCHEMA))();
    // Each format only adds kinds of events, which a reader of the one before would misread.
    else if (format < FORMAT_VERSION) this.db.pragma(`user_version = ${FORMAT_VERSION}`);
  }

  append(stream: string, expectedRevision: number, events: readonly NewEvent[]): Promise<void> {
    return new Promise((resolve, reject) => {
      // Done before the append joins a shared commit, where data that is not JSON would fail the others too.
      const encoded = events.map(({ type, version, data, bytes }) => ({
        type,
        version,
        data: JSON.stringify(data),
        bytes,
      }));
      const waiting = this.pending.push({ stream, expectedRevision, events: encoded, resolve, reject });
      if (waiting === 1) setImmediate(() => this.commitInTurn());
    });
  }

  async read(stream: string, { from, backward = false, limit = -1 }: ReadOptions = {}): Promise<StoredEvent[]> {
    const sql = backward ? READ_BACKWARD : READ_FORWARD;
    return this.events(this.rows(sql, stream, from ?? (backward ? Number.MAX_SAFE_INTEGER : 1), limit));
  }

  async follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch> {
    const end = Number(this.rows(LAST_POSITION)[0]?.[0] ?? 0);
    if (end < Number(after))
      throw new BeyondEnd(this.path, `it ends at event ${end}, and the views have seen ${after}`);
    const rows = this.rowsBetween(prefixes, Number(after), end, limit);
    const atEnd = rows.length < limit;
    const last = atEnd ? end : rows.at(-1)![7];
    return { events: this.events(rows), position: String(last), atEnd };
  }

  async copyIn(events: readonly StoredEvent[]): Promise<void> {
    const insert = ({ stream, revision, type, version, recordedAt, data, bytes }: StoredEvent): void => {
      const id = this.headOf(stream)?.[0] ?? this.addStream(stream);
      this.statement(INSERT).run(id, revision, type, version, recordedAt, JSON.stringify(data), bytes ?? null);
    };
    this.db.transaction(() => events.forEach(insert)).immediate();
  }

  /** The names of the streams with this prefix. */
  streams(prefix: string): string[] {
    const sql = 'SELECT name FROM streams WHERE name >= ? AND name < ?';
    return this.rows(sql, prefix, `${prefix}\u{10FFFF}`).map(([name]) => name);
  }

  async delete(stream: string, before?: number): Promise<void> {
    this.commit();
    await this.eraser.delete(stream, before);
    this.recent = [];
  }

  async rewrite(stream: string, revision: number, data: unknown): Promise<void> {
    await this.eraser.rewrite(stream, revision, data);
    this.recent = [];
  }

  async scrub(): Promise<void> {
    while (this.checkpoint) await this.checkpoint;
    scrubDatabase(this.db);
  }

  check(cutAt: readonly string[]): Promise<string[]> {
    return checkLog(this.path, cutAt);
  }

  async close(): Promise<void> {
    while (this.checkpoint) await this.checkpoint;
    this.commit();
    this.db.close();
  }

  private rowsBetween(prefixes: readonly string[], after: number, end: number, limit: number): Row[] {
    const kept = this.recent.at(-1)?.[7] === end ? this.recent : [];
    const wanted = prefixes.map(() => 'instr(name, ?) = 1').join(' OR ') || 'FALSE';
    const sql = `SELECT ${COLUMNS} FROM events CROSS JOIN streams ON id = stream WHERE position > ? AND position < ? AND (${wanted}) ORDER BY position ${LIMIT}`;
    const firstKept = kept[0]?.[7] ?? end + 1;
    const rows = after + 1 < firstKept ? this.rows(sql, after, firstKept, ...prefixes, limit) : [];
    for (const row of kept) {
      if (rows.length === limit) break;
      if (row[7] > after && prefixes.some((prefix) => row[0].startsWith(prefix))) rows.push(row);
    }
    return rows;
  }

  private commitInTurn(): void {
    if (this.checkpoint || !this.commit()) return;
    this.checkpoint = checkpointIfDue(this.db, WAL_PAGES)?.then(() => {
      this.checkpoint = undefined;
      this.commitInTurn();
    });
  }

  /** False if it had nothing to store, or failed. */
  private commit(): boolean {
    const appends = this.pending;
    if (appends.length === 0) return false;
    this.pending = [];
    try {
      const recordedAt = this.now();
      const rows: Row[] = [];
      const written = this.db
        .transaction(() => appends.map((append) => this.write(append, recordedAt, rows)))
        .immediate();
      // Bytes belong to whoever appended them, and may be large.
      this.recent = rows.length <= KEPT_ROWS && rows.every((row) => row[6] === null) ? rows : [];
      appends.forEach(({ stream, expectedRevision, resolve, reject }, i) =>
        written[i] ? resolve() : reject(new RevisionConflict(stream, expectedRevision)),
      );
      return true;
    } catch (error) {
      for (const { reject } of appends) reject(logError(this.path, error));
      return false;
    }
  }

  private write({ stream, expectedRevision, events }: PendingAppend, recordedAt: number, rows: Row[]): boolean {
    const head = this.headOf(stream);
    let revision = head?.[1] ?? 0;
    if (revision !== expectedRevision) return false;
    if (events.length === 0) return true;
    const id = head?.[0] ?? this.addStream(stream);
    const insert = this.statement(INSERT);
    for (const { type, version, data, bytes } of events) {
      const { lastInsertRowid } = insert.run(id, ++revision, type, version, recordedAt, data, bytes ?? null);
      rows.push([stream, revision, type, version, recordedAt, data, bytes ?? null, Number(lastInsertRowid)]);
    }
    return true;
  }

  private headOf(stream: string): [id: number, revision: number | null] | undefined {
    return this.statement(HEAD).raw().get(stream) as [number, number | null] | undefined;
  }

  private addStream(stream: string): number | bigint {
    return this.statement('INSERT INTO streams VALUES (NULL, ?)').run(stream).lastInsertRowid;
  }

  private rows(sql: string, ...values: unknown[]): Row[] {
    try {
      return this.statement(sql).raw().all(values) as Row[];
    } catch (error) {
      throw logError(this.path, error);
    }
  }

  private events(rows: Row[]): StoredEvent[] {
    try {
      return rows.map(toEvent);
    } catch (error) {
      throw logError(this.path, error);
    }
  }

  private statement(sql: string): Statement {
    let statement = this.statements.get(sql);
    if (!statement) this.statements.set(sql, (statement = this.db.prepare(sql)));
    return statement;
  }
}
