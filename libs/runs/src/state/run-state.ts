import { jsonBytes } from '#operations/json';
import { START_ABANDONED } from '../engine-events.js';
import type { EngineEvent } from '../engine-events.js';
import type { Description, Finding, RunEvent, StepFields } from '../events.js';
import { evolveRemoved } from '../retention/evolve-removed.js';
import type { Removed } from '../retention/markers.js';
import { ENDED_RUN_STATUSES, ENDED_STEP_STATUSES, isStepFailure } from '../statuses.js';
import { beginExecuted, evolveExecuted, firstLease } from './executed.js';
import type { Executed, Lease } from './executed.js';
import { compareText, finalOf } from './final-of.js';

export type EventOf<Type extends RunEvent['type']> = RunEvent & { type: Type };
type Wait = EventOf<'ApprovalRequested' | 'TimerSet'>;

const ACTIVITY = new Set(['RunStarted', 'RunDescribed', 'RunFinished', 'StepQueued', 'StepStarted']);

/** One attempt at a step. */
export interface Try {
  number: number;
  firstAt: number;
  startedAt?: number;
  finish?: EventOf<'StepFinished'>;
  /** Of an uncounted try, which may yet start after it was skipped. */
  skipped?: EventOf<'StepFinished'>;
  retry?: EventOf<'RetryScheduled'>;
  logStartedAt?: number;
}

export interface Step {
  id: string;
  title?: string;
  parent?: string;
  firstAt: number;
  /** In an executed run, its place among the steps. Otherwise 0. */
  order: number;
  /** The numbers of its tries only rise, and do not count them. */
  uncounted?: true;
  tries: Map<number, Try>;
  latest: Try;
  approval?: Wait;
  decidedAt?: number;
  timer?: Wait;
  firedAt?: number;
}

/** One attempt at the run. */
export interface Attempt {
  number: number;
  firstAt: number;
  /** The last time that it, or one of its steps, was stated to begin, or it was stated to end. */
  activeAt: number;
  /** The attempt under which its logs are stored, where that is another. */
  logsOf?: number;
  /** When the log took its first event. */
  arrivedAt: number;
  startedAt?: number;
  /** The source itself said that it started. */
  startStated?: true;
  /** The best claim to have ended. An inferred one is the `finish` only while nothing says that the run goes on. */
  ending?: EventOf<'RunFinished'>;
  finish?: EventOf<'RunFinished'>;
  heartbeat?: Lease;
  executed?: Executed;
  steps: Map<string, Step>;
  /** Steps whose latest try has not finished, and steps with a failed try: all that a run's status depends on. */
  open: Set<Step>;
  troubled: Set<Step>;
}

/** Of a run whose system takes it up again without counting attempts, so that they must be told apart by time. */
export interface Resumptions {
  /** All of its events, folded as one attempt. */
  whole: Attempt;
  endings: EventOf<'RunFinished'>[];
  /** When the log learnt of each attempt after the first. */
  arrivals: number[];
}

export interface RunState {
  uuid: string;
  sender: string;
  key: string;
  via?: string;
  /** It came from a recording, so the engine has no hold on it, whatever executed it. */
  imported?: true;
  revision: number;
  /** The revisions that hold no event of the run: an abandoned start, or what has expired. */
  abandoned: number[];
  findingRevision: number;
  /** When the log took the latest event. */
  changedAt: number;
  /** Roughly the memory it holds, in bytes. */
  weight: number;
  identities: Set<string>;
  /** Most trusted first. */
  descriptions: EventOf<'RunStarted' | 'RunDescribed'>[];
  attempts: Map<number, Attempt>;
  latestAttempt: number;
  resumptions?: Resumptions;
  sealed: string[];
  findings: Map<string, Finding>;
  /** Whether it has a log that has not been removed. */
  holdsLogs?: boolean;
  removed?: Removed;
}

export function emptyRun(uuid: string): RunState {
  return {
    uuid,
    sender: '',
    key: '',
    revision: 0,
    abandoned: [],
    findingRevision: 0,
    changedAt: 0,
    weight: 2000,
    identities: new Set(),
    descriptions: [],
    attempts: new Map(),
    latestAttempt: 0,
    sealed: [],
    findings: new Map(),
  };
}

