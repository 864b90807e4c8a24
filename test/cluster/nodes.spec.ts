import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { failedRun, ndjson, rest, send } from '../support/http.js';
import { HTTP_CLIENTS, failuresSeenBy } from '../support/mcp-clients.js';
import { startReceiver } from '../support/receiver.js';
import { Cli, until } from '../support/runlens.js';
import { BACKENDS } from './backends.js';
import { Cluster, LEASE_MS, newKey } from './cluster.js';
import type { Node } from './cluster.js';

const receiver = await startReceiver();
afterAll(() => receiver.close());

const task = (action: string, ...next: string[]) => ({ id: action, type: 'task', action, next });
const process = (slug: string, elements: object[], more = {}) => ({
  kind: 'Process',
  slug,
  resources: ['services'],
  elements,
  ...more,
});
const post = (slug: string, more = {}) => ({
  kind: 'Action',
  slug,
  type: 'http',
  request: { method: 'POST', url: `${receiver.url}/{{ run.uuid }}/${slug}` },
  ...more,
});
const DEFINITIONS = [
  { kind: 'Resource', slug: 'services' },
  ...Array.from({ length: 12 }, (_, i) => ({ kind: 'Entity', resource: 'services', slug: `e${i}` })),
  post('first'),
  post('second'),
  post('signed', { credentials: [{ secret: 'deployer' }] }),
  post('approved', { approval: { users: ['admin'], allowInitiator: true } }),
  process('deploy', [task('first', 'second'), task('second')]),
  process('sign', [task('signed')]),
  process('release', [
    task('approved', 'pause'),
    { id: 'pause', type: 'timer', delay: '1500ms', next: ['second'] },
    task('second'),
  ]),
  process('wait', [{ id: 'pause', type: 'timer', delay: '1h' }]),
  process('alone', [{ id: 'pause', type: 'timer', delay: '1h' }], { concurrency: 2 }),
];

