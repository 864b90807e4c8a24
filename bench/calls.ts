import { FAILED_RUN, LONG_RUN, QUIET_RUN } from './hard-store.js';

export type Call = [label: string, tool: string, args: Record<string, unknown>];

const list = (label: string, body: object): Call => [label, 'list_process_runs', { body }];
const ofRun = (tool: string, run = FAILED_RUN): Call => [
  run === LONG_RUN ? '10,000 steps' : '',
  tool,
  { run_uuid: run },
];
const ofEntity = (tool: string, more = {}): Call => ['', tool, { entity_uuid: 'service-0', ...more }];
const bare = (tool: string): Call => ['', tool, {}];
const MONTH = { since: { last: '30d' } };

/** The reads whose cost can depend on what the store holds. */
export const CALLS: Call[] = [
  list('first page', {}),
  list('failed, page 100', { status: 'Failed', offset: 1980 }),
  list('by entity', { groupBy: 'entity' }),
  list('by commit', { groupBy: 'labels.commit' }),
  list('one commit', { labels: { commit: 'abc' } }),
  list('by failure', { groupBy: 'failure' }),
  list('by team and month, with metrics', { groupBy: ['team', 'month'], metrics: true }),
  ['a day', 'get_failure_report', { body: { since: { last: '24h' } } }],
  ['30 days', 'get_failure_report', { body: MONTH }],
  ['30 days', 'export_process_runs', { body: { ...MONTH, status: 'Failed' } }],
  ...[FAILED_RUN, LONG_RUN].flatMap((run) =>
    ['get_process_run', 'compare_process_runs', 'get_run_steps', 'export_run'].map((tool) => ofRun(tool, run)),
  ),
  ['a quiet entity', 'get_process_run', { run_uuid: QUIET_RUN }],
  ...['get_run_log', 'get_run_events', 'wait_process_run'].map((tool) => ofRun(tool)),
  ['', 'check_process_readiness', { resource_uuid: 'services', entity_uuid: 'service-0', process_uuid: 'deploy' }],
  ofEntity('get_entity_summary'),
  ofEntity('find_operations'),
  ofEntity('get_entity_relation_graph', { body: { depth: 5 } }),
  ['', 'query_catalog', { body: { resource: 'services', where: { field: 'properties.tier', op: 'gt', value: 1 } } }],
  ['', 'search_catalog', { body: { query: 'service 49' } }],
  ['', 'get_resource_entities', { resource_uuid: 'services' }],
  ...[
    'describe_me',
    'get_catalog_schema',
    'get_resources',
    'curated_get_processes',
    'get_project_state',
    'list_my_decisions',
  ].map(bare),
];
