import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { OPERATIONS } from '#instance/operations';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { iso } from './fixtures.js';

const NOW = Date.parse('2026-05-25T12:00:00Z');
/** Both stores have it, because digests in answers depend on it. */
const KEY = Buffer.alloc(32, 1).toString('base64');
const SLUGS = ['api', 'api-2', 'web', 'db', 'queue'];
const RESOURCES = ['services', 'vaults'];
const KEYS = RESOURCES.flatMap((resource) => SLUGS.map((slug) => `${resource}/${slug}`));
const PROCESSES = ['build', 'backup', 'deploy'];

const world = fc.record({
  scope: fc.constantFrom('ownTeam', 'services', 'services/api'),
  role: fc.constantFrom('viewer', 'operator', 'admin'),
  entities: fc.tuple(
    ...KEYS.map(() =>
      fc.record({
        team: fc.constantFrom('red', 'red', 'blue', 'green', undefined),
        owner: fc.constantFrom('ann', 'bob', undefined),
        to: fc.uniqueArray(fc.constantFrom(...KEYS), { maxLength: 3 }),
        deploys: fc.boolean(),
      }),
    ),
  ),
  runs: fc.array(
    fc.record({
      entity: fc.constantFrom(...KEYS),
      process: fc.constantFrom('build', 'backup'),
      error: fc.constantFrom(undefined, 'Error: disk full', 'Error: connection refused'),
      initiator: fc.constantFrom('ann', 'bob', 'cron'),
      commit: fc.constantFrom('c1', 'c2'),
      hoursAgo: fc.integer({ min: 1, max: 47 }),
    }),
    { minLength: 15, maxLength: 30 },
  ),
});
type World = typeof world extends fc.Arbitrary<infer Value> ? Value : never;

const isVisible = ({ scope, entities }: World, key: string) =>
  scope === 'ownTeam' ? entities[KEYS.indexOf(key)]!.team === 'red' : key === scope || key.startsWith(`${scope}/`);

/** Builds the world, with or without what ann may not see. Gives the engine runs' UUIDs by entity. */
async function build(lens: Lens, own: World, exists: (key: string) => boolean) {
  const entities = KEYS.map((key, i) => ({ key, ...own.entities[i]! })).filter(({ key }) => exists(key));
  await lens.apply(
    ...['red', 'blue', 'green'].map((slug) => ({ kind: 'Team', slug })),
    { kind: 'User', slug: 'ann', teams: ['red'] },
    { kind: 'User', slug: 'bob', teams: ['blue'] },
    { kind: 'RoleBinding', slug: 'ann', user: 'ann', role: own.role, scope: own.scope },
    ...RESOURCES.map((slug) => ({
      kind: 'Resource',
      slug,
      properties: { size: { type: 'number' } },
      plan: { restsOn: KEYS.map((key) => `uses-${key.length}`) },
    })),
    ...['build', 'backup'].map((slug) => ({ kind: 'Process', slug })),
    {
      kind: 'Process',
      slug: 'deploy',
      resources: RESOURCES,
      parameters: { peer: { type: 'entity', required: true } },
      elements: [{ id: 'hold', type: 'timer', delay: '1h' }],
    },
    ...entities.map(({ key, team, owner, to }) => {
      const [resource, slug] = key.split('/');
      const relations = to.map((other) => ({ type: `uses-${other.length}`, to: other }));
      return { kind: 'Entity', resource, slug, team, owner, relations, properties: { size: key.length } };
    }),
  );
  await lens.apply({ kind: 'Source', slug: 'forge', type: 'github', path: 'x', entities: { 'x/*': '*' } });
  const repositories = entities.map(({ key }) => `x/${key}`);
  await lens.call('report_source_sync', {
    source: 'forge',
    body: { tookMs: 0, windowMs: 0, error: repositories.join(), repositories },
  });
  for (const [i, { entity, process, error, initiator, commit, hoursAgo }] of own.runs.entries()) {
    if (!exists(entity)) continue;
    const at = (step: number) => ({ run: `run-${i}`, at: iso(NOW - hoursAgo * 3_600_000 + i * 10_000 + step * 1000) });
    await lens.report([
      { ...at(0), type: 'RunStarted', process, entity, initiator, labels: { commit } },
      { ...at(1), type: 'StepStarted', step: 'work' },
      {
        ...at(2),
        type: 'LogAppended',
        step: 'work',
        offset: 0,
        text: `on ${entity}\nwarning: ${commit}\n${error ?? 'done'}\n`,
      },
      { ...at(3), type: 'StepFinished', step: 'work', status: error ? 'Failed' : 'Success' },
      { ...at(4), type: 'RunFinished', status: error ? 'Failed' : 'Completed' },
    ]);
  }
  const engineRuns: Record<string, string> = {};
  for (const { key, deploys } of entities) {
    lens.clock.now = NOW + KEYS.indexOf(key);
    await lens.call('report_entity_checks', {
      entity_uuid: key,
      body: { checks: [{ name: 'tls', status: 'failed' }] },
    });
    const start = { process: 'deploy', entity: key, properties: { peer: key }, idempotency_key: key };
    if (deploys) engineRuns[key] = (await lens.call('curated_run_process', start)).instanceUUID;
  }
  const skill = { path: 'SKILL.md', text: '---\nname: a\ndescription: b\n---' };
  const values = { peer: { type: 'entity', resource: 'services' } };
  await lens.apply({ kind: 'ServiceTemplate', slug: 't', templateId: 't', version: '1', source: 't', values });
  lens.clock.now = NOW;
  await lens.call('install_skill', { body: { files: [skill] } });
  lens.clock.now = NOW + 1000;
  return engineRuns;
}

