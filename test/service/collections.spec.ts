import { describe, expect, it } from '@jest/globals';
import { OPERATIONS } from '#instance/operations';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { adminOf, collection } from './oversight-fixtures.js';
import { CATALOG, deploy, subject } from './starts-fixtures.js';

const SHIP = ['list_process_runs', 'run_process'];

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy(), collection('ship', { tools: SHIP })));
const { holderOf, remove, tokenFor } = adminOf(() => lens);

it.each([[[]], [['diagnose']], [['ship']], [['explore', 'confirm']]])(
  'lets a token with the collections %j call just the tools that it lists',
  async (collections: string[]) => {
    const holder = await tokenFor('ann', collections);
    const listed = await holder.tools();
    for (const { name } of OPERATIONS) {
      const { status } = await refusalOf(holder.call(name, { unknown: 1 }));
      expect([name, status]).toEqual([name, listed.includes(name) ? 400 : 403]);
    }
  },
);

it('withdraws the tools of a collection at once when it is disabled or deleted', async () => {
  const [wide, narrow] = [await tokenFor('ann'), await tokenFor('ann', ['ship'])];
  await lens.apply(collection('operate', { enabled: false }));
  expect(await wide.tools()).not.toContain('control_process_run');
  expect(await narrow.tools()).toEqual(SHIP);
  await remove('Collection', 'ship');
  expect(await narrow.tools()).toEqual([]);
  expect((await refusalOf(wide.call('run_process', subject()))).status).toBe(403);
});

it('keeps a collection to its users and teams', async () => {
  await lens.apply(collection('ship', { tools: SHIP, users: ['sam'], teams: ['leads'] }));
  for (const [user, tools] of Object.entries({ sam: SHIP, bob: SHIP, ann: [], admin: [] }))
    expect(await (await tokenFor(user, ['ship'])).tools()).toEqual(tools);
});

it('gives no permission', async () => {
  await lens.apply(collection('ship', { tools: ['query_audit', 'describe_me'] }));
  expect(await (await tokenFor('ann', ['ship'])).tools()).toEqual(['describe_me']);
});

it('is narrowed further by a connection, and never widened', async () => {
  const holder = await tokenFor('admin', ['ship']);
  expect(await holderOf(holder, ['undefined']).tools()).toEqual([]);
  expect(await holder.tools()).toEqual(SHIP);
  expect(await holderOf(holder, ['diagnose', 'explore']).tools()).toEqual(['list_process_runs']);
  expect(await holderOf(holder, ['diagnose', 'operate', 'admin']).tools()).toEqual(SHIP);
});

it.each([
  collection('x', { tools: ['run_proces'] }),
  collection('x'),
  collection('admin', { enabled: false }),
  collection('confirm', { users: ['ann'] }),
])('refuses the definition %j', async (definition) => {
  expect((await refusalOf(lens.apply(definition))).status).toBe(400);
});

describe("an admin's narrowed token", () => {
  it.each([
    collection('ship', { tools: [...SHIP, 'set_secret'], confirm: true }),
    collection('ship', { tools: [...SHIP, 'decide_confirmation'], confirm: true }),
    collection('ship', { tools: SHIP }),
  ])('cannot widen itself with %j', async (definition) => {
    await lens.apply(collection('ship', { tools: SHIP, confirm: true }));
    const holder = await tokenFor('admin', ['admin', 'ship']);
    const refusal = await refusalOf(holder.call('apply_definitions', { body: { definitions: [definition] } }));
    expect(refusal.status).toBe(403);
  });

  it('hands its custom collections on, and no others', async () => {
    const holder = await tokenFor('admin', ['admin', 'ship']);
    const make = (collections?: string[]) => holder.call('create_token', { body: { user: 'ann', collections } });
    expect((await make()).collections).toEqual(['admin', 'ship']);
    expect((await refusalOf(make(['operate']))).status).toBe(403);
  });
});
