import { describe, expect, it } from '@jest/globals';
import { KINDS } from '#catalog/definitions';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { adminOf, binding, collection, max, role } from './oversight-fixtures.js';
import { CATALOG, HOLD, deploy, noop, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));
const { holderOf, rebuild, remove, tokenFor } = adminOf(() => lens);
const { control, decide, ended, start, wait, work } = toolsOf(() => lens);
const read = (kind: string, reference: string) => lens.call('get_definition', { kind, reference });
const keysOf = async (kind: string) => (await lens.call('list_definitions', { kind })).items.map(({ key }: any) => key);

const SPARES: Record<string, object> = {
  Team: {},
  User: { teams: ['leads'] },
  Resource: { properties: { size: { type: 'number' } } },
  Entity: { resource: 'services', team: 'search' },
  Role: { permissions: ['read'] },
  RoleBinding: { role: 'viewer', team: 'leads', scope: 'ownTeam' },
  Collection: { tools: ['describe_me'] },
  Action: { type: 'noop' },
  Process: { resources: ['services'], elements: [task('a')] },
  AgentProvider: { type: 'codex' },
  ServiceTemplate: { templateId: 'api', version: '1.0', source: 'templates/api', values: { port: { type: 'number' } } },
  ExternalService: { url: 'https://tickets.example.com/api', teams: ['leads'] },
  WorkspaceTemplate: { resource: 'services', provision: 'deploy', teardown: 'undo' },
  Source: { type: 'gitlab', path: 'acme' },
  Notification: { format: 'slack', urlSecret: 'hook', team: 'leads' },
};

it.each(Object.keys(KINDS))('writes, reads, deletes and defines again a %s', async (kind) => {
  const slug = kind === 'Retention' ? 'default' : 'spare';
  await lens.apply(deploy({ slug: 'undo' }));
  await lens.apply({ kind, slug, ...SPARES[kind] });
  const { uuid, definition } = await read(kind, slug);
  expect((await lens.apply(definition)).unchanged).toBe(1);
  const { key } = await remove(kind, slug);
  for (const reopen of [() => undefined, () => lens.restart(), rebuild]) {
    await reopen();
    expect(await keysOf(kind)).not.toContain(key);
    expect((await refusalOf(read(kind, uuid))).status).toBe(404);
    expect((await refusalOf(remove(kind, slug))).status).toBe(404);
  }
  expect((await lens.apply(definition)).created).toBe(1);
  expect(await read(kind, slug)).toEqual({ uuid, definition });
});

it.each([
  ['Team', 'payments', 'IN_USE'],
  ['Resource', 'vaults', 'IN_USE'],
  ['Resource', 'regions', 'IN_USE'],
  ['Entity', 'billing', 'IN_USE'],
  ['Action', 'nothing', 'IN_USE'],
  ['User', 'bob', 'IN_USE'],
  ['Role', 'used', 'IN_USE'],
  ['User', 'admin', 'BUILT_IN'],
  ['Role', 'viewer', 'BUILT_IN'],
  ['Collection', 'operate', 'BUILT_IN'],
])('refuses to delete the %s %s as %s', async (kind, reference, code) => {
  const parameters = { region: { type: 'entity', resource: 'regions' }, peer: { type: 'entity', default: 'billing' } };
  await lens.apply(
    { kind: 'Resource', slug: 'regions' },
    role('used', 'read'),
    binding('b', 'used', { user: 'vic' }),
    deploy({ parameters, elements: [task('a', { approval: { users: ['bob'] } })] }),
  );
  expect(await refusalOf(remove(kind, reference))).toMatchObject({ status: 409, code });
});

