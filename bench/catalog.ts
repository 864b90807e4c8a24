import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { inBatches } from './history.js';
import { medians, printTable, timeMs } from './measure.js';
import { RUNLENS, callTool, connectMcp, startServer } from './server.js';

const ENTITIES = 100_000;
const TEAMS = Array.from({ length: 50 }, (_, i) => `team-${i}`);
const WORDS = 'account billing cart search ledger gateway mail report stock tax user video'.split(' ');
const LANGUAGES = ['go', 'java', 'python', 'rust', 'typescript'];

const wordAt = (i: number): string => WORDS[i % WORDS.length]!;
const slugAt = (i: number): string => `${wordAt(i)}-${wordAt(Math.floor(i / 12))}-${i}`;

function* entities(): Generator<object> {
  for (let i = 0; i < ENTITIES; i++) {
    yield {
      kind: 'Entity',
      resource: 'services',
      slug: slugAt(i),
      description: `Keeps ${wordAt(i % 7)} data for the ${wordAt(i % 11)} pages.`,
      team: TEAMS[i % TEAMS.length],
      properties: { language: LANGUAGES[(i % 13) % 5], replicas: i % 17 },
      relations: [7, 31, 101].map((step) => ({ type: 'uses', to: `services/${slugAt((i * step + step) % ENTITIES)}` })),
    };
  }
}

const where = {
  and: [
    { field: 'properties.language', op: 'in', value: ['go', 'rust'] },
    {
      or: [
        { field: 'properties.replicas', op: 'gte', value: 10 },
        { field: 'name', op: 'contains', value: 'ledger' },
      ],
    },
  ],
};
const CALLS: [label: string, tool: string, path: string, args: { entity_uuid?: string; body: object }][] = [
  ['Query, three conditions', 'query_catalog', '/catalog/query', { body: { resource: 'services', where } }],
  ['Query, grouped by team', 'query_catalog', '/catalog/query', { body: { groupBy: 'team' } }],
  ['Search, two prefixes', 'search_catalog', '/catalog/search', { body: { query: 'ledg gate' } }],
  ['Search, one letter', 'search_catalog', '/catalog/search', { body: { query: 's' } }],
  [
    'Walk to depth 5',
    'get_entity_relation_graph',
    `/entities/${slugAt(1)}/relation-graph`,
    { entity_uuid: slugAt(1), body: { depth: 5, direction: 'outgoing', limit: 500, maxBytes: 500_000 } },
  ],
];

/** The catalog's tools at 100,000 entities, for a user who sees 48 of the 50 teams, beside an MCP ping. */
export async function benchCatalog(folder: string): Promise<void> {
  const server = await startServer(folder);
  try {
    const properties = { language: { type: 'string' }, replicas: { type: 'number' } };
    const base = [
      ...TEAMS.map((slug) => ({ kind: 'Team', slug })),
      { kind: 'User', slug: 'scoped', teams: TEAMS.slice(0, -2) },
      { kind: 'RoleBinding', slug: 'scoped', role: 'viewer', user: 'scoped', scope: 'ownTeam' },
      { kind: 'Resource', slug: 'services', properties },
    ];
    const loadMs = await timeMs(async () => {
      for (const definitions of [base, ...inBatches(entities(), 20_000)])
        await server.rest('/definitions', { definitions });
    });
    const { token } = await server.rest<{ token: string }>('/tokens', { user: 'scoped' });
    const client = await connectMcp(server, token);
    const rows: (string | number)[][] = [];
    for (const [label, tool, path, args] of CALLS) {
      const overMcp = async (): Promise<void> =>
        assert.ok((await callTool<{ returned: number }>(client, tool, args)).returned >= 20, label);
      const firstMs = await timeMs(overMcp);
      const [ping = 0, mcp = 0, rest = 0] = await medians(
        [() => client.ping(), overMcp, () => server.rest(path, args.body, token)],
        51,
        20,
      );
      const command = [RUNLENS, 'call', tool, JSON.stringify(args), '--url', server.url, '--token', token];
      const [cli = 0] = await medians([() => execFileSync(process.execPath, command)], 5, 0);
      rows.push([label, ping, mcp, mcp / ping, rest, cli, firstMs]);
    }
    printTable(['ms', 'Ping', 'MCP', 'Times a ping', 'REST', 'runlens call', 'First call'], rows);
    console.log(`\nApplied in ${(loadMs / 1000).toFixed(1)} s; the server holds ${server.residentMb().toFixed(0)} MB.`);
    await client.close();
  } finally {
    await server.stop();
  }
}
