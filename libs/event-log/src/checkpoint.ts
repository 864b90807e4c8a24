import { once } from 'node:events';
import { createRequire } from 'node:module';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Database } from 'better-sqlite3';

// As with SQLite's own, one that fails loses nothing: the pages stay in the WAL, and the next commit tries again.
const CHECKPOINTER = `
  const { parentPort, workerData } = require('node:worker_threads');
  const Database = require(workerData);
  parentPort.on('message', ({ path, synchronous, port }) => {
    let db;
    try {
      db = new Database(path, { fileMustExist: true });
      db.pragma('synchronous = ' + synchronous);
      db.pragma('wal_checkpoint(PASSIVE)');
    } catch (error) {
      if (!(error instanceof Database.SqliteError)) throw error;
    } finally {
      db?.close();
      port.close();
    }
  });`;

let worker: Worker | undefined;

function startWorker(): Worker {
  const workerData = createRequire(import.meta.url).resolve('better-sqlite3');
  const started = new Worker(CHECKPOINTER, { eval: true, execArgv: [], workerData });
  started.on('error', (error) => process.emitWarning(error)).on('exit', () => (worker = undefined));
  started.unref();
  return started;
}

/**
 * Stands in for `wal_autocheckpoint`, which would hold the event loop for a tenth of a second. Once the WAL has so many
 * pages, another thread moves them into the file. Writers should wait for it: only then does the WAL start again.
 */
export function checkpointIfDue(db: Database, pages: number): Promise<unknown> | undefined {
  const [{ log, checkpointed }] = db.pragma('wal_checkpoint(NOOP)') as [{ log: number; checkpointed: number }];
  if (log < pages || checkpointed === log) return undefined;
  const synchronous = db.pragma('synchronous', { simple: true });
  const { port1, port2 } = new MessageChannel();
  (worker ??= startWorker()).postMessage({ path: db.name, synchronous, port: port2 }, [port2]);
  // A port keeps the process alive only while messages are listened for.
  port1.on('message', () => undefined);
  return once(port1, 'close');
}
