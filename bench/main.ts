import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { benchCatalog } from './catalog.js';
import { benchCluster } from './cluster.js';
import { benchEngine } from './engine.js';
import { benchEvidence } from './evidence.js';
import { benchIngest } from './ingest.js';
import { benchPage } from './page.js';
import { startPostgres } from './servers.js';
import { benchQueries } from './queries.js';
import { benchReplay } from './replay.js';
import { benchScale } from './scale.js';
import { benchSoak } from './soak.js';
import { benchRebuild } from './rebuild.js';

const TUNED = ['shared_buffers=2GB', 'work_mem=256MB', 'random_page_cost=1.1', 'jit=off', 'max_wal_size=4GB'];

const { values, positionals } = parseArgs({
  options: {
    runs: { type: 'string', default: '1000000' },
    keep: { type: 'string' },
    minutes: { type: 'string', default: '20' },
    rate: { type: 'string', default: '2' },
  },
  allowPositionals: true,
});
const wanted = (part: string): boolean => positionals.length === 0 || positionals.includes(part);
console.log(`Node ${process.version}; ${availableParallelism()} cores of ${cpus()[0]?.model}`);

const folder = mkdtempSync(join(tmpdir(), 'runlens-bench-'));
const postgres = ['engine', 'queries', 'cluster'].some(wanted) ? await startPostgres(TUNED) : undefined;
try {
  if (wanted('evidence')) await benchEvidence(join(folder, 'evidence'));
  if (wanted('engine')) await benchEngine(folder, postgres!.url);
  if (wanted('cluster')) await benchCluster(folder, postgres!.url, Math.min(Number(values.runs), 200_000));
  if (wanted('ingest')) await benchIngest(join(folder, 'ingest'));
  if (wanted('replay')) await benchReplay(join(folder, 'replay'));
  if (wanted('catalog')) await benchCatalog(join(folder, 'catalog'));
  if (wanted('page')) await benchPage(join(folder, 'page'), Number(values.runs));
  if (wanted('queries')) await benchQueries(join(folder, 'queries'), postgres!.url, Number(values.runs));
  if (wanted('scale')) await benchScale(values.keep ?? folder, Number(values.runs));
  if (wanted('rebuild')) await benchRebuild(folder, Number(values.runs), join(folder, 'queries'));
  if (positionals.includes('soak')) await benchSoak(join(folder, 'soak'), Number(values.minutes), Number(values.rate));
} finally {
  await postgres?.remove();
  rmSync(folder, { recursive: true });
}
