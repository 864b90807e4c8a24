import { expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, started } from './fixtures.js';
import { expectSameAfterRebuild } from './removal-fixtures.js';
import { CATALOG, HOLD, deploy, noop, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));
const { start, control } = toolsOf(() => lens);
const state = (args: object = {}, as?: string) => lens.call('get_project_state', args, as);
const service = (slug: string, fields: object) => ({ kind: 'Entity', resource: 'services', slug, ...fields });

async function breakThings() {
  const request = { method: 'POST', url: 'https://deployer.example.com/{{ entity.properties.version }}' };
  const relations = ['services/billing', 'services/later'].map((to) => ({ type: 'depends_on', to }));
  await lens.report(failedRun('r', { entity: 'found' }));
  await lens.apply(
    { kind: 'Action', slug: 'call', type: 'http', request, credentials: [{ secret: 'deployer' }] },
    deploy({ slug: 'ship', elements: [task('call', { action: 'call' })] }),
    service('ledger', { team: 'payments', properties: { version: '1' }, relations }),
    { kind: 'Source', slug: 'forge', type: 'github', path: 'acme', tokenSecret: 'forge-token' },
    { kind: 'RoleBinding', slug: 'on-found', role: 'viewer', user: 'sam', scope: 'discovered/found' },
  );
  await lens.apply({ kind: 'Resource', slug: 'services' }, service('found', {}));
}

it('counts what is defined, and tells how it is related and what is broken', async () => {
  expect((await state()).broken).toEqual({ total: 0, byProblem: {}, items: [] });
  await breakThings();
  const { definitions, processes, relations, broken, viewLagEvents, hints } = await state({ limit: 10 });
  expect(definitions).toMatchObject({ Team: 3, Entity: 5, Process: 2, Action: 2, Source: 1 });
  expect(processes.items[1]).toEqual({
    slug: 'ship',
    version: expect.any(String),
    resources: ['services'],
    actions: ['call'],
  });
  expect(relations).toEqual({ total: 1, items: [{ type: 'depends_on', count: 1 }] });
  expect(broken.items.map(({ problem, key }: any) => `${problem} ${key}`)).toEqual([
    'invalidProcess ship',
    'missingSecret ship',
    'missingSecret forge',
    'danglingScope on-found',
    'invalidProperty services/ledger',
    'dormantRelation services/ledger',
  ]);
  expect([viewLagEvents, hints]).toEqual([0, [expect.stringMatching(/forge is stale/)]]);
  await lens.call('set_secret', { name: 'deployer', body: { value: 'long enough', shared: true } });
  expect((await state()).broken.byProblem.missingSecret).toBe(1);
});

it('shows a scoped caller only their part', async () => {
  await breakThings();
  await start({}, 'sam', 'index');
  const { definitions, broken, activeRuns, processes, viewLagEvents } = await state({}, 'ann');
  expect([definitions.Entity, definitions.Action, definitions.Source]).toEqual([2, undefined, undefined]);
  expect(broken.byProblem).toEqual({ invalidProcess: 1, missingSecret: 1, invalidProperty: 1 });
  expect([activeRuns.total, processes.items[1].actions, viewLagEvents]).toEqual([0, undefined, null]);
});

it('puts blocked runs first, with what blocks them', async () => {
  const [waiting, paused] = [await start(), await start({}, 'ann', 'billing')];
  await control(paused, 'pause');
  const { runs } = await lens.report([
    ...failedRun('done'),
    started('asks'),
    event('asks', 'ApprovalRequested', { step: 'gate', approvers: ['bob'] }),
    started('silent'),
    event('silent', 'Heartbeat', { ttlSeconds: 5 }),
  ]);
  lens.clock.now += 10_000;
  const { activeRuns } = await state();
  expect(activeRuns).toMatchObject({
    total: 4,
    byStatus: { Running: 1, Wait: 2, Paused: 1 },
    blocked: { lost: 1, awaitingApproval: 1, paused: 1 },
    items: [
      { uuid: runs.silent, blockedBy: 'lost' },
      { uuid: runs.asks, blockedBy: 'awaitingApproval', waitingOn: [{ element: 'gate', from: ['bob'] }] },
      { uuid: paused, blockedBy: 'paused', entity: 'services/billing' },
      { uuid: waiting, waitingOn: [{ kind: 'timer' }] },
    ],
  });
  const bytes = async () => (await lens.tool('get_project_state')).content[0].text;
  const first = await bytes();
  lens.clock.now += 1000;
  await expectSameAfterRebuild(lens, []);
  expect(await bytes()).toBe(first);
});

it('says of an active run that its process or an action has changed, until it is changed back or the run ends', async () => {
  await lens.apply(deploy({ elements: [{ ...HOLD, next: ['go'] }, task('go')] }));
  const uuid = await start();
  const told = async () => {
    const [run, { activeRuns }] = [await lens.get(uuid), await state()];
    return [run.definitionOutdated, run.summary.endsWith('older definition.'), activeRuns.definitionOutdated];
  };
  expect(await told()).toEqual([undefined, false, 0]);
  await lens.apply(noop('nothing', { timeout: '1m' }));
  await lens.restart();
  expect(await told()).toEqual([true, true, 1]);
  expect((await state()).activeRuns.items).toMatchObject([{ uuid, definitionOutdated: true }]);
  await lens.apply(noop('nothing'));
  expect(await told()).toEqual([undefined, false, 0]);
  await lens.call('delete_definition', { kind: 'Process', reference: 'deploy' });
  expect(await told()).toEqual([true, true, 1]);
  await control(uuid, 'stop');
  expect(await told()).toEqual([undefined, false, 0]);
});

it('keeps to its budget, says what it left out, and gives the rest by section', async () => {
  await lens.report(Array.from({ length: 30 }, (_, i) => started(`run-${i}`)));
  expect((await state()).omitted).toEqual({ activeRuns: 25, how: expect.stringMatching(/section/) });
  for (const maxBytes of [800, 1200, 3000]) {
    const { text } = (await lens.tool('get_project_state', { maxBytes, limit: 30 })).content[0];
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes);
  }
  const seen = new Set<string>();
  for (let offset = 0; offset < 30;) {
    const { items } = (await state({ section: 'activeRuns', offset, maxBytes: 2000 })).activeRuns;
    for (const { uuid } of items) seen.add(uuid);
    offset += items.length;
  }
  expect(seen.size).toBe(30);
  expect((await refusalOf(state({ offset: 5 }))).message).toMatch(/needs a section/);
});

it('counts the events that the views have yet to apply', async () => {
  const data = { name: 'key', owner: null, by: 'admin' };
  await lens.instance.services.log.append('secrets', 0, [{ type: 'SecretDeleted', version: 1, data }]);
  expect((await state()).viewLagEvents).toBe(1);
});
