import { beforeAll, describe, expect, it } from '@jest/globals';
import type { Page } from 'playwright-core';
import { flawsOf, openPage } from '../support/browser.js';
import { Cli, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const SECRET = 'correct-horse-battery';
const PHONE = { viewport: { width: 390, height: 800 } };

const process = (slug: string, more: object = {}) => ({
  kind: 'Process',
  slug,
  resources: ['services'],
  parameters: { note: { type: 'string' } },
  elements: [{ id: 'hold', type: 'timer', delay: '1h' }],
  ...more,
});
const DEFINITIONS = [
  { kind: 'Team', slug: 'red' },
  { kind: 'User', slug: 'vic', teams: ['red'] },
  { kind: 'RoleBinding', slug: 'vic', user: 'vic', role: 'viewer', scope: 'ownTeam' },
  { kind: 'Collection', slug: 'careful', tools: ['curated_run_process'], confirm: true },
  { kind: 'Resource', slug: 'services', properties: { motto: { type: 'string' }, home: { type: 'url' } } },
  { kind: 'Entity', resource: 'services', slug: 'vault' },
  {
    kind: 'Entity',
    resource: 'services',
    slug: 'acme/shop',
    name: `Shop ${HOSTILE}`,
    team: 'red',
    properties: { motto: HOSTILE, home: 'javascript:alert(3)' },
    relations: [{ type: 'depends_on', to: 'services/vault' }],
  },
  {
    kind: 'Action',
    slug: 'send',
    type: 'http',
    parameters: { percent: { type: 'number', default: 5 } },
    request: {
      method: 'POST',
      url: 'http://127.0.0.1:1/',
      body: { id: '{{ context.change.id }}', n: '{{ context.count }}' },
    },
    credentials: [{ secret: 'deployer', personal: true }],
  },
  process('release', {
    description: HOSTILE,
    parameters: {
      version: { type: 'string', required: true, description: 'The image tag.' },
      replicas: { type: 'number', default: 2 },
      region: { type: 'enum', values: ['eu', 'us'], required: true, default: 'eu' },
      dry: { type: 'boolean', default: false },
      day: { type: 'date' },
      notes: { type: 'url' },
      zones: { type: 'list', default: ['a', 'b'] },
      limits: { type: 'json' },
      peer: { type: 'entity' },
      pin: { type: 'secret' },
      tier: { type: 'string', default: 'gold', readOnly: true },
    },
    // The run stays at its timer, so the request is never sent.
    elements: [
      { id: 'soak', type: 'timer', delay: '1h', skippable: true, next: ['hold'] },
      { id: 'hold', type: 'timer', delay: '1h', next: ['send'] },
      { id: 'send', type: 'task', action: 'send' },
    ],
  }),
  ...['once', 'changing', 'held'].map((slug) => process(slug)),
];

let server: Server;

async function api(path: string, body?: unknown, token = server.token): Promise<any> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`${server.url}/api/v2${path}`, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  });
  const answer: any = await response.json();
  return answer.response ?? answer;
}
const runsOf = async (name: string) => (await api('/process-runs/query', { process: name })).items;
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const inDialog = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true });
const textOf = (page: Page) => page.locator('main').innerText();
const markupIn = (page: Page) => page.locator('main :is(img, script, a[href^="javascript"])').count();
const startPage = (name: string) => openPage(server, `#/start?entity=services%2Fvault&process=${name}`);

beforeAll(async () => {
  const cli = new Cli();
  await cli.text(['apply', '-f', '-'], { input: JSON.stringify(DEFINITIONS) });
  server = await cli.serve();
  const checks = [{ name: 'tls', status: 'failed', message: HOSTILE, url: 'javascript:alert(4)' }];
  await api('/entities/services%2Facme%2Fshop/checks', { checks });
});

