import type { JsonObject } from '#operations/json';
import { applyChange, valueAt } from '#runs/state/store-changes';
import { isStepFailure } from '#runs/statuses';
import { withBody } from '../plan/graph.js';
import type { Plan } from '../plan/plan.js';
import { elementIdOf } from './execution.js';
import type { Event, Execution, StepState } from './execution.js';
import { firstCause } from './failures.js';
import { REPAIR_ROUNDS } from './findings.js';
import { withSecrets } from './run-secrets.js';

export type Started = Event & { type: 'RunStarted' };
type OfStep = Extract<Event, { step: string }>;

// Copying an object is several times faster when the copy adds no field, so the usual ones are there from the start.
const FRESH: StepState = {
  phase: 'ready',
  try: 1,
  failures: 0,
  unanswered: 0,
  status: undefined,
  endedAfter: undefined,
  dueAt: undefined,
  leaseUntil: undefined,
  effect: undefined,
  values: undefined,
  keyAttempt: undefined,
  effectUnknown: undefined,
  sender: undefined,
  route: undefined,
};

/** A repair loop that stopped by itself would stop again on the same findings, so it gets a new set of rounds. */
function resumed(earlier: Execution, id: string): StepState {
  const { index, count, items, reviews, judged, status } = earlier.steps.get(id)!;
  const { element, body } = earlier.plan.nodes.get(id)!;
  const step: StepState = { ...FRESH, phase: 'resuming', index, count, items };
  if (!element.repair) return step;
  const stopped = judged || (status === 'Failed' && !firstCause(earlier, body));
  return stopped ? { ...step, count: index! + 1 + REPAIR_ROUNDS, judged: true } : { ...step, reviews };
}

/** The state that a `RunStarted` gives. A retry keeps the store, and the steps that it does not do again. */
export function begin(uuid: string, plan: Plan, event: Started, earlier?: Execution): Execution {
  const { initiator, parameters = {}, context = {}, actions = {}, skipped = [], redo, secrets = [] } = event;
  const steps = new Map(redo && earlier?.steps);
  for (const id of redo ?? []) {
    const { effectUnknown, keyAttempt, status, index, effect, values, update } = steps.get(id)!;
    const sender = steps.get(id)!.sender ?? earlier?.initiator;
    steps.delete(id);
    if (index !== undefined && status !== 'Success') steps.set(id, resumed(earlier!, id));
    else if (update && status !== 'Success') steps.set(id, { ...FRESH, update });
    else if (effectUnknown) steps.set(id, { ...FRESH, keyAttempt, effect, values, effectUnknown, sender });
  }
  const stepsKept = (redo && earlier?.stepsEnded) ?? 0;
  return {
    uuid,
    plan,
    request: event.request ?? earlier?.request,
    attempt: event.runAttempt ?? 1,
    startedAt: event.at,
    initiator,
    initiators: [...new Set([...(earlier?.initiators ?? []), initiator])],
    parameters,
    context,
    actions,
    skipped,
    providers: event.providers,
    entity: event.entityValues,
    store: (redo && earlier?.store) ?? {},
    storeBytes: (redo && earlier?.storeBytes) ?? 0,
    secrets: [...new Set([...(earlier?.secrets ?? []), ...secrets])],
    steps,
    stepsEnded: stepsKept,
    stepsKept,
    failedEarlier: Boolean(redo && earlier?.failedEarlier),
    failedNow: false,
    paused: false,
    restoredIn: redo && earlier?.restoredIn,
  };
}

