import { describe, expect, it } from '@jest/globals';
import { CLIENTS } from '#instance/clients/mcp-clients';
import { unwrap } from '#operations/toolbox';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, HOLD, deploy, noop, task } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));

describe('get_start_form', () => {
  const formFor = (as: string, more: object = {}) =>
    lens.call('get_start_form', { entity_uuid: 'ledger', process_uuid: 'deploy', ...more }, as);

  it('gives the open values of tasks, the context that readiness asks for, and all that can be skipped', async () => {
    const status = '{{ context.hosts.first }} {{ context.note | default: "none" }}';
    await lens.apply(
      noop('mark', { parameters: { zone: { type: 'string' }, count: { type: 'number' } }, updateEntity: { status } }),
      deploy({
        elements: [
          task('mark', { action: 'mark', with: { zone: '{{ context.place.zone }}' }, approval: {}, next: ['plain'] }),
          task('plain', { next: ['hold'] }),
          { ...HOLD, skippable: true },
        ],
      }),
    );
    const { tasks, context, contextComplete, skippable } = await formFor('ann');
    expect(tasks).toMatchObject([{ uuid: 'mark', approvalRequired: true, properties: [{ name: 'count' }] }]);
    expect([context, contextComplete]).toEqual([
      [
        { name: 'hosts', keys: ['hosts'], isList: true, required: true },
        { name: 'place.zone', keys: ['place', 'zone'], isList: false, required: true },
        { name: 'note', keys: ['note'], isList: false, required: false },
      ],
      true,
    ]);
    expect(skippable.map(({ id }: any) => id)).toEqual(['plain', 'hold']);
  });

  it('leaves out a default that names a hidden entity, as the lists of processes do', async () => {
    const parameters = { peer: { type: 'entity', default: 'services/index' } };
    await lens.apply(
      noop('mark', { parameters }),
      deploy({ parameters, elements: [task('mark', { action: 'mark' })] }),
    );
    const mentions = async (as: string) =>
      JSON.stringify([
        await formFor(as),
        await lens.call('find_operations', { entity_uuid: 'ledger' }, as),
        await lens.call('curated_get_processes', { include_step_properties: true }, as),
      ]).split('services/index').length - 1;
    expect([await mentions('admin'), await mentions('ann')]).toEqual([5, 0]);
  });

  it('refuses what could not be started, and never gives a part of a form', async () => {
    await lens.apply(deploy(), { kind: 'Process', slug: 'nightly', resources: ['services'] });
    const asks = [
      () => formFor('vic'),
      () => formFor('sam'),
      () => formFor('ann', { process_uuid: 'nightly' }),
      () => formFor('ann', { maxBytes: 200 }),
    ];
    const refusals = await Promise.all(asks.map((ask) => refusalOf(ask())));
    expect(refusals.map(({ code }) => code)).toEqual([
      'FORBIDDEN',
      'NOT_FOUND',
      'EXTERNAL_PROCESS',
      'INVALID_ARGUMENT',
    ]);
  });
});

it("list_tools gives just the token's tools, under its own collections", async () => {
  await lens.apply({ kind: 'Collection', slug: 'careful', tools: ['curated_run_process'], confirm: true });
  const { token } = await lens.call('create_token', { body: { user: 'ann', collections: ['explore', 'careful'] } });
  const toolbox = lens.instance.toolbox({ token });
  const { items }: any = unwrap(await toolbox.call('list_tools', { limit: 500, maxBytes: 1_000_000 }));
  expect(items.map(({ name }: any) => name)).toEqual((await toolbox.list()).map(({ name }) => name));
  expect(items.filter(({ collections }: any) => collections.join() !== 'explore')).toMatchObject([
    { name: 'curated_run_process', collections: ['careful'], route: null, confirm: true },
    { name: 'get_confirmation', collections: ['confirm'], route: 'GET /api/v2/confirmations/:confirmation_id' },
  ]);
});

describe('get_client_configurations', () => {
  it("names neither the server's own paths nor the secret parts of the address", async () => {
    const { items } = await lens.call('get_client_configurations', {
      url: 'https://ann:hunter2@example.com/lens/?key=hunter2',
    });
    expect(items).toHaveLength(CLIENTS.length);
    for (const { configuration } of items) expect(configuration).toContain('https://example.com/lens/api/v2/mcp');
    expect([process.execPath, 'hunter2'].filter((text) => JSON.stringify(items).includes(text))).toEqual([]);
    const bridged = JSON.parse(items.find(({ client }: any) => client === 'claude-desktop').configuration);
    expect(bridged.mcpServers.runlens).toMatchObject({
      command: 'runlens',
      args: ['mcp', '--url', expect.any(String)],
    });
  });

  it.each(['example.com', 'file:///x', 'http://', 'https://example.com/rlt_abcdefghijk'])('refuses %s', async (url) => {
    expect((await refusalOf(lens.call('get_client_configurations', { url }))).status).toBe(400);
  });
});
