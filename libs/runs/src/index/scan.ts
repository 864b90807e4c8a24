import { BLOCK_ROWS, BLOCK_WORDS, RowSet } from './row-set.js';
import type { RunTable, TimeColumn } from './run-table.js';

export interface Mask {
  codes: Uint32Array;
  allowed: Uint8Array;
}

export interface Selection {
  timeColumn: TimeColumn;
  from: number;
  to: number;
  /** Tests the `state` byte. */
  state(this: void, state: number): boolean;
  /** By scope. Access is part of the scan, so nothing downstream ever meets a hidden row. */
  visible: Uint8Array;
  masks: Mask[];
  /** Tests too rare to deserve a loop of their own. */
  tests: ((id: number) => boolean)[];
}

/** The rows that a caller sees, with the version of each block that they were worked out for. */
const seenRows = new WeakMap<Uint8Array, { rows: RowSet; versions: number[] }>();

function addShared({ bits }: RowSet, block: number, a: Int32Array, b: Int32Array): void {
  for (let word = block * BLOCK_WORDS, end = word + BLOCK_WORDS; word < end; word++) bits[word]! |= a[word]! & b[word]!;
}

function keepByMask({ bits }: RowSet, block: number, { codes, allowed }: Mask): void {
  for (let word = block * BLOCK_WORDS, end = word + BLOCK_WORDS; word < end; word++) {
    let kept = 0;
    for (let left = bits[word]!; left !== 0; left &= left - 1) {
      const bit = 31 - Math.clz32(left & -left);
      kept |= allowed[codes[word * 32 + bit]!]! << bit;
    }
    bits[word] = kept;
  }
}

function keepByTest(rows: RowSet, block: number, test: (id: number) => boolean): void {
  const ids = rows.idsIn(block);
  for (let i = 0; i < ids.length; i++) if (!test(ids[i]!)) rows.put(ids[i]!, false);
}

function visibleRows(table: RunTable, visible: Uint8Array, blocks: number[]): Int32Array {
  const seen = seenRows.get(visible) ?? { rows: new RowSet(0), versions: [] };
  seenRows.set(visible, seen);
  if (seen.rows.blocks < table.blocks) seen.rows = seen.rows.grownTo(table.capacity / BLOCK_ROWS);
  for (const block of blocks) {
    if (seen.versions[block] === table.scopeVersions[block]) continue;
    seen.rows.bits.fill(-1, block * BLOCK_WORDS, (block + 1) * BLOCK_WORDS);
    keepByMask(seen.rows, block, { codes: table.columns.scope, allowed: visible });
    seen.versions[block] = table.scopeVersions[block]!;
  }
  return seen.rows.bits;
}

/** The matching rows. With `firstOnly`, it stops at the first block that has any. */
export function select(table: RunTable, selection: Selection, firstOnly = false): RowSet {
  const { timeColumn, from, to, masks, tests } = selection;
  const { min, max } = table.spans[timeColumn];
  const times = table.columns[timeColumn];
  const rows = new RowSet(table.blocks);
  const states = [...table.rowsByState].flatMap(([state, { bits }]) => (selection.state(state) ? [bits] : []));
  const blocks: number[] = [];
  for (let block = 0; block < min.length && states.length > 0; block++) {
    if (max[block]! >= from && min[block]! < to) blocks.push(block);
  }
  const visible = visibleRows(table, selection.visible, blocks);
  const inWindow = (id: number): boolean => times[id]! >= from && times[id]! < to;

  for (const block of blocks) {
    for (const own of states) addShared(rows, block, own, visible);
    for (const mask of masks) keepByMask(rows, block, mask);
    if (timeColumn === 'finishedAt' || min[block]! < from || max[block]! >= to) keepByTest(rows, block, inWindow);
    for (const test of tests) keepByTest(rows, block, test);
    if (firstOnly && rows.hasAnyIn(block)) break;
  }
  return rows;
}

/** Whether `select` would give this row, whatever its time. */
export function isSelected({ columns }: RunTable, { state, visible, masks, tests }: Selection, id: number): boolean {
  return (
    visible[columns.scope[id]!] === 1 &&
    state(columns.state[id]!) &&
    masks.every(({ codes, allowed }) => allowed[codes[id]!] === 1) &&
    tests.every((test) => test(id))
  );
}

/** Where a row stands in a list: its time, its run, its attempt. */
export type Place = [time: number, run: number, attempt: number];

export function placeOf({ columns }: RunTable, timeColumn: TimeColumn, id: number): Place {
  return [columns[timeColumn][id]!, columns.run[id]!, columns.attempt[id]!];
}

/** Leaves the rows that come after a place, newest first. */
export function keepAfter(table: RunTable, timeColumn: TimeColumn, rows: RowSet, place: Place): void {
  const { [timeColumn]: time, run, attempt } = table.columns;
  const isAfter = (id: number): boolean => (time[id]! - place[0] || run[id]! - place[1] || attempt[id]! - place[2]) < 0;
  table.spans[timeColumn].max.forEach((latest, block) => latest >= place[0] && keepByTest(rows, block, isAfter));
}

export function newestFirst({ columns }: RunTable, timeColumn: TimeColumn): (a: number, b: number) => number {
  const { [timeColumn]: time, run, attempt } = columns;
  return (a, b) => time[b]! - time[a]! || run[b]! - run[a]! || attempt[b]! - attempt[a]!;
}

/** The `count` newest of the rows, newest first. Blocks are read from the latest, until none can hold a newer row. */
export function newest(table: RunTable, timeColumn: TimeColumn, rows: RowSet, count: number): number[] {
  const time = table.columns[timeColumn];
  const { max } = table.spans[timeColumn];
  const order = newestFirst(table, timeColumn);
  const blocks = [...max.keys()].filter((block) => rows.hasAnyIn(block)).toSorted((a, b) => max[b]! - max[a]!);
  let best: number[] = [];
  let cutOff = -Infinity;
  for (const block of blocks) {
    if (max[block]! < cutOff) break;
    const ids = rows.idsIn(block);
    for (let i = ids.length - 1; i >= 0; i--) {
      if (time[ids[i]!]! < cutOff || best.push(ids[i]!) < count + Math.max(64, count / 2)) continue;
      best = best.toSorted(order).slice(0, count);
      cutOff = time[best.at(-1)!]!;
    }
  }
  return best.toSorted(order).slice(0, count);
}