describe.each(Object.entries(BACKENDS))('two API nodes and two workers on %s', (_, newLog) => {
  let cluster: Cluster;
  let [a, b, workers] = [] as unknown as [Node, Node, Node[]];
  beforeAll(async () => {
    cluster = await Cluster.over(await newLog());
    ({ a, b, workers } = await cluster.startFour());
    await a.call('apply_definitions', { body: { definitions: DEFINITIONS } });
  });
  afterAll(() => cluster.stop());

  const start = async (node: Node, slug: string, entity = 'e0', more = {}): Promise<string> =>
    (await node.call('curated_run_process', { process: slug, entity, ...more })).instanceUUID;
  const ended = (node: Node, run: string) => node.call('wait_process_run', { run_uuid: run, until: 'end' });
  const control = (node: Node, run: string, action: string, more = {}) =>
    node.call('control_process_run', { run_uuid: run, body: { action, ...more } });
  const pathsOf = (run: string) =>
    receiver.requests.flatMap(({ path }) => (path.includes(run) ? path.split('/')[2]! : []));
  const together = async (starts: Promise<string>[]) => {
    const results = await Promise.allSettled(starts);
    return {
      runs: results.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
      codes: new Set(
        results.flatMap((result) => (result.status === 'rejected' ? JSON.parse(result.reason.message).code : [])),
      ),
    };
  };

  it('shows each write to the very next read through the other node', async () => {
    for (let i = 1; i <= 30; i++) {
      const [writer, reader] = i % 2 ? [a, b] : [b, a];
      await rest(writer, 'POST /run-events', ndjson(failedRun(`seen-${i}`, undefined, { process: 'reported' })));
      expect(await reader.call('list_process_runs', { body: { process: 'reported', countOnly: true } })).toMatchObject({
        total: i,
      });
    }
    expect(await failuresSeenBy(await HTTP_CLIENTS['client 2.x at 2026-07-28']!(b))).toMatchObject({
      report: { element: 'migrate', message: expect.stringContaining('"orders" does not exist') },
    });
  });

  it('takes a new token at once on the other node, and refuses it at once when it is revoked', async () => {
    for (let i = 0; i < 15; i++) {
      const { id, token } = await a.call('create_token', { body: { user: 'admin' } });
      expect((await send({ ...b, token }, 'GET /api/v2/me')).status).toBe(200);
      await a.call('revoke_token', { token_id: id });
      expect((await send({ ...b, token }, 'GET /api/v2/me')).status).toBe(401);
    }
  });

  it('gives one run for simultaneous starts through different nodes', async () => {
    for (let round = 0; round < 8; round++) {
      const nodes = [a, b, a, b, a, b];
      const plain = await together(nodes.map((node) => start(node, 'wait', 'e1')));
      expect([plain.runs.length, plain.codes]).toEqual([1, new Set(['ALREADY_RUNNING'])]);
      const keyed = await together(nodes.map((node) => start(node, 'wait', 'e2', { idempotency_key: `key-${round}` })));
      expect([keyed.runs.length, new Set(keyed.runs).size]).toEqual([6, 1]);
      const limited = await together(nodes.map((node, i) => start(node, 'alone', `e${i}`)));
      expect([limited.runs.length, limited.codes]).toEqual([2, new Set(['CONCURRENCY_LIMIT'])]);
      expect((await b.call('list_process_runs', { body: { status: 'Wait' } })).total).toBe(4);
      await Promise.all(
        [...plain.runs, keyed.runs[0]!, ...limited.runs].map((run, i) => control(nodes[i]!, run, 'stop')),
      );
    }
  });

  it('takes a run from one node through an approval on the other, a timer and a task', async () => {
    const { instanceUUID: run, message } = await a.call('curated_run_process', { process: 'release', entity: 'e0' });
    expect(message).not.toContain('No worker');
    expect((await b.call('wait_process_run', { run_uuid: run })).waitingOn).toMatchObject([{ kind: 'approval' }]);
    await b.call('decide_approval', { run_uuid: run, body: { decision: 'approve' } });
    await expect(a.call('decide_approval', { run_uuid: run, body: { decision: 'reject' } })).rejects.toThrow(
      'NOT_WAITING',
    );
    expect([(await ended(a, run)).status, pathsOf(run)]).toEqual(['Completed', ['approved', 'second']]);
  });

  it('sends the credential that was set just before the start', async () => {
    for (const value of ['first-value', 'second-value', 'third-value']) {
      await b.call('set_secret', { name: 'deployer', body: { value, shared: true } });
      const run = await start(a, 'sign');
      await ended(b, run);
      expect(receiver.effectsOn(`/${run}/signed`).map(({ headers }) => headers.authorization)).toEqual([
        `Bearer ${value}`,
      ]);
    }
  });

  it("cuts a worker's effect off when the run is stopped through an API node", async () => {
    receiver.hold();
    const run = await start(a, 'deploy');
    await until(() => pathsOf(run).length);
    expect([(await control(b, run, 'stop')).status, pathsOf(run)]).toEqual(['Cancelled', ['first']]);
    receiver.release();
  });

  it('keeps a step that outlasts its lease, and hands the run on when its worker is told to stop', async () => {
    receiver.hold();
    const run = await start(a, 'deploy');
    await until(() => pathsOf(run).length);
    await sleep(LEASE_MS / 2);
    const leaving = workers.map((worker) => worker.stop());
    workers = [await cluster.start('worker')];
    await sleep(LEASE_MS / 2);
    expect(await b.call('get_process_run', { run_uuid: run })).toMatchObject({ status: 'Running', unknown: [] });
    receiver.release();
    expect(await Promise.all(leaving)).toMatchObject([
      { code: 0, stderr: '' },
      { code: 0, stderr: '' },
    ]);
    expect([(await ended(a, run)).status, pathsOf(run)]).toEqual(['Completed', ['first', 'second']]);
  });

  it('refuses the outcome of a worker that was frozen past its lease', async () => {
    receiver.hold();
    const run = await start(a, 'deploy');
    await until(() => pathsOf(run).length);
    const frozen = workers[0]!;
    frozen.child.kill('SIGSTOP');
    receiver.release();
    workers.push(await cluster.start('worker'));
    expect((await b.call('wait_process_run', { run_uuid: run })).waitingOn).toMatchObject([{ kind: 'settlement' }]);
    frozen.child.kill('SIGCONT');
    await frozen.local('describe_me');
    expect([(await a.call('get_process_run', { run_uuid: run })).conditions, pathsOf(run)]).toEqual([
      ['inDoubt'],
      ['first'],
    ]);
    await control(b, run, 'settle', { outcome: 'applied' });
    expect([(await ended(a, run)).status, pathsOf(run)]).toEqual(['Completed', ['first', 'second']]);
  });

  it('has a new node whole at its first answer, and refuses one with another key', async () => {
    const env = { ...cluster.env, RUNLENS_ENCRYPTION_KEY: newKey() };
    const [late, stranger] = await Promise.all([
      cluster.start('api'),
      new Cli().run(['serve', '--port', '0'], { env }),
    ]);
    expect((await send(late, 'GET /readyz')).status).toBe(200);
    const all = { body: { groupBy: ['process', 'status'] } };
    expect(await late.call('list_process_runs', all)).toEqual(await a.call('list_process_runs', all));
    expect(stranger).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('is not the key that this store was made with'),
    });
  });

  it('serves only health and metrics on a worker', async () => {
    const worker = { ...workers[0]!, token: a.token };
    const routes = ['/healthz', '/readyz', '/metrics', '/api/v2/me', '/'];
    const answers = await Promise.all(routes.map((route) => send(worker, `GET ${route}`)));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 421, 421]);
  });
});
