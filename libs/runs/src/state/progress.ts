import type { Condition, RunStatus, StepStatus } from '../statuses.js';
import { compareText } from './final-of.js';
import type { Attempt, Step, Try } from './run-state.js';

const MAX_DEPTH = 32;
const ASKING = { approval: 'Unapproved', decision: 'Waiting', settlement: 'Unknown' } as const;

/** The step's parent, its parent's parent, and so on. Reported parents may form a ring, hence the bound. */
export function ancestorsOf(attempt: Attempt, step: Step): Step[] {
  const ancestors: Step[] = [];
  let parent = step.parent === undefined ? undefined : attempt.steps.get(step.parent);
  while (parent && parent !== step && ancestors.push(parent) < MAX_DEPTH) {
    parent = parent.parent === undefined ? undefined : attempt.steps.get(parent.parent);
  }
  return ancestors;
}

/** Those of the steps that contain none of the others. */
export function innermost(attempt: Attempt, steps: Step[]): Step[] {
  const outer = new Set(steps.flatMap((step) => ancestorsOf(attempt, step)));
  const inner = steps.filter((step) => !outer.has(step));
  return inner.length > 0 ? inner : steps;
}

export function triesOf(step: Step): Try[] {
  return [...step.tries.values()].toSorted((a, b) => a.number - b.number);
}

/** Which try of the step it is, from 1. */
export function ordinalOf(step: Step, own: Try): number {
  return step.uncounted ? triesOf(step).indexOf(own) + 1 : own.number;
}

export function hasBegun({ startedAt, logStartedAt, finish }: Try): boolean {
  return startedAt !== undefined || logStartedAt !== undefined || finish !== undefined;
}

/** The try that speaks for the step: its latest, unless that was only ever scheduled. */
export function tellingTry(step: Step): Try {
  return hasBegun(step.latest) ? step.latest : (triesOf(step).findLast(hasBegun) ?? step.latest);
}

function isWaiting(step: Step, since: number | undefined, endedAt: number | undefined): boolean {
  return since !== undefined && (endedAt ?? -1) < since && (step.latest.startedAt ?? -1) <= since;
}

export function stepStatus(attempt: Attempt, step: Step): StepStatus {
  const { latest } = step;
  if (latest.finish) return latest.finish.status;
  if (attempt.finish) return tellingTry(step).finish?.status ?? 'Unknown';
  const ask = attempt.executed?.asks.get(step.id);
  if (ask) return ASKING[ask.kind];
  if (isWaiting(step, step.approval?.at, step.decidedAt)) return 'Unapproved';
  if (isWaiting(step, step.timer?.at, step.firedAt)) return 'Waiting';
  if (hasBegun(latest)) return 'Running';
  return latest.retry ? 'Retrying' : 'Created';
}

/** Whether an executed run could go on, and nothing is there to take its next step. */
export function awaitsWorker(attempt: Attempt): boolean {
  const { executed } = attempt;
  if (!executed || executed.paused || attempt.finish) return false;
  for (const step of attempt.open)
    if (!executed.loops.has(step.id) && stepStatus(attempt, step) !== 'Created') return false;
  return true;
}

export function runStatus(attempt: Attempt): RunStatus {
  if (attempt.finish) return attempt.finish.status;
  if (attempt.executed?.paused) return 'Paused';
  if (awaitsWorker(attempt)) return attempt.steps.size > 0 ? 'Wait' : 'Created';
  const active = [...attempt.open].filter((step) => stepStatus(attempt, step) !== 'Created');
  const statuses = innermost(attempt, active).map((step) => stepStatus(attempt, step));
  if (statuses.some((status) => status === 'Running' || status === 'Retrying')) return 'Running';
  if (statuses.length > 0) return 'Wait';
  if (attempt.startStated || attempt.heartbeat) return 'Running';
  for (const { latest } of attempt.steps.values()) if (latest.finish && !latest.finish.inferred) return 'Running';
  return 'Created';
}

/** The conditions that follow from the events alone. `lost` also needs the clock: see leaseOf. */
export function conditionsOf(attempt: Attempt): Condition[] {
  if (attempt.finish) return [];
  const open = [...attempt.open];
  const conditions: Condition[] = [];
  if (attempt.number > 1 || open.some((step) => ordinalOf(step, step.latest) > 1 || step.latest.retry))
    conditions.push('retrying');
  const asked = [...(attempt.executed?.asks.values() ?? [])].map(({ kind }) => kind);
  if (asked.includes('decision') || open.some((step) => stepStatus(attempt, step) === 'Unapproved'))
    conditions.push('awaitingApproval');
  if (asked.includes('settlement')) conditions.push('inDoubt');
  return conditions;
}

/** When the run counts as lost if nothing more is heard. Infinity for a run that holds no lease. */
export function leaseOf(attempt: Attempt): number {
  return attempt.finish ? Infinity : (attempt.heartbeat?.leaseUntil ?? Infinity);
}

/** Null where either end is unknown, or the clocks disagree about which came first. */
export function durationOf(startedAt: number | undefined, finishedAt: number | undefined): number | null {
  const duration = (finishedAt ?? NaN) - (startedAt ?? NaN);
  return duration >= 0 ? duration : null;
}

/** What answers call each step: its title, with its id as well where titles repeat. */
export function elementNames(attempt: Attempt): (step: Step) => string {
  let uses: Map<string, number> | undefined;
  return ({ id, title }) => {
    if (title === undefined) return id;
    if (!uses) {
      uses = new Map();
      for (const step of attempt.steps.values())
        uses.set(step.title ?? step.id, (uses.get(step.title ?? step.id) ?? 0) + 1);
    }
    return uses.get(title) === 1 ? title : `${title} (${id})`;
  };
}

/** The name of a step that failed and then passed on a retry; of several, the one that began first. */
export function retriedStepOf(attempt: Attempt): string | undefined {
  let first: Step | undefined;
  for (const step of attempt.troubled) {
    if (step.latest.finish?.status !== 'Success' || ordinalOf(step, step.latest) === 1) continue;
    if (!first || (step.firstAt - first.firstAt || compareText(step.id, first.id)) < 0) first = step;
  }
  return first && elementNames(attempt)(first);
}