/** For each read operation, the calls to make: on what is visible, hidden, absent and misspelled. */
function callsFor(runs: string[], entities: string[], start = ''): Record<string, object[]> {
  const [resources, processes] = [
    [...RESOURCES, 'vault'],
    [...PROCESSES, 'b*', 'bulid'],
  ];
  const [teams, users] = [
    ['red', 'blue', 'gren'],
    ['ann', 'bob', 'cron'],
  ];
  const each = <Item>(items: Item[], args: (item: Item) => object) => items.map(args);
  const filters = [
    {},
    ...each(entities, (entity) => ({ entity })),
    ...each(resources, (resource) => ({ resource })),
    ...each(processes, (process) => ({ process })),
    ...each(teams, (team) => ({ team })),
    ...each(users, (initiator) => ({ initiator })),
    { labels: { commit: 'c1' } },
  ];
  const byRun = each(runs, (run_uuid) => ({ run_uuid }));
  const byEntity = each(entities, (entity_uuid) => ({ entity_uuid }));
  const kinds = [
    'Team',
    'User',
    'Resource',
    'Entity',
    'Role',
    'RoleBinding',
    'Collection',
    'Action',
    'Process',
    'Source',
  ];
  const groups = [
    'status',
    'process',
    'initiator',
    'entity',
    'team',
    'source',
    'failure',
    'step',
    'day',
    'labels.commit',
  ];
  const where = (field: string) => (value: string) => ({ body: { where: { field, op: 'eq', value } } });
  return {
    list_process_runs: each(
      [
        ...filters,
        { countOnly: true },
        { status: 'Timeout' },
        ...each(groups, (groupBy) => ({ groupBy, metrics: true })),
      ],
      (body) => ({ body: { ...body, ...('countOnly' in body || { limit: 500 }) } }),
    ),
    drill_process_runs: each([{ step: 'work' }, { flakyStep: 'work' }, { without: ['team', 'failure'] }], (body) => ({
      body,
    })),
    export_process_runs: each(filters, (body) => ({ body })),
    list_my_decisions: [{}],
    get_failure_report: each(filters, (body) => ({ body })),
    watch_process_runs: each(
      [...filters, { limit: 1 }, { limit: 3 }, { maxBytes: 1200 }, { position: null }],
      (body) => ({
        body: { position: start, timeoutSeconds: 0, ...body },
      }),
    ),
    get_process_run: byRun,
    compare_process_runs: byRun,
    get_run_log: byRun,
    export_run: byRun,
    get_run_events: byRun,
    get_run_steps: byRun,
    get_run_graph: byRun,
    get_run_store: byRun,
    get_agent_tasks: byRun,
    get_agent_providers: [{}],
    curated_get_skills: [{}],
    curated_get_skill: [{ name: 'a' }],
    curated_get_skill_file: [{ name: 'a', path: 'SKILL.md' }],
    list_skills: [{}],
    curated_get_service_templates: [{}],
    get_external_services: [{}],
    curated_get_workspace_templates: [{}],
    curated_get_workspace: [{ workspace_uuid: 'abc' }],
    wait_process_run: each(runs, (run_uuid) => ({ run_uuid, timeoutSeconds: 0 })),
    curated_get_process_instance: each(runs, (instance_uuid) => ({ instance_uuid })),
    describe_me: [{}],
    find_operations: byEntity,
    curated_get_processes: [{}, ...each(resources, (resource) => ({ resource }))],
    check_process_readiness: entities.flatMap((entity_uuid) =>
      each([{}, { peer: entity_uuid }, { peer: 'db' }], (selectedProperties) => ({
        resource_uuid: entity_uuid.startsWith('vaults') ? 'vaults' : 'services',
        process_uuid: 'deploy',
        entity_uuid,
        body: { selectedProperties },
      })),
    ),
    search_catalog: each([...SLUGS, ...RESOURCES, ...teams, 'a'], (query) => ({ body: { query } })),
    get_entity_summary: byEntity,
    get_plan: byEntity,
    get_catalog_schema: [{}, ...each(resources, (resource) => ({ resource }))],
    query_catalog: [
      { body: { limit: 2 } },
      ...each(['team', 'owner', 'resource'], (groupBy) => ({ body: { groupBy } })),
      ...each(resources, (resource) => ({ body: { resource, groupBy: 'properties.size' } })),
      ...each(teams, where('team')),
      ...each(users, where('owner')),
      ...each(entities, where('uuid')),
    ],
    get_entity_relation_graph: entities.flatMap((entity_uuid) =>
      each([{}, { depth: 5 }, { relationType: ['none'] }], (body) => ({ entity_uuid, body })),
    ),
    get_resources: [{}],
    get_resource_entities: each(resources, (resource_uuid) => ({ resource_uuid, limit: 2 })),
    get_start_form: entities.flatMap((entity_uuid) =>
      each(processes, (process_uuid) => ({ entity_uuid, process_uuid })),
    ),
    list_tools: [{}],
    get_client_configurations: [{ url: 'https://runlens.example.com' }],
    list_secrets: [{}],
    list_sources: [{}],
    get_metrics: [{}],
    get_project_state: [{}, { section: 'activeRuns', offset: 1 }],
    find_reported_events: each(runs, (run) => ({ body: { events: [{ run, id: 'start' }] } })),
    list_definitions: each(kinds, (kind) => ({ kind })),
    get_definition: [
      ...each(entities, (reference) => ({ kind: 'Entity', reference })),
      ...each(teams, (reference) => ({ kind: 'Team', reference })),
    ],
    list_tokens: [{}],
    query_audit: [{}],
    verify_store: [{}],
    list_confirmations: [{}],
    get_confirmation: [{ confirmation_id: 'abc' }],
  };
}

