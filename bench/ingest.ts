import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { SqliteLog } from '#event-log/sqlite-log';
import type { ReportedEvent } from '#runs/events';
import { runUuidFor } from '#runs/report/recorder';
import { encodeBatch, openReporter } from './grpc.js';
import { eventsOf, history, inBatches } from './history.js';
import type { Run } from './history.js';
import { printTable, timeMs } from './measure.js';
import { startServer } from './server.js';

const ROUNDS = 7;
/** They register the processes and entities, and let the code be compiled. */
const WARM_UPS = 2;
const STEPS = ['checkout', 'install', 'build', 'test'];

interface Load {
  name: string;
  eventsOf(this: void, run: Run): object[];
  batchSize: number;
  runsPerRound: number;
}

/** Makes a batch ready, outside the timing. What it gives stores the batch durably, and counts the new events. */
type Way = (batch: ReportedEvent[]) => () => Promise<number>;

function withSteps(run: Run): object[] {
  const [start, ...ending] = eventsOf(run);
  const steps = STEPS.flatMap((step, i) => {
    const at = (part: number): string =>
      new Date(run.startedAt + ((run.finishedAt - run.startedAt) * part) / STEPS.length).toISOString();
    return [
      { run: run.key, type: 'StepStarted', at: at(i), step },
      { run: run.key, type: 'StepFinished', at: at(i + 1), step, status: 'Success' },
    ];
  });
  return [start!, ...steps, ...ending];
}

const LOADS: Load[] = [
  { name: 'Runs of four steps', eventsOf: withSteps, batchSize: 1000, runsPerRound: 1500 },
  { name: 'Runs of four steps', eventsOf: withSteps, batchSize: 100, runsPerRound: 700 },
  { name: 'Runs of four steps', eventsOf: withSteps, batchSize: 10, runsPerRound: 200 },
  { name: 'Runs with no steps', eventsOf, batchSize: 1000, runsPerRound: 3000 },
];

/** The same streams, one commit for each batch, and nothing else: no check, no redaction, no identity, no view. */
function bareInserts(log: SqliteLog): Way {
  const revisions = new Map<string, number>();
  return (batch) => {
    const byRun = new Map<string, ReportedEvent[]>();
    for (const event of batch) byRun.set(event.run, [...(byRun.get(event.run) ?? []), event]);
    const appends = [...byRun].map(([key, own]) => {
      const revision = revisions.get(key) ?? 0;
      revisions.set(key, revision + own.length);
      const events = own.map(({ type, run: _run, ...data }) => ({ type, version: 1, data }));
      return { stream: `run-${runUuidFor('admin', key)}`, revision, events };
    });
    return async () => {
      await Promise.all(appends.map(({ stream, revision, events }) => log.append(stream, revision, events)));
      return batch.length;
    };
  };
}

async function rateOf(way: Way, events: ReportedEvent[], batchSize: number): Promise<number> {
  const sends = [...inBatches(events, batchSize)].map(way);
  let stored = 0;
  const ms = await timeMs(async () => {
    for (const send of sends) stored += await send();
  });
  assert.equal(stored, events.length);
  return (events.length / ms) * 1000;
}

/** The median rate of each way. They take turns, so that a busy moment falls on all of them alike. */
async function ratesOf(ways: Way[], load: Load): Promise<number[]> {
  const rates = ways.map((): number[] => []);
  const rounds = inBatches(history((WARM_UPS + ROUNDS) * load.runsPerRound, Date.now()), load.runsPerRound);
  for (const runs of rounds) {
    const events = runs.flatMap((run) => load.eventsOf({ ...run, key: `${LOADS.indexOf(load)}/${run.key}` }));
    for (const [i, way] of ways.entries()) rates[i]!.push(await rateOf(way, events as ReportedEvent[], load.batchSize));
  }
  return rates.map((all) => all.slice(WARM_UPS).toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)]!);
}

/** Each way has a store of its own and one sender, who waits for a batch to be durable before it sends the next. */
export async function benchIngest(folder: string): Promise<void> {
  mkdirSync(folder);
  const log = new SqliteLog(join(folder, 'bare.db'));
  const rest = await startServer(join(folder, 'rest'));
  const grpc = await startServer(join(folder, 'grpc'), ['--grpc-port', '0']);
  const reporter = openReporter(grpc);
  const ways: Way[] = [
    bareInserts(log),
    (batch) => {
      const body = batch.map((event) => JSON.stringify(event)).join('\n');
      return async () => (await rest.rest<{ accepted: number }>('/run-events', body)).accepted;
    },
    (batch) => {
      const bytes = encodeBatch(batch);
      return () => reporter.send(bytes);
    },
  ];
  try {
    const rows: (string | number)[][] = [];
    for (const load of LOADS) {
      const [bare, ...served] = await ratesOf(ways, load);
      rows.push([
        load.name,
        String(load.batchSize),
        bare!,
        ...served,
        ...served.map((rate) => (rate / bare!).toFixed(2)),
      ]);
    }
    printTable(['Events a second', 'Batch', 'Bare inserts', 'REST', 'gRPC', 'REST / bare', 'gRPC / bare'], rows);
  } finally {
    reporter.close();
    await Promise.all([rest.stop(), grpc.stop(), log.close()]);
  }
}
