import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { printTable, timeMs } from './measure.js';
import { loadRunlens } from './queries.js';
import { startServer } from './server.js';
import type { Server } from './server.js';

const PROBE_EVERY_MS = 100;

/** Seconds for the work, and the median and longest wait in ms of a caller who counts runs meanwhile. */
async function whileAsked(server: Server, work: () => Promise<unknown>): Promise<number[]> {
  const waits: number[] = [];
  const done = new AbortController();
  const count = async (): Promise<number> =>
    (await server.rest<{ total: number }>('/process-runs/query', { countOnly: true })).total;
  const before = await count();
  const ask = async (): Promise<void> => assert.equal(await count(), before);
  const asking = async (): Promise<void> => {
    for (; !done.signal.aborted; await sleep(PROBE_EVERY_MS)) waits.push(await timeMs(ask));
  };
  const [ms] = await Promise.all([timeMs(work).finally(() => done.abort()), asking()]);
  const sorted = waits.toSorted((a, b) => a - b);
  return [ms / 1000, sorted[sorted.length >> 1]!, sorted.at(-1)!];
}

async function measure(folder: string, count: number): Promise<(string | number)[]> {
  const loaded = existsSync(folder);
  const server = await startServer(folder);
  try {
    if (!loaded) await loadRunlens(server, count, Date.now());
    const [seconds, ...waits] = await whileAsked(server, () => server.rest('/store/rebuild', {}));
    const verified = await whileAsked(server, async () =>
      assert.equal((await server.rest<{ ok: boolean }>('/store/verification')).ok, true),
    );
    return [count.toLocaleString('en'), seconds!, (seconds! * 1e6) / count, ...waits, ...verified];
  } finally {
    await server.stop();
  }
}

/** `large` is loaded only if another part has not left its store of `count` runs there. */
export async function benchRebuild(folder: string, count: number, large: string): Promise<void> {
  const waits = ['Median read meanwhile, ms', 'Longest, ms'];
  printTable(
    ['Runs', 'Rebuild, s', 'µs a run', ...waits, 'Verify, s', ...waits],
    [await measure(join(folder, 'rebuild'), Math.ceil(count / 10)), await measure(large, count)],
  );
}
