import { shorten } from '#evidence/clean';
import { isoTime } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import type { Ask } from '../state/executed.js';
import { lineOf } from '../state/failure.js';
import { ancestorsOf, awaitsWorker, ordinalOf, stepStatus, tellingTry, triesOf } from '../state/progress.js';
import { compareText } from '../state/final-of.js';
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
  /** For a step that a retry kept: the attempt in which it ran. */
  keptFrom?: number;
}

export interface Waiting {
  kind: 'approval' | 'decision' | 'settlement' | 'timer' | 'retry' | 'resume' | 'worker';
  /** Left out where the whole run waits. */
  element?: string;
  since: string;
  until: string | null;
  /** For an approval or a decision: whom it is asked of. */
  from?: unknown;
  approvedBy?: string[];
  question?: string;
  answers?: string[];
  /** For a retry: the try that comes next. */
  attempt?: number;
}

export type NameOf = (step: Step) => string;

/** In the order they began, each after the step that holds it. */
export function stepsInOrder(attempt: Attempt): Step[] {
  const endOf = (step: Step): number => step.latest.finish?.at ?? Number.MAX_VALUE;
  const siblings = (a: Step, b: Step): number =>
    a.order - b.order ||
    a.firstAt - b.firstAt ||
    endOf(a) - endOf(b) ||
    ids.compare(a.id, b.id) ||
    compareText(a.id, b.id);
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

export function stepRow(attempt: Attempt, step: Step, nameOf: NameOf, keptFrom?: number): StepRow {
  const errors = errorsOf(step).map((error) => shorten(error, ERROR_LENGTH));
  return {
    element: nameOf(step),
    status: stepStatus(attempt, step),
    attempts: ordinalOf(step, tellingTry(step)),
    startedAt: isoTime(triesOf(step)[0]!.startedAt),
    finishedAt: isoTime((attempt.finish ? tellingTry(step) : step.latest).finish?.at),
    ...(errors.length > 0 && { error: errors.at(-1) }),
    ...(errors[0] !== errors.at(-1) && { firstError: errors[0] }),
    ...(keptFrom !== undefined && { keptFrom }),
  };
}

function timeIn(facts: JsonObject = {}): string | null {
  const time = facts.until ?? facts.fireAt ?? facts.dueAt ?? facts.expiresAt;
  return typeof time === 'string' ? isoTime(Date.parse(time)) : null;
}

function askFacts(ask: Ask): Partial<Waiting> {
  if (ask.kind === 'approval') return { until: ask.until ?? null, from: ask.approvers, approvedBy: ask.approvedBy };
  return ask.kind === 'decision'
    ? { from: ask.approvers, question: ask.question && shorten(ask.question, 500), answers: ask.answers }
    : {};
}

/** What the run as a whole waits on, and then what each of the steps does. */
export function waitsOf(attempt: Attempt, steps: Step[], nameOf: NameOf): Waiting[] {
  const { paused, lastAt = 0 } = attempt.executed ?? {};
  const waits = attempt.finish ? [] : steps.flatMap((step) => waitOf(attempt, step, nameOf) ?? []);
  if (paused) return [{ kind: 'resume', since: isoTime(paused.at), until: null }, ...waits];
  return awaitsWorker(attempt) ? [{ kind: 'worker', since: isoTime(lastAt), until: null }] : waits;
}

function waitOf(attempt: Attempt, step: Step, nameOf: NameOf): Waiting | undefined {
  const { approval, timer, latest } = step;
  const status = stepStatus(attempt, step);
  const wait = (kind: Waiting['kind'], at: number, until: string | null): Waiting => ({
    kind,
    element: nameOf(step),
    since: isoTime(at),
    until,
  });
  const ask = attempt.executed?.asks.get(step.id);
  if (ask) return { ...wait(ask.kind, ask.at, null), ...askFacts(ask) };
  if (status === 'Unapproved' && approval) {
    return {
      ...wait('approval', approval.at, timeIn(approval.facts)),
      from: approval.facts?.approvers ?? approval.facts?.from ?? null,
    };
  }
  if (status === 'Waiting' && timer) return wait('timer', timer.at, timeIn(timer.facts));
  if (status === 'Retrying' && latest.retry)
    return { ...wait('retry', latest.retry.at, latest.retry.nextAt ?? null), attempt: ordinalOf(step, latest) };
  return undefined;
}
