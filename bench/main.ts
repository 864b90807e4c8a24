import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startPostgres } from './postgres.js';
import { benchQueries } from './queries.js';

const { values } = parseArgs({ options: { runs: { type: 'string', default: '1000000' } } });
const count = Number(values.runs);
console.log(
  `${count.toLocaleString('en')} runs; Node ${process.version}; ${availableParallelism()} cores of ${cpus()[0]?.model}`,
);

const folder = mkdtempSync(join(tmpdir(), 'runlens-bench-'));
const postgres = await startPostgres();
try {
  await benchQueries(folder, postgres.url, count);
} finally {
  postgres.stop();
  rmSync(folder, { recursive: true });
}
