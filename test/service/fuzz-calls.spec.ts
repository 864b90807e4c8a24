import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { stringify } from 'yaml';
import { addressOf } from '#agents/outside/address';
import { StepFault, holds, renderUrl, renderValue } from '#engine/templates';
import { OPERATIONS } from '#instance/operations';
import { Refusal } from '#operations/refusal';
import { METHODS, argumentsOf } from '#server/grpc/methods';
import { messageType } from '#server/grpc/proto';
import { timestamp } from '../support/grpc.js';
import type { Mutator } from '../support/mutator.js';
import type { Lens } from '../support/open-instance.js';
import { newFolder } from '../support/runlens.js';
import { AT } from './fixtures.js';
import { withstands } from './fuzz-fixtures.js';
import { AGENT_OUTPUT, BACKSTAGE, definitionsIn, reported } from './fuzz-seeds.js';
import { CATALOG, deploy, subject, task } from './starts-fixtures.js';

const SKILL = { name: 'careful', description: 'How to review.', 'allowed-tools': 'Read', metadata: { version: '1' } };
const skillFile = (front: string) => ({ path: 'SKILL.md', text: `---\n${front}\n---\nRead [it](a.md) twice.\n` });
const DAY = { calendar: 'day', offset: -1 };

async function furnish(lens: Lens): Promise<string> {
  await lens.apply(...CATALOG, deploy({ parameters: { version: { type: 'string' } } }));
  await lens.report(['a', 'b'].flatMap(reported));
  await lens.call('install_skill', { body: { files: [skillFile(stringify(SKILL))] } });
  return (await lens.call('run_process', subject())).instanceUUID;
}

/** Arguments that fit a tool's schema, with names that the store knows where there are any. */
function fitting(schema: any, name: string, known: Record<string, unknown[]>, mutate: Mutator): unknown {
  const { type, properties = {}, required = [] } = schema;
  const own = known[name.replace(/_uuid$/, '')];
  if (schema.enum) return mutate.pick(schema.enum);
  if (schema.anyOf) return fitting(mutate.pick(schema.anyOf), name, known, mutate);
  if (type === 'array') return [fitting(schema.items, name, known, mutate)];
  if (own) return mutate.pick(own);
  if (type !== 'object') return { string: 'ledger', boolean: mutate.below(2) === 0 }[type as string] ?? 1;
  const odds = 2 + (Object.keys(properties).length >> 2);
  const names = Object.keys(properties).filter(
    (key) => key === 'body' || required.includes(key) || !mutate.below(odds),
  );
  return Object.fromEntries(names.map((key) => [key, fitting(properties[key], key, known, mutate)]));
}

// The store has no outside service and no worker, so no call can send or run anything.
withstands('the arguments of every operation', async (lens) => {
  const run = ['a', 'b', await furnish(lens)];
  const known = {
    run,
    instance: run,
    baseline_run: run,
    process: ['deploy'],
    resource: ['services'],
    name: ['careful'],
    user: ['ann'],
    team: ['payments'],
    since: [DAY, AT],
    until: [AT],
    timezone: ['Asia/Tokyo'],
    maxBytes: [2000],
    groupBy: ['day', 'failure'],
    path: ['SKILL.md'],
    url: ['https://runlens.example.com'],
    selectedProperties: [{ version: '1' }],
    labels: [{ branch: 'main' }],
    step: ['build'],
  };
  const tools = await lens.instance.toolbox({}).list();
  return {
    weight: tools.length / 5,
    make(mutate, n) {
      const { name, inputSchema } = tools[n % tools.length]!;
      const args: any = mutate.json(fitting(inputSchema, '', known, mutate), mutate.below(3));
      // These wait by design.
      if (name === 'wait_process_run') return { name, args: { ...args, timeoutSeconds: 0 } };
      if (name === 'watch_process_runs') return { name, args: { ...args, body: { ...args?.body, timeoutSeconds: 0 } } };
      return { name, args };
    },
    send: ({ name, args }) => lens.call(name, args),
  };
});