/**
 * Applies one event to the state, in place. Each field takes the least or greatest of its candidates under a total
 * order, which is why the order of arrival cannot change the outcome.
 */
export function evolve(run: RunState, event: RunEvent, recordedAt: number): void {
  run.revision++;
  if ((event.type as string) === START_ABANDONED) {
    run.abandoned.push(run.revision);
    return;
  }
  run.changedAt = recordedAt;
  run.weight += 600 + ('message' in event ? (event.message?.length ?? 0) : 0);
  if (event.identity) run.identities.add(event.identity);
  if (event.origin) Object.assign(run, event.origin);
  if (event.sealed) run.sealed.push(event.sealed);
  if (evolveRemoved(run, event)) return;
  const attempt = attemptFor(run, event, recordedAt);

  switch (event.type) {
    case 'RunStarted':
    case 'RunDescribed':
      if (event.type === 'RunStarted') attempt.startedAt = Math.min(attempt.startedAt ?? Infinity, event.at);
      if (event.type === 'RunStarted' && !event.inferred) attempt.startStated = true;
      if (event.parameters || event.context) run.weight += jsonBytes([event.parameters, event.context]);
      run.descriptions.push(event);
      run.descriptions.sort(byTrust);
      break;
    case 'RunFinished':
      attempt.ending = finalOf(attempt.ending, event, ENDED_RUN_STATUSES);
      if (event.resumable && attempt.number === 1) run.resumptions ??= { whole: attempt, endings: [], arrivals: [] };
      if (event.resumable && attempt === run.resumptions?.whole) run.resumptions.endings.push(event);
      break;
    case 'Heartbeat':
      attempt.heartbeat = {
        receivedAt: Math.max(attempt.heartbeat?.receivedAt ?? 0, recordedAt),
        leaseUntil: Math.max(attempt.heartbeat?.leaseUntil ?? 0, recordedAt + event.ttlSeconds * 1000),
      };
      break;
    default:
      if ('step' in event) evolveStep(attempt, event);
  }
  if (event.plan) {
    const before = run.attempts.get(attempt.number - 1)?.executed;
    attempt.executed = beginExecuted(event as EngineEvent & EventOf<'RunStarted'>, before);
  } else if (attempt.executed) {
    run.weight += evolveExecuted(attempt.executed, event as EngineEvent & RunEvent, recordedAt);
    attempt.heartbeat = firstLease(attempt.executed);
  }
  const goesOn = attempt.ending?.inferred && (attempt.startStated ?? attempt.open.size > 0);
  attempt.finish = goesOn ? undefined : attempt.ending;
  const { resumptions } = run;
  if (!ACTIVITY.has(event.type) || (event as EventOf<'RunFinished'>).inferred) return;
  attempt.activeAt = Math.max(attempt.activeAt, event.at);
  for (let count = resumptions ? breaksOf(resumptions).length : 0; count > (resumptions?.arrivals.length ?? 0);)
    resumptions!.arrivals.push(recordedAt);
}

/** One system gives the same moment with milliseconds in one form and without them in another. */
export const secondOf = (at: number): number => Math.floor(at / 1000);

/** The seconds at which the run ended without success and then went on, oldest first. */
export function breaksOf({ whole, endings }: Resumptions): number[] {
  const broken = endings.filter(
    ({ inferred, status, at }) => !inferred && status !== 'Completed' && secondOf(at) < secondOf(whole.activeAt),
  );
  return [...new Set(broken.map(({ at }) => secondOf(at)))].toSorted((a, b) => a - b);
}

/** The attempt that events with this number belong to. */
export function reportedAttempt(run: RunState, number: number): Attempt | undefined {
  return (number === 1 ? run.resumptions?.whole : undefined) ?? run.attempts.get(number);
}

