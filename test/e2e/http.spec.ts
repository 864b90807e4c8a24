import { beforeAll, describe, expect, it } from '@jest/globals';
import { failedRun, ndjson, rest, rpc, send } from '../support/http.js';
import { responseOf } from '../support/mcp-clients.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const MB = 1024 * 1024;
const NDJSON = { 'content-type': 'application/x-ndjson' };
const JSON_TYPE = { 'content-type': 'application/json' };

let server: Server;
let uuid: string;

const call = async (name: string, args: object) =>
  (await rpc(server, 'tools/call', { name, arguments: args })).json.result;
const count = async () => (await rest(server, 'POST /process-runs/query', { countOnly: true })).total;

beforeAll(async () => {
  server = await new Cli().serve(['--public-url', 'https://runs.example.test']);
  uuid = (await rest(server, 'POST /run-events', failedRun('first'))).runs.first;
});

describe('the gate', () => {
  it.each([undefined, 'not-a-token'])('answers 401 on MCP and REST to the token %s', async (token) => {
    const target = { url: server.url, token };
    for (const answer of [await rpc(target, 'tools/list'), await send(target, 'GET /api/v2/me')]) {
      expect(answer.status).toBe(401);
      expect(answer.headers['www-authenticate']).toMatch(/^Bearer/);
      expect(answer.json.error.hint).toMatch(/token/i);
    }
  });

  it.each<Record<string, string>>([
    { origin: 'https://other.example.test' },
    { origin: 'null' },
    { origin: 'http://runs.example.test' },
    { host: 'other.example.test' },
    { host: 'other.example.test', origin: 'http://other.example.test' },
  ])('answers 403 to the foreign %j', async (headers) => {
    expect((await rpc(server, 'tools/list', {}, headers)).status).toBe(403);
    expect((await send(server, 'GET /api/v2/me', undefined, headers)).status).toBe(403);
  });

  it('admits its own origin, and the host and origin of --public-url', async () => {
    const proxied = { host: 'runs.example.test', origin: 'https://runs.example.test' };
    expect((await rpc(server, 'tools/list', {}, { origin: server.url })).status).toBe(200);
    expect((await rpc(server, 'tools/list', {}, proxied)).status).toBe(200);
    await server.printed(/https:\/\/runs\.example\.test\/api\/v2\/mcp/);
  });

  it.each(['/healthz', '/readyz'])('answers %s without a token', async (path) => {
    expect(await send({ url: server.url }, `GET ${path}`)).toMatchObject({ status: 200, json: { status: 'ok' } });
  });

  it('binds a token to its collections on both interfaces, until it is revoked', async () => {
    const { token, id } = await rest(server, 'POST /tokens', { user: 'admin', collections: ['diagnose'] });
    const narrow = { url: server.url, token };
    const { tools } = (await rpc(narrow, 'tools/list')).json.result;
    expect(tools.filter((tool: any) => !tool.annotations.readOnlyHint)).toEqual([]);
    expect((await send(narrow, 'POST /api/v2/tokens', { user: 'admin' })).status).toBe(403);
    expect((await send(narrow, 'POST /api/v2/run-events', [], { 'runlens-collections': 'operate' })).status).toBe(403);
    await rest(server, `DELETE /tokens/${id}`);
    expect((await rpc(narrow, 'tools/list')).status).toBe(401);
  });
});

