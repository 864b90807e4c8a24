import quickselect from 'quickselect';
import { STATUS_BITS } from '../index/run-table.js';
import type { RunTable } from '../index/run-table.js';
import { FAILED_RUN_STATUSES, RUN_STATUSES } from '../statuses.js';

export interface Metrics {
  /** Failed, Timeout and Partially Completed, out of finished runs that were not cancelled. */
  failureRate: number | null;
  /** Over the same runs, where the duration is known. */
  p50DurationMs: number | null;
  p95DurationMs: number | null;
}

const FAILED = RUN_STATUSES.map((status) => Number(FAILED_RUN_STATUSES.includes(status)));
const JUDGED = RUN_STATUSES.map((status, code) => FAILED[code] || Number(status === 'Completed'));

export function metricsOf({ columns: { state, time, finishedAt, startKnown } }: RunTable, ids: Uint32Array): Metrics {
  const durations = new Float64Array(ids.length);
  let [judged, failed, timed] = [0, 0, 0];
  for (let i = 0; i < ids.length; i++) {
    const id = ids[i]!;
    const status = state[id]! & STATUS_BITS;
    if (!JUDGED[status]) continue;
    judged++;
    failed += FAILED[status]!;
    if (startKnown[id] && finishedAt[id]! >= time[id]!) durations[timed++] = finishedAt[id]! - time[id]!;
  }
  const nearestRank = (percent: number): number | null => {
    const rank = Math.ceil((percent * timed) / 100) - 1;
    if (rank < 0) return null;
    quickselect(durations as unknown as number[], rank, 0, timed - 1);
    return durations[rank]!;
  };
  return {
    failureRate: judged > 0 ? Number((failed / judged).toPrecision(4)) : null,
    p50DurationMs: nearestRank(50),
    p95DurationMs: nearestRank(95),
  };
}
