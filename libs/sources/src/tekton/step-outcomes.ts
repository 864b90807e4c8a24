import type { EndedStepStatus } from '#runs/statuses';
import { podMessage } from '../kubernetes/status.js';
import type { Try } from './documents.js';
import type { Step } from './steps.js';

/** It gives the step and the exit code, which the step's own state does too, and no cause. */
const STEP_EXITED = /^"step-[^"]+" exited with code/;
const NAMED_STEP = /^"step-([^"]+)" exited|\bstep "([^"]+)" in TaskRun/;

export interface Outcome {
  status: EndedStepStatus;
  message?: string;
  exitCode?: number;
  tolerated?: true;
}

/** Why the try failed. The TaskRun's generated name is left out, so that like failures read alike. */
export function reasonOf({ verdict, reason, message, steps }: Try): string | undefined {
  if (verdict === 'Success' || !verdict) return undefined;
  if (steps.length > 0 && STEP_EXITED.test(message ?? '') && !message?.includes('OOMKilled')) return undefined;
  const said = message?.replace(/\b((?:Task|Custom)Run) "[^"]+"/, '$1') ?? (reason === 'Failed' ? undefined : reason);
  // No step begins until every container of the pod has its image.
  const unpulled =
    verdict === 'Timeout' && steps.some(({ hasImage }) => hasImage) && steps.find((own) => !own.hasImage);
  const told = podMessage(said, reason === 'PodEvicted');
  return unpulled ? `${told}; the container of step ${unpulled.name} never started` : told;
}

/** The controller writes exit code 1 and its own reason on every step that had not ended. */
function wasCutOff({ reason }: Step, own: Try): boolean {
  return reason !== undefined && (reason.startsWith('TaskRun') || reason === own.reason);
}

/** A step that continues on error has its real exit code written over that of a container that completed. */
function wasCarriedOn(step: Step, own: Try): boolean {
  if (step.terminationReason === 'Continued' || own.verdict === 'Success') return true;
  return step.reason === 'Completed' || (step.continues && step.reason === undefined);
}

function isBad(step: Step): boolean {
  return step.terminationReason !== 'Skipped' && (Boolean(step.exitCode) || step.reason === 'OOMKilled');
}

/** The step that ended the try. Those after it exit with 1 as well, without having run. */
function culpritOf(own: Try): Step | undefined {
  const bad = own.steps.filter((step) => isBad(step) && !wasCarriedOn(step, own));
  const [, exited, unpulled] = NAMED_STEP.exec(own.message ?? '') ?? [];
  const named = bad.find(({ name }) => name === (exited ?? unpulled));
  const interrupted = own.verdict === 'Timeout' || own.verdict === 'Cancelled';
  return named ?? bad.find((step) => interrupted || !wasCutOff(step, own));
}

function exitOf({ reason, exitCode }: Step): Pick<Outcome, 'message' | 'exitCode'> {
  const plain = reason === undefined || reason === 'Error' || reason === 'Completed';
  return { message: plain ? undefined : podMessage(`${reason}: exit code ${exitCode ?? 'unknown'}`), exitCode };
}

function failureOf(step: Step, own: Try): Outcome {
  if (wasCutOff(step, own)) return { status: own.verdict ?? 'Failed', message: reasonOf(own) };
  const exit = exitOf(step);
  const timedOut = step.terminationReason === 'TimeoutExceeded' || own.message?.includes('specified timeout limit');
  if (timedOut) return { ...exit, status: 'Timeout', message: 'The step exceeded its timeout' };
  const isOwn = step.reason === 'OOMKilled' || own.verdict !== 'Failed';
  return { ...exit, status: 'Failed', message: (isOwn ? undefined : reasonOf(own)) ?? exit.message };
}

/** How each step of a try ended. One that has not is left out. */
export function outcomesOf(own: Try): Map<Step, Outcome> {
  const culprit = culpritOf(own);
  const outcomes = new Map<Step, Outcome>();
  let isPastCulprit = false;
  for (const step of own.steps) {
    if (step === culprit) outcomes.set(step, failureOf(step, own));
    else if (step.state !== 'terminated') {
      // A task that succeeded ran its steps, whatever state was left on them.
      const neverRan = own.verdict !== 'Success' && (isPastCulprit || step.state === 'waiting');
      if (own.verdict) outcomes.set(step, { status: neverRan ? 'Skipped' : 'Unknown' });
    } else if (!isBad(step)) {
      const status = step.terminationReason === 'Skipped' ? 'Skipped' : 'Success';
      outcomes.set(step, { status: step.exitCode === undefined && step.reason !== 'Completed' ? 'Unknown' : status });
    } else if (wasCarriedOn(step, own)) outcomes.set(step, { ...exitOf(step), status: 'Failed', tolerated: true });
    else outcomes.set(step, { status: 'Skipped' });
    isPastCulprit ||= step === culprit;
  }
  return outcomes;
}