function attemptFor(run: RunState, { runAttempt: number = 1, at }: RunEvent, arrivedAt: number): Attempt {
  let attempt = reportedAttempt(run, number);
  if (!attempt) {
    attempt = { number, firstAt: at, activeAt: 0, arrivedAt, steps: new Map(), open: new Set(), troubled: new Set() };
    run.attempts.set(number, attempt);
    run.latestAttempt = Math.max(run.latestAttempt, number);
  }
  attempt.firstAt = Math.min(attempt.firstAt, at);
  return attempt;
}

function evolveStep(attempt: Attempt, event: RunEvent & StepFields): void {
  const { step: id, attempt: number = 1, at } = event;
  const known = attempt.steps.get(id);
  const current: Try = known?.tries.get(number) ?? { number, firstAt: at };
  const step: Step = known ?? {
    id,
    firstAt: at,
    order: attempt.executed ? attempt.steps.size : 0,
    tries: new Map(),
    latest: current,
  };
  attempt.steps.set(id, step);
  step.tries.set(number, current);
  if (number > step.latest.number) step.latest = current;
  step.firstAt = Math.min(step.firstAt, at);
  current.firstAt = Math.min(current.firstAt, at);
  if (event.uncounted) step.uncounted = true;
  step.title = least(step.title, event.title);
  if (event.parent !== id) step.parent = least(step.parent, event.parent);

  if (event.type === 'StepStarted') current.startedAt = Math.min(current.startedAt ?? Infinity, at);
  if (event.type === 'LogStarted' || event.logged)
    current.logStartedAt = Math.min(current.logStartedAt ?? Infinity, at);
  if (current.finish === current.skipped) current.finish = undefined;
  if (event.type === 'StepFinished') {
    const field = event.uncounted && event.status === 'Skipped' ? 'skipped' : 'finish';
    current[field] = finalOf(current[field], event, ENDED_STEP_STATUSES);
  }
  if (current.skipped && (current.startedAt ?? 0) <= current.skipped.at) current.finish ??= current.skipped;
  if (event.type === 'RetryScheduled') current.retry = laterOf(current.retry, event);
  if (event.type === 'ApprovalRequested') step.approval = laterOf(step.approval, event as Wait);
  if (event.type === 'TimerSet') step.timer = laterOf(step.timer, event as Wait);
  if (event.type === 'ApprovalDecided') step.decidedAt = Math.max(step.decidedAt ?? 0, at);
  if (event.type === 'TimerFired') step.firedAt = Math.max(step.firedAt ?? 0, at);

  if (step.latest.finish) attempt.open.delete(step);
  else attempt.open.add(step);
  if (isStepFailure(current.finish?.status)) attempt.troubled.add(step);
}

function least(a: string | undefined, b: string | undefined): string | undefined {
  return a === undefined || (b !== undefined && b < a) ? b : a;
}

function laterOf<Event extends RunEvent>(a: Event | undefined, b: Event): Event {
  return a && (a.at - b.at || compareText(a.identity, b.identity)) > 0 ? a : b;
}

function byTrust(a: RunEvent, b: RunEvent): number {
  return (
    Number(a.type === 'RunDescribed') - Number(b.type === 'RunDescribed') ||
    (a.runAttempt ?? 1) - (b.runAttempt ?? 1) ||
    a.at - b.at ||
    compareText(a.identity, b.identity)
  );
}

/** The process, entity and source belong to the run. The rest is the attempt's own, or else another attempt's. */
export function describe(run: RunState, attemptNumber: number = run.latestAttempt): Description {
  const all = run.descriptions;
  const ownFirst = [...all.filter(({ runAttempt = 1 }) => runAttempt === attemptNumber), ...all];
  const first = <Field extends keyof Description>(events: Description[], field: Field): Description[Field] =>
    events.find((event) => event[field] !== undefined)?.[field];
  return {
    process: first(all, 'process'),
    entity: first(all, 'entity'),
    source: first(all, 'source') ?? 'report',
    initiator: first(ownFirst, 'initiator'),
    url: first(ownFirst, 'url'),
    parameters: first(ownFirst, 'parameters'),
    context: first(ownFirst, 'context'),
    labels: first(ownFirst, 'labels'),
  };
}
