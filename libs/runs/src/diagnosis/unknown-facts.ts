import { isoTime } from '#operations/duration';
import { chooseLog } from '../logs/choose-log.js';
import { purgeOf } from '../retention/evolve-removed.js';
import { fateOf, removedLogNotice } from '../retention/notices.js';
import type { SourceLimits } from '../run-services.js';
import type { Failure } from '../state/failure.js';
import { durationOf, leaseOf, stepStatus, triesOf } from '../state/progress.js';
import { describe } from '../state/run-state.js';
import type { Attempt, RunState, Step } from '../state/run-state.js';
import type { NameOf, Waiting } from './steps.js';

export interface Unknown {
  fact: string;
  element?: string;
  reason: string;
}

interface Subject {
  run: RunState;
  attempt: Attempt;
  steps: Step[];
  failure: Failure | undefined;
  waits: Waiting[];
  nameOf: NameOf;
  now: number;
}

/** The facts that the attempt once had. They take the place of any that would say that they were never reported. */
function withRemovedFacts(facts: Unknown[], run: RunState, attempt: Attempt, failure: Failure | undefined): Unknown[] {
  if (!run.removed) return facts;
  const chosen = chooseLog(run, attempt);
  const purge = purgeOf(run, attempt.number);
  const [log, element] = [removedLogNotice(run, chosen?.stream), failure?.element ?? undefined];
  const gone: Unknown[] = [
    ...(log ? [{ fact: 'log', element: chosen!.element, reason: log }] : []),
    ...(purge ? [{ fact: 'messages', reason: `What its steps said or stored ${fateOf(purge)}.` }] : []),
    ...(purge && failure?.explained === false ? [{ fact: 'cause', element, reason: `It ${fateOf(purge)}.` }] : []),
  ];
  return [...gone, ...facts.filter(({ fact }) => fact !== 'cause' || !purge)];
}

/** Every fact that an answer would be expected to hold and does not. Facts of the whole run come first. */
export function unknownFacts(
  { run, attempt, steps, failure, waits, nameOf, now }: Subject,
  sourceLimits: SourceLimits,
): Unknown[] {
  const { source = '', process } = describe(run);
  const limits = sourceLimits.get(source);
  const facts: Unknown[] = [];
  const add = (fact: string, reason: string, element?: string | null): void => {
    facts.push({ fact, ...(element && { element }), reason: limits?.[fact] ?? reason });
  };
  const { startedAt, finish, heartbeat } = attempt;
  const lost = leaseOf(attempt) < now;

  if (startedAt === undefined) add('startedAt', 'No start was reported.');
  if (process === undefined) add('process', 'No event names the process.');
  if (startedAt !== undefined && finish && durationOf(startedAt, finish.at) === null) {
    add('duration', 'The reported finish lies before the reported start.');
  }
  if (lost) add('outcome', `No heartbeat has come since ${isoTime(heartbeat?.receivedAt)}, and its lease has lapsed.`);
  if (finish?.inferred || (source === 'file' && !finish)) add('outcome', 'Its status was inferred, not stated.');
  if (failure) {
    const { culprit, element, explained } = failure;
    if (!culprit) add('failedElement', 'No step was reported as failed.');
    if (!explained) add('cause', 'Neither a message nor a log says why.', element);
    if (culprit && !culprit.log && !attempt.executed) add('log', 'No log was reported.', element);
  }
  for (const { kind, element, until, from } of waits) {
    if (kind === 'retry' && until === null) add('nextRetryAt', 'The retry was reported without its time.', element);
    if (kind === 'timer' && until === null) add('timerDueAt', 'The timer was reported without its time.', element);
    if (kind === 'approval' && from === null) add('approvers', 'The request does not say whom it asks.', element);
  }
  for (const step of steps) {
    const status = stepStatus(attempt, step);
    const first = triesOf(step)[0]!;
    const ask = attempt.executed?.asks.get(step.id);
    if (ask?.kind === 'settlement') add('sideEffect', ask.message, nameOf(step));
    else if (step.latest.finish?.effectUnknown)
      add('sideEffect', 'Its effect may have taken place all the same.', nameOf(step));
    if (status === 'Unknown') add('stepOutcome', 'No outcome was reported for it.', nameOf(step));
    if (status === 'Running' && lost && (attempt.executed?.leases.has(step.id) ?? true))
      add('stepOutcome', 'It was running when the heartbeats stopped.', nameOf(step));
    if (
      !attempt.executed &&
      first.startedAt === undefined &&
      ['Running', 'Success', 'Failed', 'Timeout'].includes(status)
    ) {
      add('stepStart', 'No start was reported for it.', nameOf(step));
    }
  }
  return withRemovedFacts(facts, run, attempt, failure);
}
