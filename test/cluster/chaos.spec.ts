import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { send } from '../support/http.js';
import { reply, startReceiver } from '../support/receiver.js';
import { until } from '../support/runlens.js';
import { Cluster, LEASE_MS } from './cluster.js';
import type { Node } from './cluster.js';
import { newPostgresLog, postgres, redis } from './servers.js';

const RUNS = 2100;
const LANES = 16;
/** Starts wait for the workers beyond this, so that every fault meets runs at each of their steps. */
const IN_FLIGHT = 200;
const ACTIONS = ['idempotent', 'probed', 'plain'] as const;

const receiver = await startReceiver();
afterAll(() => receiver.close());

/** Each process sends all three actions, beginning with the one it is named after, with a timer before the last. */
function definitions() {
  const url = (action: string) => `${receiver.url}/{{ entity.slug }}/${action}`;
  const task = (action: string, ...next: string[]) => ({ id: action, type: 'task', action, next });
  return [
    { kind: 'Resource', slug: 'services' },
    ...Array.from({ length: RUNS }, (_, i) => ({ kind: 'Entity', resource: 'services', slug: `e${i}` })),
    ...ACTIONS.flatMap((slug, i) => {
      const [second, third] = [ACTIONS[(i + 1) % 3]!, ACTIONS[(i + 2) % 3]!];
      const safety = { idempotent: { idempotent: true }, probed: { probe: { url: url(slug) } }, plain: {} }[slug];
      const timer = { id: 'timer', type: 'timer', delay: '{{ context.ms }}ms', next: [third] };
      return [
        { kind: 'Action', slug, type: 'http', request: { method: 'POST', url: url(slug) }, ...safety },
        {
          kind: 'Process',
          slug,
          resources: ['services'],
          elements: [task(slug, second), task(second, 'timer'), timer, task(third)],
        },
      ];
    }),
  ];
}

async function allRuns(node: Node, filter: object = {}): Promise<any[]> {
  const runs: any[] = [];
  for (let cursor: string | undefined, more = true; more;) {
    const page = await node.call('list_process_runs', { body: { ...filter, cursor, limit: 500, maxBytes: 1_000_000 } });
    runs.push(...page.items);
    [cursor, more] = [page.nextCursor, page.hasMore];
  }
  return runs;
}

it(`loses none of ${RUNS} runs and repeats no effect, whatever happens to workers, Redis and PostgreSQL`, async () => {
  const cluster = await Cluster.over(await newPostgresLog());
  const { a, b, workers } = await cluster.startFour();
  const [database, queue] = [await postgres(), await redis()];
  await a.call('apply_definitions', { body: { definitions: definitions() } });

  const effects = new Map<string, string[]>();
  let [probes, gate]: [number, Promise<unknown>?] = [0];
  receiver.handler = async (response, request) => {
    const { method, path, headers } = request;
    if (method === 'GET') probes++;
    else effects.set(path, [...(effects.get(path) ?? []), String(headers['idempotency-key'])]);
    const status = effects.has(path) ? 200 : 404;
    await gate;
    reply(status)(response, request);
  };

  const acknowledged = new Map<string, string>();
  let [next, allowed, refusals] = [0, 0, 0];
  const lane = async () => {
    for (let i = next++; i < RUNS; i = next++) {
      while (i >= allowed || i - effects.size / 3 > IN_FLIGHT + 0.1 * i) await sleep(10);
      // Every tenth timer is long enough to be handed to Redis.
      const body = { context: { ms: i % 10 ? i % 50 : 1500 }, idempotencyKey: `start-${i}` };
      const route = `POST /api/v2/resources/services/entities/e${i}/processes/${ACTIONS[i % 3]}/run`;
      for (let tries = i; !acknowledged.has(`e${i}`); tries++) {
        const { status, json } = await send(tries % 2 ? a : b, route, body);
        expect([200, 503]).toContain(status);
        if (status === 200) acknowledged.set(`e${i}`, json.response.instanceUUID);
        else await sleep(50, refusals++);
      }
    }
  };

  const flush = async () => {
    const client = new Redis(queue.url);
    await client.flushall().finally(() => client.disconnect());
  };
  const kill = async (i: number) => {
    await workers[i]!.stop('SIGKILL');
    // One takes up its old folder, and the other begins with none.
    workers[i] = await cluster.start('worker', i === 0 ? workers[i]!.cli : undefined);
  };
  const freeze = async (i: number) => {
    workers[i]!.child.kill('SIGSTOP');
    await sleep(LEASE_MS * 1.7);
    workers[i]!.child.kill('SIGCONT');
  };
  const faults = [
    () => kill(0),
    () => freeze(1),
    flush,
    () =>
      database
        .crash()
        .then(() => sleep(1000))
        .then(database.start),
    () => Promise.all([kill(1), flush()]),
    () => freeze(0),
    () =>
      queue
        .crash()
        .then(() => sleep(500))
        .then(queue.start),
  ];
  const share = Math.ceil(RUNS / faults.length);
  const trouble = async () => {
    for (const fault of faults) {
      allowed += share;
      await until(() => acknowledged.size >= allowed - share / 2);
      // No answer goes out until the fault has struck, so that it meets effects under way.
      const [sent, struck] = [
        effects.size,
        Promise.resolve().then(async () => {
          await Promise.race([until(() => effects.size > sent + 20), sleep(2000)]);
        }),
      ];
      gate = struck.then(() => sleep(20));
      await struck;
      await fault();
    }
  };
  await Promise.all([trouble(), ...Array.from({ length: LANES }, lane)]);

  const count = async (body: object) =>
    (await b.call('list_process_runs', { body: { ...body, countOnly: true } })).total;
  await until(async () => (await count({ status: 'Completed' })) + (await count({ condition: 'inDoubt' })) === RUNS);
  const [runs, doubts] = [await allRuns(a), await allRuns(a, { condition: 'inDoubt' })];
  expect(new Map(runs.map(({ entity, uuid }) => [entity, uuid]))).toEqual(acknowledged);
  expect([runs.length, acknowledged.size]).toEqual([RUNS, RUNS]);

  // What an operator does: asks the service what happened.
  for (const { uuid, entity } of doubts) {
    const outcome = effects.has(`/${entity}/plain`) ? 'applied' : 'notApplied';
    await a.call('control_process_run', { run_uuid: uuid, body: { action: 'settle', element: 'plain', outcome } });
  }
  await until(async () => (await count({ status: 'Completed' })) === RUNS);
  const repeated = [...effects].filter(([, keys]) => keys.length > 1);
  expect(effects.size).toBe(RUNS * ACTIONS.length);
  expect(repeated.filter(([path, keys]) => !path.endsWith('/idempotent') || new Set(keys).size > 1)).toEqual([]);
  // Each way of recovering was needed.
  expect(Math.min(doubts.length, probes, repeated.length, refusals)).toBeGreaterThan(0);

  const verdicts = await Promise.all([a, b, ...workers].map((node) => node.cli.json(['verify'], { env: cluster.env })));
  expect(verdicts).toMatchObject(Array(4).fill({ ok: true }));
  const faultsLogged = (await cluster.stop())
    .split('\n')
    .filter((line) => line && !/cannot be reached|Redis at/.test(line));
  expect(faultsLogged).toEqual([]);
  if (process.env.CHAOS_REPORT) console.log({ doubts: doubts.length, probes, resent: repeated.length, refusals });
}, 300_000);
