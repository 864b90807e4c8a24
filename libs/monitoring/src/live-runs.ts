import { parseDuration } from '#operations/duration';
import type { RowSet } from '#runs/index/row-set';
import { STATUS_BITS, SUPERSEDED } from '#runs/index/run-table';
import type { RunTable } from '#runs/index/run-table';
import { select } from '#runs/index/scan';
import type { RunServices } from '#runs/run-services';
import { CONDITIONS, ENDED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import type { Condition, RunStatus } from '#runs/statuses';
import type { DefinitionTimes } from './definition-times.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
/** How late the first word of something may come, and how far a reporter's clock may be off. */
export const LATE_MS = 15 * 60_000;

type Views = Pick<RunServices, 'index' | 'catalog'>;

// A scan keeps its work for as long as it is given the same mask.
const everyScope = new WeakMap<RunTable, Uint8Array>();

function allScopes(table: RunTable): Uint8Array {
  const { size } = table.words.scope;
  if (everyScope.get(table)?.length !== size) everyScope.set(table, new Uint8Array(size).fill(1));
  return everyScope.get(table)!;
}

const statusIn = (state: number): RunStatus => RUN_STATUSES[state & STATUS_BITS]!;

export function hasCondition({ columns }: RunTable, id: number, condition: Condition): boolean {
  return (columns.conditions[id]! & (1 << CONDITIONS.indexOf(condition))) !== 0;
}

/**
 * Whether what happened to a row at some time was news, and not backfilled history: the log knew of the attempt by
 * then, or soon after. Both times are stored ones, so a restart or a rebuild gives the same answer.
 */
export function newsTest(
  { index: { table }, catalog }: Views,
  times: DefinitionTimes,
): (id: number, at: number) => boolean {
  const byCode: { since: number; lateMs: number }[][] = [];
  for (const source of catalog.of('Source').sorted()) {
    const code = table.words.source.codeOf(source.type);
    // A polled run is a whole interval late in the ordinary course of things.
    const lateMs = LATE_MS + (source.poll ? parseDuration(source.interval)! : 0);
    if (code !== undefined) (byCode[code] ??= []).push({ since: times.since(source), lateMs });
  }
  const { arrivedAt, source, scope, imported, sourced, startKnown } = table.columns;
  const plainLog = table.words.source.codeOf('file');
  return (id, at) => {
    // A log without times is dated by its file, and a copy of an old one looks new.
    if (imported[id] || (source[id] === plainLog && !startKnown[id])) return false;
    const [arrival, sources] = [arrivedAt[id]!, byCode[source[id]!]];
    if (sources === undefined || sources.every(({ since }) => since > arrival)) return arrival - at <= LATE_MS;
    // What a Source was already watching for is news even after an outage. A newer Source or repository may be on its first sync.
    const watched = sourced[id] && times.since({ uuid: table.words.scope.words[scope[id]!]! }) <= at;
    if (watched && sources.every(({ since }) => since <= at || since > arrival)) return arrival - at <= DAY_MS;
    // What a first sync finds is history, however recent.
    return sources.some(({ since, lateMs }) => since <= at && arrival - at <= lateMs);
  };
}

/** The attempts that ended in a span of time with one of the statuses, and were news. */
export function endedRows(
  views: Views,
  times: DefinitionTimes,
  from: number,
  to: number,
  statuses: readonly RunStatus[],
): RowSet {
  const { table } = views.index;
  const isNews = newsTest(views, times);
  const { finishedAt } = table.columns;
  return select(table, {
    timeColumn: 'finishedAt',
    from,
    to,
    state: (state) => statuses.includes(statusIn(state)),
    visible: allScopes(table),
    masks: [],
    tests: [(id) => isNews(id, finishedAt[id]!)],
  });
}

/** The runs that have not ended. A recording of one will never go on, and is left out. */
export function activeRows(table: RunTable, ...tests: ((id: number) => boolean)[]): RowSet {
  const { imported } = table.columns;
  return select(table, {
    timeColumn: 'time',
    from: -Infinity,
    to: Infinity,
    state: (state) => !(state & SUPERSEDED) && !ENDED_RUN_STATUSES.some((ended) => ended === statusIn(state)),
    visible: allScopes(table),
    masks: [],
    tests: [(id) => imported[id] === 0, ...tests],
  });
}
