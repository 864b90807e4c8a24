import type { GroupsAnswer } from '#runs/query/list-process-runs';
import { FAILED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import { markOf, shifted, startOf } from '../runs/periods.js';
import type { Unit } from '../runs/periods.js';

/** Empty periods are left out beyond this many, as where one run's clock was decades off. */
const MOST_BARS = 130;

/** Failures stand on the axis, where their heights are easiest to compare. */
export const STACK = [...new Set([...FAILED_RUN_STATUSES, ...RUN_STATUSES.toReversed()])];

export interface Bar {
  start: string;
  counts: Map<string, number>;
  total: number;
}

/** A bar for each period of the window. The server names only those that hold a run. */
export function barsOf({ groups, window: { from, to, timezone } }: GroupsAnswer, unit: Unit): Bar[] {
  const bars = new Map<string, Bar>();
  const barAt = (start: string): Bar => bars.get(start) ?? { start, counts: new Map(), total: 0 };
  for (const { key, count } of groups) {
    const [period, status] = key as [string, string];
    const bar = barAt(startOf(period, unit));
    bar.counts.set(status, count);
    bars.set(bar.start, { ...bar, total: bar.total + count });
  }
  const held = [...bars.keys()];
  if (held.length === 0) return [];
  const first = from ? markOf(from, unit, timezone) : held[0]!;
  const last = markOf(to ? Date.parse(to) - 1 : Date.now(), unit, timezone);
  const starts = new Set(held);
  for (let at = held[0]!; at > first && starts.size <= MOST_BARS;) starts.add((at = shifted(at, unit, -1)));
  for (let at = held[0]!; at <= last && starts.size <= MOST_BARS; at = shifted(at, unit, 1)) starts.add(at);
  return (starts.size > MOST_BARS ? held : [...starts].toSorted()).map(barAt);
}
