import { afterEach, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { freePort } from '../../bench/servers.js';
import { connectGrpc, statusOf } from '../support/grpc.js';
import { send } from '../support/http.js';
import { Cli, until } from '../support/runlens.js';
import { Cluster, newKey } from './cluster.js';
import type { Node } from './cluster.js';
import { startRelay } from './relay.js';
import { newPostgresLog, postgres, redis, sql } from './servers.js';

let cluster: Cluster | undefined;
afterEach(() => cluster?.stop());

const SCRIPT = 'for i in 1 2 3 4 5 6 7 8; do echo line $i; sleep 0.2; done';
const define = (node: Node) => {
  const process = (slug: string, element: object) => ({
    kind: 'Process',
    slug,
    resources: ['services'],
    elements: [{ id: 'step', ...element }],
  });
  const definitions = [
    { kind: 'Resource', slug: 'services' },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    { kind: 'Action', slug: 'nothing', type: 'noop' },
    { kind: 'Action', slug: 'count', type: 'command', command: ['sh', '-c', SCRIPT] },
    process('quick', { type: 'task', action: 'nothing' }),
    process('count', { type: 'task', action: 'count' }),
    process('wait', { type: 'timer', delay: '4s' }),
  ];
  return node.call('apply_definitions', { body: { definitions } });
};
const start = async (node: Node, process: string): Promise<string> =>
  (await node.call('curated_run_process', { process, entity: 'api' })).instanceUUID;
const endOf = async (node: Node, run: string) => (await node.call('wait_process_run', { run_uuid: run })).status;

async function timed(node: Node, route: string) {
  const begun = performance.now();
  const { status, json, headers } = await send(node, route);
  return { status, code: json.error?.code, retryAfter: headers['retry-after'], ms: performance.now() - begun };
}

it('answers 503 at once while PostgreSQL is down, and loses nothing of a command that runs meanwhile', async () => {
  cluster = await Cluster.over(await newPostgresLog(), { RUNLENS_LEASE_SECONDS: '30' });
  const [node, database] = [await cluster.start('all', undefined, ['--grpc-port', '0']), await postgres()];
  const grpc = connectGrpc(node.grpc!, node.token);
  await define(node);
  const run = await start(node, 'count');
  const lines = async () =>
    (await node.call('get_run_log', { run_uuid: run, element: 'step' })).passages.flatMap((own: any) => own.lines);
  await until(async () => (await lines()).length);
  await database.crash();
  const answers = await Promise.all(['/api/v2/me', '/readyz', '/healthz'].map((route) => timed(node, `GET ${route}`)));
  expect(answers).toMatchObject([
    { status: 503, code: 'LOG_UNAVAILABLE', retryAfter: '1' },
    { status: 503 },
    { status: 200 },
  ]);
  expect(await statusOf(grpc.call('ListProcessRuns'))).toMatchObject({
    status: 'UNAVAILABLE',
    code: 'LOG_UNAVAILABLE',
  });
  await until(async () => (await grpc.health()).status === 'NOT_SERVING');
  await database.start();
  await until(async () => (await timed(node, 'GET /readyz')).status === 200);
  expect([await endOf(node, run), await lines()]).toEqual([
    'Completed',
    [1, 2, 3, 4, 5, 6, 7, 8].map((i) => `line ${i}`),
  ]);
  expect((await grpc.call('ListProcessRuns')).total).toBe(1);
  grpc.close();
});

it('answers 503 within seconds when PostgreSQL falls silent, and follows by polling when no notification comes', async () => {
  const relay = await startRelay(await newPostgresLog());
  // The first byte of a notification.
  const deaf: typeof relay.fate = (bytes, direction) =>
    direction === 'down' && bytes[0] === 0x41 && bytes.includes('runlens\0') ? 'drop' : 'pass';
  relay.fate = deaf;
  cluster = await Cluster.over(relay.url);
  const [api] = await Promise.all([cluster.start('api'), cluster.start('worker')]);
  await define(api);
  expect(await endOf(api, await start(api, 'count'))).toBe('Completed');
  relay.fate = () => 'drop';
  const answers = await Promise.all(Array.from({ length: 20 }, () => timed(api, 'GET /api/v2/me')));
  expect(new Set(answers.map(({ code }) => code))).toEqual(new Set(['LOG_UNAVAILABLE']));
  // A second time-out after the first would take 6 s.
  expect(Math.max(...answers.map(({ ms }) => ms))).toBeLessThan(5500);
  relay.fate = deaf;
  await until(async () => (await timed(api, 'GET /readyz')).status === 200);
  await cluster.stop().finally(() => relay.close());
});

it('refills a flushed Redis with its timers, and goes on while Redis is down', async () => {
  cluster = await Cluster.over(await newPostgresLog(), { RUNLENS_LEASE_SECONDS: '30' });
  const [[api], queue] = [await Promise.all([cluster.start('api'), cluster.start('worker')]), await redis()];
  await define(api);
  const client = new Redis(queue.url);
  const waiting = await start(api, 'wait');
  const isQueued = async () => (await client.keys(`*${waiting}_*`)).length === 1;
  await until(isQueued);
  await client.flushall();
  await until(isQueued).finally(() => client.disconnect());
  await queue.crash();
  const quick = await start(api, 'quick');
  expect([await endOf(api, quick), await endOf(api, waiting)]).toEqual(['Completed', 'Completed']);
  expect(await cluster.stop('SIGTERM').finally(queue.start)).not.toMatch(/"fault"/);
});

it('takes no call and no rebuild on a log that was put back under it', async () => {
  const log = await newPostgresLog();
  cluster = await Cluster.over(log);
  const node = await cluster.start('api');
  await sql(log, 'DELETE FROM runlens_events WHERE position > 1; UPDATE runlens_log SET position = 1');
  for (const route of ['/api/v2/me', '/api/v2/me', '/healthz'])
    expect(await timed(node, `GET ${route}`)).toMatchObject({ status: 503, code: 'UNHEALTHY' });
  const { code, stderr } = await node.cli.run(['rebuild'], { env: cluster.env });
  expect([code, stderr]).toEqual([1, expect.stringContaining('restore --in-place')]);
});

it('outlasts a lost right to read, and ends on SIGTERM while its log is down', async () => {
  const [log, database] = [await newPostgresLog(), await postgres()];
  const [{ schema }] = await sql(log, 'SELECT current_schema() AS schema');
  await sql(log, `CREATE ROLE node LOGIN; GRANT ALL ON SCHEMA ${schema} TO node`);
  cluster = await Cluster.over(log.replace('postgres@', 'node@'), { RUNLENS_DRAIN_SECONDS: '1' });
  const node = await cluster.start('all');
  await define(node);
  await sql(log, 'REVOKE SELECT ON runlens_log FROM node');
  expect(await timed(node, 'GET /api/v2/me')).toMatchObject({ code: 'LOG_UNAVAILABLE' });
  await sql(log, 'GRANT SELECT ON runlens_log TO node');
  await until(async () => (await timed(node, 'GET /readyz')).status === 200);
  await start(node, 'count');
  await database.crash();
  expect((await node.stop().finally(database.start)).code).toBe(0);
});

it('runs without Redis, on the leader', async () => {
  cluster = await Cluster.over(await newPostgresLog(), { RUNLENS_REDIS: '' });
  const [api] = await Promise.all([cluster.start('api'), cluster.start('worker')]);
  await define(api);
  expect(await endOf(api, await start(api, 'quick'))).toBe('Completed');
});

it('says what is wrong with its settings, without their passwords', async () => {
  const [closed, log] = [await freePort(), await newPostgresLog()];
  const [RUNLENS_ENCRYPTION_KEY, embedded, node] = [newKey(), new Cli(), new Cli()];
  const shared = { RUNLENS_EVENT_LOG: log, RUNLENS_ENCRYPTION_KEY };
  await Promise.all([embedded.text(['runs']), node.text(['runs'], { env: shared })]);
  const cases: [Cli, Record<string, string>, number, string][] = [
    [new Cli(), { RUNLENS_EVENT_LOG: 'mysql://me:hunter2@db' }, 2, 'must be a postgres://'],
    [new Cli(), { RUNLENS_EVENT_LOG: 'postgres://me:a@hunter2/c#d@127.0.0.1/x' }, 2, 'percent-encode'],
    [new Cli(), { ...shared, RUNLENS_REDIS: '"redis://:hunter2%@127.0.0.1"' }, 2, 'percent-encode'],
    [new Cli(), { RUNLENS_ROLE: 'Worker' }, 2, '--role worker is for nodes that share an event log'],
    [new Cli(), { RUNLENS_REDIS: 'redis://127.0.0.1' }, 2, 'Set RUNLENS_EVENT_LOG too'],
    [new Cli(), { RUNLENS_EVENT_LOG: log }, 1, 'needs RUNLENS_ENCRYPTION_KEY'],
    [new Cli(), { ...shared, RUNLENS_EVENT_LOG: `postgres://me:hunter2@127.0.0.1:${closed}/x` }, 1, 'ECONNREFUSED'],
    [new Cli(), { ...shared, RUNLENS_REDIS: `redis://:hunter2@127.0.0.1:${closed}` }, 1, 'Check RUNLENS_REDIS'],
    [embedded, shared, 1, 'runlens migrate'],
    [node, {}, 1, 'Set RUNLENS_EVENT_LOG to that address'],
  ];
  const ends = await Promise.all(cases.map(([cli, env]) => cli.run(['serve', '--port', '0'], { env })));
  expect(ends).toMatchObject(
    cases.map(([, , code, text]) => ({ code, stdout: '', stderr: expect.stringContaining(text) })),
  );
  expect(JSON.stringify(ends)).not.toContain('hunter2');
});
