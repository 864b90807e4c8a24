import { ambiguous, notFound } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { culpritOf, logOf } from '../state/failure.js';
import { elementNames, ordinalOf, tellingTry, triesOf } from '../state/progress.js';
import { compareText } from '../state/final-of.js';
import type { Attempt, RunState, Step, Try } from '../state/run-state.js';

export interface ChosenLog {
  stream: string;
  step: Step;
  element: string;
  stepAttempt: number;
  ended: boolean;
}

function loggedTry(step: Step): Try | undefined {
  return triesOf(step).findLast(({ logStartedAt }) => logStartedAt !== undefined);
}

/** The steps that have a log, the one that began last first. */
export function loggedSteps(attempt: Attempt): Step[] {
  const began = (step: Step): number => loggedTry(step)!.logStartedAt!;
  return [...attempt.steps.values()]
    .filter(loggedTry)
    .toSorted((a, b) => began(b) - began(a) || compareText(a.id, b.id));
}

export function stepNamed(attempt: Attempt, element: string): Step {
  const nameOf = elementNames(attempt);
  const steps = [...attempt.steps.values()];
  const wanted = element.toLowerCase();
  const tests = [
    (step: Step): boolean => nameOf(step) === element || step.id === element,
    (step: Step): boolean => (step.title ?? step.id).toLowerCase() === wanted,
    (step: Step): boolean => nameOf(step).toLowerCase().endsWith(` / ${wanted}`),
  ];
  const matches = tests.map((test) => steps.filter(test)).find((found) => found.length > 0) ?? [];
  if (matches.length > 1) throw ambiguous('Element', element, matches.map(nameOf));
  if (!matches[0]) throw notFound('Element', element, suggest(element, steps.map(nameOf)));
  return matches[0];
}

/** The named step's log; by default the failed step's, or else the latest. Undefined where none was reported. */
export function chooseLog(
  run: RunState,
  attempt: Attempt,
  element?: string,
  stepAttempt?: number,
): ChosenLog | undefined {
  const culprit = culpritOf(run, attempt);
  const step = element === undefined ? (culprit?.log?.step ?? loggedSteps(attempt)[0]) : stepNamed(attempt, element);
  if (!step) return undefined;
  const usual =
    (step === culprit?.step && culprit.try.logStartedAt !== undefined ? culprit.try : loggedTry(step)) ??
    tellingTry(step);
  const own = stepAttempt === undefined ? usual : triesOf(step).find((one) => ordinalOf(step, one) === stepAttempt);
  if (!own) {
    const known = triesOf(step).map((one) => ordinalOf(step, one));
    throw notFound('Step attempt', String(stepAttempt), `The recorded ones run from ${known[0]} to ${known.at(-1)}.`);
  }
  const log = logOf(run, attempt, step, own);
  if (!log) return undefined;
  const holder = log.step === step ? own : tellingTry(log.step);
  const ended = attempt.finish !== undefined || holder.finish !== undefined;
  return {
    stream: log.stream,
    step: log.step,
    element: elementNames(attempt)(log.step),
    stepAttempt: ordinalOf(log.step, holder),
    ended,
  };
}
