import { hash } from 'node:crypto';
import { readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { agentAction, scriptedProvider, serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { send } from '../support/http.js';
import { until } from '../support/runlens.js';

const SPEC =
  '# Refunds\n\n## Goal\nRefund in a day.\n\n```\n# not a heading\n```\n### Detail\nCards too.\n\n## Budget\nSmall.';
const GOAL = '## Goal\nRefund in a day.\n\n```\n# not a heading\n```\n### Detail\nCards too.';
const STEPS = {
  type: 'object',
  required: ['steps'],
  properties: { steps: { type: 'array', items: { type: 'string' } } },
};
const DONE = [{ session: '' }, { result: { steps: ['one'] } }];

let lens: Served;
let serial = 0;
beforeAll(async () => {
  lens = await serveOverMcp();
  await lens.apply(
    { kind: 'Resource', slug: 'services' },
    { kind: 'Resource', slug: 'documents', properties: { text: { type: 'string' } } },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    { kind: 'Entity', resource: 'services', slug: 'other' },
    { kind: 'Entity', resource: 'documents', slug: 'spec', properties: { text: SPEC } },
  );
});
afterAll(() => lens.stop());

/** A process of agent tasks, one after another. Each is [role, script, fields of its action]. */
async function define(tasks: [string, unknown, object?][], process: object = {}, provider: object = {}) {
  const slug = `case-${++serial}`;
  const agent = scriptedProvider(slug, { supports: { resume: true }, ...provider });
  const elements = tasks.map(([, script], i) => ({
    id: `t${i}`,
    type: 'task',
    action: `${slug}-${i}`,
    with: { script },
    store: [{ path: `t${i}`, value: '{{ response.result }}' }],
    next: tasks[i + 1] ? [`t${i + 1}`] : [],
  }));
  await lens.apply(
    agent.definition,
    ...tasks.map(([role, , fields], i) =>
      agentAction(`${slug}-${i}`, role, { result: STEPS, providers: [slug], ...fields }),
    ),
    { kind: 'Process', slug, resources: ['services'], elements, ...process },
  );
  const subject = { resource_uuid: 'services', entity_uuid: 'api', process_uuid: slug };
  const start = async (more = {}): Promise<string> =>
    (await lens.call('curated_run_process', { process: slug, entity: 'api', ...more })).instanceUUID;
  return {
    ...agent,
    slug,
    start,
    run: async (more = {}) => lens.outcome(await start(more)),
    blockers: async (body = {}) =>
      (await lens.call('check_process_readiness', { ...subject, body: { all: true, ...body } })).blockers,
  };
}
const triesOf = async (run: string) => (await lens.call('get_agent_tasks', { run_uuid: run })).items;
const logOf = async (run: string) =>
  (await lens.call('get_run_log', { run_uuid: run, element: 't0' })).passages.flatMap(({ lines }: any) => lines);

it('blocks a start without a provider, and runs on the one that is chosen with the same context', async () => {
  const second = scriptedProvider('second');
  await lens.apply(second.definition);
  const agentContext = { planner: [{ name: 'goal', document: 'spec', section: 'goal' }] };
  const first = await define([['planner', DONE, { providers: [`case-${serial + 1}`, 'second'] }]], { agentContext });
  const missing = { code: 'AGENT_PROVIDER_MISSING', field: 't0' };
  expect(await first.blockers()).toMatchObject([
    { ...missing, hint: expect.stringContaining(`{"agentProviderRefs":{"t0":"${first.slug}"}}`) },
  ]);
  expect(await first.blockers({ agentProviderRefs: { t0: 'nope' } })).toMatchObject([missing]);
  expect(await first.blockers({ agentProviderRefs: { T0: 'Second' } })).toEqual([]);
  const runs = [await first.run(), await first.run({ agent_provider_refs: { t0: 'second' } })];
  expect(runs).toMatchObject([{ status: 'Completed' }, { status: 'Completed' }]);
  expect(second.launches()[0].request).toEqual(first.launches()[0].request);
  expect(second.launches()[0].request.context).toEqual([{ name: 'goal', hash: hash('sha256', GOAL), text: GOAL }]);
  expect(await triesOf(runs[1].uuid)).toMatchObject([
    { provider: 'second', verdict: 'accepted', context: [{ hash: hash('sha256', GOAL) }] },
  ]);
  const { items } = await lens.call('get_agent_providers');
  expect(items.find(({ slug }: any) => slug === 'second').capabilities).toMatchObject({
    start: 'native',
    cancel: 'emulated',
    resume: 'unsupported',
  });
});

it.each([
  [[{ result: { steps: [1] } }], 'result.steps.0 must be string'],
  [[{ result: { steps: [] }, attempt: '1/t0/9' }], 'does not carry the current attempt, 1/t0/1'],
  [[{ print: 'All done, trust me.' }], 'ended without a result'],
  [[...DONE, { emit: { type: 'error', message: 'Out of credit' } }], 'Out of credit'],
  [[...DONE, { exit: 3 }], 'Exited with code 3'],
])('takes no result from %j', async (script, message) => {
  const { uuid, status, failureReason } = await (await define([['planner', script]])).run();
  expect([status, failureReason.finalMessage]).toEqual(['Failed', expect.stringContaining(message)]);
  expect((await lens.call('curated_get_process_instance', { instance_uuid: uuid })).store).toEqual({});
});

it('tells the agent why its answer was refused, in the same conversation', async () => {
  const script = { start: [{ session: 'talk-1' }, { result: {} }], resume: DONE };
  const agent = await define([['planner', script, { retry: { retries: 1, baseDelay: '1ms' } }]]);
  const { uuid, status } = await agent.run();
  const refused = expect.stringContaining("required property 'steps'");
  expect([status, agent.launches()[1].request]).toMatchObject([
    'Completed',
    { type: 'resume', session: 'talk-1', attempt: '1/t0/2', refused },
  ]);
  expect(await triesOf(uuid)).toMatchObject([
    { verdict: 'refused', conversation: 1 },
    { verdict: 'accepted', conversation: 1, resumed: true },
  ]);
  const file = join(agent.cwd, 'run.ndjson');
  writeFileSync(file, await lens.cli.text(['export', uuid]));
  expect((await lens.cli.run(['replay', file])).code).toBe(0);
});

it('gives each role its own items, and a reviewer never the conversation of the implementer', async () => {
  const agentContext = {
    implementer: [
      { name: 'rules', file: 'RULES.md' },
      { name: 'notes', file: 'none.md', required: false },
    ],
    reviewer: [{ name: 'work', store: 't0.steps' }],
  };
  const looks = [{ call: '' }, ...DONE];
  const agent = await define(
    [
      ['implementer', looks, { collections: ['diagnose'] }],
      ['reviewer', looks, { collections: ['diagnose'], continues: true }],
      ['implementer', DONE, { continues: true }],
    ],
    { agentContext },
  );
  writeFileSync(join(agent.cwd, 'RULES.md'), '\uFEFFBe kind.\r\nTest.\r\n');
  const tries = await triesOf((await agent.run()).uuid);
  expect(tries.map(({ conversation }: any) => conversation)).toEqual([1, 2, 1]);
  expect(tries[0].context).toMatchObject([
    { name: 'rules', hash: hash('sha256', 'Be kind.\nTest.') },
    { name: 'notes', hash: null },
  ]);
  expect(agent.launches()[1].request).toMatchObject({ type: 'start', context: [{ name: 'work', text: '["one"]' }] });
  expect(agent.answers().map((tools) => tools.includes('get_run_log'))).toEqual([true, false]);

  const shared = [{ session: 'one-for-all' }, DONE[1]];
  const { failureReason } = await (
    await define([
      ['implementer', shared],
      ['reviewer', shared],
    ])
  ).run();
  expect(failureReason).toMatchObject({
    element: 't1',
    finalMessage: expect.stringContaining('the conversation of the implementer'),
  });
});

it('blocks on a missing document, and starts no agent without a required file', async () => {
  const parameters = { spec: { type: 'string' } };
  const planner = [
    { name: 'goal', document: '{{ process.spec }}', section: 'Goal' },
    { name: 'rules', file: 'RULES.md' },
  ];
  const agent = await define([['planner', DONE]], { parameters, agentContext: { planner } });
  const chosen = { agentProviderRefs: { t0: agent.slug } };
  expect(await agent.blockers({ ...chosen, selectedProperties: { spec: 'gone' } })).toMatchObject([
    { code: 'CONTEXT_MISSING', field: 'goal' },
  ]);
  const reason = async () => (await agent.run({ properties: { spec: 'spec' } })).failureReason.finalMessage;
  expect(await reason()).toMatch(/The planner needs rules. There is no file "RULES.md"/);
  symlinkSync(join(lens.cli.data, 'encryption.key'), join(agent.cwd, 'RULES.md'));
  expect([await reason(), agent.launches()]).toEqual([expect.stringContaining('lies outside'), []]);
});

it('gives a token for that run alone, which ends with the task, and records why more context was wanted', async () => {
  const earlier = await (await define([['planner', DONE]])).run();
  const calls = [
    { call: 'get_process_run', args: { run_uuid: '{{ run.uuid }}' } },
    { call: 'get_process_run', args: { run_uuid: earlier.uuid } },
    { call: 'list_process_runs' },
    { call: 'list_process_runs', args: { body: { entity: 'other' } } },
    { call: 'control_process_run', args: { run_uuid: '{{ run.uuid }}', body: { action: 'stop' } } },
    { call: 'query_catalog' },
    { call: 'curated_request_context', args: { document: 'spec' } },
    { call: 'curated_request_context', args: { document: 'spec', section: 'Budget', reason: 'To size the plan.' } },
  ];
  await lens.call('set_secret', { name: 'model', body: { value: 'plain-model-key', shared: true } });
  const script = [...calls, { print: 'I have $RUNLENS_TOKEN and $MODEL_KEY' }, ...DONE];
  const agent = await define(
    [['planner', script, { collections: ['diagnose'] }]],
    {},
    { credentials: [{ secret: 'model', env: 'MODEL_KEY' }] },
  );
  const { uuid } = await agent.run();
  expect(agent.answers()).toMatchObject([
    { uuid, status: 'Running' },
    { status: 404 },
    { total: 1 },
    { status: 404 },
    { status: 403 },
    { status: 403 },
    { status: 400, message: expect.stringContaining('reason') },
    { text: '## Budget\nSmall.' },
  ]);
  expect((await triesOf(uuid))[0].requested).toMatchObject([
    { reason: 'To size the plan.', hash: hash('sha256', '## Budget\nSmall.') },
  ]);
  const [{ token, env }] = agent.launches();
  expect([(await send({ ...lens, token }, 'GET /api/v2/me')).status, env.MODEL_KEY]).toEqual([401, 'plain-model-key']);
  expect(await logOf(uuid)).toEqual(['I have *** and ***']);
  await expect(lens.call('curated_request_context', { document: 'spec', reason: 'Curious.' })).rejects.toThrow(
    'NOT_IN_TASK',
  );
  const stored = readdirSync(lens.cli.data).filter((name) => name.includes('.db'));
  expect(stored.filter((name) => readFileSync(join(lens.cli.data, name)).includes(token))).toEqual([]);
  await lens.call('purge_run_logs', { run_uuid: uuid });
  expect(await triesOf(uuid)).toEqual([]);
});

it('asks an agent to end when its run is stopped', async () => {
  const agent = await define([['implementer', [{ awaitLine: true }]]], {}, { supports: { cancel: true } });
  const run = await agent.start();
  await until(() => agent.launches().length);
  const { status } = await lens.call('control_process_run', { run_uuid: run, body: { action: 'stop' } });
  expect([status, agent.all()[1]]).toEqual(['Cancelled', { line: { type: 'cancel' } }]);
});

it('goes on after a restart in the middle of a task, as far as each provider allows', async () => {
  const script = { start: [{ session: '' }, { print: 'working' }, { sleep: 600_000 }], resume: DONE };
  const STATUS = JSON.stringify({ type: 'result', result: { steps: ['kept'] } });
  const providers = [{}, { supports: { status: true }, env: { STATUS } }, { supports: {} }];
  const agents = [];
  for (const provider of providers) agents.push(await define([['implementer', script]], {}, provider));
  const runs = await Promise.all(agents.map((agent) => agent.start()));
  for (const run of runs) await until(async () => (await logOf(run).catch(() => [])).length);
  await lens.stop('SIGKILL');
  lens = await serveOverMcp(lens.cli);
  const ends = await Promise.all(runs.map((run) => lens.outcome(run)));
  expect(ends).toMatchObject([
    { status: 'Completed' },
    { status: 'Completed' },
    { waitingOn: [{ kind: 'settlement' }] },
  ]);
  expect(agents.map((agent) => agent.launches().map(({ request }) => request.type))).toEqual([
    ['start', 'resume'],
    ['start', 'status'],
    ['start'],
  ]);
  expect((await lens.call('curated_get_process_instance', { instance_uuid: runs[1] })).store).toEqual({
    t0: { steps: ['kept'] },
  });
  expect((await triesOf(runs[0]!)).map(({ verdict }: any) => verdict)).toEqual(['interrupted', 'accepted']);
  const settle = (result: object) =>
    lens.call('control_process_run', {
      run_uuid: runs[2],
      body: { action: 'settle', outcome: 'applied', response: { result } },
    });
  await expect(settle({ steps: [42] })).rejects.toThrow('response.result.steps.0 must be string');
  expect((await settle({ steps: ['by hand'] })).status).toBe('Completed');
  for (const { pid, token } of agents.map((agent) => agent.launches()[0])) {
    expect((await send({ ...lens, token }, 'GET /api/v2/me')).status).toBe(401);
    // Where nothing reaps orphans, one that has ended stays as a zombie.
    expect(await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')).toBe('');
  }
});

it('reaches its tools through the data folder where no server runs, and replays without an agent', async () => {
  const agent = await define([
    ['planner', [{ call: 'curated_request_context', args: { document: 'spec', reason: 'Why not.' } }, ...DONE]],
  ]);
  await lens.stop();
  const { cli } = lens;
  await cli.text(['run', agent.slug, 'api', '--follow', '--provider', `t0=${agent.slug}`]);
  expect(agent.answers()).toMatchObject([{ text: SPEC }]);
  const [{ uuid }] = (await cli.json(['runs', '--process', agent.slug])).items;
  writeFileSync(join(agent.cwd, 'run.ndjson'), await cli.text(['export', uuid]));
  expect([(await cli.run(['replay', join(agent.cwd, 'run.ndjson')])).code, agent.launches().length]).toEqual([0, 1]);
});
