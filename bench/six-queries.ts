import { DateTime } from 'luxon';
import { DAY_MS } from './history.js';

export const ZONE = 'Europe/Berlin';

export interface Query {
  name: string;
  body: Record<string, unknown>;
  /** The SQL, on `runs`. It gives the same keys, and counts if there are any, as the tool. */
  sql: string;
}

export const SCHEMA =
  'CREATE TABLE runs (key text PRIMARY KEY, process text, entity text, team text, status text, started_at timestamptz, finished_at timestamptz)';

/** Each query can be answered from one of these alone. */
export const INDEXES = [
  'CREATE INDEX ON runs (status, started_at) INCLUDE (key, process, entity, team, finished_at)',
  'CREATE INDEX ON runs (status, started_at) INCLUDE (entity)',
  'CREATE INDEX ON runs (started_at) INCLUDE (status)',
  'CREATE INDEX ON runs (process, started_at)',
  'CREATE INDEX ON runs (status)',
];

export function sixQueries(now: number): Query[] {
  const today = DateTime.fromMillis(now, { zone: ZONE }).startOf('day');
  const ago = (days: number): string => new Date(now - days * DAY_MS).toISOString();
  const teams = ['team-1', 'team-2', 'team-3'];
  const largest = (column: string, where: string): string =>
    `SELECT ${column} AS key, count(*) FROM runs WHERE ${where} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20`;
  return [
    {
      name: 'Failed yesterday, three teams, first page',
      body: { status: 'Failed', team: teams, since: { calendar: 'day', offset: -1 }, timezone: ZONE },
      sql: `SELECT entity AS key, process, team, status, started_at, finished_at FROM runs
        WHERE status = 'Failed' AND team IN ('${teams.join("', '")}')
        AND started_at >= '${today.minus({ days: 1 }).toISO()}' AND started_at < '${today.toISO()}'
        ORDER BY started_at DESC LIMIT 20`,
    },
    {
      name: 'Count of failed, all time',
      body: { status: 'Failed', countOnly: true },
      sql: "SELECT 'total' AS key, count(*) FROM runs WHERE status = 'Failed'",
    },
    {
      name: 'By status, 30 days',
      body: { groupBy: 'status', since: ago(30) },
      sql: largest('status', `started_at >= '${ago(30)}'`),
    },
    {
      name: 'By process, whole year',
      body: { groupBy: 'process', since: ago(365) },
      sql: largest('process', `started_at >= '${ago(365)}'`),
    },
    {
      name: 'Failed by entity, 90 days',
      body: { status: 'Failed', groupBy: 'entity', since: ago(90) },
      sql: largest('entity', `status = 'Failed' AND started_at >= '${ago(90)}'`),
    },
    {
      name: 'By local day, 90 days',
      body: { groupBy: 'day', since: ago(90), timezone: ZONE },
      sql: `SELECT day::text AS key, count FROM (
        SELECT (started_at AT TIME ZONE '${ZONE}')::date AS day, count(*) FROM runs WHERE started_at >= '${ago(90)}' GROUP BY 1
      ) days ORDER BY day`,
    },
  ];
}
