import quickselect from 'quickselect';
import { BLOCK_ROWS } from '../index/row-set.js';
import type { RowSet } from '../index/row-set.js';
import { newestFirst } from '../index/scan.js';
import { compareText } from '../state/final-of.js';
import { dimensionOf } from './dimensions.js';
import type { Dimension, GroupKey, Grouping } from './dimensions.js';
import type { GroupName } from './list-input.js';
import { metricsOf } from './metrics.js';
import type { Metrics } from './metrics.js';

export interface Group extends Partial<Metrics> {
  key: GroupKey;
  count: number;
  /** Grouped by failure: the newest run's reason, and that run. */
  failure?: string | null;
  example?: string;
}

interface Ranked {
  code: number;
  key: string;
}

const codes = new Uint32Array(BLOCK_ROWS);

function tally(counts: Uint32Array, length: number): void {
  for (let i = 0; i < length; i++) counts[codes[i]!]!++;
}

function countsOf(rows: RowSet, { encode, column, size }: Dimension): Uint32Array {
  if (column) return rows.countBy(column, size());
  let counts = new Uint32Array(size());
  rows.forEachBlock((ids) => {
    encode(ids, codes);
    if (counts.length < size()) {
      const grown = new Uint32Array(2 * size());
      grown.set(counts);
      counts = grown;
    }
    tally(counts, ids.length);
  });
  return counts;
}

/**
 * The first `end` groups in order. Keys are only looked up for those that can be among them, and a million groups of
 * one size, as of a commit label, are never held at once.
 */
function leading(present: Uint32Array, counts: Uint32Array, { keyOf, startOf }: Dimension, end: number): number[] {
  const rank = startOf ?? ((code: number): number => -counts[code]!);
  const ranks = new Float64Array(present.length);
  for (let i = 0; i < ranks.length; i++) ranks[i] = rank(present[i]!);
  if (end < ranks.length) quickselect(ranks as unknown as number[], end - 1);
  const cutOff = end < ranks.length ? ranks[end - 1]! : Infinity;
  const order = (a: Ranked, b: Ranked): number =>
    rank(a.code) - rank(b.code) || counts[b.code]! - counts[a.code]! || compareText(a.key, b.key);
  let best: Ranked[] = [];
  let last: Ranked | undefined;
  for (const code of present) {
    if (rank(code) > cutOff) continue;
    const own = { code, key: String(keyOf(code) ?? '\uffff') };
    if ((last && order(own, last) >= 0) || best.push(own) < 2 * end + 64) continue;
    best = best.toSorted(order).slice(0, end);
    last = best.at(-1);
  }
  return best
    .toSorted(order)
    .slice(0, end)
    .map(({ code }) => code);
}

function codesIn(counts: Uint32Array): Uint32Array {
  const present = new Uint32Array(counts.length);
  let size = 0;
  for (let code = 0; code < counts.length; code++) if (counts[code]! > 0) present[size++] = code;
  return present.subarray(0, size);
}

function membersOf(page: number[], counts: Uint32Array, { encode }: Dimension, rows: RowSet): Uint32Array[] {
  const members = page.map((code) => new Uint32Array(counts[code]!));
  const slots = new Int32Array(counts.length).fill(-1);
  page.forEach((code, slot) => (slots[code] = slot));
  const filled = new Uint32Array(page.length);
  rows.forEachBlock((ids) => {
    encode(ids, codes);
    for (let i = 0; i < ids.length; i++) {
      const slot = slots[codes[i]!]!;
      if (slot >= 0) members[slot]![filled[slot]!++] = ids[i]!;
    }
  });
  return members;
}

/** One page of groups: groups of time oldest first, others largest first. */
export function groupRuns(
  names: GroupName[],
  grouping: Grouping,
  offset: number,
  limit: number,
  metrics: boolean,
): { groups: Group[]; total: number } {
  const { index, rows, timeColumn } = grouping;
  const dimension = dimensionOf(names, grouping);
  const counts = countsOf(rows, dimension);
  const present = codesIn(counts);
  const page = leading(present, counts, dimension, offset + limit).slice(offset);
  const byFailure = names.includes('failure');
  const members = metrics || byFailure ? membersOf(page, counts, dimension, rows) : [];

  const groups = page.map((code, slot): Group => {
    const group: Group = { key: dimension.keyOf(code), count: counts[code]! };
    if (byFailure && index.table.columns.failure[members[slot]![0]!]) {
      const order = newestFirst(index.table, timeColumn);
      const { failure, uuid } = index.textOf(members[slot]!.reduce((a, b) => (order(a, b) > 0 ? b : a)));
      Object.assign(group, { failure, example: uuid });
    }
    return metrics ? Object.assign(group, metricsOf(index.table, members[slot]!)) : group;
  });
  return { groups, total: present.length };
}
