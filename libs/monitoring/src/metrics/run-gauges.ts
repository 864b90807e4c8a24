import type { RowSet } from '#runs/index/row-set';
import { STATUS_BITS } from '#runs/index/run-table';
import type { RunTable } from '#runs/index/run-table';
import { metricsOf } from '#runs/query/metrics';
import type { RunServices } from '#runs/run-services';
import { ENDED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import type { RunStatus } from '#runs/statuses';
import type { DefinitionTimes } from '../definition-times.js';
import { DAY_MS, HOUR_MS, activeRows, endedRows, hasCondition } from '../live-runs.js';
import type { Gauges } from './gauges.js';
import { NO_PROCESS } from './process-labels.js';
import type { ProcessLabels } from './process-labels.js';

/** Each lies within the one before. */
const WINDOWS = { '24h': DAY_MS, '1h': HOUR_MS, '15m': HOUR_MS / 4 };
const ACTIVE_STATUSES = RUN_STATUSES.filter((status) => !ENDED_RUN_STATUSES.some((ended) => ended === status));

type Group = Record<'ended' | 'active', number[]>;

function byProcess(
  table: RunTable,
  rows: Record<keyof Group, RowSet>,
  labelsFor: (runs: Map<string, number>) => (process: string) => string,
): Map<string, Group> {
  const { process } = table.columns;
  const { words, size } = table.words.process;
  const [ended, active] = [rows.ended.countBy(process, size), rows.active.countBy(process, size)];
  const codes = [...words.keys()].filter((code) => ended[code]! + active[code]! > 0);
  const nameOf = (code: number): string => words[code] ?? NO_PROCESS;
  const labelOf = labelsFor(new Map(codes.map((code) => [nameOf(code), ended[code]! + active[code]!])));
  const groups = new Map<string, Group>();
  const ofCode: Group[] = [];
  for (const code of codes) {
    const label = labelOf(nameOf(code));
    groups.set(label, (ofCode[code] = groups.get(label) ?? { ended: [], active: [] }));
  }
  for (const part of ['ended', 'active'] as const)
    for (const id of rows[part].ids()) ofCode[process[id]!]![part].push(id);
  return groups;
}

function statusCounts({ columns: { state } }: RunTable, ids: number[]): (status: RunStatus) => number {
  const counts = new Uint32Array(RUN_STATUSES.length);
  for (const id of ids) counts[state[id]! & STATUS_BITS]!++;
  return (status) => counts[RUN_STATUSES.indexOf(status)]!;
}

/**
 * Runs are counted in windows of their own time, from the index, and not as they arrive. Nothing is added up between
 * scrapes, so no restart, rebuild or removal can replay a failure, and ingest does no work for this.
 */
export function addRunGauges(
  gauges: Gauges,
  labels: ProcessLabels,
  times: DefinitionTimes,
  services: RunServices,
): void {
  const finished = gauges.add(
    'runs_finished',
    'Attempts that ended in the window, without backfilled history.',
    'process',
    'status',
    'window',
  );
  const duration = gauges.add(
    'run_duration_seconds',
    'How long the attempts took that ended in the window.',
    'process',
    'percentile',
    'window',
  );
  const unfinished = gauges.add('runs_active', 'Runs that have not ended.', 'process', 'status');
  const approvals = gauges.add('runs_awaiting_approval', 'Runs that wait for an approval or a decision.', 'process');
  const inDoubt = gauges.add('runs_in_doubt', 'Runs with a side effect that an operator must settle.', 'process');
  const lost = gauges.add('runs_lost', 'Unfinished runs whose lease or heartbeat lapsed in the last hour.', 'process');

  const { table } = services.index;
  const { finishedAt, leaseUntil, arrivedAt, time, sourced } = table.columns;
  // Nothing will ever report the decision on an old snapshot, so its alert would never end.
  const awaitsApproval = (id: number): boolean =>
    hasCondition(table, id, 'awaitingApproval') && (sourced[id] === 1 || arrivedAt[id]! - time[id]! <= DAY_MS);
  const now = services.now();
  const rows = {
    ended: endedRows(services, times, now - DAY_MS, now + 1, ENDED_RUN_STATUSES),
    active: activeRows(table),
  };
  for (const [process, { ended, active }] of byProcess(table, rows, (runs) => labels.assign(runs, services.catalog))) {
    let ids = ended;
    for (const [window, ms] of Object.entries(WINDOWS)) {
      ids = ids.filter((id) => finishedAt[id]! >= now - ms);
      const countOf = statusCounts(table, ids);
      for (const status of ENDED_RUN_STATUSES) finished.set({ process, status, window }, countOf(status));
      const { p50DurationMs, p95DurationMs } = metricsOf(table, new Uint32Array(ids));
      for (const [percentile, took] of [
        [50, p50DurationMs],
        [95, p95DurationMs],
      ] as const)
        if (took !== null) duration.set({ process, percentile, window }, took / 1000);
    }
    const countOf = statusCounts(table, active);
    for (const status of ACTIVE_STATUSES) unfinished.set({ process, status }, countOf(status));
    approvals.set({ process }, active.filter(awaitsApproval).length);
    inDoubt.set({ process }, active.filter((id) => hasCondition(table, id, 'inDoubt')).length);
    lost.set({ process }, active.filter((id) => leaseUntil[id]! < now && leaseUntil[id]! >= now - HOUR_MS).length);
  }
}
