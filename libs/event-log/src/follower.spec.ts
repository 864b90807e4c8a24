import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { noted } from './event-log.suite.js';
import { Follower } from './follower.js';
import { SqliteLog } from './sqlite-log.js';
import { ViewFile } from './view-file.js';

let folder: string;
let log: SqliteLog;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'runlens-follower-'));
  log = new SqliteLog(join(folder, 'log.db'));
});
afterEach(async () => {
  await log.close();
  rmSync(folder, { recursive: true });
});

/** One life of a process: what its view was fed, and what the view held in the end. */
async function follow({ stamp = 'one', breakAt = NaN } = {}) {
  const file = new ViewFile(join(folder, 'views.db'), stamp);
  file.db.exec('CREATE TABLE IF NOT EXISTS seen (n INTEGER)');
  const fed: unknown[] = [];
  let broken = false;
  const follower = new Follower(log, file, () => (broken = true));
  follower.add(() => ({
    prefixes: ['a'],
    apply(events) {
      for (const { data } of events) {
        if (data === breakAt) throw new Error('The view broke.');
        fed.push(data);
        file.db.prepare('INSERT INTO seen VALUES (?)').run(data);
      }
    },
  }));
  await Promise.allSettled([follower.catchUp(), follower.catchUp()]);
  const held = file.db.prepare('SELECT n FROM seen').pluck().all();
  await follower.close();
  return { fed, held, broken };
}

it('takes up from its checkpoint after a restart', async () => {
  await log.append('a', 0, noted(1, 2));
  await follow();
  await log.append('b', 0, noted(9));
  await log.append('a', 2, noted(3));
  expect(await follow()).toEqual({ fed: [3], held: [1, 2, 3], broken: false });
});

it('saves nothing of a view that broke halfway, so that no event counts twice', async () => {
  await log.append('a', 0, noted(1));
  await follow();
  await log.append('a', 1, noted(2, 3));
  expect((await follow({ breakAt: 3 })).broken).toBe(true);
  expect(await follow()).toEqual({ fed: [2, 3], held: [1, 2, 3], broken: false });
});

it('starts again, over several batches, when the view file has another stamp', async () => {
  const numbers = Array.from({ length: 4500 }, (_, n) => n);
  await log.append('a', 0, noted(...numbers));
  await follow();
  expect(await follow({ stamp: 'two' })).toEqual({ fed: numbers, held: numbers, broken: false });
});
