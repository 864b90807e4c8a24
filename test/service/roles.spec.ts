import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { adminOf, binding, collection, max, role } from './oversight-fixtures.js';
import { CATALOG, deploy, subject } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));
const { applyAs, remove, tokenFor } = adminOf(() => lens);
const statusOf = async (call: Promise<unknown>) => (await refusalOf(call)).status;
const entity = (slug: string, team?: string) => ({ kind: 'Entity', resource: 'services', slug, team });
const seenBy = async (as: string) => (await lens.list({}, as)).items.map((row: any) => row.entity).toSorted();

describe('a custom role', () => {
  it.each([
    [undefined, ['index', 'ledger', 'strongroom']],
    ['services', ['index', 'ledger']],
    ['services/index', ['index']],
  ])('bound over %s reaches just that, for a user and for a team', async (scope, seen) => {
    await lens.report(['index', 'ledger', 'strongroom'].flatMap((slug) => failedRun(slug, { entity: slug })));
    await lens.apply(
      ...max(['read'], scope),
      { kind: 'User', slug: 'lee', teams: ['leads'] },
      binding('leads', 'custom', { team: 'leads', scope }),
    );
    expect(await seenBy('max')).toEqual(seen);
    expect(await seenBy('lee')).toEqual(seen);
  });

  it('gives no global-only permission through a scope', async () => {
    await lens.apply(...max(['read', 'read:audit', 'manage:tokens', 'manage:definitions'], 'services'));
    expect((await lens.call('describe_me', {}, 'max')).permissions).toEqual(['read']);
  });

  it.each<[string, () => Promise<unknown>]>([
    ['the role loses it', () => lens.apply(role('custom', 'read'))],
    ['the binding is deleted', () => remove('RoleBinding', 'max')],
  ])('stops giving a permission at the next call once %s', async (_, revoke) => {
    await lens.apply(...max(['read', 'control:processes']));
    const holder = await tokenFor('max');
    expect((await holder.call('check_process_readiness', subject())).ready).toBe(true);
    await revoke();
    expect(await statusOf(holder.call('run_process', subject()))).toBe(403);
  });

  it('does not serve a write that was queued behind its revocation', async () => {
    await lens.apply(...max(['manage:access']));
    const [, late] = await Promise.all([
      remove('RoleBinding', 'max'),
      refusalOf(applyAs('max', binding('kept', 'custom', { user: 'max' }))),
    ]);
    expect(late.status).toBe(403);
  });
});

