import { expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { expectSameAfterRebuild } from './removal-fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

const properties = { text: { type: 'string' } };
const PLANS = { kind: 'Resource', slug: 'plans', properties, plan: { restsOn: ['rests_on'], process: 'confirm' } };
function entity(key: string, text: string, on: string[] = [], fields: object = {}) {
  const [resource, slug] = key.split('/');
  const relations = on.map((to) => ({ type: 'rests_on', to }));
  return { kind: 'Entity', resource, slug, team: 'payments', properties: { text }, relations, ...fields };
}
const ENTITIES = [
  entity('plans/top', 'Top', ['plans/one']),
  entity('plans/one', 'One', ['notes/step']),
  entity('plans/other', 'Other'),
  entity('notes/step', 'Step', ['notes/need']),
  entity('notes/need', 'A\nB'),
];
const CHANGED = entity('notes/need', 'C');
const successor = (fields: object = {}) =>
  entity('notes/newer', 'D', [], { relations: [{ type: 'supersedes', to: 'notes/need' }], ...fields });

let lens: Lens;
eachWithLens((own) =>
  (lens = own).apply(
    ...CATALOG,
    PLANS,
    { kind: 'Resource', slug: 'notes', properties },
    {
      kind: 'Action',
      slug: 'record',
      type: 'plan',
      plan: 'record',
      updateEntity: { properties: { text: 'By a run' } },
    },
    deploy({ slug: 'confirm', resources: ['plans'], elements: [task('record', { action: 'record' })] }),
    deploy({ parameters: { plan: { type: 'entity' } } }),
    ...ENTITIES,
  ),
);
const { check, start, control, ended, work } = toolsOf(() => lens);
const rows = async (as?: string) =>
  (await lens.call('get_project_state', { section: 'stalePlans' }, as)).stalePlans.items;
const stale = async (as?: string) => (await rows(as)).map(({ plan, cause }: any) => `${plan}: ${cause}`);
async function confirm(plan: string, as = 'ann') {
  await work();
  return ended((await lens.call('curated_run_process', { process: 'confirm', entity: plan }, as)).instanceUUID);
}

it('takes no change of status, owner, team or line endings for one of content', async () => {
  await lens.apply(entity('notes/need', 'A\r\nB\r\n', [], { status: 'done', owner: 'bob', team: 'search' }));
  expect(await stale()).toEqual([]);
});

it.each([
  ['has changed', () => lens.apply(CHANGED)],
  ['was deleted', () => lens.call('delete_definition', { kind: 'Entity', reference: 'notes/need' })],
  ['was superseded by notes/newer', () => lens.apply(successor())],
])('makes just the dependent plans stale when a requirement %s, until each is recorded', async (cause, change) => {
  await change();
  await lens.apply(...ENTITIES.slice(0, 4));
  expect(await stale()).toEqual([
    expect.stringContaining(`plans/one: notes/need ${cause}`),
    'plans/top: plans/one is a stale plan.',
  ]);
  expect((await rows())[1].next.arguments).toEqual({ process: 'confirm', entity: 'plans/one' });
  await confirm('one');
  expect(await stale()).toEqual(['plans/top: plans/one has changed.']);
  await expectSameAfterRebuild(lens, []);
  await confirm('top');
  expect(await stale()).toEqual([]);
});

it('records a plan that is written anew, and not one whose old file takes back what a run wrote', async () => {
  await lens.apply(CHANGED);
  await confirm('one');
  await lens.apply((await lens.call('get_definition', { kind: 'Entity', reference: 'plans/one' })).definition);
  await lens.apply(ENTITIES[1]!);
  expect((await stale())[0]).toBe('plans/one: notes/need has changed.');
  await lens.apply(
    entity('plans/top', 'Anew', ['plans/one']),
    entity('plans/one', 'Anew', ['notes/step', 'plans/top']),
  );
  expect(await stale()).toEqual([]);
});

it('blocks a start and a retry that are given a stale plan', async () => {
  const body = { selectedProperties: { plan: 'top' } };
  const run = await start(body);
  await control(run, 'stop');
  await lens.apply(CHANGED);
  expect((await check(body)).blockers).toMatchObject([{ code: 'PLAN_STALE', field: 'plan' }]);
  await expect(control(run, 'retry')).rejects.toThrow('plans/top is stale');
  expect((await check({ selectedProperties: { plan: 'other' } })).ready).toBe(true);
});

it.each([
  ['a hidden requirement', [{ ...CHANGED, team: 'search' }]],
  ['a requirement behind a hidden step', [CHANGED, { ...ENTITIES[3], team: 'search' }]],
  ['a successor behind a hidden step', [successor(), { ...ENTITIES[3], team: 'search' }]],
  ['a hidden successor', [successor({ team: 'search' })]],
])('does not name %s, nor let it be recorded unread', async (_, changes) => {
  await lens.apply(...changes);
  expect([(await stale('ann'))[0], await stale('sam')]).toEqual(['plans/one: What it rests on has changed.', []]);
  expect((await confirm('one')).status).toBe('Failed');
});

it('leaves alone a catalog whose resource has no plan rules, and refuses rules with a slip', async () => {
  await lens.apply({ ...PLANS, plan: undefined }, CHANGED);
  expect([await stale(), (await check({ selectedProperties: { plan: 'one' } })).ready]).toEqual([[], true]);
  const plan = { ...PLANS.plan, complete: { covered: { note: 'notes' } } };
  await expect(lens.apply({ ...PLANS, plan })).rejects.toThrow('"note" is not defined');
});
