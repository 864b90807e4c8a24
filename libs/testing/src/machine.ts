import { controlStateOf, decide } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import { begin } from '#engine/decide/evolve';
import type { Started } from '#engine/decide/evolve';
import { elementIdOf } from '#engine/decide/execution';
import type { Event, Execution } from '#engine/decide/execution';
import { finished, firstCause, stepsToRedo } from '#engine/decide/failures';
import { LEASE_SECONDS } from '#engine/decide/tasks';
import type { Plan } from '#engine/plan/plan';
import { checkTransition } from '#runs/control/transitions';
import type { EngineEvent } from '#runs/engine-events';
import type { RecordedRun } from './recorded-run.js';
import type { Standing } from './types.js';
import { UNKNOWN, kindIn, unreadableBy, valueAlong } from './unreadable.js';

/** The engine's pure core on a virtual clock. It goes no further than a value that it does not have. */
export class Machine {
  state!: Execution;
  readonly events: Event[] = [];
  dispatching = true;
  /** The last decision left more to do at once. */
  more = false;
  blind: Standing['unknown'][number] | undefined;
  /** Whether any value so far is masked or unknown. */
  private marked = false;

  /** `trust` says how far the recording's choices still hold: in all, or for the elements that are unchanged. */
  constructor(
    readonly uuid: string,
    readonly plan: Plan,
    public now: number,
    private readonly recorded?: RecordedRun,
    private readonly trust?: 'all' | 'unchanged',
  ) {}

  start(facts: Started): void {
    const earlier = this.events.length > 0 ? this.state : undefined;
    const started = { ...facts, at: this.now, runAttempt: earlier && earlier.attempt + 1 };
    this.marked ||= kindIn(started) !== undefined;
    this.state = begin(this.uuid, this.plan, started, earlier);
    this.events.push(started);
    this.put({ type: 'tick' });
  }

  /** As the engine does, it keeps what the run was started with, and reads the entity anew. */
  again(control: 'retry' | 'restart', { initiator, entityValues }: Pick<Started, 'initiator' | 'entityValues'>): void {
    checkTransition(control, controlStateOf(this.state));
    const redo = control === 'retry' ? stepsToRedo(this.state) : undefined;
    this.start({ ...(this.events[0] as Started), initiator, entityValues, redo });
  }

  /** A command that cannot be obeyed throws a Refusal. */
  put(command: Command): void {
    const { now, dispatching } = this;
    const amend = (batch: EngineEvent[], state: Execution): EngineEvent[] => this.amend(batch, state);
    const { state, events, more } = decide(this.state, command, { now, dispatching, amend });
    [this.state, this.more] = [state, more];
    this.events.push(...events);
  }

  private amend(batch: EngineEvent[], state: Execution): EngineEvent[] {
    if (this.blind) return [];
    const [first, second] = batch;
    if (this.marked && first && this.judgesUnknown(first, state)) return [];
    const own = first?.type === 'StepStarted' && this.marked ? this.forUnreadable(first, second, state) : undefined;
    this.marked ||= (own ?? batch).some((event) =>
      kindIn('store' in event ? event.store : 'update' in event && event.update),
    );
    return own ?? batch;
  }

  /** A repair loop cannot end a round on findings that nobody has seen. */
  private judgesUnknown(event: EngineEvent, state: Execution): boolean {
    const endsRound =
      event.type === 'IterationStarted'
        ? event.index > 0
        : event.type === 'StepFinished' && event.status !== 'Cancelled';
    if (!endsRound || !('step' in event)) return false;
    const { element, body } = this.plan.nodes.get(elementIdOf(event.step))!;
    const path = element.repair?.findings;
    if (!path || firstCause(state, body) || kindIn(valueAlong(state.store, path.split('.'))) !== 'unknown')
      return false;
    const reason = `It reads store.${path}, which comes from a response that was never recorded. Give that response.`;
    this.blind = { step: event.step, reason };
    return true;
  }

  /** What happens in place of an element's beginning, where that rests on a value that is masked or unknown. */
  private forUnreadable(
    first: EngineEvent & { type: 'StepStarted' },
    second: EngineEvent | undefined,
    state: Execution,
  ): EngineEvent[] | undefined {
    const node = this.plan.nodes.get(elementIdOf(first.step))!;
    const { type, to, template } = node.element;
    const step = state.steps.get(node.id);
    const value = (step?.effect ?? step?.update ?? step?.count) === undefined ? unreadableBy(state, node) : undefined;
    if (!value || type === 'error' || (first.attempt ?? 1) > 1) return undefined;
    const faulted = second?.type === 'StepFinished' && second.status === 'Failed';
    // Such a value can be passed on. A choice cannot be made on it, nor can another be worked out from it.
    const made = second?.type === 'StepFinished' ? second.store?.[0]?.value : undefined;
    const carries =
      kindIn(made) === value.kind && (typeof made === 'string' || !/\||\{%/.test(JSON.stringify(template)));
    const passesOn = (type === 'task' || type === 'decision' || (type === 'template' && carries)) && !faulted;
    const trusted = this.trust === 'all' || (this.trust && !passesOn && this.recorded!.keeps(this.plan, node));
    const before =
      value.kind === 'masked' && trusted ? this.recorded!.beginningOf(state.attempt, first.step) : undefined;
    if (before ?? passesOn) return before;
    if (type === 'task') return [{ ...first, effect: { url: UNKNOWN }, leaseSeconds: LEASE_SECONDS }];
    if (type === 'template')
      return [first, finished(state, node, 'Success', { store: [{ op: 'set', path: to!, value: UNKNOWN }] })];
    const why =
      value.kind === 'masked'
        ? 'is masked in the recording. Give its value'
        : 'comes from a response that was never recorded. Give that response';
    this.blind = { step: first.step, reason: `It reads ${value.path}, which ${why}.` };
    return [];
  }
}
