import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { misfitOf } from '#agents/json-schema';
import { claudeCode } from '#agents/providers/claude-code';
import { unwrap } from '#operations/toolbox';
import { agentAction, scriptedProvider } from '../support/agents.js';
import type { Lens } from '../support/open-instance.js';
import { until } from '../support/runlens.js';
import { eachWithLens } from './fixtures.js';

const DONE = [{ result: {} }];
const WAITS = [{ session: '' }, { print: 'waiting' }, { sleep: 600_000 }];

let lens: Lens;
eachWithLens(async (own) => {
  await (lens = own).apply(
    { kind: 'Resource', slug: 'services' },
    { kind: 'Resource', slug: 'documents', properties: { text: { type: 'string' } } },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    { kind: 'Entity', resource: 'documents', slug: 'spec', properties: { text: '# Goal\nOne.\n# Goal\nTwo.' } },
  );
  await lens.instance.services.dispatcher.start();
});

/** Each task is [role, script, fields of its action, fields of its element]. */
async function define(tasks: [string, unknown, object?, object?][], provider: object = {}, process: any = {}) {
  const agent = scriptedProvider('p', { supports: { resume: true }, ...provider });
  const elements = tasks.map(([, script, , fields], i) => ({
    id: `t${i}`,
    type: 'task',
    action: `a${i}`,
    with: { script },
    next: tasks[i + 1] ? [`t${i + 1}`] : [],
    ...fields,
  }));
  await lens.apply(agent.definition, ...tasks.map(([role, , fields], i) => agentAction(`a${i}`, role, fields)), {
    kind: 'Process',
    slug: 'work',
    resources: ['services'],
    ...process,
    elements: [...(process.elements ?? []), ...elements],
  });
  return agent;
}
const start = async (more = {}): Promise<string> =>
  (await lens.call('curated_run_process', { process: 'work', entity: 'api', ...more })).instanceUUID;
const outcome = (run: string) => lens.call('wait_process_run', { run_uuid: run, timeoutSeconds: 20 });
const control = (run: string, action: string) => lens.call('control_process_run', { run_uuid: run, body: { action } });
const triesOf = (run: string) => lens.instance.services.journal.triesOf(run);

/** The tools whose answer to that token holds the text. */
async function toolsShowing(text: string, token: string, run: string): Promise<string[]> {
  const toolbox = lens.instance.toolbox({ token });
  const known: any = { run_uuid: run, instance_uuid: run, entity_uuid: 'api', element: 't0', timeoutSeconds: 0 };
  const showing: string[] = [];
  for (const { name, inputSchema } of await toolbox.list()) {
    // It shows rows alone, and waits for them.
    if (name === 'watch_process_runs') continue;
    const names = Object.keys((inputSchema as any).properties ?? {});
    const args = Object.fromEntries(names.flatMap((key) => (key in known ? [[key, known[key]]] : [])));
    for (const more of [{}, { attempt: 1 }]) {
      const result = await toolbox.call(name, { ...args, ...more });
      if (!result.isError && JSON.stringify(unwrap(result)).includes(text)) showing.push(name);
    }
  }
  return [...new Set(showing)];
}
const ALL_TOOLS = { collections: ['diagnose', 'explore', 'portal'] };

it("shows a reviewer nothing of the implementer's conversation, not even as the evidence of a failure", async () => {
  const says = [{ session: 'talk' }, { print: 'I hid a shortcut' }, { print: 'Error: no more' }, { exit: 1 }];
  const agent = await define([
    ['implementer', { start: says, resume: DONE }, { continues: true }],
    ['reviewer', WAITS, ALL_TOOLS],
  ]);
  const run = await start();
  await outcome(run);
  await control(run, 'restart');
  const { token } = await until(() => agent.launches()[2]);
  expect(await toolsShowing('shortcut', token, run)).toEqual([]);
  await control(run, 'stop');
});

