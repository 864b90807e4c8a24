import type { EventBody, ReportedEvent, StepFields } from '#runs/events';
import type { EndedStepStatus } from '#runs/statuses';
import { logEvents } from '../log-events.js';
import { reasonOf, traceOf } from './failure.js';
import type { Link } from './failure.js';
import type { Identity } from './identity.js';

export type Kind = 'activity' | 'local' | 'child' | 'nexus' | 'signal' | 'timer' | 'task' | 'workflow';

export interface Outcome {
  status: EndedStepStatus;
  chain?: Link[];
  /** Where the chain gives no reason. */
  message?: string;
  /** The first line of its log. */
  note?: string;
}

export interface Step {
  id: string;
  kind: Kind;
  title?: string;
  attempt: number;
  /** Of its last attempt that ended, unless another has begun. */
  outcome?: Outcome;
}

const TITLES: Record<Kind, string> = {
  activity: 'Activity',
  local: 'Local activity',
  child: 'Child workflow',
  nexus: 'Nexus operation',
  signal: 'Signal',
  timer: 'Timer',
  task: 'Workflow task',
  workflow: 'Workflow code',
};

type Body<Event = EventBody> = Event extends StepFields ? Omit<Event, keyof StepFields> : never;

/** The steps of one history, and the events written of them so far. */
export class Steps {
  readonly events: ReportedEvent[] = [];
  private readonly known = new Map<string, Step>();

  constructor(private readonly identity: Identity) {}

  all(): Step[] {
    return [...this.known.values()];
  }

  /** A step is known by the id of the event that began it, which later events refer to. */
  of(kind: Kind, eventId: number, title?: string): Step {
    const id = `${kind}-${eventId}${this.identity.stepSuffix}`;
    const step = this.known.get(id) ?? { id, kind, title: title ?? TITLES[kind], attempt: 1 };
    this.known.set(id, step);
    return step;
  }

  add(step: Step, at: string, body: Body): void {
    this.events.push({ ...this.placeOf(step, at), ...body });
  }

  start(step: Step, at: string): void {
    step.outcome = undefined;
    this.add(step, at, { type: 'StepStarted' });
  }

  finish(step: Step, at: string, outcome: Outcome): void {
    const { status, chain = [], message, note } = outcome;
    step.outcome = outcome;
    for (const event of logEvents(this.placeOf(step, at), `${note ? `${note}\n` : ''}${traceOf(chain)}`))
      this.events.push(event);
    this.add(step, at, { type: 'StepFinished', status, message: reasonOf(chain) ?? message });
  }

  retry(step: Step, at: string): void {
    step.attempt++;
    this.add(step, at, { type: 'RetryScheduled' });
  }

  private placeOf({ id, title, attempt }: Step, at: string): StepFields & Identity['envelope'] & { at: string } {
    return { ...this.identity.envelope, at, step: id, title, attempt };
  }
}
