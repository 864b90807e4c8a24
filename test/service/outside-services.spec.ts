import { afterEach, beforeEach, describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { addressOf } from '#agents/outside/address';
import { plainSchemaOf } from '#agents/outside/plain-schema';
import { Refusal } from '#operations/refusal';
import { unwrap } from '#operations/toolbox';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { PEOPLE, TICKET_TOOLS, httpService, upstreamServer } from '../support/outside.js';

const KEY = 'plum/tree+river';
let lens: Lens;
let http: Awaited<ReturnType<typeof httpService>>;
let others: { close(): Promise<void> }[];

const tickets = (fields: object = {}) => ({ kind: 'ExternalService', slug: 'tickets', url: http.url, ...fields });
const get = (api_path: string, more: object = {}, as?: string) =>
  lens.call('curated_get_external_data', { external_service_uuid: 'tickets', api_path, ...more }, as);
const setKey = (value = KEY, shared = false) => lens.call('set_secret', { name: 'key', body: { value, shared } });
const toolsOf = async (credentials: object = {}) =>
  (await lens.instance.toolbox(credentials).list()).map(({ name }) => name);

beforeEach(async () => {
  [lens, http] = await Promise.all([openInstance(), httpService()]);
  others = [http];
  await lens.apply(...PEOPLE, tickets());
});
afterEach(() => Promise.all([lens, ...others].map((one) => one.close())));

describe('a request', () => {
  it('is not sent with a path that could leave the base address, or change the method', async () => {
    const { host, origin } = new URL(http.url);
    const paths = [
      '..',
      '/a/../../b',
      '/%2e%2E/b',
      '/%252e%252e/b',
      '/..;/b',
      '/a%2fb',
      '/a\\b',
      '/a%5Cb',
      '/.\t./b',
      '/．．/b',
      '/%c0%ae',
      '/a//b',
      '/a#b',
      '/a%00',
    ];
    const addresses = [`//${host}/b`, `${origin}/b`, `me:x@${host}/b`];
    const overrides = ['/a?_method=DELETE', '/a?%5Fmethod=PUT', '/a;_method=PUT', '/a?X-HTTP-Method-Override=PUT'];
    for (const path of [...paths, ...addresses, ...overrides])
      expect([path, (await refusalOf(get(path))).status]).toEqual([path, 400]);
    for (const more of [{ query: { _method: 'PUT' } }, { body: {} }, { method: 'POST', body: { _method: 'DELETE' } }])
      expect((await refusalOf(get('/a', more))).status).toBe(400);
    expect(http.seen).toEqual([]);
    expect((await get(`me@${host}/a b?method=x`, { query: { n: [1, 2] } })).body.url).toBe(
      `/api/me@${host}/a%20b?method=x&n=1&n=2`,
    );
  });

  it('has an address below the base, whatever its path is', () => {
    const pieces = fc.constantFrom('.', '..', '/', '\\', '%2e', '%2f', '%', '25', '@', ':', '?', ' ', '\n', 'a', ';');
    const property = fc.property(fc.array(pieces, { minLength: 1 }), (parts) => {
      let address = `${http.url}/`;
      try {
        address = addressOf(address, parts.join(''));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
      return address.startsWith(`${http.url}/`);
    });
    expect(fc.check(property, { seed: 1, numRuns: 2000 }).counterexample).toBeNull();
  });

  it('says of each failure whether it was sent, and follows no redirect', async () => {
    await lens.apply(tickets({ timeout: '1s', maxResponseBytes: 100 }));
    http.routes['/api/moved'] = (response) => response.writeHead(307, { location: '/private' }).end();
    http.routes['/api/broken'] = (response) => response.destroy();
    http.routes['/api/slow'] = () => undefined;
    expect(await refusalOf(get('/moved'))).toMatchObject({ sent: true, answer: { status: 307 } });
    expect(http.seen).toHaveLength(1);
    expect(await refusalOf(get('/broken', { method: 'POST' }))).toMatchObject({
      sent: true,
      hint: expect.stringContaining('may have taken effect'),
    });
    expect(await refusalOf(get('/slow'))).toMatchObject({ code: 'EXTERNAL_TIMEOUT', sent: true });
    expect(await get('/large')).toMatchObject({ body: null, leftOut: expect.stringContaining('maxResponseBytes') });
    await others.pop()!.close();
    expect(await refusalOf(get('/a'))).toMatchObject({ code: 'EXTERNAL_FAILED', sent: false });
  });

  it('masks an echoed credential, keeps the budget and rounds no number', async () => {
    await lens.apply(tickets({ credentials: [{ secret: 'key' }] }));
    await setKey();
    http.routes['/api/echo'] = (response, { headers }) =>
      response
        .writeHead(500, { link: encodeURIComponent(KEY) })
        .end(`${btoa(headers.authorization)} ${KEY.replace('/', '\\/')}`);
    http.routes['/api/list'] = (response) =>
      response.end(JSON.stringify(Array.from({ length: 9000 }, (_, id) => ({ id }))));
    http.routes['/api/text'] = (response) => response.end('é"'.repeat(50_000));
    http.routes['/api/id'] = (response) => response.end('{"id":12345678901234567891}');
    const echoed = JSON.stringify(await refusalOf(get('/echo')));
    expect(echoed).not.toContain('river');
    expect(echoed).not.toContain(btoa(`Bearer ${KEY}`).slice(12, 24));
    for (const path of ['/list', '/text']) {
      const answer = await get(path);
      expect(Buffer.byteLength(JSON.stringify(answer))).toBeLessThanOrEqual(24_000);
      expect(answer.leftOut).toContain('Raise maxBytes');
    }
    expect((await get('/id')).body).toContain('12345678901234567891');
  });

  it('is in the audit before it writes, and is not sent where that cannot be stored', async () => {
    const { log } = lens.instance.services;
    http.routes['/api/a'] = async (response) =>
      response.end(JSON.stringify((await log.read('audit-2026-05-25')).flatMap(({ data }) => data).at(-1)));
    const { body: stored } = await get('/a', { method: 'POST' });
    expect(stored).toMatchObject({ user: 'admin', code: 'SENDING', arguments: { api_path: '/a', method: 'POST' } });
    const { items } = await lens.call('query_audit', { body: { tool: 'curated_get_external_data' } });
    expect(items).toMatchObject([200, 102].map((status) => ({ status, call: stored.call })));

    jest.spyOn(log, 'append').mockRejectedValueOnce(new Error('No disk'));
    expect((await refusalOf(get('/a', { method: 'POST' }))).status).toBe(500);
    expect([http.seen.length, lens.faults.splice(0).length]).toEqual([1, 1]);
  });

  it('rounds no number beside an escape, and masks a credential under one', async () => {
    await lens.apply(tickets({ credentials: [{ secret: 'key' }] }));
    await setKey();
    http.routes['/api/a'] = (response) =>
      response.end(`{"id":12345678901234567891,"by":"Zo\\u00eb","key":"${KEY.replace('+', '\\u002B')}"}`);
    expect((await get('/a')).body).toMatch(/^{"id":12345678901234567891,"by":"Zoë","key":"[^p]+"}$/);
  });

  it('answers with the text of a body that is nested too deeply to read', async () => {
    await lens.apply(tickets({ credentials: [{ secret: 'key' }] }));
    await setKey();
    http.routes['/api/a'] = (response) => response.end('['.repeat(100_000) + ']'.repeat(100_000));
    expect(await get('/a')).toMatchObject({ status: 200, leftOut: expect.stringContaining('as text') });
  });

  it('uses a shared credential only where the definition allows it', async () => {
    await lens.apply(tickets({ credentials: [{ secret: 'key' }] }));
    await setKey('for everyone', true);
    expect(await refusalOf(get('/a', {}, 'vera'))).toMatchObject({ code: 'CREDENTIAL_MISSING', sent: false });
    await lens.apply(tickets({ credentials: [{ secret: 'key', personal: false, header: 'X-Key' }] }));
    await get('/a', {}, 'vera');
    expect(http.seen.map(({ headers }) => headers['x-key'])).toEqual(['for everyone']);
  });

  it('writes only with the right, and hides a service from those who may not use it', async () => {
    for (const user of ['vera', 'scoped'])
      expect((await refusalOf(get('/a', { method: 'PUT' }, user))).status).toBe(403);
    await lens.apply(tickets({ entities: ['api'], users: ['scoped'] }));
    expect((await get('/a', { method: 'PUT' }, 'scoped')).status).toBe(200);
    expect((await refusalOf(get('/a', {}, 'olga'))).status).toBe(404);
    expect((await lens.call('get_external_services', {}, 'olga')).total).toBe(0);
    await lens.apply(tickets({ toolsOnly: true }));
    expect((await refusalOf(get('/a'))).status).toBe(403);
  });

  it('cannot be opened to oneself by joining a team', async () => {
    await lens.apply(
      { kind: 'Team', slug: 'desk' },
      { kind: 'Role', slug: 'people', permissions: ['read', 'manage:access'] },
      { kind: 'RoleBinding', slug: 'people', role: 'people', user: 'vera' },
      tickets({ teams: ['desk'] }),
    );
    const definitions = [{ kind: 'User', slug: 'vera', teams: ['desk'] }];
    const { message } = await refusalOf(lens.call('apply_definitions', { body: { definitions } }, 'vera'));
    expect(message).toContain('outside service');
  });

  it('is held by a confirming collection if it writes, and passes if it reads', async () => {
    await lens.apply({ kind: 'Collection', slug: 'portal', confirm: true, custom: TICKET_TOOLS });
    await get('/a');
    await lens.call('get_ticket', { id: '1' });
    expect((await refusalOf(get('/a', { method: 'POST' }, 'vera'))).status).toBe(403);
    expect((await refusalOf(get('/a', { method: 'POST' }))).status).toBe(428);
    const { confirmation }: any = await refusalOf(lens.call('open_ticket', { title: 'Hi', pin: 'four by four' }));
    expect(JSON.stringify(confirmation.arguments)).toMatch(/^{"title":"Hi","pin":"[^f]+"}$/);
    expect(http.seen).toHaveLength(2);
    await lens.call('decide_confirmation', { confirmation_id: confirmation.id, body: { decision: 'approve' } });
    expect(http.seen[2].body).toEqual({ pin: 'four by four', fields: { title: 'Runlens: Hi' } });
  });
});

describe('a custom tool', () => {
  const desk = (custom: object[], slug = 'desk') => ({ kind: 'Collection', slug, custom });

  it('takes arguments as data only, and enforces more than it advertises', async () => {
    await lens.apply(desk(TICKET_TOOLS));
    const { body } = await lens.call('get_ticket', { id: 'a?b#{lang}', view: 'other', lang: 'x&y=1' });
    expect(body.url).toBe('/api/tickets/a%3Fb%23%7Blang%7D?view=full&lang=x%26y%3D1');
    for (const args of [{ id: '..' }, { id: 'a/b' }, { id: '' }, { id: '1', other: 1 }, {}])
      expect((await refusalOf(lens.call('get_ticket', args))).status).toBe(400);
    expect((await refusalOf(lens.call('open_ticket', { title: 'x'.repeat(41) }))).message).toContain('40');
    expect((await lens.call('open_ticket', { title: '"', labels: '["a"]' })).body.body.fields).toEqual({
      title: 'Runlens: "',
      labels: ['a'],
    });
    expect(await toolsOf({ as: 'vera' })).toEqual(expect.not.arrayContaining(['open_ticket']));
  });

  it('is refused where its definition is unsafe or takes a name', async () => {
    await lens.apply(desk(TICKET_TOOLS));
    const tool = { ...TICKET_TOOLS[0], name: 'mine' };
    const faults: [object, string][] = [
      [desk([{ ...tool, name: 'run_process' }], 'b'), 'Another tool'],
      [desk([{ ...tool, name: 'get_ticket' }], 'b'), 'Another tool'],
      [desk([{ ...tool, name: 'Get-It' }], 'b'), 'every client'],
      [desk([{ ...tool, path: '/../{id}' }], 'b'), 'dots'],
      [desk([{ ...tool, path: '/{di}' }], 'b'), 'no argument'],
      [desk([tool], 'diagnose'), 'holds no'],
      [tickets({ headers: { 'X-HTTP-Method-Override': 'PUT' } }), 'would change'],
      [tickets({ url: `${http.url}?a=1` }), 'no user, query'],
      [tickets({ type: 'mcp' }), 'cannot have'],
    ];
    for (const [definition, words] of faults)
      expect((await refusalOf(lens.apply(definition))).message).toContain(words);
    expect(
      (await refusalOf(lens.call('delete_definition', { kind: 'ExternalService', reference: 'tickets' }))).code,
    ).toBe('IN_USE');
  });

  it('advertises a schema with choices and loops in plain words', () => {
    const node = { type: 'object', properties: { next: { $ref: '#/$defs/node' } } };
    const plain = plainSchemaOf({
      type: 'object',
      $defs: { node },
      oneOf: [
        { properties: { a: { const: 'x' } } },
        { properties: { b: { anyOf: [{ type: 'integer' }, { type: 'null' }] } } },
      ],
      properties: { tree: { $ref: '#/$defs/node' } },
    });
    expect(plain.properties).toMatchObject({
      a: { type: 'string', enum: ['x'] },
      b: { type: 'integer' },
      tree: { type: 'object' },
    });
    expect(JSON.stringify(plain)).not.toMatch(/\$|oneOf|null/);
  });
});

describe.each([1, 2] as const)('the tools of a server on version %i of the SDK', (version) => {
  let wiki: Awaited<ReturnType<typeof upstreamServer>>;
  const define = (fields: object = {}) =>
    lens.apply({ kind: 'ExternalService', slug: 'wiki', type: 'mcp', url: wiki.url, ...fields });
  const sync = (dryRun = false) =>
    lens.call('sync_external_tools', { external_service_uuid: 'wiki', body: { dryRun } });
  beforeEach(async () => {
    others.push((wiki = await upstreamServer(version)));
    await define();
    await lens.apply({ kind: 'Collection', slug: 'docs', external: [{ service: 'wiki' }] });
    await sync();
  });

  it('keep their names, outlast an apply and a restart, and change only with a sync', async () => {
    const inputSchema = { type: 'object' };
    wiki.tools[0].description = 'New words.';
    wiki.tools.splice(2, 1, { name: 'Delete.Page', inputSchema }, { name: 'x'.repeat(60), inputSchema });
    wiki.tools.push({ name: 'odd', inputSchema: { ...inputSchema, $ref: '#/nowhere' } });
    await sync(true);
    await define({ name: 'Wiki' });
    await lens.restart();
    await lens.call('rebuild_views');
    expect((await lens.instance.toolbox({}).list()).find(({ name }) => name === 'wiki_search_pages')!.description).toBe(
      'Find pages.',
    );
    expect(await sync()).toMatchObject({
      added: [expect.stringMatching(/^wiki_delete_page_\w{6}$/), expect.stringMatching(/^wiki_\w{35}$/)],
      changed: ['wiki_search_pages'],
      removed: ['wiki_ping'],
      skipped: [{ upstream: '"odd"' }],
    });
    await lens.tool('wiki_delete_page');
    expect([wiki.calls[0].name, wiki.sessions.size]).toEqual(['delete-page', 0]);
    expect(await lens.call('verify_store')).toMatchObject({ ok: true });
    await define({ url: `${wiki.url}/2` });
    expect(await toolsOf()).not.toContain('wiki_delete_page');
  });

  it('are skipped where references make a small schema a huge one', async () => {
    const properties = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`p${i}`, { $ref: '#/$defs/a' }]));
    const $defs = { a: { type: 'string', enum: ['x'.repeat(20_000)] } };
    wiki.tools.push({ name: 'huge', inputSchema: { type: 'object', properties, $defs } });
    expect(await sync()).toMatchObject({ added: [], skipped: [{ upstream: '"huge"' }] });
  });

  it('count as writes until an admin trusts their hints', async () => {
    const reading = { collections: ['portal:read'] };
    for (const who of [{ as: 'vera' }, reading]) expect(await toolsOf(who)).not.toContain('wiki_search_pages');
    await define({ trustReadOnlyHints: true });
    for (const who of [{ as: 'vera' }, reading])
      expect((await toolsOf(who)).filter((name) => name.startsWith('wiki'))).toEqual(['wiki_search_pages']);
    expect((await refusalOf(get('/', { external_service_uuid: 'wiki', method: 'POST' }))).status).toBe(403);
  });

  it('pass on blocks and errors within the budget, and say whether a failed call was sent', async () => {
    const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
    wiki.answer = () => ({ content: [image, { type: 'text', text: 'No such page.' }], isError: true });
    expect(await lens.tool('wiki_ping')).toEqual(wiki.answer({}));
    wiki.answer = () => ({
      content: [
        { ...image, data: 'A'.repeat(4000) },
        { type: 'text', text: 'x'.repeat(4000) },
      ],
    });
    const cut = JSON.stringify(await lens.tool('wiki_ping', { maxBytes: 1000 }));
    expect(cut).toMatch(/xxx….*2 of 2 blocks/);
    expect(cut.length).toBeLessThan(1000);
    wiki.answer = () => Promise.reject(new Error('Out of order'));
    expect(await refusalOf(lens.tool('wiki_ping').then(unwrap))).toMatchObject({
      sent: true,
      message: expect.stringContaining('Out of order'),
    });
    await others.pop()!.close();
    expect(await refusalOf(lens.call('wiki_ping'))).toMatchObject({ code: 'EXTERNAL_FAILED', sent: false });
  });
});