it("shows an agent nothing of another run's inputs", async () => {
  const parameters = { note: { type: 'string' } };
  const agent = await define([['planner', DONE]], {}, { parameters });
  await outcome(await start({ properties: { note: 'of the other run' } }));
  await define([['planner', WAITS, ALL_TOOLS]], agent.definition, { parameters });
  const run = await start({ properties: { note: 'own' } });
  const { token } = await until(() => agent.launches()[1]);
  expect(await toolsShowing('of the other run', token, run)).toEqual([]);
  await control(run, 'stop');
});

it('does not bring back the token that a killed worker left, when its run is restarted', async () => {
  const agent = await define([['planner', WAITS]]);
  const run = await start();
  await until(() => agent.launches()[0]);
  const { tokens } = lens.instance.services;
  const { task } = tokens.all().at(-1)!;
  const { secret: token } = await tokens.issue({ user: 'admin', collections: [], task, expiresAt: null });
  expect(await lens.instance.toolbox({ token }).list()).not.toEqual([]);
  await control(run, 'stop');
  await control(run, 'restart');
  const now = await until(() => agent.launches()[1]);
  expect(() => lens.instance.toolbox({ token })).toThrow('has ended');
  expect(await lens.instance.toolbox({ token: now.token }).list()).not.toEqual([]);
  await control(run, 'stop');
});

it.each([[[{ result: [] }]], [[{ emit: { type: 'error', message: 'Out of credit' } }]]])(
  'does not call a rerun safe after an agent has worked and answered %j',
  async (script) => {
    await define([['implementer', script]]);
    const run = await start();
    await outcome(run);
    expect((await lens.get(run)).rerun).toMatchObject({ safe: 'unknown', repeats: [{ partly: true }] });
  },
);

