import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { ROOT } from '../support/runlens.js';

it('shows the cause in the labelled logs', () => {
  const scorer = join(ROOT, '../shared/bin/score-evidence.mjs');
  const table = execFileSync(process.execPath, [scorer], { cwd: ROOT, encoding: 'utf8' });
  const sharesOf = (set: string) =>
    new RegExp(`${set} runlens\\D+\\d+\\D+([\\d.]+)\\D+([\\d.]+)`).exec(table)!.slice(1).map(Number);
  const [half, whole] = sharesOf('logchunks');
  expect(half).toBeGreaterThanOrEqual(88);
  expect(whole).toBeGreaterThanOrEqual(76);
  expect(sharesOf('logdx')[0]).toBeGreaterThanOrEqual(85);
}, 120_000);
