import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { FORMAT_VERSION } from './event-log.js';
import { describeEventLog } from './event-log.suite.js';
import { openDatabase } from './open-database.js';
import { SqliteLog } from './sqlite-log.js';

function storage() {
  const folder = mkdtempSync(join(tmpdir(), 'runlens-log-'));
  const path = join(folder, 'log.db');
  return {
    path,
    open: (now?: () => number) => new SqliteLog(path, now),
    remove: () => rmSync(folder, { recursive: true }),
  };
}

describeEventLog('SqliteLog', storage);

it('refuses a store of a newer format, and leaves it untouched', () => {
  const { path, open, remove } = storage();
  openDatabase(path)
    .exec(`PRAGMA user_version = ${FORMAT_VERSION + 1}`)
    .close();
  const before = readFileSync(path);
  expect(open).toThrow(/has format \d+.*Upgrade Runlens/);
  expect(readFileSync(path).equals(before)).toBe(true);
  remove();
});
