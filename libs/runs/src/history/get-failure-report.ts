import { keyOf as entityKeyOf } from '#catalog/definitions';
import type { Category } from '#evidence/category';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { Optional, nested } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, fitRows } from '#operations/paging';
import { parseInput } from '#operations/parse-input';
import { stepsInOrder, waitsOf } from '../diagnosis/steps.js';
import type { Waiting } from '../diagnosis/steps.js';
import type { RowSet } from '../index/row-set.js';
import { ListBody, RunFilter } from '../query/list-input.js';
import { selectorFor } from '../query/match.js';
import { metricsOf } from '../query/metrics.js';
import { echoOf, windowBefore, windowOf } from '#operations/window';
import type { Window, WindowEcho } from '#operations/window';
import type { RunServices } from '../run-services.js';
import { failureOf } from '../state/failure.js';
import { elementNames } from '../state/progress.js';
import { FAILED_RUN_STATUSES } from '../statuses.js';
import { sightOf } from '../visibility.js';
import type { Sight } from '../visibility.js';
import { FLAKY_NAME_LENGTH, flakesOf } from './flakes.js';
import { sideAt } from './history.js';
import { aftermathOf, commonest, incidentsOf } from './incidents.js';
import type { Aftermath, Incident } from './incidents.js';

const LISTED_NAMES = 5;
const LISTED_ROWS = 5;
const OPEN = { from: -Infinity, to: Infinity };

class ReportInput {
  @Optional(nested(RunFilter), '', {}) body!: RunFilter;
}

interface Totals {
  window: WindowEcho;
  /** Attempts that finished and were not cancelled, and those of them that failed. */
  finished: number;
  failed: number;
  failureRate: number | null;
  p95DurationMs: number | null;
}

export interface IncidentRow {
  fingerprint: string;
  message: string | null;
  element: string | null;
  category: Category;
  count: number;
  previousCount: number | null;
  /** Whether a success has followed each of them, for its process, entity and branch. */
  mended: boolean;
  flaky: boolean;
  /** Over all time. */
  firstSeenAt: string;
  lastSeenAt: string;
  entityCount: number;
  entities: string[];
  teams: string[];
  processes: string[];
  example: { run_uuid: string; attempt: number };
}

export interface FailureReport extends Totals {
  previous: Totals | null;
  incidents: IncidentRow[];
  total: number;
  returned: number;
  hasMore: boolean;
  flakySteps: { process: string; element: string; count: number }[];
  waiting: {
    total: number;
    runs: { uuid: string; process: string | null; entity: string | null; waitingOn: Waiting[] }[];
  };
  hints: string[];
}

async function incidentRow(
  { code, rows, open, flaky, example }: Incident,
  before: Uint32Array | undefined,
  sight: Sight,
  services: RunServices,
): Promise<IncidentRow> {
  const { table } = services.index;
  const { scope, process, time } = table.columns;
  const seen = table.rowsByFailure.of(code).filter((id) => sight.visible[scope[id]!]);
  const entities = commonest(
    rows.map((id) => sight.entities[scope[id]!]).map((entity) => entity && entityKeyOf(entity)),
  );
  const namesOf = (counted: [string, number][]): string[] =>
    counted.slice(0, LISTED_NAMES).map(([name]) => shorten(name, 100));
  const fingerprint = table.words.failure.words[code]!;
  const counts = {
    count: rows.length,
    previousCount: before ? (before[code] ?? 0) : null,
    mended: open === 0,
    flaky: flaky > 0,
    firstSeenAt: isoTime(seen.reduce((least, id) => Math.min(least, time[id]!), time[example]!)),
    lastSeenAt: isoTime(seen.reduce((most, id) => Math.max(most, time[id]!), time[example]!)),
    entityCount: entities.length,
    entities: namesOf(entities),
    teams: namesOf(commonest(rows.map((id) => sight.entities[scope[id]!]?.team))),
    processes: namesOf(commonest(rows.map((id) => table.words.process.words[process[id]!]))),
  };
  const { run, attempt } = await sideAt(services, example);
  const { message = null, element = null, category = 'unknown' } = failureOf(run, attempt) ?? {};
  return {
    fingerprint,
    message: message && shorten(message, 300),
    element: element && shorten(element, 100),
    category,
    ...counts,
    example: { run_uuid: run.uuid, attempt: attempt.number },
  };
}

