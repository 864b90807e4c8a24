import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Database } from 'better-sqlite3';
import { openToRead, sizeOf } from './open-database.js';
import { isCorrupt } from './storage-errors.js';

/** Reading this much takes a few hundredths of a second. */
const GLANCE_BYTES = 8 * 1024 * 1024;

export const PAGE_CHECK = "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok' LIMIT 10";

// One statement cannot be taken in steps, and these read the whole file, so they get a thread.
const CHECKER = `
  const { parentPort, workerData: { driver, path, queries } } = require('node:worker_threads');
  const found = [];
  let db, failure;
  try {
    db = new (require(driver))(path, { readonly: true, fileMustExist: true });
    for (const sql of queries) found.push(...db.prepare(sql).pluck().all());
  } catch ({ code, message }) {
    failure = { code, message };
  }
  db?.close();
  parentPort.postMessage({ found, failure });`;

interface Checked {
  found: string[];
  failure?: { message: string };
}

const oneLine = (text: string): string => text.replace(/^\*\*\*.*\n/, '').split('\n')[0]!;

/** Checks every page of a small file. In a large one, damage shows when it is read. */
export function damageAtAGlance(db: Database): string | undefined {
  if (statSync(db.name).size > GLANCE_BYTES) return undefined;
  const verdict = String(db.pragma('quick_check(1)', { simple: true }));
  return verdict === 'ok' ? undefined : oneLine(verdict);
}

function checkHere(path: string, queries: string[]): Checked {
  const found: string[] = [];
  let db: Database | undefined;
  try {
    db = openToRead(path);
    for (const sql of queries) found.push(...db.prepare<[], string>(sql).pluck().all());
    return { found };
  } catch (error) {
    return { found, failure: error as Error };
  } finally {
    db?.close();
  }
}

async function checkInThread(path: string, queries: string[]): Promise<Checked> {
  const driver = createRequire(import.meta.url).resolve('better-sqlite3');
  const worker = new Worker(CHECKER, { eval: true, execArgv: [], workerData: { driver, path, queries } });
  return ((await once(worker, 'message')) as [Checked])[0];
}

/** Runs queries that give a line for each thing that is wrong, while the file stays in use. */
export async function damageIn(path: string, queries: string[]): Promise<string[]> {
  // Starting a thread takes longer than reading a small file.
  const isSmall = (sizeOf(path) ?? 0) + (sizeOf(`${path}-wal`) ?? 0) <= GLANCE_BYTES;
  const { found, failure } = isSmall ? checkHere(path, queries) : await checkInThread(path, queries);
  if (failure && !isCorrupt(failure)) throw Object.assign(new Error(failure.message), failure);
  return [...found, ...(failure ? [failure.message] : [])].map(oneLine);
}
