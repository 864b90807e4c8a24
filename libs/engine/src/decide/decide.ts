import type { Action } from '#catalog/process-definitions';
import { isoTime } from '#operations/duration';
import { matchWord } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal, invalid, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { refusalToDecide } from '#runs/control/deciders';
import type { Person } from '#runs/control/deciders';
import { checkTransition } from '#runs/control/transitions';
import type { ControlState } from '#runs/control/transitions';
import type { EngineEvent } from '#runs/engine-events';
import type { Node } from '../plan/graph.js';
import { actionOf, approvalOf } from '../plan/plan.js';
import { StepFault } from '../templates.js';
import { evolve } from './evolve.js';
import { AT_WORK, nodesIn, stepFields, stepIdOf } from './execution.js';
import type { Event, Execution } from './execution.js';
import { finished } from './failures.js';
import { nextEvents } from './next-events.js';
import type { Moment } from './next-events.js';
import { applyRules } from './store-rules.js';
import { LEASE_SECONDS, approversOf, concludeTask } from './tasks.js';
import type { Outcome, Uses } from './tasks.js';

/** A long loop of steps that take no time is appended in parts of about this size. */
const EVENTS_AT_ONCE = 500;

export const SETTLEMENTS = ['applied', 'notApplied', 'failed'] as const;

/** Names one sending of an effect, or one look at it, so that a late outcome of an earlier one is told apart. */
export function workKeyOf(state: Execution, node: Node): string {
  const step = state.steps.get(node.id);
  return `${state.attempt} ${stepIdOf(state, node)} ${step?.try} ${step?.phase}`;
}

export type Command =
  | { type: 'tick' }
  /** `ifLapsed` is for an outcome that another worker gives: a heartbeat that gets in first outranks it. */
  | { type: 'outcome'; work: string; outcome: Outcome; ifLapsed?: boolean }
  | { type: 'heartbeat'; work: string }
  | { type: 'restore'; by: string }
  | { type: 'pause' | 'resume' | 'stop'; by: string; comment?: string }
  | {
      type: 'settle';
      by: string;
      comment?: string;
      element?: string;
      since?: string;
      outcome: (typeof SETTLEMENTS)[number];
      response?: JsonObject;
      uses?: Uses;
      /** Why the response will not do for the step's action. */
      misfit?(this: void, action: Action): string | undefined;
    }
  | { type: 'answer'; by: Person; comment?: string; element?: string; since?: string; answer: string };

export interface Decision {
  events: Event[];
  state: Execution;
  /** The run has more to do at once. */
  more: boolean;
}

export function controlStateOf(state: Execution): ControlState {
  const busy = nodesIn(state, ...AT_WORK, 'backoff').length > 0;
  const status = state.status ?? (state.paused ? 'Paused' : busy ? 'Running' : 'Wait');
  return { status, inDoubt: nodesIn(state, 'inDoubt').length > 0 };
}

function choose(state: Execution, candidates: Node[], element: string | undefined, what: string): Node {
  const names = candidates.map((node) => stepIdOf(state, node));
  const matches = candidates.filter((node, i) =>
    [undefined, node.id.toLowerCase(), names[i]!.toLowerCase()].includes(element?.toLowerCase()),
  );
  if (matches.length > 1)
    throw new Refusal(
      400,
      'AMBIGUOUS',
      `Several steps of this run are ${what}.`,
      `Set element to one of: ${names.join(', ')}.`,
    );
  if (matches[0]) return matches[0];
  const hint =
    names.length > 0 ? `Set element to one of: ${names.join(', ')}.` : 'get_process_run shows what the run waits on.';
  throw new Refusal(
    409,
    'NOT_WAITING',
    `${element === undefined ? 'No step' : `No step ${quote(element)}`} of this run is ${what}.`,
    hint,
  );
}

/** An answer that was meant for one wait must not pass to a later one of the same step. */
function checkSince(state: Execution, node: Node, since: string | undefined): void {
  const { askedAt } = state.steps.get(node.id)!;
  if (since === undefined || Date.parse(since) === askedAt) return;
  const message = `${stepIdOf(state, node)} has been waiting since ${isoTime(askedAt)}, and the answer is to another wait.`;
  throw new Refusal(409, 'NOT_WAITING', message, 'get_process_run shows what the run waits on now.');
}

function asking(state: Execution, element: string | undefined): Node {
  return choose(state, nodesIn(state, 'approving', 'deciding'), element, 'waiting for an approval or a decision');
}

