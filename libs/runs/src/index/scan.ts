import { BLOCK_ROWS } from './run-table.js';
import type { RunTable, TimeColumn } from './run-table.js';

export interface Mask {
  codes: Uint32Array;
  allowed: Uint8Array;
}

export interface Selection {
  timeColumn: TimeColumn;
  from: number;
  to: number;
  /** By `state` byte, and by scope. Access is part of `scopes`, so nothing downstream ever meets a hidden row. */
  states: Uint8Array;
  scopes: Uint8Array;
  masks: Mask[];
  /** Tests too rare to deserve a loop of their own. */
  tests: ((id: number) => boolean)[];
}

let scratch = new Uint32Array(0);

// The loops below write each id and then step on by 0 or 1, which leaves the processor no branch to mispredict.

function keepByMask(ids: Uint32Array, from: number, to: number, { codes, allowed }: Mask): number {
  let kept = from;
  for (let i = from; i < to; i++) {
    const id = ids[i]!;
    ids[kept] = id;
    kept += allowed[codes[id]!]!;
  }
  return kept;
}

function keepByTime(ids: Uint32Array, from: number, to: number, times: Float64Array, min: number, max: number): number {
  let kept = from;
  for (let i = from; i < to; i++) {
    const id = ids[i]!;
    ids[kept] = id;
    kept += Number(times[id]! >= min) & Number(times[id]! < max);
  }
  return kept;
}

function collect(
  table: RunTable,
  block: number,
  { states, scopes }: Selection,
  ids: Uint32Array,
  from: number,
): number {
  const { state, scope } = table.columns;
  let kept = from;
  for (let id = block * BLOCK_ROWS, end = Math.min(table.size, id + BLOCK_ROWS); id < end; id++) {
    ids[kept] = id;
    kept += states[state[id]!]! & scopes[scope[id]!]!;
  }
  return kept;
}

/** Drops from `ids`, in place, those that fail the test. */
export function keep(ids: Uint32Array, test: (id: number) => boolean): Uint32Array {
  let kept = 0;
  for (let i = 0; i < ids.length; i++) if (test(ids[i]!)) ids[kept++] = ids[i]!;
  return ids.subarray(0, kept);
}

/** The ids of the matching rows, or of at least `enough` of them. The array is overwritten by the next call. */
export function select(table: RunTable, selection: Selection, enough = Infinity): Uint32Array {
  if (scratch.length < table.capacity) scratch = new Uint32Array(table.capacity);
  const ids = scratch;
  const { timeColumn, from, to, masks, tests } = selection;
  const { min, max } = table.spans[timeColumn];
  let count = 0;
  for (let block = 0; block < min.length && count < enough; block++) {
    if (max[block]! < from || min[block]! >= to) continue;
    let end = collect(table, block, selection, ids, count);
    if (timeColumn === 'finishedAt' || min[block]! < from || max[block]! >= to) {
      end = keepByTime(ids, count, end, table.columns[timeColumn], from, to);
    }
    for (const mask of masks) end = keepByMask(ids, count, end, mask);
    for (const test of tests) end = count + keep(ids.subarray(count, end), test).length;
    count = end;
  }
  return ids.subarray(0, count);
}

/** Where a row stands in a list: its time, its run, its attempt. */
export type Place = [time: number, run: number, attempt: number];

export function placeOf({ columns }: RunTable, timeColumn: TimeColumn, id: number): Place {
  return [columns[timeColumn][id]!, columns.run[id]!, columns.attempt[id]!];
}

/** Those of the rows that come after a place, newest first. */
export function after(table: RunTable, timeColumn: TimeColumn, ids: Uint32Array, place: Place): Uint32Array {
  const { [timeColumn]: time, run, attempt } = table.columns;
  return keep(ids, (id) => (time[id]! - place[0] || run[id]! - place[1] || attempt[id]! - place[2]) < 0);
}

/** The `count` newest of the rows, newest first. */
export function newest(table: RunTable, timeColumn: TimeColumn, ids: Uint32Array, count: number): number[] {
  const { [timeColumn]: time, run, attempt } = table.columns;
  const order = (a: number, b: number): number => time[b]! - time[a]! || run[b]! - run[a]! || attempt[b]! - attempt[a]!;
  // Runs mostly arrive in order of time, one way or the other. From the newer end, few rows pass the cut-off.
  const backward = time[ids[0]!]! <= time[ids.at(-1)!]!;
  let best: number[] = [];
  let cutOff = -Infinity;
  for (let i = 0; i < ids.length; i++) {
    const id = ids[backward ? ids.length - 1 - i : i]!;
    if (time[id]! < cutOff || best.push(id) < count + Math.max(64, count / 2)) continue;
    best = best.toSorted(order).slice(0, count);
    cutOff = time[best.at(-1)!]!;
  }
  return best.toSorted(order).slice(0, count);
}
