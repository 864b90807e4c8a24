import { existsSync } from 'node:fs';
import { formatDuration } from '#operations/duration';
import type { CountAnswer, GroupsAnswer, ListAnswer, RowsAnswer } from '#runs/query/list-process-runs';
import type { Metrics } from '#runs/query/metrics';
import { FAILED_RUN_STATUSES } from '#runs/statuses';
import { withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { filterOf, windowText } from '../run-filter.js';
import type { FilterOptions } from '../run-filter.js';
import type { Settings } from '../settings.js';
import { clock, note, paint, paintStatus, plural, print, printJson, table } from '../terminal.js';

type Options = FilterOptions &
  Partial<
    Record<'status' | 'failure' | 'condition' | 'groupBy', string[]> &
      Record<'failed' | 'anyAttempt' | 'metrics' | 'count' | 'json', boolean>
  >;

function bodyOf({ failed, status = [], count, json: _json, ...filter }: Options): object {
  return { ...filterOf(filter), status: [...status, ...(failed ? FAILED_RUN_STATUSES : [])], countOnly: count };
}

const duration = (ms: number | null | undefined): string => (typeof ms === 'number' ? formatDuration(ms) : '-');

function metricCells({ failureRate, p50DurationMs, p95DurationMs }: Partial<Metrics>): string[] {
  return [
    typeof failureRate === 'number' ? `${(failureRate * 100).toFixed(1)}%` : '-',
    duration(p50DurationMs),
    duration(p95DurationMs),
  ];
}

function rowsTable({ items, window }: RowsAnswer): Promise<string[]> {
  const time = clock(window.timezone);
  return table(
    ['RUN', 'STARTED', 'STATUS', 'PROCESS', 'ENTITY', 'TOOK', 'FAILURE'],
    items.map((run) => [
      run.uuid.slice(0, 8),
      run.startedAt ? time(run.startedAt) : 'unknown',
      paintStatus(run.status) + (run.attempt > 1 ? ` #${run.attempt}` : ''),
      run.process ?? '-',
      run.entity ?? '-',
      duration(run.durationMs),
      run.failure ?? (FAILED_RUN_STATUSES.includes(run.status) ? 'no reason was reported' : ''),
    ]),
  );
}

function groupsTable({ groups }: GroupsAnswer, { groupBy = [], metrics }: Options): Promise<string[]> {
  const withReason = groups.some(({ failure }) => failure);
  return table(
    [
      ...groupBy.map((name) => name.toUpperCase()),
      'RUNS',
      ...(metrics ? ['FAILED', 'P50', 'P95'] : []),
      ...(withReason ? ['REASON'] : []),
    ],
    groups.map((group) => [
      ...[group.key].flat().map((key) => key ?? '-'),
      String(group.count),
      ...(metrics ? metricCells(group) : []),
      ...(withReason ? [group.failure ?? ''] : []),
    ]),
  );
}

/** People often take --since yesterday to reach until now. It is that one day, so they are told what came after it. */
async function laterRuns(
  call: Call,
  body: object,
  { window }: ListAnswer,
  { since = '', until }: Options,
): Promise<string[]> {
  if (until !== undefined || !/^(?:yesterday|last)/i.test(since)) return [];
  const after = { ...body, since: window.to, groupBy: undefined, metrics: false, countOnly: true };
  const { total } = await call<CountAnswer>('list_process_runs', { body: after });
  return total > 0 ? [`${plural(total, 'later run')} would match too. Add --until now to see them.`] : [];
}

export async function runs(settings: Settings, options: Options): Promise<void> {
  const body = bodyOf(options);
  if (!settings.url && !existsSync(settings.folder))
    note(`There was no data folder at ${settings.folder}, so this is a new one.`);
  const [answer, later] = await withCalls(settings, async (call) => {
    const listed = await call<ListAnswer>('list_process_runs', { body });
    return [listed, options.json ? [] : await laterRuns(call, body, listed, options)] as const;
  });
  if (options.json) return printJson(answer);

  if ('returned' in answer) {
    if (answer.returned > 0) print(...(await ('items' in answer ? rowsTable(answer) : groupsTable(answer, options))));
    const all =
      'items' in answer
        ? plural(answer.total, 'run')
        : `${plural(answer.total, 'group')} of ${plural(answer.runs, 'run')}`;
    const more = answer.hasMore ? `. More: --offset ${(options.offset ?? 0) + answer.returned}` : '';
    print(
      paint(
        'dim',
        `${answer.returned < answer.total ? `${answer.returned} of ` : ''}${all}${windowText(answer.window)}${more}`,
      ),
    );
  } else {
    print(String(answer.total));
  }
  if (answer.metrics) print(...(await table(['FAILED', 'P50', 'P95'], [metricCells(answer.metrics)])));
  note(
    ...later,
    ...(answer.hints ?? []).map((hint) =>
      hint.replace('Set anyAttempt: true', 'Add --any-attempt').replace('Add it to status', 'Use --failed'),
    ),
  );
}
