import type { JsonObject } from '#operations/json';
import type { Effect, EngineEvent, EntityChange } from '#runs/engine-events';
import type { EndedRunStatus, EndedStepStatus } from '#runs/statuses';
import type { Node } from '../plan/graph.js';
import type { Plan } from '../plan/plan.js';

/** An event with its secrets in the clear, as the engine decides and applies it. */
export type Event = EngineEvent & { at: number; runAttempt?: number };

export type Phase =
  /** A task, in the order it can pass through them. */
  | 'approving'
  | 'ready'
  | 'running'
  | 'probing'
  | 'inDoubt'
  | 'backoff'
  | 'updating'
  /** The other elements that take time. */
  | 'timing'
  | 'deciding'
  | 'looping'
  /** A loop whose run is retried, before it goes on in the same iteration. */
  | 'resuming'
  | 'ended';

/** In these, a worker has something under way. */
export const AT_WORK = ['running', 'probing', 'updating'] as const;

export interface StepState {
  phase: Phase;
  /** Counts from 1, and goes up each time the effect is sent. */
  try: number;
  /** The tries that count against the action's retries. */
  failures: number;
  /** The tries that the service left unanswered, and that were then probed. */
  unanswered: number;
  status?: EndedStepStatus;
  /** How many steps had ended before it did, in this attempt and those it carries on. */
  endedAfter?: number;
  /** When the timer fires, the retry is due, or the approval lapses. */
  dueAt?: number;
  /** Until when the worker that has its effect or its probe counts as alive. */
  leaseUntil?: number;
  /** When a person was last asked about it. */
  askedAt?: number;
  approvedBy?: string[];
  effect?: Effect;
  /** The action's parameters as the effect had them. */
  values?: JsonObject;
  /** The attempt of the run that first sent the effect. Its key is used for as long as the outcome is not known. */
  keyAttempt?: number;
  /** An effect that was sent may have taken place. Later tries and attempts inherit this until it is resolved. */
  effectUnknown?: boolean;
  /** Who had started the attempt that sent such an effect, once a later attempt has inherited it. */
  sender?: string;
  /** A probe or a person has been asked about its effect since the run was restored. */
  lookedUp?: boolean;
  update?: EntityChange;
  /** The elements that a gateway chose. */
  route?: string[];
  count?: number;
  items?: unknown[];
  /** The loop's present iteration, from 0; -1 before the first. */
  index?: number;
  /** Of a repair loop: the findings of the earlier rounds that the present one is compared with. */
  reviews?: unknown[][];
  /** The repair loop stopped after its present round, and a retry goes on with the next. */
  judged?: boolean;
}

/** A run that Runlens executes. It holds a loop's present iteration only, so it never outgrows its definition. */
export interface Execution {
  uuid: string;
  plan: Plan;
  /** The digest of what was asked for under an idempotency key. */
  request?: string;
  attempt: number;
  startedAt: number;
  initiator: string;
  /** All who have started an attempt of it. */
  initiators: string[];
  parameters: JsonObject;
  context: JsonObject;
  actions: Record<string, JsonObject>;
  skipped: string[];
  providers?: Record<string, string>;
  entity: JsonObject & { uuid: string };
  store: JsonObject;
  /** The store is no larger than this. */
  storeBytes: number;
  secrets: string[];
  /** By element id. */
  steps: ReadonlyMap<string, StepState>;
  stepsEnded: number;
  /** How many of those ended in earlier attempts. */
  stepsKept: number;
  /** A step failed in an iteration that is over. */
  failedEarlier: boolean;
  /** A step has failed in this attempt. */
  failedNow: boolean;
  paused: boolean;
  /** The attempt that a backup held. Any effect still to come may have been sent after that backup was taken. */
  restoredIn?: number;
  /** It was stopped or has timed out, and ends once no effect is under way. */
  ending?: { status: EndedRunStatus; message: string };
  status?: EndedRunStatus;
}

/** The element's id with the indices of the loops around it, as in `create[2][0]`. */
export function stepIdOf(state: Execution, node: Node): string {
  let indices = '';
  for (let loop = node.loop; loop; loop = loop.loop) indices = `[${state.steps.get(loop.id)?.index}]${indices}`;
  return node.id + indices;
}

export function elementIdOf(stepId: string): string {
  const bracket = stepId.indexOf('[');
  return bracket < 0 ? stepId : stepId.slice(0, bracket);
}

/** The fields that say which step an event is of. */
export function stepFields(
  state: Execution,
  node: Node,
  attempt = state.steps.get(node.id)?.try ?? 1,
): { step: string; parent?: string; attempt?: number } {
  return {
    step: stepIdOf(state, node),
    ...(node.loop && { parent: stepIdOf(state, node.loop) }),
    ...(attempt > 1 && { attempt }),
  };
}

export function nodesIn(state: Execution, ...phases: Phase[]): Node[] {
  const nodes: Node[] = [];
  for (const [id, { phase }] of state.steps) if (phases.includes(phase)) nodes.push(state.plan.nodes.get(id)!);
  return nodes;
}