describe('the start form', () => {
  it('is reached from a search, shows each blocker until it is mended, and starts the run', async () => {
    const page = await openPage(server, '#/entities');
    const addresses: string[] = [];
    page
      .on('request', (request) => addresses.push(request.url()))
      .on('framenavigated', (frame) => addresses.push(frame.url()));
    await page.getByLabel('Search').pressSequentially('sho');
    await page.getByText('1–1 of 1').waitFor();
    await page.getByRole('link', { name: 'Shop' }).click();
    await page.getByRole('link', { name: 'Start release' }).click();
    const field = (name: string) => page.getByLabel(name, { exact: true });
    const beside = (name: string) => page.locator('.start-field', { has: field(name) });
    await beside('version').getByText('The parameter version is required. It takes text. The image tag.').waitFor();
    await beside('change.id').getByText('was not given').waitFor();
    expect([await button(page, 'Start').isDisabled(), await markupIn(page), await flawsOf(page)]).toEqual([
      true,
      0,
      [],
    ]);

    await field('replicas').fill('many');
    await field('limits').fill('{cpu');
    await beside('replicas').getByText('must be a number').waitFor();
    await beside('limits').getByText('This is not JSON').waitFor();
    const typed = {
      version: '1.10',
      replicas: '3',
      day: '2026-05-25',
      notes: 'https://example.com/',
      limits: '{"cpu":1}',
      peer: 'vault',
      pin: SECRET,
      percent: '50',
      'change.id': '007',
      count: '4',
    };
    for (const [name, text] of Object.entries(typed)) await field(name).fill(text);
    await field('region').selectOption('us');
    await beside('count').getByLabel('Read as JSON').check();
    await page.getByLabel('soak').check();
    await button(page, 'Store deployer').click();
    await page.getByLabel('Value').fill(`${SECRET}-2`);
    await inDialog(page, 'Store deployer').click();
    await button(page, 'Start').click();
    expect(await page.getByRole('dialog').innerText()).not.toContain(SECRET);
    expect(await runsOf('release')).toEqual([]);
    const sent = page.waitForRequest(/\/run$/);
    await inDialog(page, 'Start').click();
    await page.waitForURL(/#\/runs\//);

    expect((await sent).postDataJSON()).toEqual({
      selectedProperties: {
        version: '1.10',
        replicas: 3,
        region: 'us',
        dry: false,
        day: '2026-05-25',
        notes: 'https://example.com/',
        zones: ['a', 'b'],
        limits: { cpu: 1 },
        peer: 'vault',
        pin: SECRET,
      },
      actions: { send: { percent: 50 } },
      context: { change: { id: '007' }, count: 4 },
      skippedElementUuids: ['soak'],
      idempotencyKey: expect.any(String),
      basis: expect.stringMatching(/^\w{16}$/),
    });
    expect((await runsOf('release')).map(({ uuid }: any) => `${server.url}/#/runs/${uuid}`)).toEqual([page.url()]);
    await field('pin').waitFor({ state: 'detached' });
    await page.goBack();
    await page.getByRole('link', { name: 'Open that run' }).waitFor();
    const stored = await page.evaluate<string>('JSON.stringify([localStorage, sessionStorage, history.state])');
    expect([addresses, stored, await field('pin').inputValue()].join()).not.toContain(SECRET);
  });

  it('has a person choose the provider of an agent task, unless it has a default', async () => {
    const agent = { kind: 'Action', type: 'agent', role: 'planner', prompt: 'Think.', result: { type: 'object' } };
    await api('/definitions', {
      definitions: [
        ...['quick', 'thorough'].map((slug) => ({ kind: 'AgentProvider', slug, type: 'command', command: ['true'] })),
        { ...agent, slug: 'plan' },
        { ...agent, slug: 'review', providers: ['quick'] },
        process('assisted', {
          elements: [
            { id: 'hold', type: 'timer', delay: '1h', next: ['plan'] },
            { id: 'plan', type: 'task', action: 'plan', next: ['review'] },
            { id: 'review', type: 'task', action: 'review' },
          ],
        }),
      ],
    });
    const page = await startPage('assisted');
    await page.getByText('Not ready. Mend the provider of plan.').waitFor();
    await page.locator('.start-field').getByText('The agent task plan needs a provider.').waitFor();
    expect(await flawsOf(page)).toEqual([]);
    await page.getByLabel('Agent provider').first().selectOption('thorough');
    await button(page, 'Start').click();
    expect(await page.getByRole('dialog').innerText()).toMatch(/provider of plan\s+thorough/);
    const sent = page.waitForRequest(/\/run$/);
    await inDialog(page, 'Start').click();
    await page.waitForURL(/#\/runs\//);
    expect((await sent).postDataJSON().agentProviderRefs).toEqual({ plan: 'thorough', review: 'quick' });
  });

  it('starts one run when the answer is lost and the start is sent again', async () => {
    const page = await startPage('once');
    await page.route(/\/run$/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await button(page, 'Start').click();
    await inDialog(page, 'Start').click();
    await page.getByText('The server cannot be reached.').waitFor();
    await inDialog(page, 'Start').click();
    await page.waitForURL(/#\/runs\//);
    expect(await runsOf('once')).toHaveLength(1);
  });

  it('starts nothing if the process changes while the question is open', async () => {
    const page = await startPage('changing');
    await button(page, 'Start').click();
    await api('/definitions', { definitions: [process('changing', { parameters: { added: { type: 'string' } } })] });
    await inDialog(page, 'Start').click();
    await page.getByText('have changed since').waitFor();
    await inDialog(page, 'Cancel').click();
    await page.getByLabel('added').waitFor();
    expect(await runsOf('changing')).toEqual([]);
  });
});

it('shows held calls in full and inert, and carries out only the one that is approved', async () => {
  const { token } = await api('/tokens', { user: 'admin', collections: ['careful'] });
  const hold = async (entity: string) => {
    const params = {
      name: 'curated_run_process',
      arguments: { process: 'held', entity, properties: { note: `${HOSTILE}\u200b${'x '.repeat(300)}end` } },
    };
    const { result } = await api('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params }, token);
    return JSON.parse(result.content[0].text);
  };
  const [wanted, unwanted] = [await hold('vault'), await hold('acme/shop')];
  expect(wanted.hint).toContain('Tools page');
  const page = await openPage(server, '#/tools', PHONE);
  const call = ({ confirmation }: any) => page.getByRole('article', { name: confirmation.id });
  expect(await call(wanted).innerText()).toContain(`${HOSTILE}\\u200b${'x '.repeat(300)}end`);
  await page.getByLabel('Search').fill('get_run_log');
  await page.getByText('GET /api/v2/process-runs/:run_uuid/log').click();
  await page.getByRole('cell', { name: 'run_uuid' }).waitFor();
  expect([await markupIn(page), await flawsOf(page)]).toEqual([0, []]);

  await call(unwanted).getByRole('button', { name: 'Reject' }).click();
  await inDialog(page, 'Reject').click();
  await page.getByText('Rejected. Nothing was done.').waitFor();
  await call(wanted).getByRole('button', { name: 'Approve' }).click();
  expect(await runsOf('held')).toEqual([]);
  await inDialog(page, 'Approve').click();
  const link = await page.getByRole('link', { name: 'Open the run' }).getAttribute('href');
  expect((await runsOf('held')).map(({ uuid, entity }: any) => [`#/runs/${uuid}`, entity])).toEqual([[link, 'vault']]);
});

it('makes a token that is shown once, revokes it, and configures a client', async () => {
  const page = await openPage(server, '#/profile');
  await button(page, 'Make a token').click();
  await page.getByLabel('What it is for').fill(HOSTILE);
  await inDialog(page, 'Make a token').click();
  const token = await page.getByRole('group', { name: 'Your new token' }).locator('pre').innerText();
  expect((await api('/me', undefined, token)).collections).toEqual(['diagnose', 'explore']);
  await page.getByRole('combobox', { name: 'Client' }).selectOption('Cursor');
  const configuration = JSON.parse(await page.locator('pre', { hasText: '{env:RUNLENS_TOKEN}' }).innerText());
  expect(configuration.mcpServers.runlens.url).toBe(`${server.url}/api/v2/mcp`);
  expect([await markupIn(page), await flawsOf(page)]).toEqual([0, []]);

  await page.getByRole('link', { name: 'Entities' }).click();
  await page.getByRole('search').waitFor();
  await page.goBack();
  await page.getByRole('row', { name: HOSTILE }).getByRole('button', { name: 'Revoke' }).click();
  expect(await page.content()).not.toContain(token);
  await inDialog(page, 'Revoke').click();
  await page.getByText('revoked', { exact: true }).waitFor();
  expect((await api('/me', undefined, token)).error.code).toBe('UNAUTHENTICATED');
});

it('shows a scoped viewer only what it may see, as text, and says who can help', async () => {
  const { token } = await api('/tokens', { user: 'vic' });
  const page = await openPage(server, '#/entities', { token, ...PHONE });
  const visit = async (hash: string, ...expected: string[]) => {
    await page.goto(`${server.url}/${hash}`);
    for (const text of expected) await until(async () => (await textOf(page)).includes(text));
    return textOf(page);
  };
  expect([await visit('#/entities', HOSTILE, '1–1 of 1', 'tls'), await flawsOf(page)]).toEqual([
    expect.not.stringContaining('vault'),
    [],
  ]);
  const card = await visit(
    '#/entities/services%2Facme%2Fshop',
    'An admin can give you the role operator',
    'javascript:alert(3)',
  );
  expect([
    card.split(HOSTILE).length > 3,
    /vault|Start…/.test(card),
    await markupIn(page),
    await flawsOf(page),
  ]).toEqual([true, false, 0, []]);
  await visit('#/entities/services%2Fvault', 'not found');
  await visit('#/start?entity=services%2Facme%2Fshop&process=once', 'You may not start this.');
  expect(await visit('#/tools', 'list_process_runs', 'You may not decide')).not.toMatch(
    /create_token|Collection operate/,
  );
  await visit(
    '#/profile',
    'viewer (ownTeam)',
    'runlens token create --user vic',
    'Credentials are for those who start runs.',
    'mcpServers',
  );
  expect(await page.locator('main').getByRole('button').allInnerTexts()).toEqual(['Copy the configuration']);
});
