import { logOf } from '../state/failure.js';
import { elementNames, tellingTry } from '../state/progress.js';
import type { Step } from '../state/run-state.js';
import type { Side } from './differences.js';

/** The stream of the baseline's log for the same step. Steps are matched by name: their ids may differ in every run. */
export function baselineLogOf({ run, attempt }: Side, side: Side, step: Step): string | undefined {
  const [wanted, nameOf] = [elementNames(side.attempt)(step), elementNames(attempt)];
  const same = [...attempt.steps.values()].find((other) => nameOf(other) === wanted);
  const stream = same && logOf(run, attempt, same, tellingTry(same))?.stream;
  return run.removed?.logs.has(stream ?? '') ? undefined : stream;
}
