import type { Database, Statement } from 'better-sqlite3';
import type { StoredEvent } from '#event-log/event-log';
import type { View } from '#event-log/follower';
import { RUN_STREAM } from '../events.js';
import { namedAmong, shortKeyOf } from '../index/run-names.js';
import { SENDER_SCOPE } from '../index/run-table.js';
import { runUuidOf } from '../state/run-store.js';
import { RUN_EXPIRED } from './markers.js';
import type { RunExpired } from './markers.js';

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS expired_runs (
    uuid TEXT PRIMARY KEY, key TEXT, short_key TEXT, scope TEXT, at INTEGER, first INTEGER, last INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS expired_by_short_key ON expired_runs (short_key) WHERE short_key IS NOT NULL;
  CREATE TABLE IF NOT EXISTS expired_spans (scope TEXT PRIMARY KEY, first INTEGER, last INTEGER) WITHOUT ROWID;`;

/** The times that the expired runs of one scope lay between. */
export interface ExpiredSpan {
  scope: string;
  first: number;
  last: number;
}

export interface ExpiredRun extends ExpiredSpan {
  uuid: string;
  key: string;
  at: number;
}

/** The runs that retention has removed, as far as it takes to say so to those who could see them. */
export class ExpiredRuns implements View {
  readonly prefixes = [RUN_STREAM];
  private readonly withShortKey: Statement<[string], ExpiredRun>;
  private readonly withUuidIn: Statement<[string, string], ExpiredRun>;
  private latestFirst: ExpiredSpan[] | undefined;

  constructor(private readonly db: Database) {
    db.exec(SCHEMA);
    this.withShortKey = db.prepare('SELECT * FROM expired_runs WHERE short_key = ?');
    this.withUuidIn = db.prepare('SELECT * FROM expired_runs WHERE uuid BETWEEN ? AND ?');
  }

  apply(events: StoredEvent[]): void {
    const expiries = events.filter(({ type }) => type === RUN_EXPIRED) as StoredEvent<RunExpired>[];
    if (expiries.length === 0) return;
    this.latestFirst = undefined;
    const put = this.db.prepare('INSERT OR REPLACE INTO expired_runs VALUES (?, ?, ?, ?, ?, ?, ?)');
    const widen = this.db.prepare(`INSERT INTO expired_spans VALUES (?, ?, ?)
      ON CONFLICT (scope) DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)`);
    for (const { stream, data } of expiries) {
      const { origin, entity: scope = SENDER_SCOPE + origin.sender, at, from, to } = data;
      const uuid = runUuidOf(stream);
      const before = this.withUuidIn.get(uuid, uuid);
      put.run(uuid, origin.key, shortKeyOf(origin.key) || null, scope, at, from, to);
      widen.run(scope, from, to);
      // A rebuild meets only a run's last expiry, so an earlier one under another scope must leave no trace.
      if (before && before.scope !== scope) this.measure(before.scope);
    }
  }

  named(reference: string): ExpiredRun[] {
    return namedAmong(reference, this.withShortKey, this.withUuidIn);
  }

  /** The latest time of an expired run in a scope that passes, if such runs may lie in the window. */
  latestIn({ from, to }: { from: number; to: number }, passes: (scope: string) => boolean): number | undefined {
    this.latestFirst ??= this.db.prepare<[], ExpiredSpan>('SELECT * FROM expired_spans ORDER BY last DESC').all();
    const span = this.latestFirst.find(({ scope, first, last }) => last < from || (first < to && passes(scope)));
    return span && span.last >= from ? span.last : undefined;
  }

  /** Whether any run of the scope has expired. */
  hasAnyOf(scope: string): boolean {
    return this.db.prepare('SELECT 1 FROM expired_spans WHERE scope = ?').get(scope) !== undefined;
  }

  private measure(scope: string): void {
    this.db.prepare('DELETE FROM expired_spans WHERE scope = ?').run(scope);
    const spans = 'SELECT scope, min(first), max(last) FROM expired_runs WHERE scope = ? GROUP BY scope';
    this.db.prepare(`INSERT INTO expired_spans ${spans}`).run(scope);
  }
}
