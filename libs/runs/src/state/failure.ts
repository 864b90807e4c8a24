import { constants } from 'node:os';
import { categoryOf } from '#evidence/category';
import type { Category } from '#evidence/category';
import { linesOf, shorten } from '#evidence/clean';
import { fingerprintOf } from '#evidence/fingerprint';
import { TELLING, saysNothing, scoreLine } from '#evidence/line-kinds';
import { LogReader } from '#evidence/log-reader';
import { logStreamOf } from '../logs/step-log.js';
import { purgeOf } from '../retention/evolve-removed.js';
import { FAILED_RUN_STATUSES, isStepFailure } from '../statuses.js';
import { ancestorsOf, elementNames, hasBegun, innermost, tellingTry, triesOf } from './progress.js';
import { compareText } from './final-of.js';
import { describe } from './run-state.js';
import type { Attempt, RunState, Step, Try } from './run-state.js';

const MESSAGE_LENGTH = 400;
const BRIEF_MESSAGE_LENGTH = 40;
const EXIT_CODE = /\bexit(?:ed with)? (?:code|status):? (\d{1,3})\b/i;
const EXTERNAL_SIGNALS = /SIG(?:TERM|KILL|INT|HUP)/;
const ENDS_PROCESSES: readonly Category[] = ['evicted', 'out of memory', 'timeout', 'disk'];

export interface Culprit {
  step: Step;
  try: Try;
  /** The step's own log, or else that of the nearest step around it. */
  log?: { stream: string; step: Step };
}

export interface Failure {
  culprit: Culprit | undefined;
  element: string | null;
  message: string | null;
  finalMessage: string | null;
  /** Whether `message` gives a cause, and not just the fact of failing. */
  explained: boolean;
  fingerprint: string;
  category: Category;
}

function lastFinished(step: Step): Try | undefined {
  return step.latest.finish ? step.latest : triesOf(step).findLast(({ finish }) => finish);
}

/** The first cause: the innermost failed step that ended first, leaving aside failures that the run carried on from. */
function failedStep(attempt: Attempt): Step | undefined {
  const stated = attempt.steps.get(attempt.finish?.cause ?? '');
  if (stated && lastFinished(stated)) return stated;
  const failed = [...attempt.troubled].filter((step) => isStepFailure(lastFinished(step)?.finish?.status));
  const fatal = failed.filter((step) =>
    [step, ...ancestorsOf(attempt, step)].every(
      ({ latest: { finish } }) => !finish?.tolerated && finish?.status !== 'Success',
    ),
  );
  // What another system calls allowed to fail did not fail its run, even if the step that did was not reported.
  const mayBlame = (step: Step): boolean =>
    attempt.executed !== undefined ||
    attempt.finish?.status === 'Partially Completed' ||
    !lastFinished(step)!.finish!.tolerated;
  const endOf = (step: Step): number => lastFinished(step)!.finish!.at;
  return innermost(attempt, fatal.length > 0 ? fatal : failed.filter(mayBlame)).toSorted(
    (a, b) => endOf(a) - endOf(b) || a.firstAt - b.firstAt || a.order - b.order || compareText(a.id, b.id),
  )[0];
}

/** A run that ran out of time did so in the step that was cut off, if there is just one. */
function interruptedStep(attempt: Attempt): Step | undefined {
  if (attempt.finish?.status !== 'Timeout') return undefined;
  const cut = [...attempt.steps.values()].filter(
    ({ latest }) =>
      (latest.startedAt !== undefined || attempt.executed) && (latest.finish?.status ?? 'Cancelled') === 'Cancelled',
  );
  const [only, another] = innermost(attempt, cut);
  return another ? undefined : only;
}

export function logOf(run: RunState, attempt: Attempt, step: Step, own: Try): Culprit['log'] {
  for (const holder of [step, ...ancestorsOf(attempt, step)]) {
    const { number, logStartedAt } = holder === step ? own : tellingTry(holder);
    if (logStartedAt !== undefined)
      return { stream: logStreamOf(run.uuid, attempt.logsOf ?? attempt.number, holder.id, number), step: holder };
  }
  return undefined;
}

