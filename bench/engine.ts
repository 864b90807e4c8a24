import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Instance } from '#instance/instance';
import { unwrap } from '#operations/toolbox';
import { medians, printTable } from './measure.js';
import { RUNLENS, callTool, connectMcp, startServer } from './server.js';
import type { Server } from './server.js';

const IN_FLIGHT = 64;
const ROUNDS = 3;
const ROUND_MS = 5000;
const PEERS = join(import.meta.dirname, '../../bench/peers');

const STEPS = ['one', 'two', 'three'];
const DEFINITIONS = [
  { kind: 'Resource', slug: 'services' },
  ...Array.from({ length: IN_FLIGHT }, (_, i) => ({ kind: 'Entity', resource: 'services', slug: `service-${i}` })),
  { kind: 'Action', slug: 'nothing', type: 'noop' },
  {
    kind: 'Process',
    slug: 'three-steps',
    resources: ['services'],
    elements: STEPS.map((id, i) => ({ id, type: 'task', action: 'nothing', next: STEPS.slice(i + 1, i + 2) })),
  },
];

interface Contender {
  /** Starts one run, and resolves once it has completed. No two calls at once have the same lane. */
  run(lane: number): Promise<unknown>;
  close(): Promise<void>;
}

type Started = { instanceUUID: string };
const subjectOf = (lane: number): Record<string, string> => ({
  resource_uuid: 'services',
  entity_uuid: `service-${lane}`,
  process_uuid: 'three-steps',
});
const completed = (answer: unknown): void => assert.equal((answer as { status: string }).status, 'Completed');

async function dbos(url: string): Promise<Contender> {
  if (!existsSync(join(PEERS, 'node_modules'))) execFileSync('npm', ['ci'], { cwd: PEERS, stdio: 'ignore' });
  const peer = (await import(pathToFileURL(join(PEERS, 'dbos.js')).href)) as {
    openDbos(url: string): Promise<Contender>;
  };
  return peer.openDbos(url);
}

async function inProcess(folder: string): Promise<Contender> {
  mkdirSync(folder);
  const instance = await Instance.open({ folder, onFault: console.error });
  const toolbox = instance.toolbox({});
  const call = async (name: string, args: object): Promise<unknown> => unwrap(await toolbox.call(name, args));
  await call('apply_definitions', { body: { definitions: DEFINITIONS } });
  await instance.services.dispatcher.start();
  return {
    async run(lane) {
      const { instanceUUID } = (await call('run_process', subjectOf(lane))) as Started;
      completed(await call('wait_process_run', { run_uuid: instanceUUID }));
    },
    close: () => instance.close(),
  };
}

function overRest(server: Server): Contender {
  return {
    async run(lane) {
      const { instanceUUID } = await server.rest<Started>(
        `/resources/services/entities/service-${lane}/processes/three-steps/run`,
        {},
      );
      completed(await server.rest(`/process-runs/${instanceUUID}/wait`));
    },
    close: () => server.stop(),
  };
}

async function runsPerSecond(contender: Contender): Promise<number> {
  const start = performance.now();
  let runs = 0;
  const lanes = Array.from({ length: IN_FLIGHT }, async (_, lane) => {
    for (; performance.now() - start < ROUND_MS; runs++) await contender.run(lane);
  });
  await Promise.all(lanes);
  return (1000 * runs) / (performance.now() - start);
}

async function timeCalls(server: Server, folder: string): Promise<void> {
  const client = await connectMcp(server, server.adminToken);
  const cli =
    (...args: string[]) =>
    (): unknown =>
      execFileSync(process.execPath, [RUNLENS, '--data', folder, ...args]);
  const works: Record<string, () => unknown> = {
    '`check_process_readiness`': () => callTool(client, 'check_process_readiness', subjectOf(0)),
    '`run_process` and `wait_process_run`': async () => {
      const { instanceUUID } = await callTool<Started>(client, 'run_process', subjectOf(0));
      completed(await callTool(client, 'wait_process_run', { run_uuid: instanceUUID }));
    },
    '`runlens check`': cli('check', 'three-steps', 'service-0'),
    '`runlens run --follow`': cli('run', 'three-steps', 'service-0', '--follow'),
  };
  const times = await medians(Object.values(works), 11, 2);
  printTable(
    ['One at a time', 'ms'],
    Object.keys(works).map((name, i) => [name, times[i]!]),
  );
  await client.close();
}

export async function benchEngine(folder: string, postgresUrl: string): Promise<void> {
  const served = join(folder, 'served');
  const server = await startServer(served);
  const contenders = new Map<string, Contender>();
  try {
    await server.rest('/definitions', { definitions: DEFINITIONS });
    contenders.set('DBOS on PostgreSQL, in process', await dbos(postgresUrl));
    contenders.set('Runlens, in process', await inProcess(join(folder, 'embedded')));
    contenders.set('Runlens, through REST', overRest(server));
    const rates = [...contenders].map((): number[] => []);
    for (let round = -1; round < ROUNDS; round++) {
      for (const [i, contender] of [...contenders.values()].entries()) {
        const rate = await runsPerSecond(contender);
        if (round >= 0) rates[i]!.push(rate);
      }
    }
    const middle = rates.map((all) => all.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)]!);
    printTable(
      ['Three durable steps', 'Runs a second', 'Times DBOS'],
      [...contenders.keys()].map((name, i) => [name, middle[i]!, middle[i]! / middle[0]!]),
    );
    await timeCalls(server, served);
  } finally {
    for (const contender of contenders.values()) await contender.close();
    await server.stop();
  }
}
