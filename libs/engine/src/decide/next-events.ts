import { parseDuration } from '#operations/duration';
import type { EngineEvent } from '#runs/engine-events';
import { isStepFailure } from '#runs/statuses';
import { withBody } from '../plan/graph.js';
import type { Node } from '../plan/graph.js';
import { approvalOf } from '../plan/plan.js';
import { StepFault } from '../templates.js';
import { beginElement } from './elements.js';
import { stepFields, stepIdOf } from './execution.js';
import type { Execution, StepState } from './execution.js';
import { finished, firstCause, isFailing, stepsToRedo } from './failures.js';
import { arrival, isOvertaken, signalFrom } from './flow.js';
import type { Signal } from './flow.js';
import { betweenRounds } from './repair.js';
import { requestApproval, startTask } from './tasks.js';

const MAX_STEPS = 100_000;

export interface Moment {
  now: number;
  /** Whether a worker is there to send effects. An intent that nobody takes up would later look like a crash. */
  dispatching: boolean;
  leaseSeconds?: number;
  /** Lets a replay put other events in place of those that rest on a value that it does not have. */
  amend?(events: EngineEvent[], state: Execution): EngineEvent[];
}

/** Events to append, or `waiting` while something in the scope goes on, or `over`. */
type Progress = EngineEvent[] | 'waiting' | 'over';

function deadlineOf({ plan, startedAt }: Execution): number {
  return startedAt + (parseDuration(plan.process.timeout ?? '') ?? Infinity);
}

/** When the run next has something to do because of the clock. */
export function dueTimeOf(state: Execution): number {
  if (state.status || state.ending) return Infinity;
  let due = deadlineOf(state);
  if (state.paused) return due;
  for (const { dueAt = Infinity } of state.steps.values()) due = Math.min(due, dueAt);
  return due;
}

function orFailure(state: Execution, node: Node, begin: () => EngineEvent[]): EngineEvent[] {
  try {
    return begin();
  } catch (error) {
    if (!(error instanceof StepFault)) throw error;
    return [
      { type: 'StepStarted', ...stepFields(state, node) },
      finished(state, node, 'Failed', { message: error.message }),
    ];
  }
}

function send(state: Execution, node: Node, { dispatching, leaseSeconds }: Moment): Progress {
  return dispatching ? orFailure(state, node, () => startTask(state, node, leaseSeconds)) : 'waiting';
}

function beginNode(state: Execution, node: Node, arrivals: Node[], moment: Moment): Progress {
  if (state.skipped.includes(node.id)) return [finished(state, node, 'Skipped')];
  if (node.element.type !== 'task')
    return orFailure(state, node, () => beginElement(state, node, arrivals, moment.now));
  return approvalOf(state.plan, node) ? [requestApproval(state, node, moment.now)] : send(state, node, moment);
}

function continueLoop(state: Execution, node: Node, step: StepState, halted: boolean, moment: Moment): Progress {
  const { index = -1, count = 0, judged } = step;
  const body = index < 0 || judged ? 'over' : advanceScope(state, node.body, halted, moment);
  if (body !== 'over') return body;
  const fatal = index < 0 ? undefined : firstCause(state, node.body);
  if (fatal) return [finished(state, node, 'Failed', { message: `${stepIdOf(state, fatal)} failed.` })];
  if (halted) return [finished(state, node, 'Cancelled')];
  if (node.element.repair) return [betweenRounds(state, node, step)];
  return [
    index + 1 < count
      ? { type: 'IterationStarted', ...stepFields(state, node), index: index + 1 }
      : finished(state, node, 'Success'),
  ];
}

/** With `halted`, an effect under way may finish, and everything else is cancelled. */
function continueNode(state: Execution, node: Node, step: StepState, halted: boolean, moment: Moment): Progress {
  const { phase, dueAt = Infinity } = step;
  if (phase === 'looping') return continueLoop(state, node, step, halted, moment);
  if (phase === 'running' || phase === 'probing' || phase === 'updating') return 'waiting';
  if (halted) return [finished(state, node, 'Cancelled', phase === 'inDoubt' ? { effectUnknown: true } : {})];
  if (phase === 'resuming') return [{ type: 'StepStarted', ...stepFields(state, node), count: step.count }];
  if (phase === 'ready') {
    const unapproved = approvalOf(state.plan, node) && !step.approvedBy && !step.update;
    return unapproved ? [requestApproval(state, node, moment.now)] : send(state, node, moment);
  }
  if (dueAt > moment.now) return 'waiting';
  if (phase === 'backoff') return send(state, node, moment);
  if (phase === 'timing') return [{ type: 'TimerFired', ...stepFields(state, node) }, finished(state, node, 'Success')];
  return [
    finished(state, node, 'Timeout', {
      message: `It was not approved within ${approvalOf(state.plan, node)?.timeout}.`,
    }),
  ];
}

