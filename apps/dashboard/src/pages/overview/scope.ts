import { parseDuration } from '#operations/duration';
import { linkTo, usePlace, useZone } from '../../place.js';
import type { Params } from '../../place.js';
import { boundOf, valuesOf } from '../runs/address.js';
import type { Unit } from '../runs/periods.js';

export const USUAL_WINDOW = '7d';
const DAY_MS = 86_400_000;

/** Which runs the overview is about. */
export interface Scope {
  body: object;
  unit: Unit;
  /** The list of some of them. The overview counts every attempt, so that a rerun hides no failure. */
  runs(this: void, params: Params): string;
}

/** Only near enough to choose the bars by: the server works out the window. */
function roughly(bound: string): number {
  return Date.parse(/^\d{4}-/.test(bound) ? bound : '') || Date.now() - (parseDuration(bound) ?? DAY_MS);
}

function unitFor(days: number): Unit {
  if (days <= 3.1) return 'hour';
  if (days <= 92) return 'day';
  return days <= 550 ? 'week' : 'month';
}

export function useScope(): Scope {
  const [{ params }, timezone] = [usePlace(), useZone()];
  const until = params.get('until');
  const since = params.get('since') || (until ? '' : USUAL_WINDOW);
  const names = { team: valuesOf(params, 'team'), process: valuesOf(params, 'process') };
  const from = boundOf(since);
  return {
    // With neither bound the report would cover a day.
    body: { ...names, timezone, since: from, until: boundOf(until) ?? (from ? undefined : { last: '1ms' }) },
    unit: unitFor(from ? ((until ? roughly(until) : Date.now()) - roughly(since)) / DAY_MS : Infinity),
    runs: (more) => linkTo(['runs'], { ...names, anyAttempt: 'true', ...more }),
  };
}