export function culpritOf(run: RunState, attempt: Attempt): Culprit | undefined {
  if (!attempt.finish || !FAILED_RUN_STATUSES.includes(attempt.finish.status)) return undefined;
  // When the engine ends a run itself, a failure that the run had got past is not the reason.
  const failed = attempt.executed && attempt.finish.message ? undefined : failedStep(attempt);
  const step = failed ?? interruptedStep(attempt);
  if (!step) return undefined;
  const own = failed ? lastFinished(step)! : (triesOf(step).findLast(hasBegun) ?? step.latest);
  return { step, try: own, log: logOf(run, attempt, step, own) };
}

/** The line to quote from a reported message, which may be a whole stack trace. */
export function lineOf(message: string | undefined): string | undefined {
  const lines = linesOf(message ?? '').filter((line) => line.trim());
  const line = (lines.length > 1 && new LogReader().push(message ?? '').result().message) || lines[0];
  return line && shorten(line.trim(), MESSAGE_LENGTH);
}

function describeExit(exitCode: number | undefined): string | undefined {
  if (!exitCode) return undefined;
  const signal = Object.entries(constants.signals).find(([, number]) => number === exitCode - 128);
  return signal ? `Terminated by ${signal[0]} (exit code ${exitCode})` : `Exited with code ${exitCode}`;
}

/** The step's own words come first, unless they are a few vague ones and its log has a clear error. */
function causeOf(
  own: string | undefined,
  logged: string | undefined,
  outer: (string | undefined)[],
): string | undefined {
  const vague =
    own !== undefined &&
    own.length < BRIEF_MESSAGE_LENGTH &&
    scoreLine(own) <= TELLING &&
    !(logged?.startsWith('Caused by: ') && logged.endsWith(own));
  const candidates = vague && logged && scoreLine(logged) > TELLING ? [logged] : [own, logged, ...outer];
  return candidates.find((line) => line && !saysNothing(line));
}

/** Why the attempt failed, or undefined if it did not. */
export function failureOf(run: RunState, attempt: Attempt): Failure | undefined {
  const { finish } = attempt;
  if (!finish || !FAILED_RUN_STATUSES.includes(finish.status)) return undefined;
  const culprit = culpritOf(run, attempt);
  const ending = culprit?.try.finish;
  const around = culprit ? ancestorsOf(attempt, culprit.step).map(({ latest }) => latest.finish?.message) : [];
  const reported = attempt.executed && finish.message ? [finish.message] : [ending?.message, ...around, finish.message];
  const [own, ...outer] = reported.map(lineOf);

  const timedOut = ending?.status === 'Timeout' || finish.status === 'Timeout';
  const exit = describeExit(ending?.exitCode ?? Number(EXIT_CODE.exec(own ?? '')?.[1]));
  const signalled = exit?.startsWith('Terminated') ? exit : undefined;
  const stream = culprit?.log?.stream ?? '';
  const finding = run.removed?.logs.get(stream)?.reason === 'purged' ? undefined : run.findings.get(stream);
  const logged = finding?.message ?? undefined;
  // What a process said before a signal ended it does not say who sent the signal, or why.
  const relevant =
    !signalled || ENDS_PROCESSES.includes(finding?.category ?? 'unknown') || !EXTERNAL_SIGNALS.test(signalled);
  const cause = causeOf(own, relevant ? logged : undefined, outer);
  const unsaid = purgeOf(run, attempt.number) ? 'Its reason was purged' : null;
  const message = cause ?? signalled ?? own ?? exit ?? outer.find(Boolean) ?? (timedOut ? 'Timed out' : unsaid);
  const element = culprit ? elementNames(attempt)(culprit.step) : null;
  const stated = categoryOf(cause ?? '');
  const category = stated === 'unknown' && relevant ? (finding?.category ?? stated) : stated;
  return {
    culprit,
    element,
    message,
    finalMessage: reported.find(Boolean) ?? null,
    explained: cause !== undefined,
    // "Exited with code 1" is said of many failures, so with no cause the place tells them apart.
    fingerprint: cause ? fingerprintOf(cause) : fingerprintOf(`${element} ${message}`, describe(run).process),
    category: category === 'unknown' && timedOut ? 'timeout' : category,
  };
}

export function failureLine({ element, message }: Failure, length: number): string | null {
  if (element === null) return message && shorten(message, length);
  return shorten(`${shorten(element, 60)}: ${message ?? 'no reason was reported'}`, length);
}