it('ends what an agent has left running', async () => {
  const answer = JSON.stringify({ type: 'result', attempt: '1/t0/1', result: {} });
  const command = ['sh', '-c', `sleep 20 >/dev/null 2>&1 & echo $! >pid; echo '${answer}'`];
  const agent = await define([['implementer', []]], { command });
  expect((await outcome(await start())).status).toBe('Completed');
  const pid = (await readFile(join(agent.cwd, 'pid'), 'utf8')).trim();
  expect(await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')).toBe('');
});

it('records only so many conversations of one try', async () => {
  await define([['planner', [...Array.from({ length: 200 }, () => ({ session: '' })), ...DONE]]]);
  const run = await start();
  const { failureReason } = await outcome(run);
  expect((await lens.instance.services.log.read(`agent-${run}`)).length).toBeLessThan(20);
  expect(failureReason.finalMessage).toContain('more than 10 conversations');
});

it('finds a shared conversation that two roles name at once, or that one has since left', async () => {
  await define([
    ['implementer', [{ session: 'one' }, { session: 'two' }, ...DONE]],
    ['reviewer', [{ session: 'one' }, ...DONE]],
  ]);
  expect((await outcome(await start())).failureReason).toMatchObject({ element: 't1' });

  // Each waits for the other, and the log is slow.
  const answer = (id: string) => JSON.stringify({ type: 'result', attempt: `1/${id}/1`, result: {} });
  const script = `if grep -q '"role":"reviewer"'; then touch b; a='${answer('t1')}'; else touch a; a='${answer('t0')}'; fi
    until [ -e a ] && [ -e b ]; do sleep 0.01; done; echo '{"type":"session","id":"one"}'; echo "$a"`;
  const { log } = lens.instance.services;
  const append = log.append.bind(log);
  log.append = async (...all) => {
    if (all[2][0]?.type === 'SessionOpened') await new Promise((done) => setTimeout(done, 100));
    return append(...all);
  };
  await define(
    [
      ['implementer', [], {}, { next: ['join'] }],
      ['reviewer', [], {}, { next: ['join'] }],
    ],
    { command: ['sh', '-c', script] },
    {
      elements: [
        { id: 'fork', type: 'parallel', next: ['t0', 't1'] },
        { id: 'join', type: 'parallel', join: 'all' },
      ],
    },
  );
  const run = await start();
  await outcome(run);
  expect((await triesOf(run)).map(({ verdict }) => verdict)).not.toEqual(['accepted', 'accepted']);
});

it("takes no result after an interruption from a reviewer in the implementer's conversation", async () => {
  const env = { STATUS: JSON.stringify({ type: 'result', result: {} }) };
  await define(
    [
      ['implementer', [{ session: 'one' }, ...DONE]],
      ['reviewer', [{ session: 'one' }, ...WAITS.slice(1)]],
    ],
    { supports: { status: true, resume: true }, env },
  );
  const run = await start();
  await until(async () => (await triesOf(run))[1]?.sessions.length);
  await lens.instance.windDown(0);
  await lens.restart();
  await lens.instance.services.dispatcher.start();
  expect((await outcome(run)).waitingOn).toMatchObject([{ kind: 'settlement' }]);
});

it('does not ask again for the result of a try that has been judged a failure', async () => {
  const env = { STATUS: JSON.stringify({ type: 'result', result: {} }) };
  await define([['implementer', WAITS]], { supports: { status: true }, env });
  const run = await start();
  await until(async () => (await triesOf(run))[0]?.sessions.length);
  await lens.instance.windDown(0);
  // As if its worker had been killed between the verdict and the step's end.
  await lens.instance.services.journal.note(run, '1/t0/1', 'TaskEnded', { verdict: 'failed' });
  await lens.restart();
  await lens.instance.services.dispatcher.start();
  expect((await outcome(run)).waitingOn).toMatchObject([{ kind: 'settlement' }]);
});

it('keeps the reason for a refusal short', async () => {
  const result = { type: 'object', additionalProperties: false };
  await define([['planner', [{ result: { ['k'.repeat(30_000)]: 1 } }], { result }]]);
  const run = await start();
  await outcome(run);
  expect((await triesOf(run))[0]!.reason!.length).toBeLessThan(2100);
});

it('blocks a start whose optional document would fail the task', async () => {
  const planner = [
    { name: 'goal', document: 'spec', section: 'Goal', required: false },
    { name: 'notes', document: 'none', required: false },
  ];
  await define([['planner', DONE]], {}, { agentContext: { planner } });
  const subject = { resource_uuid: 'services', entity_uuid: 'api', process_uuid: 'work' };
  const body = { all: true, agentProviderRefs: { t0: 'p' } };
  expect((await lens.call('check_process_readiness', { ...subject, body })).blockers).toMatchObject([
    { code: 'CONTEXT_MISSING', field: 'goal', message: expect.stringContaining('Two headings') },
  ]);
});

it('checks a value at once and in linear time, whatever its schema asks', () => {
  expect(misfitOf({ type: 'number' }, JSON.parse('1e999'), 'result')).toContain('must be number');
  const many = Array.from({ length: 20_000 }, (_, a) => ({ a, b: 0 }));
  const began = performance.now();
  expect(misfitOf({ uniqueItems: true }, many, 'result')).toBeUndefined();
  expect(performance.now() - began).toBeLessThan(2000);
  expect(misfitOf({ uniqueItems: true }, [...many, { b: 0, a: 7 }], 'result')).toContain('duplicate');
  expect(misfitOf({ uniqueItems: false }, [1, 1], 'result')).toBeUndefined();
});

it('takes no promise of a check for a pass', () => {
  expect(misfitOf({ $async: true, type: 'string' }, 1, 'result')).toContain('must be string');
});

it("reads a vendor's counts of any shape", () => {
  const modelUsage = { one: { inputTokens: { valueOf: 1, toString: 1 }, outputTokens: 2 } };
  expect(claudeCode.reader()({ type: 'result', modelUsage })[0]).toMatchObject({ type: 'usage', outputTokens: 2 });
});