function flakySteps(
  all: RowSet,
  failed: Uint32Array,
  aftermath: Aftermath,
  { index: { table } }: RunServices,
): FailureReport['flakySteps'] {
  const { columns, words } = table;
  const flakes = flakesOf(table, all, failed, aftermath).map(([id, step]) =>
    JSON.stringify([words.process.words[columns.process[id]!] ?? '', words.step.words[step]]),
  );
  return commonest(flakes)
    .slice(0, LISTED_ROWS)
    .map(([pair, count]) => {
      const [own = '', element = ''] = JSON.parse(pair) as string[];
      return { process: shorten(own, 100), element: shorten(element, FLAKY_NAME_LENGTH), count };
    });
}

/** Those that have waited longest come first. */
async function waitingRuns(rows: RowSet, sight: Sight, services: RunServices): Promise<FailureReport['waiting']> {
  const { columns, words } = services.index.table;
  const ids = [...rows.ids()].toSorted((a, b) => columns.time[a]! - columns.time[b]!);
  const runs = ids.slice(0, LISTED_ROWS).map(async (id) => {
    const { run, attempt } = await sideAt(services, id);
    const waits = waitsOf(attempt, stepsInOrder(attempt), elementNames(attempt));
    const waitingOn = waits.filter(({ kind }) => kind !== 'timer' && kind !== 'retry').slice(0, 2);
    return {
      uuid: run.uuid,
      process: words.process.words[columns.process[id]!] ?? null,
      entity: sight.entities[columns.scope[id]!]?.slug ?? null,
      waitingOn: waitingOn.map(({ kind, element, since, until, from }) => ({
        kind,
        element,
        since,
        until,
        from: JSON.stringify(from ?? null).length < 300 ? from : undefined,
      })),
    };
  });
  return { total: ids.length, runs: await Promise.all(runs) };
}

async function report(filter: RunFilter, caller: Caller, services: RunServices): Promise<FailureReport> {
  const { table } = services.index;
  const {
    until,
    timezone,
    limit = DEFAULT_LIMIT,
    offset,
    maxBytes,
    since = until ? undefined : { last: '24h' },
  } = filter;
  const now = services.now();
  const window = windowOf(since, until, timezone, now);
  const earlier = windowBefore(window, until ? undefined : since, now);
  const sight = sightOf(caller, table, services.catalog);
  const selector = selectorFor(
    Object.assign(parseInput(ListBody, { anyAttempt: true }), filter),
    caller,
    sight,
    services,
  );
  const failedIn = (own: Window): RowSet => selector.rows(own, { status: [...FAILED_RUN_STATUSES] });
  const totalsOf = (own: Window, failed: number): Totals => {
    const finished = selector.rows(own, { status: ['Completed', ...FAILED_RUN_STATUSES] }).ids();
    const { failureRate, p95DurationMs } = metricsOf(table, finished);
    return { window: echoOf(own), finished: finished.length, failed, failureRate, p95DurationMs };
  };

  const failed = failedIn(window).ids();
  const failedBefore = earlier && failedIn(earlier);
  const aftermath = aftermathOf(table, failed);
  const incidents = incidentsOf(table, failed, aftermath);
  const before = failedBefore?.countBy(table.columns.failure, table.words.failure.size);
  const totals = {
    ...totalsOf(window, failed.length),
    previous: earlier ? totalsOf(earlier, failedBefore!.count()) : null,
  };
  const rest = {
    flakySteps: flakySteps(selector.rows(window), failed, aftermath, services),
    hints: selector.hints(window, { status: [...FAILED_RUN_STATUSES] }, earlier?.from),
  };
  const [waiting, ...rows] = await Promise.all([
    waitingRuns(
      selector.rows(OPEN, { condition: ['awaitingApproval', 'inDoubt'], timeField: 'started' }),
      sight,
      services,
    ),
    ...incidents.slice(offset, offset + limit).map((incident) => incidentRow(incident, before, sight, services)),
  ]);
  return fitRows(Math.max(rows.length, LISTED_ROWS), maxBytes, (most) => ({
    ...totals,
    incidents: rows.slice(0, most),
    total: incidents.length,
    returned: Math.min(most, rows.length),
    hasMore: offset + Math.min(most, rows.length) < incidents.length,
    flakySteps: rest.flakySteps.slice(0, most),
    waiting: { ...waiting, runs: waiting.runs.slice(0, most) },
    hints: rest.hints,
  }));
}

export const getFailureReport: Operation<ReportInput, RunServices> = {
  name: 'get_failure_report',
  description:
    'What failed in a window (by default the last 24 hours), as ranked incidents with their cause, with the change against the window before, the flakiest steps and the runs that wait on people. Every attempt counts. Yesterday: {"body":{"since":{"calendar":"day","offset":-1},"timezone":"Europe/Berlin"}}',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'POST', path: '/failure-report' },
  input: ReportInput,
  handle: ({ body }, caller, services) => report(body, caller, services),
};
