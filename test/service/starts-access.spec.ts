import { describe, expect, it } from '@jest/globals';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, subject, toolsOf } from './starts-fixtures.js';

let lens: Lens;
const DEPLOY = deploy({ parameters: { peer: { type: 'entity' } } });
eachWithLens((opened) => (lens = opened).apply(...CATALOG, DEPLOY));
const { check, start, control, decide } = toolsOf(() => lens);

describe('what is hidden', () => {
  it('answers exactly as it does in a store that lacks it', async () => {
    await lens.apply(deploy({ slug: 'unseal', resources: ['vaults'] }), { kind: 'Process', slug: 'audit' });
    const run = await start({}, 'sam', 'index');
    const starts = [
      subject('index'),
      subject('indx'),
      subject('services/index'),
      subject('ledger', 'unseal'),
      subject('ledger', 'unsael'),
      subject('ledger', 'audit'),
      { ...subject('strongroom'), resource_uuid: 'vaults' },
      { ...subject(), resource_uuid: 'vaults' },
      { ...subject(), resource_uuid: 'vault' },
      ...['index', 'indx', 'strongroom'].map((peer) => ({ ...subject(), body: { selectedProperties: { peer } } })),
    ];
    const calls: [string, object][] = [
      ...starts.flatMap((args): [string, object][] => [
        ['check_process_readiness', args],
        ['run_process', args],
      ]),
      ['curated_run_process', { process: 'deploy', entity: 'index' }],
      ['curated_run_process', { process: 'unseal', entity: 'ledger' }],
      ['curated_get_processes', {}],
      ['curated_get_processes', { resource: 'vaults' }],
      ['find_operations', { entity_uuid: 'ledger' }],
      ['find_operations', { entity_uuid: 'index' }],
      ['wait_process_run', { run_uuid: run }],
      ['curated_get_process_instance', { instance_uuid: run }],
      ['control_process_run', { run_uuid: run, body: { action: 'stop' } }],
      ['decide_approval', { run_uuid: run, body: { decision: 'approve' } }],
    ];
    const bare = await openInstance();
    try {
      const hidden = new Set(['index', 'strongroom', 'vaults', 'vic-operates']);
      await bare.apply(...CATALOG.filter(({ slug }) => !hidden.has(slug)), DEPLOY);
      for (const [tool, args] of calls)
        expect([tool, await lens.tool(tool, args, 'ann')]).toEqual([tool, await bare.tool(tool, args, 'ann')]);
    } finally {
      await bare.close();
    }
  });

  it('does not make a visible name ambiguous', async () => {
    await lens.apply({ kind: 'Entity', resource: 'vaults', slug: 'ledger', team: 'search' });
    const args = { process: 'deploy', entity: 'ledger' };
    expect((await refusalOf(lens.call('curated_run_process', args))).code).toBe('AMBIGUOUS');
    expect((await lens.call('curated_run_process', args, 'ann')).message).toMatch(/^Started/);
  });

  it("is not named by a conflict over the caller's own key", async () => {
    const run = await start({ idempotencyKey: 'k' });
    await lens.apply({ kind: 'Entity', resource: 'services', slug: 'ledger', team: 'search' });
    const { code, message } = await refusalOf(start({ idempotencyKey: 'k' }, 'ann', 'billing'));
    expect([code, message.includes(run)]).toEqual(['IDEMPOTENCY_CONFLICT', false]);
  });
});

describe('what is visible but forbidden', () => {
  it('is a 403 that names the permission', async () => {
    const run = await start();
    for (const call of [
      () => check({}, 'vic'),
      () => start({}, 'vic'),
      () => lens.call('curated_run_process', { process: 'deploy', entity: 'ledger' }, 'vic'),
      () => control(run, 'stop', {}, 'vic'),
      () => decide(run, 'approve', 'vic'),
    ])
      expect(await refusalOf(call())).toMatchObject({
        status: 403,
        message: expect.stringContaining('control:processes'),
      });
    expect((await lens.get(run, {}, 'vic')).status).toBe('Wait');
  });

  it.each([undefined, 'services', 'services/ledger'])('opens with an operator binding on %s', async (scope) => {
    await lens.apply({ kind: 'RoleBinding', slug: 'more', role: 'operator', user: 'vic', scope });
    expect((await control(await start({}, 'vic'), 'stop', {}, 'vic')).status).toBe('Cancelled');
  });
});

describe('the subject of a start', () => {
  it('goes by UUID, key, slug or name, in any case', async () => {
    await lens.apply({ ...DEPLOY, name: 'Ship It' });
    const { entity, items } = await lens.call('find_operations', { entity_uuid: 'ledger' });
    const { changes } = await lens.apply({ kind: 'Resource', slug: 'services', name: 'Micro Services' });
    for (const [resource_uuid, entity_uuid, process_uuid] of [
      [changes[0].uuid.toUpperCase(), entity.uuid.toUpperCase(), items[0].uuid.toUpperCase()],
      ['micro services', 'Services/Ledger', 'ship it'],
    ])
      expect(
        (await lens.call('check_process_readiness', { resource_uuid, entity_uuid, process_uuid }, 'ann')).ready,
      ).toBe(true);
  });

  it.each([
    [subject('ledgr'), 404, 'ledger'],
    [subject('ledger', 'deplyo'), 404, 'deploy'],
    [{ ...subject(), resource_uuid: 'service' }, 404, 'services'],
    [subject('ledger', 'dep*'), 400, 'find_operations'],
    [{ ...subject(), selectedProperties: {} }, 400, 'inside body'],
  ])('%j is refused with the way to mend it', async (args, status, word) => {
    expect(await refusalOf(lens.call('run_process', args, 'ann'))).toMatchObject({
      status,
      hint: expect.stringContaining(word),
    });
  });
});

describe('secrets', () => {
  const set = (name: string, as: string, body: object = {}) =>
    lens.call('set_secret', { name, body: { value: 'hunter2-hunter2', ...body } }, as);
  const namesFor = async (as: string) => (await lens.call('list_secrets', {}, as)).items.map(({ name }: any) => name);

  it('are listed to their owner, without their values', async () => {
    await Promise.all([set('own', 'ann'), set('own', 'ann'), set('common', 'admin', { shared: true })]);
    await lens.restart();
    expect((await lens.call('list_secrets', {}, 'ann')).items).toEqual([
      { name: 'own', shared: false, setBy: 'ann', setAt: '2026-05-25T12:00:00.000Z' },
    ]);
    expect([await namesFor('bob'), await namesFor('admin')]).toEqual([[], ['common']]);
  });

  it('are shared and unshared by an admin alone, and deleted by their owner alone', async () => {
    await set('own', 'ann');
    expect((await refusalOf(set('common', 'ann', { shared: true }))).status).toBe(403);
    expect((await refusalOf(lens.call('delete_secret', { name: 'common', shared: true }, 'ann'))).status).toBe(403);
    expect((await refusalOf(lens.call('delete_secret', { name: 'own' }, 'bob'))).status).toBe(404);
    await lens.call('delete_secret', { name: 'OWN' }, 'ann');
    expect(await namesFor('ann')).toEqual([]);
  });

  it('must be long enough to mask', async () => {
    expect((await refusalOf(set('own', 'ann', { value: ' abc ' }))).status).toBe(400);
  });
});
