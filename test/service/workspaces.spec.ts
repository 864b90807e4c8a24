import { readFileSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import { unwrap } from '#operations/toolbox';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { adminOf, max } from './oversight-fixtures.js';
import { CATALOG, HOLD, eventually, task, toolsOf } from './starts-fixtures.js';
import { BOXES, STORES, box, down, taskUnderWay, up } from './workspace-fixtures.js';

const HOUR = 3_600_000;
const FAILS = { id: 'fail', type: 'error', message: 'No room left' };

let lens: Lens;
eachWithLens(async (own) => {
  await (lens = own).apply(...CATALOG, ...BOXES);
  await work();
});
const { rebuild, remove } = adminOf(() => lens);
const { control, work } = toolsOf(() => lens);
const services = () => lens.instance.services;
const create = async (args: object = {}, as = 'ann'): Promise<string> =>
  (await lens.call('curated_create_workspace', { provider: 'box', ...args }, as)).uuid;
const get = (id: string, as = 'admin') => lens.call('curated_get_workspace', { workspace_uuid: id }, as);
const end = (id: string, as = 'ann') => lens.call('curated_end_workspace', { workspace_uuid: id }, as);
const runsOf = async (process: string) => (await lens.list({ process, countOnly: true })).total;
const withToken = async (token: string, name: string, id: string): Promise<any> =>
  unwrap(await lens.instance.toolbox({ token }).call(name, { workspace_uuid: id }));

async function becomes(id: string, status: string, tornDown = status === 'torn_down') {
  await eventually(async () => {
    await Promise.all([services().keeper.tend(), services().keeper.tend()]);
    const now = await get(id);
    return now.status === status && now.tornDown === tornDown;
  });
  await services().keeper.tend();
  return get(id);
}

it('tears each down once at its own TTL, across a restart, a rebuild and the expiry of its run', async () => {
  const [short, long] = await Promise.all([create({ ttl_hours: 3 }), create()]);
  expect(await becomes(short, 'ready')).toMatchObject({ path: tmpdir(), expiresAt: '2026-05-25T15:00:00.000Z' });
  await becomes(long, 'ready');
  await lens.apply({ kind: 'Retention', slug: 'default', runs: '1h' });
  lens.clock.now += 3 * HOUR - 1;
  await services().sweeper.sweep();
  expect(await becomes(short, 'ready')).toMatchObject({ path: tmpdir(), provisioningRun: null });
  await rebuild();
  await lens.restart(() => (lens.clock.now += 1));
  await work();
  const { teardownRun, endedBecause } = await becomes(short, 'torn_down');
  expect([endedBecause, await runsOf('down'), (await get(long)).status]).toEqual(['expired', 1, 'ready']);
  expect((await lens.get(teardownRun)).context.workspace).toMatchObject({ id: short, store: { path: tmpdir() } });
  expect((await lens.call('get_resource_entities', { resource_uuid: 'boxes' })).map((own: any) => own.slug)).toEqual([
    long,
  ]);
  expect(await lens.call('verify_store')).toMatchObject({ ok: true });
});

it.each([
  [{ ttl_hours: 0 }, /ttl_hours/],
  [{ ttl_hours: 721 }, /ttl_hours/],
  [{ provider: undefined }, /provider is required/],
  [{ parameters: { size: 1 } }, /no parameter "size"/],
  [{ parameters: { path: [] } }, /path must be text/],
])('refuses %j and stores nothing', async (args, message) => {
  const before = await lens.storedCount();
  expect((await refusalOf(create(args))).message).toMatch(message);
  expect(await lens.storedCount()).toBe(before);
});

it('holds calls that come together to the limit, and frees a place with the teardown', async () => {
  await lens.apply(box({ maxPerUser: 2 }));
  const all = await Promise.all([1, 2, 3].map(() => create().catch(({ code }) => code)));
  expect(all.filter((own) => own === 'WORKSPACE_LIMIT')).toHaveLength(1);
  await create({}, 'bob');
  await end(all[0]);
  await becomes(all[0], 'torn_down');
  await create();
});

it('keeps templates and workspaces from those who have no right to them', async () => {
  const id = await create();
  expect((await lens.call('curated_get_workspace_templates', {}, 'ann')).items).toMatchObject([{ held: [id] }]);
  expect((await lens.call('curated_get_workspace_templates', {}, 'sam')).items).toEqual([]);
  const refused = [create({}, 'sam'), get(id, 'bob'), end(id, 'bob'), end(id, 'vic')].map(refusalOf);
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([404, 404, 404, 403]);
});

it('clears up after a provisioning that fails halfway, and lets nobody run it again', async () => {
  await lens.apply(up([{ ...STORES, next: ['fail'] }, FAILS]), down([HOLD]));
  const id = await create();
  const { failureReason, provisioningRun, teardownRun } = await becomes(id, 'failed');
  expect(failureReason).toMatchObject({ element: 'fail', message: 'No room left' });
  expect((await lens.get(teardownRun)).context.workspace.store).toEqual({ path: tmpdir() });
  expect((await refusalOf(control(provisioningRun, 'retry', {}, 'admin'))).message).toMatch(/Only Runlens/);
});

it.each(['../up', '/srv/boxes/../..', '/', '/./'])(
  'fails one whose path is %s, and keeps that from the teardown',
  async (path) => {
    const { failureReason, teardownRun } = await becomes(await create({ parameters: { path } }), 'failed', true);
    expect(failureReason.message).toMatch(/must be absolute/);
    expect((await lens.get(teardownRun)).context.workspace.store).toEqual({});
  },
);

it('keeps a relative path from the teardown also where the provisioning has failed', async () => {
  await lens.apply(up([{ ...STORES, next: ['fail'] }, FAILS]));
  const { teardownRun } = await becomes(await create({ parameters: { path: '..' } }), 'failed', true);
  expect((await lens.get(teardownRun)).context.workspace.store).toEqual({});
});

it('keeps only the path of what a purged provisioning stored', async () => {
  const store = [
    { path: 'path', value: '{{ process.path }}' },
    { path: 'said', value: '{{ response.stdout }}' },
  ];
  await lens.apply(
    { kind: 'Action', slug: 'says', type: 'command', command: ['printf', '%s-%s', 'quince', 'jelly'] },
    up([task('make', { action: 'says', store })]),
  );
  const id = await create();
  const { provisioningRun, store: before } = await becomes(id, 'ready');
  expect(before.said).toBe('quince-jelly');
  await lens.call('purge_run_logs', { run_uuid: provisioningRun });
  expect((await becomes(id, 'ready')).store).toEqual({ path: tmpdir() });
  const files = readdirSync(lens.folder).filter((name) => name.includes('.db'));
  expect(files.filter((name) => readFileSync(join(lens.folder, name)).includes('quince-jelly'))).toEqual([]);
  expect(await lens.call('verify_store')).toMatchObject({ ok: true });
});

it("purges the answer to a confirmed call with the provisioning's logs", async () => {
  const id = await create();
  const { provisioningRun } = await becomes(id, 'ready');
  await lens.apply({ kind: 'Collection', slug: 'portal', confirm: true });
  const held = { confirmation_id: ((await refusalOf(end(id))) as any).confirmation.id };
  await lens.call('decide_confirmation', { ...held, body: { decision: 'approve' } });
  await lens.call('purge_run_logs', { run_uuid: provisioningRun });
  const { response } = (await lens.call('get_confirmation', held)).outcome;
  expect([response.uuid, response.store]).toEqual([id, undefined]);
});

it('makes one workspace for a key, however often the call is sent', async () => {
  await lens.apply(box({ maxPerUser: 1 }));
  const keyed = { idempotency_key: 'monday' };
  const [id, twin] = await Promise.all([create(keyed), create(keyed)]);
  await becomes(id, 'ready');
  expect([twin, await create(keyed), await runsOf('up')]).toEqual([id, id, 1]);
  expect((await refusalOf(create({ ...keyed, ttl_hours: 2 }))).code).toBe('IDEMPOTENCY_CONFLICT');
  expect(await create(keyed, 'bob')).not.toBe(id);
  await end(id);
  await becomes(id, 'torn_down');
  expect(await create(keyed)).toBe(id);
});

it("is not attached by another user's run on its entity", async () => {
  const id = await create();
  await becomes(id, 'ready');
  const { catalog, tokens } = services();
  const { run, stop } = await taskUnderWay(lens, 'admin');
  const entity = catalog.of('Entity').resolve(id).uuid;
  const grant = { run, entity, attempt: '1/a/1', role: 'planner', skills: [] };
  const { secret } = await tokens.issue({ user: 'admin', collections: ['portal'], task: grant, expiresAt: null });
  const refusal = await refusalOf(withToken(secret, 'curated_attach_workspace', id)).finally(stop);
  expect(refusal.status).toBe(403);
});

it('stops a provisioning that is still running at the TTL, and then tears down', async () => {
  await lens.apply(up([{ ...HOLD, delay: '9h' }]));
  const id = await create({ ttl_hours: 1 });
  lens.clock.now += HOUR;
  expect((await lens.get((await becomes(id, 'torn_down')).provisioningRun)).status).toBe('Cancelled');
});

it('closes a request whose call died, and a late start of it makes nothing', async () => {
  const { starter, workspaces } = services();
  const start = jest.spyOn(starter, 'start').mockRejectedValueOnce(new Error('Killed'));
  await create().catch(() => lens.faults.pop());
  const [{ id }] = workspaces.held() as [any];
  lens.clock.now += 60_000;
  expect((await becomes(id, 'failed', true)).failureReason.message).toMatch(/never started/);
  await refusalOf(starter.start(start.mock.calls[0]![0]));
  expect((await lens.list()).total).toBe(0);
});

it('outlives its template and entity, and says why a teardown cannot start until it can', async () => {
  const id = await create();
  await becomes(id, 'ready');
  for (const [kind, slug] of Object.entries({ WorkspaceTemplate: 'box', Entity: id, Process: 'down' }))
    await remove(kind, slug);
  expect((await end(id)).teardownFailureReason.message).toMatch(/down has been deleted/);
  await lens.apply(down([FAILS]));
  await eventually(async () => (await becomes(id, 'teardown_failed')).teardownRun);
  expect((await get(id, 'ann')).teardownFailureReason.message).toBe('No room left');
  await lens.apply(down());
  await end(id);
  await becomes(id, 'torn_down');
  expect(await runsOf('down')).toBe(2);
});

it('takes the role bindings on its entity along', async () => {
  const id = await create();
  await becomes(id, 'ready');
  await lens.apply({ kind: 'RoleBinding', slug: 'guest', role: 'viewer', user: 'bob', scope: `boxes/${id}` });
  await end(id);
  await becomes(id, 'torn_down');
  expect(services().catalog.of('RoleBinding').withKey('guest')).toBeUndefined();
});

it('does not tell an agent at the limit to end what it may not end', async () => {
  await lens.apply(box({ maxPerUser: 1 }));
  await create();
  const { token, stop } = await taskUnderWay(lens);
  const call = lens.instance.toolbox({ token }).call('curated_create_workspace', { provider: 'box' });
  expect((await refusalOf(call.then(unwrap)).finally(stop)).hint).toMatch(/^Only ann can end one/);
});

it('ends with its owner, and is hidden from a namesake', async () => {
  const id = await create();
  await remove('User', 'ann');
  await lens.apply({ kind: 'User', slug: 'ann' });
  expect((await becomes(id, 'torn_down')).endedBecause).toBe('ownerDeleted');
  expect((await refusalOf(get(id, 'ann'))).status).toBe(404);
});

it("is attached by the current try alone, to one run at a time, and only if it is the initiator's folder", async () => {
  const ids = [await create(), await create({}, 'bob'), await create({ parameters: { path: process.execPath } })];
  for (const id of ids) await becomes(id, 'ready');
  const [own, bobs, file] = ids as [string, string, string];
  const [first, second] = [await taskUnderWay(lens), await taskUnderWay(lens, 'ann', 'billing')];
  const attach = (token: string, id: string) => withToken(token, 'curated_attach_workspace', id);
  const codeOf = async (call: Promise<unknown>) => (await refusalOf(call)).code;
  expect(await codeOf(lens.call('curated_attach_workspace', { workspace_uuid: own }, 'ann'))).toBe('NOT_IN_TASK');
  expect(await codeOf(attach(await first.tokenOf('1/a/2'), own))).toBe('STALE_ATTEMPT');
  expect(await codeOf(attach(first.token, bobs))).toBe('NOT_FOUND');
  expect(await codeOf(attach(first.token, file))).toBe('WORKSPACE_NO_FOLDER');
  expect(await attach(first.token, own)).toEqual({ uuid: own, run: first.run, path: tmpdir() });
  expect(await codeOf(attach(second.token, own))).toBe('WORKSPACE_IN_USE');
  expect(await codeOf(withToken(first.token, 'curated_end_workspace', own))).toBe('FORBIDDEN');
  await Promise.all([first.stop(), second.stop()]);
  lens.clock.now += 24 * HOUR;
  await control(first.run, 'restart');
  const { failureReason } = await lens.call('wait_process_run', { run_uuid: first.run, until: 'end' });
  expect(failureReason.message).toMatch(/workspace .* is gone: it expired/);
});

it('leaves a template, its processes and their actions to admins', async () => {
  await lens.apply(...max(['read', 'manage:definitions']));
  for (const own of [box(), up([HOLD]), { kind: 'Action', slug: 'nothing', type: 'noop', name: 'Other' }]) {
    const { message } = await refusalOf(lens.call('apply_definitions', { body: { definitions: [own] } }, 'max'));
    expect(message).toMatch(/needs an admin/);
  }
});

it("creates none whose teardown would send the admin's personal credential", async () => {
  const credentials = [{ secret: 'mine', personal: true, env: 'MINE' }];
  await lens.apply({ kind: 'Action', slug: 'sends', type: 'command', command: ['true'], credentials });
  await lens.apply(down([task('remove', { action: 'sends' })]));
  for (const call of [create, () => lens.apply(box())])
    expect((await refusalOf(call())).message).toMatch(/cannot use the personal credential mine/);
});

it.each([
  [box({ teardown: 'up' }), /both provision and tear down/],
  [box({ resource: 'vaults' }), /does not run on entities of vaults/],
  [[box(), { ...down([task('a')]), parameters: { id: { type: 'string', required: true } } }], /is given none/],
])('refuses a template that cannot work (%#)', async (definitions, message) => {
  expect((await refusalOf(lens.apply(...[definitions].flat()))).message).toMatch(message);
});
