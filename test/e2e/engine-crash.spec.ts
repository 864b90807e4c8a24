import { createInterface } from 'node:readline';
import { afterAll, expect, it } from '@jest/globals';
import { rpc } from '../support/http.js';
import { startReceiver } from '../support/receiver.js';
import type { Received } from '../support/receiver.js';
import { Cli, until } from '../support/runlens.js';
import type { Started } from '../support/runlens.js';
import { answerOf } from '../support/workers.js';
import type { Call } from '../support/workers.js';

const SEED = Number(process.env.CRASH_SEED ?? 1);
const ACTIONS = ['idempotent', 'probed', 'plain'] as const;
/** Before: the intent is on disk and the request is lost. During: it has had its effect, and no answer. */
const AIMS = ['before', 'during', 'after', 'anywhere'] as const;
const KILLS = 9 * ACTIONS.length * AIMS.length;
const RUNS_PER_KILL = 2;
const SERVE_EVERY = 12;

let seed = SEED;
const below = (limit: number) =>
  Math.floor(((seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32) * limit);
const shuffled = <Item>(items: Item[]) =>
  items
    .map((item) => ({ item, place: below(2 ** 30) }))
    .toSorted((a, b) => a.place - b.place)
    .map(({ item }) => item);

const cli = new Cli();
const receiver = await startReceiver();
afterAll(() => receiver.close());

/** Each process sends all three actions, beginning with the one it is named after, with a timer beside them. */
function definitions() {
  const url = (action: string) => `${receiver.url}/{{ entity.slug }}/${action}`;
  const task = (action: string, ...next: string[]) => ({ id: action, type: 'task', action, next });
  return [
    { kind: 'Resource', slug: 'services' },
    ...Array.from({ length: KILLS * RUNS_PER_KILL }, (_, i) => ({
      kind: 'Entity',
      resource: 'services',
      slug: `e${i}`,
    })),
    ...ACTIONS.flatMap((slug, i) => {
      const [second, third] = [ACTIONS[(i + 1) % 3]!, ACTIONS[(i + 2) % 3]!];
      const safety = { idempotent: { idempotent: true }, probed: { probe: { url: url(slug) } }, plain: {} }[slug];
      const elements = [
        { id: 'fork', type: 'parallel', next: [slug, 'timer'] },
        task(slug, second),
        task(second, third),
        { id: 'timer', type: 'timer', delay: '{{ context.ms }}ms', next: [third] },
        task(third),
      ];
      return [
        { kind: 'Action', slug, type: 'http', request: { method: 'POST', url: url(slug) }, ...safety },
        { kind: 'Process', slug, resources: ['services'], elements },
      ];
    }),
  ];
}

class Died extends Error {}

/** Its calls fail with Died once it is killed. */
async function startWorker(serves: boolean): Promise<Started & { call: Call }> {
  const params = (name: string, args?: object) => ({ name, arguments: args });
  if (serves) {
    const server = await cli.serve([], { env: { RUNLENS_LOG_LEVEL: 'error' } });
    const died = (error: unknown) => Promise.reject(server.child.killed ? new Died() : error);
    const call: Call = async (...args) =>
      answerOf((await rpc(server, 'tools/call', params(...args)).catch(died)).json.result);
    return { ...server, call };
  }
  const worker = cli.start(['mcp', '--allow-write']);
  const waiting: ((result: unknown) => void)[] = [];
  createInterface(worker.child.stdout).on('line', (line) => {
    const { id, result } = JSON.parse(line);
    waiting[id]!(result);
  });
  const call: Call = (...args) =>
    new Promise((resolve, reject) => {
      const request = { jsonrpc: '2.0', id: waiting.push(resolve) - 1, method: 'tools/call', params: params(...args) };
      worker.child.stdin.write(`${JSON.stringify(request)}\n`);
      void worker.ended.then(({ stderr }) => reject(worker.child.killed ? new Died() : new Error(stderr)));
    }).then(answerOf);
  return { ...worker, call };
}

const ROOMY = { limit: 500, maxBytes: 1_000_000 };
const listRuns = async (call: Call, body: object): Promise<any[]> =>
  (await call('list_process_runs', { body: { ...body, ...ROOMY } })).items;
const tally = (counts: Record<string, number>, key: string) => (counts[key] = (counts[key] ?? 0) + 1);
const settled: Record<string, number> = {};

/** What an operator does: asks the service what happened. */
async function settleDoubts(call: Call): Promise<void> {
  for (const { uuid, entity } of await listRuns(call, { condition: 'inDoubt' })) {
    const { waitingOn } = await call('get_process_run', { run_uuid: uuid });
    const { element } = waitingOn.find(({ kind }: any) => kind === 'settlement');
    const outcome = receiver.effectsOn(`/${entity}/${element}`).length > 0 ? 'applied' : 'notApplied';
    tally(settled, `${element} ${outcome}`);
    await call('control_process_run', { run_uuid: uuid, body: { action: 'settle', element, outcome } });
  }
}

it(`loses no run and repeats no effect over ${KILLS} kills (seed ${SEED})`, async () => {
  const begun = performance.now();
  await cli.text(['apply', '-f', '-'], { input: JSON.stringify(definitions()) });
  const acknowledged: string[] = [];
  const lost: Received[] = [];
  const kills: Record<string, number> = {};
  const plan = shuffled(Array.from({ length: KILLS }, (_, i) => ({ aim: AIMS[i % 4]!, action: ACTIONS[i % 3]! })));

  for (const [round, { aim, action }] of plan.entries()) {
    const worker = await startWorker(round % SERVE_EVERY === 0);
    await settleDoubts(worker.call);
    const entities = Array.from({ length: RUNS_PER_KILL }, (_, i) => `e${round * RUNS_PER_KILL + i}`);
    const kill = () => worker.child.kill('SIGKILL');
    const isTarget = ({ path }: Received) => !worker.child.killed && path === `/${entities[0]}/${action}`;
    const delayMs = below(aim === 'after' ? 4 : 60);
    receiver.loses = (request) => aim === 'before' && isTarget(request) && kill() && lost.push(request) > 0;
    receiver.handler = (response, request) => {
      if (aim === 'during' && isTarget(request)) return kill();
      if (aim === 'after' && isTarget(request))
        response.on('finish', () => (delayMs ? setTimeout(kill, delayMs) : kill()));
      return receiver.usual(response, request);
    };
    if (aim === 'anywhere') setTimeout(kill, delayMs);

    const starts = entities.map(async (entity, i) => {
      const start = { process: i === 0 ? action : ACTIONS[below(3)], entity, context: { ms: below(1500) } };
      try {
        acknowledged.push((await worker.call('curated_run_process', start)).instanceUUID);
      } catch (error) {
        if (!(error instanceof Died)) throw error;
      }
    });
    await Promise.all(starts);
    expect(await worker.ended).toMatchObject({ signal: 'SIGKILL', stderr: '' });
    tally(kills, `${aim} ${action}`);
  }

  Object.assign(receiver, { loses: () => false, handler: receiver.usual });
  const { call } = await startWorker(true);
  await until(async () => {
    await settleDoubts(call);
    return (await listRuns(call, { status: ['Created', 'Running', 'Wait'] })).length === 0;
  });

  const runs = await listRuns(call, {});
  expect(Object.values(kills)).toEqual(Array(12).fill(KILLS / 12));
  expect(KILLS).toBeGreaterThanOrEqual(100);
  expect(runs.map(({ uuid }) => uuid)).toEqual(expect.arrayContaining(acknowledged));
  expect(acknowledged.length).toBeGreaterThan(KILLS / 2);
  expect(runs.filter(({ status }) => status !== 'Completed')).toEqual([]);
  expect(Object.keys(settled).toSorted()).toEqual(['plain applied', 'plain notApplied']);

  const posts = receiver.requests.filter(({ method }) => method === 'POST');
  const paths = runs.flatMap(({ entity }) => ACTIONS.map((action) => `/${entity}/${action}`));
  expect(new Set(posts.map(({ path }) => path))).toEqual(new Set(paths));
  const repeated = paths.filter((path) => receiver.effectsOn(path).length > 1);
  expect(repeated.filter((path) => !path.endsWith('/idempotent'))).toEqual([]);
  expect(repeated.length).toBeGreaterThanOrEqual(kills['during idempotent']!);
  // As many keys as steps, and as many pairs of them: every step has one key, which no other has.
  const sent = [...posts, ...lost].map(({ path, headers }) => [path, headers['idempotency-key']]);
  expect([new Set(sent.map(([, key]) => key)).size, new Set(sent.map(String)).size]).toEqual([
    paths.length,
    paths.length,
  ]);

  for (const { uuid } of runs) {
    const { items } = await call('get_run_events', { run_uuid: uuid, ...ROOMY });
    const timer = items.filter(({ type }: any) => type.startsWith('Timer'));
    expect(timer.map(({ type }: any) => type)).toEqual(['TimerSet', 'TimerFired']);
    expect(timer[1].at >= timer[0].facts.until).toBe(true);
  }

  if (!process.env.CRASH_SEED) return;
  const counts = { runs: runs.length, acknowledged: acknowledged.length, effects: paths.length };
  const traffic = { resent: posts.length - paths.length, probes: receiver.requests.length - posts.length };
  console.log({ kills, ...counts, ...traffic, settled, seconds: Math.round((performance.now() - begun) / 1000) });
}, 400_000);
