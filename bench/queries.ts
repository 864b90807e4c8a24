import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import type { Client } from '@modelcontextprotocol/client';
import pg from 'pg';
import { ENTITIES, TEAMS, eventsOf, history, inBatches, teamOf } from './history.js';
import { medians, printTable, timeMs } from './measure.js';
import { RUNLENS, callTool, connectMcp, connectStdio, startServer } from './server.js';
import type { Server } from './server.js';
import { INDEXES, SCHEMA, sixQueries } from './six-queries.js';
import type { Query } from './six-queries.js';
import { benchUnderLoad } from './under-load.js';

const ROUNDS = 51;
const WARM_UPS = 20;
/** Of the six queries through three interfaces. By then V8 has compiled the server and the client. */
const BUSY_ROUNDS = 500;
/** The user sees nearly everything, so that the access filter costs time and saves next to none. */
const VISIBLE_TEAMS = Array.from({ length: TEAMS - 2 }, (_, i) => teamOf(i));

interface Answer {
  total: number;
  items?: { uuid: string; entity: string }[];
  groups?: { key: string; count: number }[];
}

/** Reports the history over REST, and gives the scoped user's token. */
export async function loadRunlens(server: Server, count: number, now: number): Promise<string> {
  const definitions = [
    ...Array.from({ length: TEAMS }, (_, i) => ({ kind: 'Team', slug: teamOf(i) })),
    { kind: 'User', slug: 'scoped', teams: VISIBLE_TEAMS },
    { kind: 'RoleBinding', slug: 'scoped', role: 'viewer', user: 'scoped', scope: 'ownTeam' },
    { kind: 'Resource', slug: 'services' },
    ...Array.from({ length: ENTITIES }, (_, i) => ({
      kind: 'Entity',
      resource: 'services',
      slug: `service-${i}`,
      team: teamOf(i),
    })),
  ];
  await server.rest('/definitions', { definitions });
  let sending: Promise<unknown> = Promise.resolve();
  for (const runs of inBatches(history(count, now), 5000)) {
    const body = runs
      .flatMap(eventsOf)
      .map((event) => JSON.stringify(event))
      .join('\n');
    await sending;
    sending = server.rest('/run-events', body);
  }
  await sending;
  return (await server.rest<{ token: string }>('/tokens', { user: 'scoped' })).token;
}

async function loadPostgres(db: pg.Client, count: number, now: number): Promise<void> {
  await db.query(SCHEMA);
  for (const runs of inBatches(history(count, now), 20_000)) {
    const rows = runs.map((run) => ({
      ...run,
      started_at: new Date(run.startedAt),
      finished_at: new Date(run.finishedAt),
    }));
    await db.query('INSERT INTO runs SELECT * FROM json_populate_recordset(NULL::runs, $1)', [JSON.stringify(rows)]);
  }
  for (const sql of [...INDEXES, 'VACUUM ANALYZE runs', 'CHECKPOINT']) await db.query(sql);
}

/** A fast wrong answer counts for nothing: each is held to the SQL's, with the user's scope added. */
async function checkAnswer({ name, sql }: Query, { total, items, groups }: Answer, db: pg.Client): Promise<void> {
  const scoped = sql.replace('FROM runs', 'FROM (SELECT * FROM runs WHERE team = ANY($1)) runs');
  const { rows } = await db.query<{ key: string; count?: string }>(scoped, [VISIBLE_TEAMS]);
  const given = items?.map(({ entity }) => [entity, NaN]) ??
    groups?.map(({ key, count }) => [key, count]) ?? [['total', total]];
  assert.deepEqual(
    given,
    rows.map(({ key, count }) => [key, Number(count)]),
    name,
  );
}

