import { inputsOf } from './inputs.js';
import { ancestorsOf } from './progress.js';
import type { Attempt, RunState, Step } from './run-state.js';

export interface Whole {
  /** The attempt, with the steps that it kept before its own. */
  attempt: Attempt;
  /** By step id: the attempt in which a kept step ran. */
  keptFrom: Map<string, number>;
}

/** The ended steps that a retry does not do again. A loop that broke off goes on from its last round. */
function keptOf(before: Attempt, redo: string[]): Step[] {
  const steps = [...before.steps.values()];
  const lastRounds = new Map(steps.map((step) => [step.id.replace(/\[.*/, ''), step]));
  const again = new Set(redo.map((element) => lastRounds.get(element)));
  const startsOver = (loop: Step): boolean => again.has(loop) && loop.latest.finish?.status === 'Success';
  return steps.filter((step) => step.latest.finish && !again.has(step) && !ancestorsOf(before, step).some(startsOver));
}

/** A retry by the engine has no events of the steps that it keeps, although they are part of its outcome. */
export function withKeptSteps(run: RunState, attempt: Attempt): Whole {
  const redo = inputsOf(run, attempt).start?.redo;
  const earlier = redo && run.attempts.get(attempt.number - 1);
  if (!earlier) return { attempt, keptFrom: new Map() };
  const before = withKeptSteps(run, earlier);
  const kept = keptOf(before.attempt, redo).filter(({ id }) => !attempt.steps.has(id));
  const steps = new Map([
    ...kept.map((step, i) => [step.id, { ...step, order: i - kept.length }] as const),
    ...attempt.steps,
  ]);
  return {
    attempt: { ...attempt, steps },
    keptFrom: new Map(kept.map(({ id }) => [id, before.keptFrom.get(id) ?? earlier.number])),
  };
}