describe('MCP over HTTP', () => {
  const hello = (protocolVersion: string) => ({
    protocolVersion,
    capabilities: {},
    clientInfo: { name: 'e2e', version: '1' },
  });

  it.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])('speaks revision %s', async (version) => {
    const headers = { 'mcp-protocol-version': version, accept: 'application/json, text/event-stream' };
    expect((await rpc(server, 'initialize', hello(version))).json.result.protocolVersion).toBe(version);
    const done = { jsonrpc: '2.0', method: 'notifications/initialized' };
    expect((await send(server, 'POST /api/v2/mcp', done, headers)).status).toBe(202);
    expect((await rpc(server, 'tools/list', {}, headers)).json.result.tools[0].name).toBe('list_process_runs');
    const me = await rpc(server, 'tools/call', { name: 'describe_me' }, headers);
    expect(JSON.stringify(responseOf(me.json.result))).toContain('admin');
  });

  it('speaks revision 2026-07-28, which needs no handshake', async () => {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientInfo': { name: 'e2e', version: '1' },
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const ask = async (method: string, params: object = {}, headers: object = {}) => {
      const all = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, ...headers };
      return (await rpc(server, method, { ...params, _meta }, all)).json;
    };
    expect((await ask('server/discover')).result.supportedVersions).toContain('2026-07-28');
    expect((await ask('tools/list')).result.tools[0].name).toBe('list_process_runs');
    const params = { name: 'get_process_run', arguments: { run_uuid: uuid } };
    expect(responseOf((await ask('tools/call', params, { 'mcp-name': params.name })).result).uuid).toBe(uuid);
    expect((await ask('runs/fly')).error.code).toBe(-32601);
  });

  it.each(['2026-07-28', '2099-01-01'])('offers the newest handshake to an initialize for %s', async (version) => {
    expect((await rpc(server, 'initialize', hello(version))).json.result.protocolVersion).toBe('2025-11-25');
  });

  it('answers an unknown method with -32601', async () => {
    expect((await rpc(server, 'runs/fly')).json).toMatchObject({ id: 1, error: { code: -32601 } });
  });

  it.each(['{"jsonrpc":', ''])('answers the malformed body "%s" with -32700', async (body) => {
    expect((await send(server, 'POST /api/v2/mcp', body, JSON_TYPE)).json.error.code).toBe(-32700);
  });

  it.each(['{"id":1}', 'null', '[]', '7'])('answers %s, which is JSON but no request, with -32600', async (body) => {
    expect((await send(server, 'POST /api/v2/mcp', body, JSON_TYPE)).json.error.code).toBe(-32600);
  });

  it('answers GET with 405, since it has no event stream', async () => {
    expect((await send(server, 'GET /api/v2/mcp')).status).toBe(405);
  });

  it('answers a bare call as plain JSON, with the REST answer in the envelope', async () => {
    const answer = await rpc(server, 'tools/call', { name: 'get_process_run', arguments: { run_uuid: uuid } });
    expect(answer.headers['content-type']).toMatch(/^application\/json/);
    expect(JSON.parse(answer.json.result.content[0].text)).toEqual({
      status: 200,
      contentType: 'application/json; charset=utf-8',
      encoding: 'json',
      body: (await send(server, `GET /api/v2/process-runs/${uuid}`)).json,
    });
  });

  it('refuses an unknown argument, and hints at the nearest', async () => {
    const result = await call('list_process_runs', { body: { staus: 'Failed' } });
    expect(result.isError).toBe(true);
    expect(JSON.parse(result.content[0].text)).toMatchObject({
      status: 400,
      body: { response: null, error: { code: 'INVALID_ARGUMENT', hint: expect.stringContaining('status') } },
    });
  });

  it('gives curated answers and refusals without the envelope', async () => {
    const ask = async (id: string) =>
      JSON.parse((await call('curated_get_process_instance', { instance_uuid: id })).content[0].text);
    expect((await ask(uuid)).status).toBe('Failed');
    expect(Object.keys(await ask('absent'))).toEqual(['status', 'code', 'message', 'hint']);
  });
});