async function compare(server: Server, folder: string, token: string, db: pg.Client, now: number): Promise<void> {
  const http = await connectMcp(server, token);
  const stdio = await connectStdio(folder, 'scoped');
  const over =
    (client: Client, { body }: Query) =>
    (): Promise<Answer> =>
      callTool(client, 'list_process_runs', { body });
  const waysOf = (query: Query): (() => unknown)[] => [
    over(http, query),
    over(stdio, query),
    () => server.rest('/process-runs/query', query.body, token),
  ];
  const timeAll = async (): Promise<[string, ...number[]][]> => {
    const rows: [string, ...number[]][] = [];
    for (const query of sixQueries(now)) {
      const { name, sql } = query;
      await checkAnswer(query, await over(http, query)(), db);
      rows.push([name, ...(await medians([() => db.query({ name, text: sql }), ...waysOf(query)], ROUNDS, WARM_UPS))]);
    }
    return rows;
  };
  const totals = (rows: [string, ...number[]][], when: string): (string | number)[][] => {
    const sums = [1, 2, 3, 4].map((column) => rows.reduce((sum, row) => sum + Number(row[column]), 0));
    return [
      [`**Sum${when}**`, ...sums],
      [`**Times faster${when}**`, ...sums.map((sum) => sums[0]! / sum)],
    ];
  };
  const fresh = await timeAll();
  await medians(sixQueries(now).flatMap(waysOf), 1, BUSY_ROUNDS);
  printTable(
    ['Query, ms', 'PostgreSQL, bare SQL', 'MCP over HTTP', 'MCP over stdio', 'REST'],
    [...fresh, ...totals(fresh, ''), ...totals(await timeAll(), ' after 9,000 more calls')],
  );

  const least = (): unknown => callTool(http, 'list_process_runs', { body: { countOnly: true, since: '2999-01-01' } });
  const [, leastMs] = await medians([() => db.query(sixQueries(now)[2]!.sql), least], ROUNDS, WARM_UPS);
  console.log(`\nA count of an empty window over MCP and HTTP, between SQL queries: ${leastMs!.toFixed(1)} ms`);

  const failed = { status: 'Failed' };
  const [{ uuid } = { uuid: '' }] = (await callTool<Answer>(http, 'list_process_runs', { body: failed })).items ?? [];
  const node =
    (...args: string[]) =>
    (): unknown =>
      execFileSync(process.execPath, args, { stdio: 'pipe' });
  const others: Record<string, () => unknown> = {
    '`get_process_run`': () => callTool(http, 'get_process_run', { run_uuid: uuid }),
    '`list_process_runs`, all runs, page 1': () => callTool(http, 'list_process_runs', { body: {} }),
    '`list_process_runs`, all runs, page 100': () => callTool(http, 'list_process_runs', { body: { offset: 1980 } }),
    '`list_process_runs` by team and month with metrics': () =>
      callTool(http, 'list_process_runs', { body: { groupBy: ['team', 'month'], metrics: true } }),
    '`runlens runs --failed --since yesterday`': node(
      RUNLENS,
      '--data',
      folder,
      'runs',
      '--failed',
      '--since',
      'yesterday',
    ),
    '`runlens why`': node(RUNLENS, '--data', folder, 'why', uuid),
    '`runlens exec -- true`': node(RUNLENS, '--data', folder, 'exec', '--process', 'bench', '--', 'true'),
    'Node alone': node('-e', '0'),
  };
  const times: number[] = [];
  for (const work of Object.values(others)) times.push(...(await medians([work], 11, 2)));
  printTable(
    ['With the server running', 'ms'],
    Object.keys(others).map((name, i) => [name, times[i]!]),
  );
  await Promise.all([http.close(), stdio.close()]);
}

export async function benchQueries(folder: string, postgresUrl: string, count: number): Promise<void> {
  const now = Date.now();
  const db = new pg.Client(postgresUrl);
  await db.connect();
  let server!: Server;
  const start = (): Promise<number> => timeMs(async () => (server = await startServer(folder)));
  const emptyStartMs = await start();
  try {
    let token = '';
    const loadMs = await timeMs(async () => (token = await loadRunlens(server, count, now)));
    await server.stop();
    await loadPostgres(db, count, now);
    const startMs = await start();
    await compare(server, folder, token, db, now);
    printTable(
      ['The server', 'Figure'],
      [
        ['Durable ingest over REST, runs a second', (1000 * count) / loadMs],
        ['Start on an empty folder, ms', emptyStartMs],
        ['Start with these runs, ms', startMs],
        ['Resident memory after the queries, MB', server.residentMb()],
      ],
    );
    await benchUnderLoad(server, token, now);
  } finally {
    await Promise.all([server.stop(), db.end()]);
  }
}