describe('one who manages access', () => {
  it.each<[string, object[]]>([
    ['a binding to a wider role', [binding('b', 'operator', { user: 'max' })]],
    ['a wider version of their own role', [role('custom', 'read', 'manage:access', 'read:audit')]],
    ['a new role and its binding at once', [role('r', 'manage:tokens'), binding('b', 'r', { user: 'max' })]],
    ['joining a team that holds more', [{ kind: 'User', slug: 'max', teams: ['payments'] }]],
    ['a new user in such a team', [{ kind: 'User', slug: 'new', teams: ['payments'] }]],
    ['a binding that waits for its user to join a team', [binding('b', 'admin', { user: 'max', scope: 'ownTeam' })]],
    ["taking over another's binding", [binding('vic-operates', 'viewer', { user: 'max' })]],
    ['the user admin', [{ kind: 'User', slug: 'admin', name: 'Root' }]],
    ['a collection', [collection('mine', { tools: ['describe_me'] })]],
  ])('is refused %s', async (_, definitions) => {
    await lens.apply(...max(['read', 'manage:access']));
    const before = await lens.storedCount();
    expect(await statusOf(applyAs('max', ...definitions))).toBe(403);
    expect(await lens.storedCount()).toBe(before);
  });

  it('grants and takes away what they hold, and no more', async () => {
    await lens.apply(...max(['read', 'manage:access']));
    expect((await applyAs('max', binding('b', 'viewer', { team: 'leads' }))).created).toBe(1);
    expect((await remove('RoleBinding', 'b', 'max')).deleted).toBe(true);
    expect(await statusOf(remove('RoleBinding', 'payments', 'max'))).toBe(403);
    expect(await statusOf(remove('User', 'ann', 'max'))).toBe(403);
  });

  it('within a resource binds only there', async () => {
    await lens.apply(...max(['read', 'manage:access'], 'services'));
    const bind = (scope?: string) => applyAs('max', binding('b', 'viewer', { team: 'search', scope }));
    for (const scope of [undefined, 'vaults', 'ownTeam']) expect(await statusOf(bind(scope))).toBe(403);
    expect((await bind('services/ledger')).created).toBe(1);
  });

  it("cannot shed a confirmation by joining a team, or by another user's token", async () => {
    await lens.apply(
      ...max(['read', 'control:processes', 'manage:access', 'manage:tokens']),
      collection('operate', { confirm: true }),
      collection('trusted', { tools: ['run_process'], teams: ['leads'] }),
    );
    const tokenOf = (user: string) => lens.call('create_token', { body: { user } }, 'max');
    expect(await statusOf(applyAs('max', { kind: 'User', slug: 'max', teams: ['leads'] }))).toBe(403);
    expect(await statusOf(tokenOf('bob'))).toBe(403);
    expect((await applyAs('max', { kind: 'User', slug: 'max', teams: ['search'] })).updated).toBe(1);
    expect((await tokenOf('ann')).user).toBe('ann');
  });
});

describe('one who manages entities', () => {
  it('cannot hand an entity to a team that would then hold more on it', async () => {
    await lens.apply(...max(['read', 'manage:entities']));
    expect(await statusOf(applyAs('max', entity('ledger', 'search')))).toBe(403);
    expect((await applyAs('max', { ...entity('ledger', 'payments'), name: 'Ledger' })).updated).toBe(1);
  });

  it("cannot get another team's runs by defining its deleted entity again", async () => {
    await lens.apply(
      role('keeper', 'manage:entities'),
      binding('keeps', 'keeper', { team: 'search', scope: 'ownTeam' }),
    );
    await remove('Entity', 'ledger');
    expect(await statusOf(applyAs('sam', entity('ledger', 'search')))).toBe(403);
    expect((await applyAs('sam', entity('crawler', 'search'))).created).toBe(1);
  });

  it('cannot get the runs of a discovered entity by giving it a resource that they read', async () => {
    await lens.report(failedRun('a', { entity: 'stray' }));
    await lens.apply(...max(['manage:entities']), binding('reads', 'viewer', { user: 'max', scope: 'services' }));
    expect(await statusOf(applyAs('max', entity('stray')))).toBe(403);
    expect(await seenBy('max')).toEqual([]);
  });
});

it('lets one who manages tokens make and revoke them only for users who hold no more', async () => {
  await lens.apply(...max(['read', 'manage:tokens']), { kind: 'User', slug: 'guest' });
  const make = (user: string) => lens.call('create_token', { body: { user } }, 'max');
  const revoke = ({ id }: { id: string }) => lens.call('revoke_token', { token_id: id }, 'max');
  for (const user of ['admin', 'ann']) {
    expect(await statusOf(make(user))).toBe(403);
    expect(await statusOf(revoke(await tokenFor(user)))).toBe(403);
  }
  expect((await revoke(await make('guest'))).state).toBe('revoked');
});

it('keeps commands from one who manages definitions', async () => {
  await lens.apply(...max(['read', 'manage:definitions']));
  const action = { kind: 'Action', slug: 'shell', type: 'command', command: ['true'] };
  expect(await statusOf(applyAs('max', action))).toBe(403);
  await lens.apply(action);
  expect(await statusOf(applyAs('max', deploy({ elements: [{ id: 'a', type: 'task', action: 'shell' }] })))).toBe(403);
  expect(await statusOf(remove('Action', 'shell', 'max'))).toBe(403);
});
