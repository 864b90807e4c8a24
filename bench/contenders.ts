import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Instance } from '#instance/instance';
import type { Place } from '#instance/place';
import { unwrap } from '#operations/toolbox';
import { median, printTable } from './measure.js';
import type { Server } from './server.js';

const IN_FLIGHT = 64;
const ROUNDS = 3;
const ROUND_MS = 5000;
const PEERS = join(import.meta.dirname, '../../bench/peers');

const STEPS = ['one', 'two', 'three'];
export const DEFINITIONS = [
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

export interface Contender {
  /** Starts one run, and resolves once it has completed. No two calls at once have the same lane. */
  run(lane: number): Promise<unknown>;
  close(): Promise<void>;
}

export type Started = { instanceUUID: string };
export const subjectOf = (lane: number): Record<string, string> => ({
  resource_uuid: 'services',
  entity_uuid: `service-${lane}`,
  process_uuid: 'three-steps',
});
export const completed = (answer: unknown): void => assert.equal((answer as { status: string }).status, 'Completed');

export async function dbos(url: string): Promise<Contender> {
  if (!existsSync(join(PEERS, 'node_modules'))) execFileSync('npm', ['ci'], { cwd: PEERS, stdio: 'ignore' });
  const peer = (await import(pathToFileURL(join(PEERS, 'dbos.js')).href)) as {
    openDbos(url: string): Promise<Contender>;
  };
  return peer.openDbos(url);
}

export async function inProcess(options: Place, redis?: string): Promise<Contender> {
  mkdirSync(options.folder);
  const instance = await Instance.open({ ...options, onFault: console.error });
  const toolbox = instance.toolbox({});
  const call = async (name: string, args: object): Promise<unknown> => unwrap(await toolbox.call(name, args));
  await call('apply_definitions', { body: { definitions: DEFINITIONS } });
  if (redis) await instance.background.connect(redis);
  instance.background.start('all', '');
  return {
    async run(lane) {
      const { instanceUUID } = (await call('run_process', subjectOf(lane))) as Started;
      completed(await call('wait_process_run', { run_uuid: instanceUUID }));
    },
    close: () => instance.close(),
  };
}

export function overRest(server: Server): Contender {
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

/** Prints each one's rate beside the first's. They take turns, so that a busy moment falls on all of them alike. */
export async function race(contenders: Map<string, Contender>): Promise<void> {
  const rates = [...contenders].map((): number[] => []);
  for (let round = -1; round < ROUNDS; round++) {
    for (const [i, contender] of [...contenders.values()].entries()) {
      const rate = await runsPerSecond(contender);
      if (round >= 0) rates[i]!.push(rate);
    }
  }
  const middle = rates.map(median);
  printTable(
    ['Three durable steps', 'Runs a second', 'Times DBOS'],
    [...contenders.keys()].map((name, i) => [name, middle[i]!, middle[i]! / middle[0]!]),
  );
}