function advanceScope(state: Execution, scope: Node[], outerHalted: boolean, moment: Moment): Progress {
  const scopeHalted = outerHalted || isFailing(state, scope);
  const passed = new Map<Node, Signal>();
  let progress: Progress = 'over';
  for (const node of scope) {
    const step = state.steps.get(node.id);
    if (step?.phase === 'ended') continue;
    const halted = scopeHalted || isOvertaken(state, node);
    const incoming = node.before.map((from) => signalFrom(state, from, node, passed));
    let signal: Signal = 'live';
    // What a retry left of a step still waits for its turn.
    const isLeftOver = step?.phase === 'resuming' || (step?.phase === 'ready' && !step.approvedBy);
    if (!step || isLeftOver) signal = halted ? 'dead' : arrival(state, node, incoming, passed);

    let own: Progress = 'over';
    if (signal === 'live') {
      own = step
        ? continueNode(state, node, step, halted, moment)
        : beginNode(
            state,
            node,
            node.before.filter((_, i) => incoming[i] === 'live'),
            moment,
          );
    } else if (signal === 'failed' && node.element.join === 'any') {
      own = [
        { type: 'StepStarted', ...stepFields(state, node) },
        finished(state, node, 'Failed', { message: 'None of its branches succeeded.' }),
      ];
    } else if (signal === 'dead' && !halted && incoming.includes('live')) {
      own = [finished(state, node, 'Skipped', { message: 'Not all of its branches arrived.', route: [] })];
    } else {
      passed.set(node, signal);
    }
    if (Array.isArray(own)) return own;
    if (own === 'waiting') progress = own;
  }
  return progress;
}

/** The steps that a retry would do again. A bare id stands for every iteration of a loop that would start over. */
function redoOf(state: Execution): string[] {
  return stepsToRedo(state).flatMap((id) => {
    const node = state.plan.nodes.get(id)!;
    return state.steps.get(id)?.status === 'Success' && node.body.length > 0
      ? withBody(node).map((inner) => inner.id)
      : [stepIdOf(state, node)];
  });
}

function finishRun(state: Execution): EngineEvent {
  const cause = firstCause(state, state.plan.top);
  if (cause) return { type: 'RunFinished', status: 'Failed', cause: stepIdOf(state, cause), redo: redoOf(state) };
  if (state.ending) return { type: 'RunFinished', ...state.ending, redo: redoOf(state) };
  const anyFailed = state.failedEarlier || [...state.steps.values()].some(({ status }) => isStepFailure(status));
  if (!anyFailed) return { type: 'RunFinished', status: 'Completed' };
  const message = state.failedNow ? undefined : 'It went on from a step that failed in an earlier attempt.';
  return { type: 'RunFinished', status: 'Partially Completed', message };
}

/** The next thing that the run does by itself, if there is any. */
export function nextEvents(state: Execution, moment: Moment): EngineEvent[] {
  if (state.status) return [];
  const progress = state.paused ? 'waiting' : advanceScope(state, state.plan.top, state.ending !== undefined, moment);
  if (progress === 'over') return [finishRun(state)];
  if (!state.ending && deadlineOf(state) <= moment.now) {
    return [
      {
        type: 'RunEnding',
        status: 'Timeout',
        message: `The run took longer than its timeout of ${state.plan.process.timeout}.`,
      },
    ];
  }
  if (!state.ending && state.stepsEnded - state.stepsKept > MAX_STEPS) {
    return [{ type: 'RunEnding', status: 'Failed', message: `The run passed its limit of ${MAX_STEPS} steps.` }];
  }
  return progress === 'waiting' ? [] : progress;
}
