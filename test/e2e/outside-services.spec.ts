import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { agentAction, scriptedProvider, serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { send } from '../support/http.js';
import { PEOPLE, TICKET_TOOLS, httpService, upstreamServer } from '../support/outside.js';
import { stdioSession } from '../support/stdio-session.js';

const KEYS = { admin: 'plum-tree-river', olga: 'pear-tree-valley' };
const credentials = [{ secret: 'key' }];
const DATA = 'curated_get_external_data';
const at = (method: string) => ({ external_service_uuid: 'tickets', api_path: '/tickets', method });

let lens: Served;
let http: Awaited<ReturnType<typeof httpService>>;
let wiki: Awaited<ReturnType<typeof upstreamServer>>;
const tickets = (fields = {}) => ({
  kind: 'ExternalService',
  slug: 'tickets',
  url: http.url,
  headers: { 'X-Team': 'ops' },
  credentials,
  ...fields,
});

beforeAll(async () => {
  [lens, http, wiki] = await Promise.all([serveOverMcp(), httpService(), upstreamServer()]);
  await lens.apply(
    ...PEOPLE,
    tickets(),
    { kind: 'ExternalService', slug: 'wiki', type: 'mcp', url: wiki.url, credentials },
    { kind: 'Collection', slug: 'desk', custom: TICKET_TOOLS, external: [{ service: 'wiki', only: ['searchPages'] }] },
  );
  await lens.call('set_secret', { name: 'key', body: { value: KEYS.admin } });
});
afterAll(() => Promise.all([lens.stop(), http.close(), wiki.close()]));

it("calls a service with its headers and the caller's own credential, which is never shown", async () => {
  const olga = await lens.as('olga');
  expect((await olga.call('get_external_services')).items[0]).toMatchObject({
    ready: false,
    credentials: [{ set: false, howToSet: expect.stringContaining('runlens secret set key') }],
  });
  await expect(olga.call(DATA, at('GET'))).rejects.toThrow('CREDENTIAL_MISSING');
  await olga.call('set_secret', { name: 'key', body: { value: KEYS.olga } });
  const answer = await olga.call(DATA, { ...at('POST'), body: { note: `I use ${KEYS.olga}` }, query: { a: 1 } });
  expect(http.seen).toMatchObject([
    { method: 'POST', url: '/api/tickets?a=1', headers: { 'x-team': 'ops', authorization: `Bearer ${KEYS.olga}` } },
  ]);
  const audit = await lens.call('query_audit', { body: { tool: DATA } });
  expect(audit.items.map(({ user, status }: any) => [user, status])).toEqual([
    ['olga', 200],
    ['olga', 102],
    ['olga', 409],
  ]);
  expect(JSON.stringify([answer, audit])).not.toContain(KEYS.olga);
  expect((await send(lens, 'GET /api/v2/external-services')).json.response.total).toBe(2);
});

it('syncs the tools of another MCP server, and serves them and custom ones like its own', async () => {
  expect(await lens.cli.text(['sync-tools', 'wiki'])).toContain('3 added, 0 changed, 0 removed');
  const { tools } = await lens.client.listTools();
  expect(
    tools.slice(-3).map(({ name, annotations }) => [name, annotations!.readOnlyHint, annotations!.openWorldHint]),
  ).toEqual([
    ['get_ticket', true, true],
    ['open_ticket', false, true],
    ['wiki_search_pages', false, true],
  ]);
  await expect(lens.call('wiki_search_pages', { words: '123' })).rejects.toThrow('pattern');
  const { content } = await lens.cli.json(['call', 'wiki_search_pages', '{"words":"on call"}']);
  expect(content[0].text).toMatch(/^Did searchPages with Bearer [^p]+$/);
  expect(wiki.calls).toEqual([
    { name: 'searchPages', arguments: { words: 'on call' }, authorization: `Bearer ${KEYS.admin}` },
  ]);
  const audit = await lens.call('query_audit', { body: { tool: 'wiki_search_pages' } });
  expect(audit.items.map(({ status }: any) => status)).toEqual([200, 102, 400]);

  const { token } = await lens.call('create_token', { body: { user: 'admin', collections: ['desk'] } });
  const listed = await send({ url: lens.url, token }, 'POST /api/v2/mcp', {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/list',
  });
  expect(listed.json.result.tools).toHaveLength(3);
  const { items } = await lens.call('list_tools', { limit: 500, maxBytes: 1_000_000 });
  expect(items.at(-1)).toMatchObject({ name: 'wiki_search_pages', collections: ['desk'], route: null });
});

it('gives them over stdio only with --portal, and writes only with --allow-write', async () => {
  const [plain, reading, writing] = [[], ['--portal'], ['--portal', '--allow-write']].map((flags) =>
    stdioSession(lens.cli, ...flags),
  );
  const own = async (session = plain!) => (await session.tools()).filter((name) => /ticket|external_data/.test(name));
  expect(await Promise.all([plain, reading, writing].map(own))).toEqual([
    [],
    [DATA, 'get_ticket'],
    [DATA, 'get_ticket', 'open_ticket'],
  ]);
  const results = [
    await plain!.call('get_ticket', { id: '1' }),
    await reading!.call(DATA, at('GET')),
    await reading!.call(DATA, at('DELETE')),
    await writing!.call(DATA, at('DELETE')),
  ];
  expect(results.map(({ isError = false }) => isError)).toEqual([true, false, true, false]);
  await Promise.all([plain, reading, writing].map((session) => session!.leave()));
});

it('lets an agent task read, and write only where the service says so', async () => {
  const agent = scriptedProvider();
  const script = [
    { call: 'get_ticket', args: { id: '1' } },
    { call: 'open_ticket', args: { title: 'Hi' } },
    { call: DATA, args: at('PUT') },
    { result: {} },
  ];
  await lens.apply(
    agent.definition,
    agentAction('triage', 'planner', { providers: ['scripted'], collections: ['portal', 'desk'] }),
    {
      kind: 'Process',
      slug: 'triage',
      resources: ['services'],
      elements: [{ id: 'a', type: 'task', action: 'triage', with: { script } }],
    },
  );
  const methodsWith = async (agents: string) => {
    await lens.apply(tickets({ agents }));
    http.seen.length = 0;
    const { instanceUUID } = await lens.call('curated_run_process', { process: 'triage', entity: 'api' });
    expect((await lens.outcome(instanceUUID)).status).toBe('Completed');
    return http.seen.map(({ method }) => method);
  };
  expect(await methodsWith('read')).toEqual(['GET']);
  expect(await methodsWith('write')).toEqual(['GET', 'POST', 'PUT']);
  expect(await methodsWith('none')).toEqual([]);
});