describe('REST', () => {
  it('reads numbers, flags and text from the query', async () => {
    const lines = async (query: string) =>
      (await rest(server, `GET /process-runs/${uuid}/log?${query}`)).passages.flatMap((part: any) => part.lines);
    expect(await lines('tail=1')).toEqual(['bye']);
    expect(await lines('search=rel.tion&regex=true')).toContain('ERROR: relation "orders" does not exist');
    expect(await lines('search=rel.tion&regex=false')).toEqual([]);
    expect((await rest(server, `GET /process-runs/${uuid}/events?limit=2`)).returned).toBe(2);
  });

  it('takes a run key with a slash as a path parameter', async () => {
    const { runs } = await rest(server, 'POST /run-events', failedRun('ci/42'));
    expect((await rest(server, 'GET /process-runs/ci%2F42')).uuid).toBe(runs['ci/42']);
  });

  it.each<[string, number, string]>([
    ['GET /api/v2/me?verbose=1', 400, ''],
    ['GET /api/v2/process-runs/first/log?tail=many', 400, ''],
    ['GET /api/v2/process-runs/first?run_uuid=other', 400, ''],
    ['GET /api/v2/process-runs/%zz', 400, ''],
    ['POST /api/v2/process-runs/query', 400, '{"status":'],
    ['GET /api/v2/process-runs/absent', 404, ''],
    ['GET /api/v2/nothing', 404, ''],
  ])('refuses %s with %d in the usual form', async (route, status, body) => {
    const text = expect.any(String);
    expect(await send(server, route, body, JSON_TYPE)).toMatchObject({
      status,
      json: { response: null, error: { code: text, message: text, hint: text } },
    });
  });

  it('lists every tool but the curated ones in OpenAPI, each at a route that exists', async () => {
    const { paths } = (await send(server, 'GET /api/v2/openapi.json')).json;
    const routes = Object.entries<object>(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId }]) => [operationId, `${method.toUpperCase()} ${path}`]),
    );
    const names: string[] = (await rpc(server, 'tools/list')).json.result.tools.map((tool: any) => tool.name);
    expect(new Set(routes.map(([name]) => name))).toEqual(
      new Set(names.filter((name) => !name.startsWith('curated_'))),
    );
    for (const [name, route] of routes) {
      const body = name === 'watch_process_runs' ? { timeoutSeconds: 0 } : undefined;
      const { status, json } = await send(server, route.replace(/\{\w+\}/g, 'absent'), body);
      expect(status).toBeLessThan(500);
      expect(json?.error?.message ?? '').not.toContain('no route');
    }
  });
});

describe('reporting', () => {
  it('takes NDJSON and a JSON array as the same events', async () => {
    const events = failedRun('twice');
    const first = (await send(server, 'POST /api/v2/run-events', ndjson(events), NDJSON)).json.response;
    const second = (await send(server, 'POST /api/v2/run-events', events, JSON_TYPE)).json.response;
    expect(first).toEqual({ runs: { twice: expect.any(String) }, accepted: 5, duplicates: 0 });
    expect(second).toEqual({ runs: first.runs, accepted: 0, duplicates: 5 });
  });

  it('names a bad line and stores nothing', async () => {
    const before = await count();
    const { status, json } = await send(
      server,
      'POST /api/v2/run-events',
      `${ndjson(failedRun('bad'))}{oops\n`,
      NDJSON,
    );
    expect([status, json.error.message]).toEqual([400, expect.stringContaining('line 6')]);
    expect(await count()).toBe(before);
  });

  it('takes 16 MB', async () => {
    const body = ndjson(failedRun('large')).padEnd(16 * MB);
    expect((await send(server, 'POST /api/v2/run-events', body, NDJSON)).json.response.accepted).toBe(5);
  });

  it.each<[number, Record<string, string>]>([
    [16 * MB + 1, {}],
    [40 * MB, {}],
    [20 * MB, { 'transfer-encoding': 'chunked' }],
  ])('refuses %d bytes sent with %j with a 413 that names the limit', async (size, headers) => {
    const body = ndjson(failedRun('too-large')).padEnd(size);
    const { status, json } = await send(server, 'POST /api/v2/run-events', body, { ...NDJSON, ...headers });
    expect([status, json.error.message]).toEqual([413, expect.stringContaining('16 MB')]);
  });
});
