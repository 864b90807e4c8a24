import type { RunIndex } from '../index/run-index.js';
import { STATUS_BITS } from '../index/run-table.js';
import type { RunTable } from '../index/run-table.js';
import { newestFirst } from '../index/scan.js';
import { RUN_STATUSES } from '../statuses.js';

const COMPLETED = RUN_STATUSES.indexOf('Completed');

export const isCompleted = ({ columns }: RunTable, id: number): boolean =>
  (columns.state[id]! & STATUS_BITS) === COMPLETED;

/** The rows that bear on one attempt. They are all of its process and entity, so whoever sees it sees them. */
export interface Lineage {
  /** The latest success before it: on its branch, or else on any. */
  lastSuccess?: number;
  /** The latest success after it, on its branch. */
  laterSuccess?: number;
  /** A success of the same run, or with the same inputs. */
  twin?: number;
  /** How many attempts in a row before it had the same failure and the same inputs. */
  streak: number;
}

export function lineageOf({ table }: RunIndex, id: number): Lineage {
  const { scope, process, branch, inputs, run, failure, attempt, time } = table.columns;
  const byTime = newestFirst(table, 'time');
  // Attempts of one run follow their numbers, whatever their reported times say.
  const order = (a: number, b: number): number => (run[a] === run[b] ? attempt[b]! - attempt[a]! : byTime(a, b));
  const newer = (best: number | undefined, other: number): number =>
    best !== undefined && order(best, other) < 0 ? best : other;
  const isAlike = (other: number): boolean =>
    (inputs[id] !== 0 || run[other] === run[id]) && inputs[other] === inputs[id];
  // Of two runs that began together, neither supersedes the other.
  const isLater = (other: number): boolean =>
    run[other] === run[id] ? order(other, id) < 0 : time[other]! > time[id]!;
  const found: Omit<Lineage, 'streak'> = {};
  let [onAnyBranch, lastOther]: (number | undefined)[] = [];
  const repeats: number[] = [];
  for (const other of table.rowsByScope.of(scope[id]!)) {
    if (other === id || process[other] !== process[id]) continue;
    // Runs that name no process are not known to be of the same one.
    if (process[id] === 0 && run[other] !== run[id]) continue;
    const [before, sameBranch] = [!isLater(other), branch[other] === branch[id]];
    if (isCompleted(table, other)) {
      if (before) onAnyBranch = newer(onAnyBranch, other);
      if (sameBranch && before) found.lastSuccess = newer(found.lastSuccess, other);
      if (sameBranch && !before) found.laterSuccess = newer(found.laterSuccess, other);
      if (isAlike(other)) found.twin = newer(found.twin, other);
    }
    if (order(other, id) < 0 || !isAlike(other)) continue;
    if (failure[other] === failure[id]) repeats.push(other);
    else if (failure[other] !== 0 || isCompleted(table, other)) lastOther = newer(lastOther, other);
  }
  const streak = repeats.filter((other) => lastOther === undefined || order(other, lastOther) < 0).length;
  return { ...found, lastSuccess: found.lastSuccess ?? onAnyBranch, streak };
}
