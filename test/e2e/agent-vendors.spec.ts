import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { ROOT, newFolder } from '../support/runlens.js';

const STAND_IN = [process.execPath, join(ROOT, 'test/support/vendor-stand-in.js')];
const provider = (type: string, flags: object) => ({
  kind: 'AgentProvider',
  slug: type,
  type,
  command: [...STAND_IN, type],
  cwd: newFolder(),
  model: 'large',
  flags,
});

let lens: Served;
beforeAll(async () => {
  lens = await serveOverMcp();
  await lens.apply(
    { kind: 'Resource', slug: 'services' },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    provider('claude-code', { '--max-turns': 9 }),
    provider('codex', { model_reasoning_effort: 'high' }),
    {
      kind: 'Action',
      slug: 'count',
      type: 'agent',
      role: 'planner',
      prompt: 'Count the steps.',
      result: {
        type: 'object',
        properties: { steps: { type: 'integer' } },
        required: ['steps'],
        additionalProperties: false,
      },
      retry: { retries: 1, baseDelay: '10ms' },
    },
    {
      kind: 'Process',
      slug: 'plan',
      resources: ['services'],
      elements: [{ id: 'count', type: 'task', action: 'count' }],
    },
  );
});
afterAll(() => lens.stop());

it.each(['claude-code', 'codex'])('starts %s, refuses its answer, and resumes it', async (slug) => {
  const start = { process: 'plan', entity: 'api', agent_provider_refs: { count: slug } };
  const { instanceUUID: run_uuid } = await lens.call('curated_run_process', start);
  expect(await lens.outcome(run_uuid)).toMatchObject({ status: 'Completed' });
  expect((await lens.call('get_agent_tasks', { run_uuid })).items).toMatchObject([
    { verdict: 'refused', resumed: false, conversation: 1, usage: { inputTokens: 100, outputTokens: 10 } },
    { verdict: 'accepted', resumed: true, conversation: 1, usage: { inputTokens: 150, outputTokens: 20 } },
  ]);
  expect((await lens.call('get_run_graph', { run_uuid })).elements).toMatchObject([{ model: 'required' }]);
});

it('says before a start that a model is needed, and on which providers', async () => {
  const steps = [{ uuid: 'count', model: 'required', providers: ['claude-code', 'codex'] }];
  const { items } = await lens.call('curated_get_processes', { include_step_properties: true });
  expect(items).toMatchObject([{ model: 'required', steps }]);
  expect((await lens.call('get_start_form', { entity_uuid: 'api', process_uuid: 'plan' })).tasks).toMatchObject(steps);
});

it('refuses flags that could not be passed', async () => {
  await expect(lens.apply(provider('codex', { '--sandbox': { mode: 'x' } }))).rejects.toThrow('a list of texts');
  await expect(lens.apply(provider('command', { '--fast': true }))).rejects.toThrow('for a vendor type');
});
