import { setTimeout as sleep } from 'node:timers/promises';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { once } from 'node:events';
import { asNdjson } from './hard-store.js';
import { eventsOf, history, inBatches } from './history.js';
import type { Run } from './history.js';
import { medians, printTable, timeMs } from './measure.js';
import { callTool, connectMcp, restTo } from './server.js';
import type { Server } from './server.js';
import { sixQueries } from './six-queries.js';

const BATCH_RUNS = 500;
const LOAD_MS = 20_000;
const READ_EVERY_MS = 20;
const LOG_BYTES = 100_000_000;
const CHUNK_BYTES = 4_000_000;

type Target = Pick<Server, 'url' | 'adminToken'>;

/** Reports runs at half the rate that the server took them at, and beside them one log as fast as it is taken. */
async function sendLoad(target: Target): Promise<void> {
  const rest = restTo(target);
  const runs = history(1_000_000, Date.now());
  const batches = inBatches(runs, BATCH_RUNS);
  const send = (): Promise<unknown> =>
    rest(
      '/run-events',
      asNdjson(
        (batches.next().value as Run[]).flatMap((run) => eventsOf({ ...run, key: `${process.pid}-${run.key}` })),
      ),
    );
  const peakMs =
    (await timeMs(async () => {
      for (let i = 0; i < 60; i++) await send();
    })) / 60;
  const line = (i: number): string =>
    `2026-05-24T10:00:00Z INFO worker-${i % 7} compiled src/module-${i}.ts in ${i % 977} ms\n`;
  let text = '';
  for (let i = 0; text.length < CHUNK_BYTES; i++) text += line(i);
  const step = { run: `log-${process.pid}`, at: new Date().toISOString(), step: 'build' };
  const sendLog = async (): Promise<void> => {
    for (let offset = 0; offset < LOG_BYTES; offset += text.length)
      await rest('/run-events', [{ ...step, type: 'LogAppended', offset, text }]);
    await rest('/run-events', [
      { ...step, type: 'StepFinished', status: 'Failed' },
      { run: step.run, at: step.at, type: 'RunFinished', status: 'Failed' },
    ]);
  };
  parentPort!.postMessage((1000 * BATCH_RUNS) / peakMs);
  let logged = false;
  const [start, logging] = [performance.now(), sendLog().finally(() => (logged = true))];
  let sent = 0;
  for (; performance.now() - start < LOAD_MS || !logged; sent++) {
    await sleep(Math.max(0, start + sent * 2 * peakMs - performance.now()));
    await send();
  }
  await logging;
  parentPort!.postMessage((1000 * BATCH_RUNS * sent) / (performance.now() - start));
}

/** Reads are sent on a clock, whether or not the last has been answered, so that a pause counts for all that it holds up. */
export async function benchUnderLoad(server: Server, token: string, now: number): Promise<void> {
  const client = await connectMcp(server, token);
  const reads = sixQueries(now).map(
    ({ body }) =>
      () =>
        callTool(client, 'list_process_runs', { body }),
  );
  const idleMs = Math.max(...(await medians(reads, 51, 20)));
  const sender = new Worker(new URL(import.meta.url), {
    workerData: { url: server.url, adminToken: server.adminToken },
  });
  const [peak] = (await once(sender, 'message')) as [number];
  const timings: Promise<number>[] = [];
  const clock = setInterval(() => timings.push(timeMs(reads[timings.length % reads.length]!)), READ_EVERY_MS);
  const [rate] = (await once(sender, 'message').finally(() => clearInterval(clock))) as [number];
  const times = (await Promise.all(timings)).toSorted((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((share) => times[Math.floor(times.length * share)]!) as [number, number];
  printTable(
    ['Reads during ingest and a 100 MB log', 'Figure'],
    [
      ['Peak ingest, runs a second', peak],
      ['Ingest meanwhile, runs a second', rate],
      ['The slowest of the six queries when idle, p50 ms', idleMs],
      ['The six meanwhile, p50 ms', p50],
      ['p99 ms', p99],
      ['Longest, ms', times.at(-1)!],
      ['p99 in times the idle p50', p99 / idleMs],
    ],
  );
  await Promise.all([client.close(), sender.terminate()]);
}

if (!isMainThread) await sendLoad(workerData as Target);
