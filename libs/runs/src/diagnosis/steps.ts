import { shorten } from '#evidence/clean';
import { isoTime } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import { lineOf } from '../state/failure.js';
import { ancestorsOf, stepStatus, tellingTry, triesOf } from '../state/progress.js';
import { compareText } from '../state/run-state.js';
import type { Attempt, Step } from '../state/run-state.js';
import { isStepFailure } from '../statuses.js';
import type { StepStatus } from '../statuses.js';

const ERROR_LENGTH = 200;
const ids = new Intl.Collator('en', { numeric: true });

export interface StepRow {
  element: string;
  status: StepStatus;
  attempts: number;
  startedAt: string | null;
  finishedAt: string | null;
  /** Of its last failed try, and of its first where that differs. They stay after a later try succeeds. */
  error?: string;
  firstError?: string;
}

export interface Waiting {
  kind: 'approval' | 'timer' | 'retry';
  element: string;
  since: string;
  until: string | null;
  /** For an approval: whom it is asked of. */
  from?: unknown;
  /** For a retry: the try that comes next. */
  attempt?: number;
}

export type NameOf = (step: Step) => string;

/** In the order they began, each after the step that holds it. */
export function stepsInOrder(attempt: Attempt): Step[] {
  const endOf = (step: Step): number => step.latest.finish?.at ?? Number.MAX_VALUE;
  const siblings = (a: Step, b: Step): number =>
    a.firstAt - b.firstAt || endOf(a) - endOf(b) || ids.compare(a.id, b.id) || compareText(a.id, b.id);
  return [...attempt.steps.values()]
    .map((step) => [...ancestorsOf(attempt, step).toReversed(), step])
    .toSorted((a, b) => {
      const fork = a.findIndex((step, depth) => step !== b[depth]);
      return fork >= 0 && fork < b.length ? siblings(a[fork]!, b[fork]!) : a.length - b.length;
    })
    .map((path) => path.at(-1)!);
}

/** The reported errors of the step's failed tries, in order. */
export function errorsOf(step: Step): string[] {
  return triesOf(step).flatMap(({ finish }) => (isStepFailure(finish?.status) && lineOf(finish?.message)) || []);
}

export function stepRow(attempt: Attempt, step: Step, nameOf: NameOf): StepRow {
  const errors = errorsOf(step).map((error) => shorten(error, ERROR_LENGTH));
  return {
    element: nameOf(step),
    status: stepStatus(attempt, step),
    attempts: tellingTry(step).number,
    startedAt: isoTime(triesOf(step)[0]!.startedAt),
    finishedAt: isoTime((attempt.finish ? tellingTry(step) : step.latest).finish?.at),
    ...(errors.length > 0 && { error: errors.at(-1) }),
    ...(errors[0] !== errors.at(-1) && { firstError: errors[0] }),
  };
}

function timeIn(facts: JsonObject = {}): string | null {
  const time = facts.until ?? facts.fireAt ?? facts.dueAt ?? facts.expiresAt;
  return typeof time === 'string' ? isoTime(Date.parse(time)) : null;
}

export function waitOf(attempt: Attempt, step: Step, nameOf: NameOf): Waiting | undefined {
  const { approval, timer, latest } = step;
  const status = stepStatus(attempt, step);
  const wait = (kind: Waiting['kind'], at: number, until: string | null): Waiting => ({
    kind,
    element: nameOf(step),
    since: isoTime(at),
    until,
  });
  if (status === 'Unapproved' && approval) {
    return {
      ...wait('approval', approval.at, timeIn(approval.facts)),
      from: approval.facts?.approvers ?? approval.facts?.from ?? null,
    };
  }
  if (status === 'Waiting' && timer) return wait('timer', timer.at, timeIn(timer.facts));
  if (status === 'Retrying' && latest.retry)
    return { ...wait('retry', latest.retry.at, latest.retry.nextAt ?? null), attempt: latest.number };
  return undefined;
}
