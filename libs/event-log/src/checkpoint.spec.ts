import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { sizeOf } from './open-database.js';
import { SqliteLog } from './sqlite-log.js';

it('starts the WAL again after a checkpoint, and stores what was appended during one before it closes', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'runlens-'));
  const path = join(folder, 'log.db');
  const log = new SqliteLog(path);
  const append = (revision: number, bytes: number): Promise<void> =>
    log.append('a', revision, [{ type: 'A', version: 1, data: {}, bytes: Buffer.alloc(bytes) }]);
  await append(0, 42e6);
  const walBytes = sizeOf(`${path}-wal`);
  await append(1, 1e6);
  expect(sizeOf(path)).toBeGreaterThan(42e6);
  expect(sizeOf(`${path}-wal`)).toBe(walBytes);

  await append(2, 42e6);
  await Promise.all([append(3, 1), log.close()]);
  expect(sizeOf(`${path}-wal`)).toBeUndefined();
  const again = new SqliteLog(path);
  expect(await again.read('a', { from: 4 })).toHaveLength(1);
  await again.close();
  rmSync(folder, { recursive: true });
});
