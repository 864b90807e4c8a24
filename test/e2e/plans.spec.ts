import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { agentAction, serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { ROOT, newFolder } from '../support/runlens.js';

const files = ['catalog.yaml', 'process.yaml'].map((name) => ({
  name,
  text: readFileSync(join(ROOT, 'examples/agents/delivery', name), 'utf8').replace('[node, ', `[node, ${ROOT}/`),
}));

let lens: Served;
const applyExample = (from = '', to = '') =>
  lens.call('apply_definitions', {
    body: { files: files.map(({ name, text }) => ({ name, text: text.replace(from, to) })) },
  });
const run = async (args: object) => lens.outcome((await lens.call('curated_run_process', args)).instanceUUID);
const storeOf = async (uuid: string) =>
  (await lens.call('curated_get_process_instance', { instance_uuid: uuid })).store;
const DELIVER = { process: 'deliver', entity: 'plans/refunds' };

beforeAll(async () => {
  lens = await serveOverMcp();
  await applyExample();
  const store = [{ path: 'found', value: '{{ process.reviews[loop.index] }}' }];
  await lens.apply(
    { kind: 'Action', slug: 'nothing', type: 'noop' },
    {
      kind: 'Process',
      slug: 'mend',
      resources: ['steps'],
      parameters: { reviews: { type: 'list' } },
      elements: [
        { id: 'loop', type: 'loop', body: 'review', repair: { findings: 'found', to: 'repair' } },
        { id: 'review', type: 'task', action: 'nothing', store },
      ],
    },
  );
});
afterAll(() => lens.stop());

const mend = (reviews: string[][]) => run({ process: 'mend', entity: 'key-refunds', properties: { reviews } });

it.each([
  ['passed', [['a'], []]],
  ['repeated_findings', [['a'], ['a']]],
  ['no_progress', [['a'], ['b']]],
  ['regression', [['a', 'b', 'c'], ['b', 'c'], ['a']]],
  ['cap', [['a', 'b', 'c'], ['b', 'c'], ['c']]],
])('stops a repair loop with %s', async (reason, reviews) => {
  const { uuid, status, failureReason } = await mend(reviews);
  const message = expect.stringContaining(`${reason} in round ${reviews.length}`);
  expect({ status, failureReason }).toMatchObject(
    reason === 'passed' ? { status: 'Completed' } : { status: 'Failed', failureReason: { element: 'loop', message } },
  );
  expect((await storeOf(uuid)).repair).toEqual({ reason, round: reviews.length, open: reviews.at(-1) });
});

it('gives a stopped loop more rounds on a retry, and exports, imports and replays that run', async () => {
  const { uuid } = await mend([['a'], ['a'], ['a'], []]);
  await lens.call('control_process_run', { run_uuid: uuid, body: { action: 'retry' } });
  expect(await lens.outcome(uuid)).toMatchObject({ status: 'Completed', attempt: 2 });
  const file = join(newFolder(), 'run.ndjson');
  const recording = await lens.cli.text(['export', uuid]);
  writeFileSync(file, recording);
  expect(await lens.cli.run(['replay', file])).toMatchObject({ code: 0 });
  const copy = `00000000${uuid.slice(8)}`;
  await lens.call('import_recording', { body: recording.replaceAll(uuid, copy) });
  expect(await storeOf(copy)).toEqual({ found: [], repair: { reason: 'passed', round: 4, open: [] } });
  expect(JSON.stringify(await lens.call('get_run_store', { run_uuid: copy }))).toContain('passed');
  expect(JSON.stringify(await lens.call('get_run_graph', { run_uuid: uuid }))).toContain('review');
});

it('runs the example to its end, with a fix in the second round', async () => {
  const { uuid, status } = await run(DELIVER);
  expect([status, (await storeOf(uuid)).repair]).toEqual(['Completed', { reason: 'passed', round: 2, open: [] }]);
  const { items } = await lens.call('get_agent_tasks', { run_uuid: uuid });
  expect(items.map(({ role }: any) => role).join()).toBe('planner,implementer,reviewer,implementer,reviewer');
  expect((await applyExample()).updated).toBe(0);
});

it('blocks on a stale plan, shows it, and plans it again by the call that it gives', async () => {
  await applyExample('the payment queue', 'a queue of their own');
  await applyExample('the payment queue', 'a queue of their own');
  const asPlanned = { ...DELIVER, skipped_element_uuids: ['plan', 'record'] };
  await expect(run(asPlanned)).rejects.toThrow(/PLAN_STALE.*use-the-queue has changed/);
  await lens.apply(agentAction('unskilled', 'planner', { skills: ['missing'] }));
  const { stalePlans, staleSkills } = await lens.call('get_project_state');
  expect([stalePlans, staleSkills]).toMatchObject([
    { total: 1, items: [{ plan: 'plans/refunds', cause: 'decisions/use-the-queue has changed.' }] },
    { total: 1, items: [{ skill: 'missing' }] },
  ]);
  const { tool, arguments: args } = stalePlans.items[0].next;
  expect(await lens.outcome((await lens.call(tool, args)).instanceUUID)).toMatchObject({ status: 'Completed' });
  expect((await lens.call('get_project_state')).stalePlans.total).toBe(0);
  expect((await run(asPlanned)).status).toBe('Completed');
});

it('fails the gate of the example on an open question and a requirement without a step', async () => {
  await applyExample('status: answered', 'status: open');
  await lens.apply({ kind: 'Entity', resource: 'steps', slug: 'key-refunds' });
  expect((await run(DELIVER)).failureReason).toMatchObject({
    element: 'gate',
    finalMessage: expect.stringMatching(/requirements has one of its steps; .* questions is answered/),
  });
  const { items } = await lens.call('get_plan', { entity_uuid: 'refunds' });
  expect(items.flatMap(({ entity, gap }: any) => (gap ? entity : []))).toEqual([
    'requirements/refund-once',
    'questions/partial-refunds',
  ]);
});

it('does not record a plan whose grounds changed after its planner was given them', async () => {
  const { definition } = await lens.call('get_definition', { kind: 'Process', reference: 'replan' });
  const [plan, record] = definition.elements;
  const ask = { id: 'ask', type: 'decision', answers: ['yes', 'no'], next: ['record'] };
  await lens.apply({ ...definition, slug: 'slowly', elements: [{ ...plan, next: ['ask'] }, ask, record] });
  const { uuid } = await run({ ...DELIVER, process: 'slowly' });
  await applyExample('within a day', 'within an hour');
  await lens.call('decide_approval', { run_uuid: uuid, body: { decision: 'yes' } });
  expect((await lens.outcome(uuid)).failureReason.finalMessage).toContain('has changed since its planner');
  expect((await lens.call('get_plan', { entity_uuid: 'refunds' })).stale.cause).toContain('refund-in-a-day');
});