withstands('conditions on entities, windows and cursors', async (lens) => {
  await furnish(lens);
  const window = { since: { last: '7d' }, until: '2026-05-26T00:00', timezone: 'Asia/Tokyo', limit: 1 };
  const { nextCursor } = await lens.list(window);
  const { position } = await lens.call('watch_process_runs', { body: { timeoutSeconds: 0 } });
  const or = [
    { field: 'team', op: 'in', value: ['payments', { context: 'myTeams' }] },
    { field: 'properties.version', op: 'contains', value: '1' },
  ];
  const where = { and: [{ or }, { field: 'name', op: 'isNotEmpty' }] };
  const opaque = (text: string, mutate: Mutator) => {
    const inside = Buffer.from(text, 'base64url').toString();
    if (!/^[[{]/.test(inside)) return mutate.text(text);
    return Buffer.from(JSON.stringify(mutate.json(JSON.parse(inside)))).toString('base64url');
  };
  return {
    weight: 5,
    make: (mutate) =>
      mutate.pick<() => [string, unknown]>([
        () => ['query_catalog', { resource: 'services', where: mutate.json(where) }],
        () => ['list_process_runs', mutate.json({ ...window, groupBy: ['hour', 'week'] }, 1)],
        () => ['get_failure_report', mutate.json({ since: DAY, timezone: 'UTC' }, 1)],
        () => ['list_process_runs', { cursor: opaque(nextCursor, mutate) }],
        () => ['watch_process_runs', { position: opaque(position, mutate), timeoutSeconds: 0 }],
      ])(),
    send: ([name, body]) => lens.call(name, { body }),
  };
});

withstands('gRPC messages', async (lens) => {
  await furnish(lens);
  const { registry, access } = lens.instance;
  const values = { fields: { version: { stringValue: '1' }, sizes: { listValue: { values: [{ numberValue: 1 }] } } } };
  const start = { resourceUuid: 'services', entityUuid: 'ledger', processUuid: 'deploy', contextObject: values };
  const eventsOf = (run: string) =>
    [
      { runStarted: { process: 'build', parameters: values, labels: { branch: 'main' } } },
      { logAppended: { step: 'build', text: 'Error: no\n', offset: 0 } },
      { stepFinished: { step: 'build', status: 'STEP_STATUS_FAILED', exitCode: 1 } },
    ].map((own) => ({ run, at: timestamp(AT), ...own }));
  return {
    weight: 5,
    make(mutate, n) {
      const [name, request] = mutate.pick<[string, object]>([
        ['ReportRunEvents', { events: eventsOf(`run-${n}`) }],
        ['ListProcessRuns', { process: ['deploy'], limit: 5, groupBy: ['day'], timezone: 'UTC', metrics: true }],
        ['GetProcessRun', { runUuid: 'a', maxBytes: 5000 }],
        ['CheckProcessReadiness', start],
        ['RunProcess', start],
      ]);
      const type = messageType(`${name}Request`);
      return { name, hex: mutate.bytes(type.encode(type.fromObject(request)).finish()).toString('hex') };
    },
    async send({ name, hex }) {
      const { operation, read, write } = METHODS.get(name)!;
      const args = argumentsOf(
        OPERATIONS.find((own) => own.name === operation)!,
        read(Buffer.from(hex, 'hex')),
      );
      const { status, body } = await registry.invoke(access.callerNamed('admin'), operation, args, 'grpc');
      if (body.error) throw Refusal.from({ status, ...body.error });
      return write(body.response).toString();
    },
  };
});

withstands('definitions and Backstage files', async (lens) => {
  const files = [
    'examples/catalog.yaml',
    'examples/deploy.yaml',
    'test/stored/definitions.yaml',
    'test/stored/agents.yaml',
  ];
  const sets = [...files.map(definitionsIn), BACKSTAGE];
  await lens.call('install_skill', { body: { files: [skillFile(stringify(SKILL))] } });
  for (const definitions of sets) await lens.apply(...definitions);
  return {
    weight: 6,
    make(mutate) {
      const valid = mutate.pick(mutate.pick(sets));
      const text = mutate.file([valid], (own) => stringify(own), '---\n');
      return { text, process: valid.kind === 'Process' && valid.slug };
    },
    async send({ text, process }) {
      const answer = await lens.call('apply_definitions', { body: { files: [{ name: 'a.yaml', text }] } });
      const asked = process
        ? ['check_process_readiness', subject('ledger', process)]
        : ['find_operations', { entity_uuid: 'ledger' }];
      return [answer, await lens.call(asked[0] as string, asked[1])];
    },
  };
});

withstands('SKILL.md', (lens) => ({
  weight: 2,
  make: (mutate, n) => mutate.file([{ ...SKILL, name: `skill-${n}` }], (own) => stringify(own)),
  async send(front) {
    const { name } = await lens.call('install_skill', { body: { files: [skillFile(front)] } });
    return lens.call('curated_get_skill', { name });
  },
}));

withstands('templates and conditions', () => {
  const templates = [
    '{{ store.items | map: "id" | join: "," | append: process.version }}',
    '{% for item in store.items limit: 2 %}{{ item.id | times: 2 }}{% endfor %}',
    'store.items.size > 1 and process.version contains "1"',
    'http://127.0.0.1/{{ process.version }}?at={{ store.at | date: "%Y" }}',
  ];
  const variables = { store: { items: [{ id: 1 }, { id: 2 }], at: AT }, process: { version: '1.2' } };
  return {
    weight: 10,
    make: (mutate, n): [string, any] =>
      n % 2
        ? [mutate.text(mutate.pick(templates)), variables]
        : [mutate.pick(templates), { ...mutate.json(variables) }],
    send([text, values]) {
      for (const render of [renderValue, renderUrl, holds]) {
        try {
          render(text, values);
        } catch (error) {
          if (!(error instanceof StepFault)) throw error;
        }
      }
    },
  };
});

withstands('a path at an outside service', () => ({
  weight: 10,
  make: (mutate) => mutate.text(mutate.text(mutate.pick(['/projects/7/a%2e%2e/b;v=1?state=open', 'a../..b/%252e.x/']))),
  send: (path) =>
    expect(addressOf('http://127.0.0.1/api/v1', path)).toMatch(/^http:\/\/127\.0\.0\.1\/api\/v1(?:[/?]|$)/),
}));

// Only what the agent prints is changed. Its command is always this one, which prints a file.
withstands('what an agent prints', async (lens) => {
  const cwd = newFolder();
  const command = ['sh', '-c', 'cat >/dev/null; cat output', 'agent'];
  await lens.apply(
    ...CATALOG,
    ...Object.keys(AGENT_OUTPUT).map((type) => ({ kind: 'AgentProvider', slug: type, type, command, cwd })),
    { kind: 'Action', slug: 'review', type: 'agent', role: 'reviewer', prompt: 'Review.', result: { type: 'object' } },
    deploy({ elements: [task('review', { action: 'review' })] }),
  );
  await lens.instance.services.dispatcher.start();
  return {
    weight: 0.3,
    make(mutate, n) {
      const [type, lines] = Object.entries(AGENT_OUTPUT)[n % 3]!;
      return { type, output: mutate.file(lines) };
    },
    async send({ type, output }) {
      writeFileSync(join(cwd, 'output'), `${output}\n`);
      const body = { agentProviderRefs: { review: type } };
      const run = { run_uuid: (await lens.call('run_process', { ...subject(), body })).instanceUUID };
      const outcome = await lens.call('wait_process_run', run);
      if (outcome.status === 'Wait') await lens.call('control_process_run', { ...run, body: { action: 'stop' } });
      return [outcome, await lens.call('get_agent_tasks', run)];
    },
  };
});