function evolveStep(step: StepState, event: OfStep, { attempt, stepsEnded, plan, store }: Execution): StepState {
  switch (event.type) {
    case 'ApprovalRequested':
      return {
        ...step,
        phase: 'approving',
        askedAt: event.at,
        approvedBy: [],
        dueAt: event.facts.until ? Date.parse(event.facts.until) : undefined,
      };
    case 'ApprovalGiven':
      return { ...step, approvedBy: [...(step.approvedBy ?? []), event.facts.by] };
    case 'ApprovalDecided':
      return { ...step, phase: 'ready', dueAt: undefined };
    case 'StepStarted':
      if (event.count !== undefined)
        return {
          ...step,
          phase: 'looping',
          count: event.count,
          items: event.items ?? step.items,
          index: step.index ?? -1,
        };
      return {
        ...step,
        phase: 'running',
        dueAt: undefined,
        leaseUntil: event.at + (event.leaseSeconds ?? 0) * 1000,
        effect: event.effect ?? step.effect,
        values: event.values ?? step.values,
        keyAttempt: step.keyAttempt ?? attempt,
      };
    case 'IterationStarted': {
      const { index } = event;
      const { repair } = plan.nodes.get(elementIdOf(event.step))!.element;
      if (!repair || index === 0 || step.judged) return { ...step, index, judged: undefined };
      return { ...step, index, reviews: [...(step.reviews ?? []), valueAt(store, repair.findings) as unknown[]] };
    }
    case 'TimerSet':
      return { ...step, phase: 'timing', dueAt: Date.parse(event.facts.until) };
    case 'DecisionRequested':
      return { ...step, phase: 'deciding', askedAt: event.at };
    case 'StepInterrupted':
      return {
        ...step,
        phase: 'probing',
        leaseUntil: undefined,
        lookedUp: true,
        unanswered: step.unanswered + Number(!event.blameless),
      };
    case 'StepInDoubt':
      return { ...step, phase: 'inDoubt', askedAt: event.at, leaseUntil: undefined };
    case 'EntityUpdateDue':
      return { ...step, phase: 'updating', update: event.update };
    case 'RetryScheduled':
      return { ...step, phase: 'backoff', status: undefined, try: event.attempt, dueAt: Date.parse(event.nextAt) };
    case 'StepFinished': {
      const { status, route, effectUnknown } = event;
      return {
        ...step,
        phase: 'ended',
        status,
        endedAfter: stepsEnded,
        route,
        effectUnknown,
        sender: effectUnknown ? step.sender : undefined,
        dueAt: undefined,
        failures: step.failures + Number(isStepFailure(status)),
      };
    }
    case 'StepSettled':
      return { ...step, lookedUp: true };
    case 'Heartbeat':
      return { ...step, leaseUntil: event.at + event.ttlSeconds * 1000 };
    case 'TimerFired':
    case 'DecisionMade':
      return step;
  }
}

/** Applies one event. It decides nothing, and leaves the state it was given as it is. */
export function evolve(state: Execution, event: Exclude<Event, Started>): Execution {
  if (!('step' in event)) {
    if (event.type === 'RunFinished') return { ...state, status: event.status, paused: false };
    if (event.type === 'RunEnding')
      return { ...state, ending: { status: event.status, message: event.message }, paused: false };
    if (event.facts.restored) {
      const steps = new Map([...state.steps].map(([id, step]) => [id, { ...step, lookedUp: false }]));
      return { ...state, steps, paused: true, restoredIn: state.restoredIn ?? state.attempt };
    }
    return { ...state, paused: event.type === 'RunPaused' };
  }
  const id = elementIdOf(event.step);
  const before = state.steps.get(id) ?? FRESH;
  const steps = new Map(state.steps).set(id, evolveStep(before, event, state));
  const next = { ...state, steps };
  if (event.type === 'IterationStarted') {
    for (const inner of withBody(state.plan.nodes.get(id)!).slice(1)) {
      next.failedEarlier ||= isStepFailure(steps.get(inner.id)?.status);
      steps.delete(inner.id);
    }
  }
  if ('store' in event && event.store) {
    next.store = event.store.reduce(applyChange, state.store);
    next.storeBytes = event.storeBytes ?? 0;
  }
  if ('secrets' in event && event.secrets) next.secrets = withSecrets(state.secrets, event.secrets);
  if (event.type === 'StepFinished') {
    next.stepsEnded++;
    next.failedNow ||= isStepFailure(event.status);
    if (before.update && event.status === 'Success') {
      const properties = { ...(state.entity.properties as JsonObject), ...before.update.properties };
      next.entity = { ...state.entity, ...before.update, properties };
    }
  }
  return next;
}
