import { MENDED } from '../index/run-table.js';
import type { RunTable } from '../index/run-table.js';
import { newestFirst } from '../index/scan.js';
import { compareText } from '../state/final-of.js';
import { isCompleted } from './lineage.js';

/** The failed attempts with one fingerprint. */
export interface Incident {
  code: number;
  rows: number[];
  /** How many of them no success has followed, and how many have a success with the same inputs. */
  open: number;
  flaky: number;
  /** The newest that is open, or else the newest. */
  example: number;
}

export interface Aftermath {
  isOpen(this: void, id: number): boolean;
  isFlaky(this: void, id: number): boolean;
}

/** What the successes of the same process and entity say about these failed rows. Each entity's rows are read once. */
export function aftermathOf(table: RunTable, failed: Uint32Array): Aftermath {
  const { scope, process, branch, inputs, time, state, run } = table.columns;
  const keyOf = (id: number, column: Uint32Array): number => process[id]! * 2 ** 32 + column[id]!;
  const byScope = new Map<number, number[]>();
  for (const id of failed) if (!byScope.get(scope[id]!)?.push(id)) byScope.set(scope[id]!, [id]);
  const [open, flaky] = [new Set<number>(), new Set<number>()];
  const wanted = new Int32Array(table.words.process.size).fill(-1);
  for (const [code, ids] of byScope) {
    for (const id of ids) wanted[process[id]!] = code;
    const [latest, passed, passedRuns] = [new Map<number, number>(), new Set<number>(), new Set<number>()];
    for (const other of table.rowsByScope.of(code)) {
      if (wanted[process[other]!] !== code || !isCompleted(table, other)) continue;
      if (inputs[other] === 0) passedRuns.add(run[other]!);
      if (process[other] === 0) continue;
      latest.set(keyOf(other, branch), Math.max(time[other]!, latest.get(keyOf(other, branch)) ?? 0));
      if (inputs[other] !== 0) passed.add(keyOf(other, inputs));
    }
    for (const id of ids) {
      const rerunToSuccess = (state[id]! & MENDED) !== 0;
      if (!rerunToSuccess && (latest.get(keyOf(id, branch)) ?? 0) <= time[id]!) open.add(id);
      if (passed.has(keyOf(id, inputs)) || (inputs[id] === 0 && passedRuns.has(run[id]!))) flaky.add(id);
    }
  }
  return { isOpen: (id) => open.has(id), isFlaky: (id) => flaky.has(id) };
}

/** Those that are not mended come first, and then the most frequent. */
export function incidentsOf(table: RunTable, failed: Uint32Array, { isOpen, isFlaky }: Aftermath): Incident[] {
  const order = newestFirst(table, 'time');
  const incidents = new Map<number, Incident>();
  for (const id of failed) {
    const code = table.columns.failure[id]!;
    const incident = incidents.get(code) ?? { code, rows: [], open: 0, flaky: 0, example: id };
    incidents.set(code, incident);
    incident.rows.push(id);
    incident.open += Number(isOpen(id));
    incident.flaky += Number(isFlaky(id));
    if ((Number(isOpen(incident.example)) - Number(isOpen(id)) || order(id, incident.example)) < 0)
      incident.example = id;
  }
  const { words } = table.words.failure;
  return [...incidents.values()].toSorted(
    (a, b) =>
      Number(b.open > 0) - Number(a.open > 0) ||
      b.rows.length - a.rows.length ||
      order(a.example, b.example) ||
      compareText(words[a.code]!, words[b.code]!),
  );
}

/** The values that come most often, with their counts. */
export function commonest<Value extends string>(values: Iterable<Value | null | undefined>): [Value, number][] {
  const counts = new Map<Value, number>();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].toSorted((a, b) => b[1] - a[1] || compareText(a[0], b[0]));
}