describe('a namesake', () => {
  it('of a user has none of the bindings, tokens, secrets or held calls', async () => {
    const old = await tokenFor('vic');
    await lens.call('set_secret', { name: 'key', body: { value: 'a-long-enough-value' } }, 'vic');
    await lens.apply(collection('operate', { confirm: true }));
    await refusalOf(start({}, 'vic', 'index'));
    await remove('User', 'vic');
    await lens.apply({ kind: 'User', slug: 'vic' });
    await rebuild();
    expect((await lens.call('describe_me', {}, 'vic')).permissions).toEqual([]);
    expect((await refusalOf(old.call('describe_me'))).status).toBe(401);
    expect((await lens.call('list_confirmations')).total).toBe(0);
    await lens.apply(binding('b', 'operator', { user: 'vic' }));
    expect((await lens.call('list_secrets', {}, 'vic')).total).toBe(0);
  });

  it.each([0, 1, 2, 3])('of a user has no token that was made %i turns into the deletion', async (turns) => {
    const deleting = remove('User', 'vic');
    for (let i = 0; i < turns * 3; i++) await Promise.resolve();
    const made = await lens.call('create_token', { body: { user: 'vic' } }).catch(() => ({ token: 'none' }));
    await deleting;
    await lens.apply({ kind: 'User', slug: 'vic' });
    expect((await refusalOf(holderOf(made).call('describe_me'))).status).toBe(401);
  });

  it('of an entity or a team has none of the bindings', async () => {
    await lens.apply({ kind: 'Team', slug: 'old' }, binding('old', 'admin', { team: 'old' }));
    await remove('Team', 'old');
    await remove('Entity', 'index');
    expect(await keysOf('RoleBinding')).toEqual(['payments', 'search', 'vic-views']);
  });
});

it('lets users delete themselves, which ends their token', async () => {
  await lens.apply(...max(['manage:access']));
  const own = await tokenFor('max');
  expect((await own.call('delete_definition', { kind: 'User', reference: 'max' })).deleted).toBe(true);
  expect((await lens.call('list_tokens')).items[0].state).toBe('revoked');
});

describe('a run', () => {
  const gated = deploy({ elements: [task('a', { action: 'step', approval: { teams: ['leads'] } })] });

  it('outlives its entity, process, resource and team, across a rebuild', async () => {
    const { runs } = await lens.report(failedRun('a', { process: 'audit', entity: 'tools/lint', team: 'qa' }));
    const before = (await lens.list()).items;
    for (const [kind, slug] of Object.entries({ Entity: 'lint', Process: 'audit', Resource: 'tools', Team: 'qa' }))
      await remove(kind, slug);
    for (const reopen of [() => undefined, () => lens.restart(), rebuild]) {
      await reopen();
      expect((await lens.list()).items).toEqual(before);
      expect((await lens.list({ entity: 'tools/lint', process: 'audit' })).total).toBe(1);
      expect((await lens.list({ groupBy: ['entity', 'team'] })).total).toBe(1);
      expect((await lens.get(runs.a)).failureReason.element).toBe('build');
      expect(await lens.call('get_failure_report', { body: { since: { last: '7d' } } })).toBeDefined();
    }
  });

  it('of a deleted entity stays with its team alone', async () => {
    await lens.report(failedRun('a', { entity: 'ledger' }));
    await remove('Entity', 'ledger');
    await rebuild();
    expect([(await lens.list({}, 'ann')).total, (await lens.list({}, 'sam')).total]).toEqual([1, 0]);
  });

  it('that waits ends on what it pinned once its process, action and initiator are gone', async () => {
    await lens.apply(noop('step'), gated);
    const run = await start();
    await work();
    await wait(run);
    for (const [kind, slug] of Object.entries({ Process: 'deploy', Action: 'step', User: 'ann' }))
      await remove(kind, slug);
    await rebuild();
    await work();
    await decide(run, 'approve', 'bob');
    expect((await ended(run)).status).toBe('Completed');
    expect((await lens.get(run)).initiator).toBe('ann');
    expect((await refusalOf(control(run, 'restart', {}, 'bob'))).status).toBe(404);
  });

  it('that waits sends nothing more once its entity is gone, and is retried only when that is back', async () => {
    await lens.apply(noop('step'), gated);
    const run = await start();
    await work();
    await wait(run);
    const { definition } = await read('Entity', 'ledger');
    await remove('Entity', 'ledger');
    await decide(run, 'approve', 'bob');
    expect((await ended(run)).failureReason.message).toMatch(/entity has been deleted/);
    expect((await refusalOf(control(run, 'retry'))).status).toBe(404);
    await lens.apply(definition);
    expect((await control(run, 'retry')).attempt).toBe(2);
  });

  it('can be stopped after its process and entity are gone, and blocks their namesakes until then', async () => {
    const run = await start();
    const { definition } = await read('Entity', 'ledger');
    await remove('Process', 'deploy');
    await remove('Entity', 'ledger');
    await control(run, 'pause');
    await lens.apply(definition, deploy({ elements: [HOLD] }));
    expect((await refusalOf(start())).code).toBe('ALREADY_RUNNING');
    await remove('Process', 'deploy');
    await remove('Entity', 'ledger');
    expect((await control(run, 'stop')).status).toBe('Cancelled');
  });
});
