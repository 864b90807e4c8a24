import type { Command } from '#engine/decide/decide';
import { begin, evolve } from '#engine/decide/evolve';
import type { Started } from '#engine/decide/evolve';
import { elementIdOf } from '#engine/decide/execution';
import type { Event, Execution, Phase } from '#engine/decide/execution';
import { nextEvents } from '#engine/decide/next-events';
import { RESTORE_DOUBT, STORE_FAULT, concludeTask } from '#engine/decide/tasks';
import type { Outcome } from '#engine/decide/tasks';
import type { Plan } from '#engine/plan/plan';
import type { EngineEvent } from '#runs/engine-events';
import { readBeside } from './recall.js';

export type Numbered = Event & { number: number };
type OfStep = Extract<Numbered, { step: string }>;

/** What the world did to a step. A success's `result` is the event that tells what was made of its response. */
export type StepCue = { step: string; phase: Phase; beside: ReturnType<typeof readBeside> } & (
  | { type: 'outcome'; outcome: Outcome; result: OfStep; tookMs: number }
  | { type: 'settle'; outcome: (Command & { type: 'settle' })['outcome']; result: OfStep }
  | { type: 'answer'; by: string; answer: string; comment?: string }
);

export type Cue = {
  at: number;
  attempt: number;
  /** How many events came before it. */
  after: number;
  /** Whether a worker was there to send effects. */
  dispatching: boolean;
} & (
  | StepCue
  | { type: 'tick' }
  | { type: 'pause' | 'resume' | 'stop' | 'restore'; by: string }
  | { type: 'start'; event: Started }
);

const isTask = (plan: Plan, step: string): boolean => plan.nodes.get(elementIdOf(step))?.element.type === 'task';

/** The engine raises it by itself, in place of sending the effect. */
export const isRestoreDoubt = (event: Event): boolean =>
  event.type !== 'StepFinished' && 'message' in event && event.message === RESTORE_DOUBT;

function signatureOf(events: EngineEvent[]): string {
  const [first, retry] = events as Partial<Record<string, unknown>>[];
  return JSON.stringify([first?.type, first?.status, !first?.effectUnknown, !first?.blameless, retry?.nextAt]);
}

/** Events say what the engine made of an outcome. This finds the plainest outcome that it makes just those of. */
function outcomeBehind(state: Execution, event: OfStep, next: Numbered | undefined): Outcome {
  const { message = '', status: given, exitCode } = event as Partial<Event & { type: 'StepFinished' }>;
  if (given === 'Success' || event.type === 'EntityUpdateDue' || message.startsWith(STORE_FAULT))
    return { kind: 'success', response: null };
  const status = given === 'Timeout' ? given : 'Failed';
  const retry = next?.type === 'RetryScheduled' && next.step === event.step ? next : undefined;
  const delayed = { retryAfterMs: retry && Date.parse(retry.nextAt) - event.at };
  const failures = [{}, { effectUnknown: true }].flatMap((effect) =>
    [{}, delayed, { final: true }].map((more): Outcome => ({
      kind: 'failure',
      status,
      message,
      exitCode,
      ...effect,
      ...more,
    })),
  );
  const unanswered = [{}, { blameless: true }, { needsPerson: true }].map((more): Outcome => ({
    kind: 'unknown',
    status,
    message,
    ...more,
  }));
  const node = state.plan.nodes.get(elementIdOf(event.step))!;
  const wanted = signatureOf([event, ...(retry ? [retry] : [])]);
  const fits = (outcome: Outcome): boolean => signatureOf(concludeTask(state, node, outcome, event.at)) === wanted;
  return [...failures, { kind: 'absent', message } as const, ...unanswered].find(fits) ?? failures[0]!;
}

/** What from outside the event shows, if anything. `working` holds the steps whose outcome is awaited, and since when. */
function causeOf(
  state: Execution,
  event: Numbered,
  next: Numbered | undefined,
  working: Map<string, number>,
): Partial<Cue> | undefined {
  if (event.type === 'RunPaused' || event.type === 'RunResumed')
    return {
      type: event.facts.restored ? 'restore' : event.type === 'RunPaused' ? 'pause' : 'resume',
      by: event.facts.by,
    };
  if (event.type === 'RunEnding' && event.status === 'Cancelled')
    return { type: 'stop', by: /^Stopped by (\S+?)[:.](?: |$)/.exec(event.message)?.[1] ?? 'someone' };
  if (!('step' in event)) return undefined;
  const place = { step: event.step, phase: state.steps.get(elementIdOf(event.step))?.phase };
  const beside = (): StepCue['beside'] => readBeside(state, state.plan.nodes.get(elementIdOf(event.step))!);
  const tookMs = event.at - (working.get(event.step) ?? event.at);
  if (working.delete(event.step) && !isRestoreDoubt(event)) {
    const outcome = outcomeBehind(state, event, next);
    return { ...place, type: 'outcome', outcome, result: event, tookMs, beside: beside() };
  }
  if (event.type === 'StepSettled')
    return {
      ...place,
      type: 'settle',
      outcome: event.facts.outcome as 'failed',
      result: next as OfStep,
      beside: beside(),
    };
  if (event.type !== 'ApprovalGiven' && event.type !== 'DecisionMade' && event.type !== 'ApprovalDecided')
    return undefined;
  const { by, decision: answer, comment } = event.facts;
  return event.type === 'ApprovalDecided' && answer !== 'reject'
    ? undefined
    : { ...place, type: 'answer', by, answer, comment };
}

/** What the world did to a run, in order, as its events show it under the definitions that it had. */
export function cuesOf(uuid: string, plan: Plan, events: Numbered[]): Cue[] {
  const cues: Cue[] = [];
  const working = new Map<string, number>();
  let state: Execution | undefined;
  let sent = false;

  /** A task that could have been sent here, and was not, shows that no worker was there. */
  function noteHeld(event: Numbered | undefined): void {
    const cue = cues.at(-1);
    if (!cue?.dispatching || sent) return;
    const [due] = nextEvents(state!, { now: cue.at, dispatching: true });
    if (due?.type === 'StepStarted' && isTask(plan, due.step))
      cue.dispatching = event?.type === due.type && event.step === due.step;
  }

  for (const [after, event] of events.entries()) {
    const before = events[after - 1];
    const cause =
      event.type === 'RunStarted' ? { type: 'start', event } : causeOf(state!, event, events[after + 1], working);
    const continues =
      !cause &&
      event.type !== 'StepStarted' &&
      'step' in event &&
      'step' in before! &&
      before.step === event.step &&
      before.at === event.at;
    if (!continues) noteHeld(event.at === before?.at ? event : undefined);
    const sends = event.type === 'StepStarted' && isTask(plan, event.step);
    if (cause ?? (event.at !== cues.at(-1)!.at || (sends && !cues.at(-1)!.dispatching))) {
      cues.push({
        type: 'tick',
        ...cause,
        at: event.at,
        attempt: event.runAttempt ?? 1,
        after,
        dispatching: true,
      } as Cue);
      sent = false;
      // These two first do whatever is due.
      if (!cause || cause.type === 'answer') noteHeld(event);
    }
    sent ||= sends;
    if (
      (event.type === 'StepStarted' && event.leaseSeconds) ||
      event.type === 'StepInterrupted' ||
      event.type === 'EntityUpdateDue'
    )
      working.set(event.step, event.at);
    state = event.type === 'RunStarted' ? begin(uuid, plan, event, state) : evolve(state!, event);
  }
  noteHeld(undefined);
  return cues;
}