function answerEvents(
  state: Execution,
  { by, comment, element, since, answer: given }: Command & { type: 'answer' },
  now: number,
): EngineEvent[] {
  const node = asking(state, element);
  checkSince(state, node, since);
  const fields = stepFields(state, node);
  const approval = approvalOf(state.plan, node);
  const { approvedBy = [], dueAt = Infinity } = state.steps.get(node.id)!;
  if (dueAt <= now) {
    const hint = 'The step ends as Timeout once the run is resumed.';
    throw new Refusal(409, 'NOT_WAITING', `The time to approve ${fields.step} ran out at ${isoTime(dueAt)}.`, hint);
  }
  const deciders = approval ? approversOf(state, approval) : (node.element.deciders ?? {});
  const refusal = refusalToDecide(deciders, approvedBy, by);
  if (refusal) throw refusal;
  const answers = node.element.answers ?? ['approve', 'reject'];
  const answer = matchWord(answers, given);
  if (!answer)
    throw invalid(`decision must be one of ${answers.join(', ')}, not ${quote(given)}.`, suggest(given, answers));

  const facts = { by: by.user, decision: answer, comment };
  if (!approval) {
    const rule = { op: 'set', path: node.element.to ?? node.id, value: '{{ answer }}' } as const;
    const made: EngineEvent = { type: 'DecisionMade', ...fields, facts };
    try {
      // The answers stand in the definition, so none becomes a secret, whatever name it is stored under.
      const { store, storeBytes } = applyRules([rule], { store: state.store, answer }, state.storeBytes).update;
      return [made, finished(state, node, 'Success', { store, storeBytes })];
    } catch (error) {
      if (!(error instanceof StepFault)) throw error;
      return [made, finished(state, node, 'Failed', { message: error.message })];
    }
  }
  const decided: EngineEvent = { type: 'ApprovalDecided', ...fields, facts };
  if (answer === 'reject')
    return [
      decided,
      finished(state, node, 'Failed', { message: `Rejected by ${by.user}${comment ? `: ${comment}` : '.'}` }),
    ];
  return [
    { type: 'ApprovalGiven', ...fields, facts },
    ...(approvedBy.length + 1 >= approval.required ? [decided] : []),
  ];
}

function settleEvents(
  state: Execution,
  { by, comment, element, since, outcome, response, uses, misfit }: Command & { type: 'settle' },
  now: number,
): EngineEvent[] {
  const node = choose(state, nodesIn(state, 'inDoubt'), element, 'in doubt');
  checkSince(state, node, since);
  const fault = outcome === 'applied' && misfit?.(actionOf(state.plan, node)!);
  if (fault)
    throw invalid(fault, 'Give body.response as {"result": RESULT}, with what the agent should have proposed.');
  const message = `${by} settled it as ${outcome}${comment ? `: ${comment}` : '.'}`;
  const outcomes: Record<typeof outcome, Outcome> = {
    applied: { kind: 'success', response: response ?? null, uses },
    notApplied: { kind: 'absent', message },
    // This gives the step up, and does not say that its effect did not take place.
    failed: { kind: 'failure', status: 'Failed', message, final: true, effectUnknown: true },
  };
  const events = concludeTask(state, node, outcomes[outcome], now);
  const [first] = events;
  if (outcome === 'applied' && first?.type === 'StepFinished' && first.status === 'Failed') {
    throw invalid(
      first.message ?? '',
      'Give body.response with what the action answered, such as {"body":{"id":"r-1"}}.',
    );
  }
  return [{ type: 'StepSettled', ...stepFields(state, node), facts: { by, outcome, comment } }, ...events];
}

function commandEvents(
  state: Execution,
  command: Command,
  { now, leaseSeconds = LEASE_SECONDS }: Moment,
): EngineEvent[] {
  if (command.type === 'tick') return [];
  if (command.type === 'answer') return answerEvents(state, command, now);
  if (command.type === 'outcome' || command.type === 'heartbeat') {
    const node = nodesIn(state, ...AT_WORK).find((one) => workKeyOf(state, one) === command.work);
    if (!node) return [];
    if (command.type === 'heartbeat')
      return [{ type: 'Heartbeat', step: stepIdOf(state, node), ttlSeconds: leaseSeconds }];
    const isHeld = command.ifLapsed && state.steps.get(node.id)!.leaseUntil! > now;
    return isHeld ? [] : concludeTask(state, node, command.outcome, now);
  }
  if (command.type === 'restore') {
    // A run that is ending sends nothing more.
    const facts = { by: command.by, comment: 'Restored from a backup.', restored: true } as const;
    return state.ending ? [] : [{ type: 'RunPaused', facts }];
  }
  checkTransition(command.type, controlStateOf(state));
  if (command.type === 'settle') return settleEvents(state, command, now);
  const { by, comment } = command;
  if (state.ending) {
    if (command.type === 'stop') return [];
    throw new Refusal(409, 'ILLEGAL_TRANSITION', 'The run is already ending.', 'wait_process_run tells when it has.');
  }
  if (command.type === 'stop')
    return [{ type: 'RunEnding', status: 'Cancelled', message: `Stopped by ${by}${comment ? `: ${comment}` : '.'}` }];
  return [{ type: command.type === 'pause' ? 'RunPaused' : 'RunResumed', facts: { by, comment } }];
}

/** The events that a command gives, with all that then follows by itself. A command that cannot be obeyed throws a Refusal. */
export function decide(from: Execution, command: Command, moment: Moment): Decision {
  const events: Event[] = [];
  let state = from;
  const take = (decided: EngineEvent[]): boolean => {
    const batch = moment.amend?.(decided, state) ?? decided;
    for (const body of batch) {
      const event = { ...body, at: moment.now, ...(state.attempt > 1 && { runAttempt: state.attempt }) } as Exclude<
        Event,
        { type: 'RunStarted' }
      >;
      events.push(event);
      state = evolve(state, event);
    }
    return batch.length > 0;
  };
  if (command.type === 'answer') {
    // What fell due while nobody was dispatching comes first. The answer must not pass to a question that this brings up.
    command = { ...command, element: stepIdOf(state, asking(state, command.element)) };
    while (events.length < EVENTS_AT_ONCE && take(nextEvents(state, moment)));
  }
  take(commandEvents(state, command, moment));
  while (take(nextEvents(state, moment))) if (events.length >= EVENTS_AT_ONCE) return { events, state, more: true };
  return { events, state, more: false };
}
