import { beforeAll, expect, it } from '@jest/globals';
import { failedRun, rest, rpc, send } from '../support/http.js';
import type { Target } from '../support/http.js';
import { Cli, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';
import { stdioSession } from '../support/stdio-session.js';

const SHIP = ['list_process_runs', 'curated_run_process'];

const cli = new Cli();
let server: Server;

const tokenOn = async (own: Server, body: object = {}) => ({
  url: own.url,
  token: (await rest(own, 'POST /tokens', { user: 'admin', ...body })).token as string,
});
const answerOf = (result: any) => JSON.parse(result.content[0].text);
const call = async (target: Target, name: string, args: object) =>
  answerOf((await rpc(target, 'tools/call', { name, arguments: args })).json.result);
const as = ({ url, token }: Target, ...args: string[]) => runlens(['--url', url, '--token', token!, ...args]);
const runsOn = async (entity: string) => (await rest(server, 'POST /process-runs/query', { entity })).total;

beforeAll(async () => {
  server = await cli.serve();
  await rest(server, 'POST /definitions', {
    definitions: [
      { kind: 'Resource', slug: 'services' },
      ...['api', 'web', 'old'].map((slug) => ({ kind: 'Entity', resource: 'services', slug })),
      { kind: 'Process', slug: 'deploy', resources: ['services'], elements: [{ id: 'done', type: 'end' }] },
      { kind: 'Collection', slug: 'ship', tools: SHIP, confirm: true },
    ],
  });
});

it('answers 429 with Retry-After on REST and MCP, to the token that is over its limit alone', async () => {
  const limited = await new Cli().serve([], { env: { RUNLENS_RATE_LIMIT: '3' } });
  const [busy, batching] = [await tokenOn(limited), await tokenOn(limited)];
  for (let i = 0; i < 3; i++) await rest(busy, 'GET /me');
  const params = { name: 'describe_me', arguments: {} };
  const batch = [1, 2, 3, 4].map((id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params }));
  for (const { status, headers, json } of [
    await send(busy, 'GET /api/v2/me'),
    await rpc(busy, 'tools/call', params),
    await send(batching, 'POST /api/v2/mcp', batch),
  ]) {
    expect([status, json.error.code]).toEqual([429, 'RATE_LIMITED']);
    expect(headers['retry-after']).toMatch(/^(?:[1-9]|1\d|20)$/);
  }
  expect((await send(limited, 'GET /api/v2/me')).status).toBe(200);
  await limited.stop();
});

it('holds a call over MCP until a person runs runlens confirm, and runlens audit tells of it', async () => {
  const agent = await tokenOn(server, { collections: ['ship', 'confirm'] });
  const { status, confirmation } = await call(agent, 'curated_run_process', { process: 'deploy', entity: 'api' });
  expect(status).toBe(428);
  expect(await cli.text(['confirm'])).toMatch(new RegExp(`${confirmation.id} +admin .*curated_run_process`));
  const own = await as(agent, 'confirm', confirmation.id, '--yes');
  expect([own.code, own.stderr]).toEqual([1, expect.stringContaining('Neither the token')]);
  expect((await cli.run(['confirm', confirmation.id])).code).toBe(2);
  expect(await runsOn('api')).toBe(0);

  expect((await as(server, 'confirm', confirmation.id, '--yes')).stdout).toMatch(/^Carried out curated_run_process/);
  expect((await cli.run(['confirm', confirmation.id, '--yes'])).code).toBe(1);
  expect(await runsOn('api')).toBe(1);
  const { items } = await cli.json(['audit', '--tool', 'curated_run_process']);
  expect(items.map((row: any) => [row.via, row.status])).toEqual([
    ['confirmation', 200],
    ['tool', 428],
  ]);
  expect(await cli.text(['audit', '--refused', '--since', '1h'])).toMatch(/curated_run_process +CONFIRMATION_REQUIRED/);
});

it('binds a token to a custom collection over HTTP and stdio', async () => {
  const token = (await cli.text(['token', 'create', '--user', 'admin', '--collection', 'ship'])).trim();
  const agent = { url: server.url, token };
  const listed = (await rpc(agent, 'tools/list')).json.result.tools.map(({ name }: any) => name);
  expect(listed).toEqual([...SHIP, 'get_confirmation']);
  expect((await send(agent, 'GET /api/v2/me')).status).toBe(403);

  const [reading, writing] = [
    stdioSession(cli, '--token', token),
    stdioSession(cli, '--token', token, '--allow-write'),
  ];
  expect(await reading.tools()).toEqual(['list_process_runs']);
  expect(await writing.tools()).toEqual(listed);
  const { confirmation } = answerOf(await writing.call('curated_run_process', { process: 'deploy', entity: 'web' }));
  expect(await cli.text(['confirm', confirmation.id, '--reject'])).toBe('Rejected curated_run_process.\n');
  expect(await runsOn('web')).toBe(0);
  await Promise.all([reading.leave(), writing.leave()]);
});

it('deletes with runlens delete and over REST, keeps the runs, and audits REST writes but not REST reads', async () => {
  await rest(server, 'POST /run-events', failedRun('a', undefined, { process: 'nightly', entity: 'old' }));
  expect(await cli.text(['delete', 'entity', 'old'])).toBe('Deleted the Entity services/old.\n');
  const refused = await cli.run(['delete', 'resource', 'services']);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('services/api')]);
  await rest(server, 'GET /definitions/entity/services%2Fweb');
  expect((await rest(server, 'DELETE /definitions/process/nightly')).deleted).toBe(true);
  expect(await runsOn('services/old')).toBe(1);
  const { items } = await rest(server, 'POST /audit/query', { tool: ['delete_definition', 'get_definition'] });
  expect(items.map((row: any) => [row.via, row.status])).toEqual([
    ['rest', 200],
    ['tool', 409],
    ['tool', 200],
  ]);
});
