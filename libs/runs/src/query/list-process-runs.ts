import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { Optional, nested } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, MAX_LIMIT, fitRows } from '#operations/paging';
import type { Page } from '#operations/paging';
import { invalid } from '#operations/refusal';
import type { RunIndex } from '../index/run-index.js';
import { STATUS_BITS } from '../index/run-table.js';
import type { RunTable } from '../index/run-table.js';
import { keepAfter, newest, placeOf } from '../index/scan.js';
import { runRow } from '../run-row.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { RUN_STATUSES } from '../statuses.js';
import { sightOf } from '../visibility.js';
import type { Sight } from '../visibility.js';
import { encodeCursor, queryOf, resume } from './cursor.js';
import type { Cursor } from './cursor.js';
import { groupRuns } from './groups.js';
import type { Group } from './groups.js';
import { ListBody, TIME_GROUPS } from './list-input.js';
import { selectorFor } from './match.js';
import { metricsOf } from './metrics.js';
import type { Metrics } from './metrics.js';
import { echoOf, windowOf, zoneNamed } from '#operations/window';
import type { Window, WindowEcho } from '#operations/window';

interface Echo {
  window: WindowEcho;
  metrics?: Metrics;
}
export type RowsAnswer = Page<RunRow> & Echo;
export type GroupsAnswer = Omit<Page<Group>, 'items'> & Echo & { groups: Group[]; runs: number };
export type CountAnswer = Echo & { total: number; hints?: string[] };
export type ListAnswer = RowsAnswer | GroupsAnswer | CountAnswer;

class ListInput {
  @Optional(nested(ListBody), '', {}) body!: ListBody;
}

export function rowAt(index: RunIndex, id: number, entity: Defined<'Entity'> | undefined): RunRow {
  const { columns, words } = index.table;
  const { uuid, failure } = index.textOf(id);
  return runRow({
    uuid,
    status: RUN_STATUSES[columns.state[id]! & STATUS_BITS]!,
    process: words.process.words[columns.process[id]!],
    entity,
    initiator: words.initiator.words[columns.initiator[id]!],
    source: words.source.words[columns.source[id]!],
    attempt: columns.attempt[id]!,
    startedAt: columns.startKnown[id] ? columns.time[id] : undefined,
    finishedAt: columns.finishedAt[id],
    failure: columns.failure[id] ? failure : null,
  });
}

function horizonOf({ changedAt }: RunTable, { visible }: Sight): number {
  let horizon = 0;
  for (let scope = 0; scope < changedAt.length; scope++)
    if (visible[scope]) horizon = Math.max(horizon, changedAt[scope]!);
  return horizon;
}

function answer(
  body: ListBody,
  window: Window,
  cursor: Cursor | undefined,
  caller: Caller,
  services: RunServices,
): ListAnswer {
  const { index, catalog } = services;
  const { table } = index;
  const { groupBy = [], maxBytes } = body;
  const sight = sightOf(caller, table, catalog);
  const selector = selectorFor(body, caller, sight, services, cursor?.horizon);
  const rows = selector.rows(window);
  const hints = cursor ? [] : selector.hints(window);
  const total = rows.count();
  const timeColumn = body.timeField === 'finished' ? 'finishedAt' : 'time';
  const echo: Echo = { window: echoOf(window) };
  if (body.metrics && groupBy.length === 0) echo.metrics = metricsOf(table, rows.ids());
  if (body.countOnly) return { total, ...(hints.length > 0 && { hints }), ...echo };

  const start = {
    query: queryOf(body),
    from: window.from,
    to: window.to,
    horizon: cursor?.horizon ?? horizonOf(table, sight),
  };
  if (groupBy.length > 0) {
    const offset = typeof cursor?.last === 'number' ? cursor.last : body.offset;
    const limit = body.limit ?? (TIME_GROUPS.some((name) => groupBy.includes(name)) ? MAX_LIMIT : DEFAULT_LIMIT);
    const grouping = { rows, timeColumn, zone: window.zone, caller, sight, index, catalog } as const;
    const { groups, total: groupCount } = groupRuns(groupBy, grouping, offset, limit, body.metrics);
    return fitRows(groups.length, maxBytes, (returned) => {
      const hasMore = offset + returned < groupCount;
      const nextCursor = hasMore ? encodeCursor({ ...start, last: offset + returned }) : null;
      return {
        groups: groups.slice(0, returned),
        total: groupCount,
        runs: total,
        returned,
        hasMore,
        nextCursor,
        hints,
        ...echo,
      };
    });
  }

  if (Array.isArray(cursor?.last)) keepAfter(table, timeColumn, rows, cursor.last);
  const left = cursor ? rows.count() : total;
  const page = newest(table, timeColumn, rows, body.offset + (body.limit ?? DEFAULT_LIMIT)).slice(body.offset);
  const items = page.map((id) => rowAt(index, id, sight.entities[table.columns.scope[id]!]));
  return fitRows(items.length, maxBytes, (returned) => {
    const hasMore = body.offset + returned < left;
    const nextCursor = hasMore
      ? encodeCursor({ ...start, last: placeOf(table, timeColumn, page[returned - 1]!) })
      : null;
    return { items: items.slice(0, returned), total, returned, hasMore, nextCursor, hints, ...echo };
  });
}

export function listRuns(given: ListBody, caller: Caller, services: RunServices): ListAnswer {
  if (given.countOnly && given.groupBy?.length) {
    throw invalid('countOnly and groupBy cannot be combined.', 'Leave countOnly out: groups come with their counts.');
  }
  if (given.cursor === undefined) {
    return answer(
      given,
      windowOf(given.since, given.until, given.timezone, services.now()),
      undefined,
      caller,
      services,
    );
  }
  const { cursor, body } = resume(given, given.cursor);
  const window = { from: cursor.from ?? -Infinity, to: cursor.to ?? Infinity, zone: zoneNamed(body.timezone) };
  return services.index.table.asAt(cursor.horizon, () => answer(body, window, cursor, caller, services));
}

export const listProcessRuns: Operation<ListInput, RunServices> = {
  name: 'list_process_runs',
  description:
    'List, count or group runs, newest first, each with a one-line failure reason. What failed yesterday for my teams: {"body":{"status":["Failed","Timeout","Partially Completed"],"team":{"context":"myTeams"},"since":{"calendar":"day","offset":-1},"timezone":"Europe/Berlin"}}',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'POST', path: '/process-runs/query' },
  input: ListInput,
  handle: ({ body }, caller, services) => listRuns(body, caller, services),
};