const positionOf = async (lens: Lens) =>
  (await lens.call('watch_process_runs', { body: { timeoutSeconds: 0 } })).position;

/** A watch's position is encrypted afresh each time, so its length is all that a caller can read from it. */
const readable = (answer: string) => JSON.parse(answer, (key, value) => (key === 'position' ? value.length : value));

it('has calls for every read operation', () => {
  const reads = OPERATIONS.filter(({ kind }) => kind === 'read').map(({ name }) => name);
  expect(Object.keys(callsFor([], [])).toSorted()).toEqual(reads.toSorted());
});

it('answers a user the same whether or not hidden entities and their runs exist', async () => {
  const answered = new Set<string>();
  const property = fc.asyncProperty(world, async (own) => {
    const [full, bare] = [await openInstance(iso(NOW), KEY), await openInstance(iso(NOW), KEY)];
    try {
      const [startOfFull, startOfBare] = [await positionOf(full), await positionOf(bare)];
      const engineRuns = await build(full, own, () => true);
      await build(bare, own, (key) => isVisible(own, key));
      const reported = (await full.list({ source: 'report', limit: 500 })).items.map(({ uuid }: any) => uuid);
      const uuids = (await full.call('query_catalog')).items.map(({ uuid }: any) => uuid);
      const runs = [...reported, 'run-0', 'run-1', '0', '1', '2', ...Object.values(engineRuns)];
      const entities = [...KEYS, ...SLUGS, 'apj', ...uuids.slice(4, 7)];
      const onBare = callsFor(runs, entities, startOfBare);
      for (const [tool, calls] of Object.entries(callsFor(runs, entities, startOfFull))) {
        for (const [i, args] of calls.entries()) {
          const [a, b] = [await full.tool(tool, args, 'ann'), await bare.tool(tool, onBare[tool]![i], 'ann')];
          expect([tool, args, readable(a.content[0].text)]).toEqual([tool, args, readable(b.content[0].text)]);
          if (!a.isError) answered.add(tool);
        }
      }
    } finally {
      await Promise.all([full.close(), bare.close()]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.WORLDS ?? 15), endOnFailure: true });
  // The rest need a global right or a held call, and are refused alike.
  const refused = Object.keys(callsFor([], [])).filter((tool) => !answered.has(tool));
  expect(refused).toEqual([
    'list_skills',
    'curated_get_workspace',
    'get_metrics',
    'list_tokens',
    'query_audit',
    'verify_store',
    'get_confirmation',
  ]);
}, 600_000);
