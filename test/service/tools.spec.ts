import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { OPERATIONS } from '#instance/operations';
import { toolReference } from '#operations/tool-reference';
import { unwrap } from '#operations/toolbox';
import { RELEASE_EVENTS } from '../support/cdevents-files.js';
import { githubRun } from '../support/github-files.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { RELEASE, traces } from '../support/otlp-files.js';
import { httpService, upstreamServer } from '../support/outside.js';
import { eachWithLens, failedRun } from './fixtures.js';
import { CATALOG, deploy } from './starts-fixtures.js';
import { attachThrough } from './workspace-fixtures.js';

const KEYWORDS = [
  'type',
  'description',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'enum',
  'default',
  'anyOf',
];
const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array'];

/** What in a schema some client is known to reject. */
function faultsOf(schema: any, path: string): string[] {
  const { type, anyOf = [], items, properties = {}, required = [], additionalProperties: others } = schema;
  return [
    ...Object.keys(schema).flatMap((word) => (KEYWORDS.includes(word) ? [] : [`${path} has ${word}`])),
    ...(TYPES.includes(type) || (type === undefined && anyOf.length > 0) ? [] : [`${path} has no single type`]),
    ...(type === 'array' && !items ? [`${path} has no items`] : []),
    ...required.flatMap((name: string) => (name in properties ? [] : [`${path} requires the unknown ${name}`])),
    ...[...anyOf, items, typeof others === 'object' && others]
      .filter(Boolean)
      .flatMap((own) => faultsOf(own, `${path}[]`)),
    ...Object.entries(properties).flatMap(([name, own]) => faultsOf(own, `${path}.${name}`)),
  ];
}

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));

describe('the tool list', () => {
  it('keeps to names and schemas that every client takes', async () => {
    const tools = await lens.instance.toolbox({}).list();
    expect(tools).toHaveLength(OPERATIONS.length);
    for (const { name, description, inputSchema } of tools) {
      expect(name).toMatch(/^[a-z][a-z0-9_]{0,39}$/);
      expect([name, description.length < 400, inputSchema.type, inputSchema.anyOf]).toEqual([
        name,
        true,
        'object',
        undefined,
      ]);
      expect(faultsOf(inputSchema, name)).toEqual([]);
    }
  });

  it('is under 12 KB for diagnose, and read-only for diagnose and explore', async () => {
    const tools = await lens.instance.toolbox({ collections: ['diagnose'] }).list();
    expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThan(12_000);
    const both = await lens.instance.toolbox({ collections: ['diagnose', 'explore'] }).list();
    expect(both.filter(({ annotations }) => !annotations.readOnlyHint || annotations.destructiveHint)).toEqual([]);
  });

  it('is what docs/tools.md says (npm run schema writes it)', () => {
    expect(readFileSync(new URL('../../docs/tools.md', import.meta.url), 'utf8')).toBe(toolReference(OPERATIONS));
  });
});

