import { shorten } from '#evidence/clean';
import { RowSet } from '../index/row-set.js';
import type { RunTable } from '../index/run-table.js';
import { aftermathOf } from './incidents.js';
import type { Aftermath } from './incidents.js';

export const FLAKY_NAME_LENGTH = 100;

/** Each row with a step that failed and also passed with nothing changed: on a retry, or in another attempt. */
export function flakesOf(
  { columns: { step, retriedStep } }: RunTable,
  all: RowSet,
  failed: Uint32Array,
  { isFlaky }: Aftermath,
): [id: number, step: number][] {
  const flakes: [number, number][] = [];
  for (const id of failed)
    if (step[id] !== 0 && step[id] !== retriedStep[id] && isFlaky(id)) flakes.push([id, step[id]!]);
  all.forEachBlock((ids) => {
    for (let i = 0; i < ids.length; i++) if (retriedStep[ids[i]!] !== 0) flakes.push([ids[i]!, retriedStep[ids[i]!]!]);
  });
  return flakes;
}

/** Those of the rows in which one of these steps was flaky. A long name may be given as the report shortens it. */
export function flakyRows(table: RunTable, rows: RowSet, names: string[]): RowSet {
  const failed = rows.ids().filter((id) => table.columns.failure[id] !== 0);
  const kept = new RowSet(rows.blocks);
  for (const [id, code] of flakesOf(table, rows, failed, aftermathOf(table, failed))) {
    const name = table.words.step.words[code]!;
    if (names.includes(name) || names.includes(shorten(name, FLAKY_NAME_LENGTH))) kept.put(id, true);
  }
  return kept;
}
