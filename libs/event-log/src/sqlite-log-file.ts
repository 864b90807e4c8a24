import type { Database } from 'better-sqlite3';
import { FORMAT_VERSION } from './event-log.js';
import { openDatabase, openToRead, sizeOf } from './open-database.js';
import { PAGE_CHECK, damageAtAGlance, damageIn } from './sqlite-checks.js';
import { LogDamaged, NewerFormat, isCorrupt } from './storage-errors.js';

const NAME = "coalesce((SELECT name FROM streams WHERE id = stream), 'a stream without a name')";
const checks = (cutAt: readonly string[]): string[] => [
  PAGE_CHECK,
  // Beside a lone min(), SQLite takes a bare column from that row.
  `SELECT 'Events of ' || name || ' are missing' FROM streams WHERE NOT coalesce((
    SELECT (min(revision) = 1 OR type IN (${cutAt.map((type) => `'${type}'`).join()}))
      AND min(revision) + count(*) - 1 = (SELECT max(revision) FROM events WHERE stream = id)
    FROM events WHERE stream = id), FALSE) LIMIT 10`,
  `SELECT 'Event ' || revision || ' of ' || ${NAME} || ' cannot be read' FROM events
    WHERE NOT json_valid(data) OR stream NOT IN (SELECT id FROM streams) LIMIT 10`,
];

/** An error that came of reading or writing the log, as callers should meet it. */
export function logError(path: string, error: unknown): unknown {
  if (error instanceof SyntaxError) return new LogDamaged(path, 'an event is not JSON');
  return isCorrupt(error) ? new LogDamaged(path, (error as Error).message) : error;
}

function reading<Result>(path: string, read: (db: Database) => Result): Result {
  const db = openToRead(path);
  try {
    return read(db);
  } catch (error) {
    throw logError(path, error);
  } finally {
    db.close();
  }
}

/** Gives the file's format, 0 for a log that is yet to be made, and changes nothing. `expected` rules that one out. */
export function inspectLog(path: string, expected: boolean): number {
  const size = sizeOf(path);
  if (!size) {
    // SQLite would take the file for a new one, and delete its write-ahead log.
    if (!expected && !sizeOf(`${path}-wal`)) return 0;
    throw new LogDamaged(path, size === 0 ? 'the file is empty' : 'the file is missing');
  }
  return reading(path, (db) => {
    const format = Number(db.pragma('user_version', { simple: true }));
    if (format > FORMAT_VERSION) throw new NewerFormat(path, format);
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
    const isLog = format > 0 && tables.includes('events') && tables.includes('streams');
    if (!isLog && (expected || format !== 0 || tables.length > 0 || size < 512))
      throw new LogDamaged(path, 'it holds no Runlens events');
    // SQLite notices a lost page, but reads the lost end of one as zeros.
    if (size % Number(db.pragma('page_size', { simple: true })) !== 0 && !sizeOf(`${path}-wal`))
      throw new LogDamaged(path, 'the file is cut short');
    const damage = damageAtAGlance(db);
    if (damage) throw new LogDamaged(path, damage);
    return format;
  });
}

export function checkLog(path: string, cutAt: readonly string[]): Promise<string[]> {
  return damageIn(path, checks(cutAt));
}

/**
 * Writes the log as of one moment to a new file, and checks that. Writers in other processes go on meanwhile, and the
 * bytes of deleted events are left behind. It gives the number of events.
 */
export async function copyLog(from: string, to: string, cutAt: readonly string[]): Promise<number> {
  inspectLog(from, true);
  openDatabase(to).close();
  reading(from, (db) => db.prepare('VACUUM INTO ?').run(to));
  const [damage] = await checkLog(to, cutAt);
  if (damage) throw new LogDamaged(from, damage);
  return countEvents(to);
}

export function countEvents(path: string): number {
  return reading(path, (db) => Number(db.prepare('SELECT count(*) FROM events').pluck().get()));
}

/** The data of a stream's first event, in a log that must not be changed. */
export function firstEventOf(path: string, stream: string): unknown {
  const sql = 'SELECT data FROM streams CROSS JOIN events ON stream = id WHERE name = ? AND revision = 1';
  const data = reading(path, (db) => db.prepare<[string], string>(sql).pluck().get(stream));
  if (data === undefined) throw new LogDamaged(path, 'its first event is missing');
  return JSON.parse(data);
}