it('answers a call of every tool, and one that is marked read-only stores nothing', async () => {
  const called = new Set<string>();
  const call = async (name: string, args: object = {}, token?: string) => {
    const before = await lens.storedCount();
    const answer = unwrap(await lens.instance.toolbox({ token }).call(name, args)) as any;
    const { kind } = OPERATIONS.find((operation) => operation.name === name)!;
    const stores = kind !== 'read' && !['rebuild_views', 'curated_get_external_data'].includes(name);
    expect([name, (await lens.storedCount()) > before]).toEqual([name, stores]);
    called.add(name);
    return answer;
  };
  const ask = { id: 'ask', type: 'decision', question: 'Go on?', answers: ['yes', 'no'], to: 'answer' };
  await call('apply_definitions', { body: { definitions: [deploy({ slug: 'asks', elements: [ask] })] } });
  await call('report_run_events', {
    body: ['a', 'b'].flatMap((run) => failedRun(run, { entity: 'ledger', log: 'Error: no\n' })),
  });
  await call('import_runs', { body: githubRun() });
  await call('find_reported_events', { body: { events: [{ run: 'a', id: 'start' }] } });
  await call('register_entities', { body: { entities: [{ entity: 'repositories/acme/site' }] } });
  await lens.apply({ kind: 'Source', slug: 'acme', type: 'github', path: 'acme' });
  await call('report_source_sync', { source: 'acme', body: { tookMs: 1, windowMs: 1 } });
  await call('receive_otlp', { body: traces(RELEASE) });
  await call('receive_cloudevents', { body: RELEASE_EVENTS });
  await call('report_entity_checks', { entity_uuid: 'ledger', body: { checks: [{ name: 'tls', status: 'passed' }] } });
  const subject = { resource_uuid: 'services', entity_uuid: 'ledger', process_uuid: 'deploy' };
  await call('check_process_readiness', subject);
  await call('get_start_form', { entity_uuid: 'ledger', process_uuid: 'deploy' });
  await call('get_client_configurations', { url: 'https://runlens.example.com' });
  const { instanceUUID: uuid } = await call('run_process', subject);
  await call('control_process_run', { run_uuid: uuid, body: { action: 'stop' } });
  const { instanceUUID } = await call('curated_run_process', { process: 'asks', entity: 'ledger' });
  await call('curated_get_process_instance', { instance_uuid: instanceUUID });
  await call('decide_approval', { run_uuid: instanceUUID, body: { decision: 'yes' } });
  for (const name of ['get_process_run', 'get_run_log', 'get_run_events', 'wait_process_run'])
    await call(name, { run_uuid: 'a' });
  for (const name of ['get_run_steps', 'get_run_graph', 'get_run_store', 'get_agent_tasks'])
    await call(name, { run_uuid: instanceUUID });
  await lens.apply(
    { kind: 'Resource', slug: 'plans', plan: { restsOn: ['rests_on'] } },
    { kind: 'Entity', resource: 'plans', slug: 'first' },
  );
  await call('get_plan', { entity_uuid: 'plans/first' });
  await call('import_recording', {
    body: (await call('export_run', { run_uuid: 'a' })).replace(/"run":"\w{8}/, '"run":"00000000'),
  });
  await call('compare_process_runs', { run_uuid: 'a', baseline_run_uuid: 'b' });
  for (const name of ['find_operations', 'get_entity_summary', 'get_entity_relation_graph'])
    await call(name, { entity_uuid: 'ledger' });
  await call('watch_process_runs', { body: { timeoutSeconds: 0 } });
  await call('purge_run_logs', { run_uuid: 'b' });
  await call('search_catalog', { body: { query: 'led' } });
  await call('get_resource_entities', { resource_uuid: 'services' });
  await call('set_secret', { name: 'key', body: { value: 'long enough' } });
  await call('delete_secret', { name: 'key' });
  await call('install_skill', { body: { files: [{ path: 'SKILL.md', text: '---\nname: a\ndescription: b\n---' }] } });
  await call('update_skill', { name: 'a', body: { version: '1', labels: ['stable'] } });
  await call('curated_get_skill', { name: 'a' });
  await call('curated_get_skill_file', { name: 'a', path: 'SKILL.md' });
  await call('list_definitions', { kind: 'Entity' });
  for (const name of ['get_definition', 'delete_definition'])
    await call(name, { kind: 'Entity', reference: 'billing' });

  await lens.apply({ kind: 'Collection', slug: 'careful', tools: ['run_process'], confirm: true });
  const { id, token: careful } = await call('create_token', { body: { user: 'ann', collections: ['careful'] } });
  const held: any = await refusalOf(
    lens.instance.toolbox({ token: careful }).call('run_process', subject).then(unwrap),
  );
  await call('get_confirmation', { confirmation_id: held.confirmation.id });
  await call('decide_confirmation', { confirmation_id: held.confirmation.id, body: { decision: 'approve' } });
  await call('revoke_token', { token_id: id });

  const [{ uuid: run }] = (
    await lens.list({ process: 'deploy', source: 'runlens', status: ['Created', 'Running', 'Wait'] })
  ).items;
  const task = { run, entity: '', attempt: '1/a/1', role: 'planner', skills: [] };
  const agent = await lens.instance.services.tokens.issue({
    user: 'admin',
    collections: ['portal'],
    task,
    expiresAt: null,
  });
  await lens.apply(
    { kind: 'Resource', slug: 'notes', properties: { text: { type: 'string' } } },
    { kind: 'Entity', resource: 'notes', slug: 'note', properties: { text: 'Hello' } },
  );
  await call('curated_request_context', { document: 'note', reason: 'To know.' }, agent.secret);

  const [http, mcp] = [await httpService(), await upstreamServer()];
  await lens.apply(
    { kind: 'ExternalService', slug: 'tickets', url: http.url },
    { kind: 'ExternalService', slug: 'wiki', type: 'mcp', url: mcp.url },
  );
  await call('curated_get_external_data', { external_service_uuid: 'tickets', api_path: '/' });
  await call('sync_external_tools', { external_service_uuid: 'wiki' });
  await Promise.all([http.close(), mcp.close()]);
  await attachThrough(call, lens);

  for (const { name } of OPERATIONS.filter((operation) => !called.has(operation.name))) await call(name);
  expect(called.size).toBe(OPERATIONS.length);
});
