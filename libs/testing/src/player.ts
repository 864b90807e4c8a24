import { workKeyOf } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import { elementIdOf, nodesIn, stepIdOf } from '#engine/decide/execution';
import type { Phase } from '#engine/decide/execution';
import { dueTimeOf } from '#engine/decide/next-events';
import type { Node } from '#engine/plan/graph';
import { actionOf } from '#engine/plan/plan';
import { Refusal } from '#operations/refusal';
import type { Machine } from './machine.js';
import { stepKey } from './recorded-run.js';
import type { RecordedRun } from './recorded-run.js';
import type { Cue, StepCue } from './script.js';
import { answering, concluding } from './scripted.js';
import type { Overrides } from './scripted.js';

/** The phases in which a step waits for the world. */
export const AWAITING: Phase[] = ['running', 'probing', 'updating', 'inDoubt', 'approving', 'deciding'];

/** What a worker makes of an effect under way when its run is stopped or times out. */
const CUT_OFF = { kind: 'unknown', status: 'Failed', message: 'It was cut off because the run is ending.' } as const;

export interface World {
  recorded?: RecordedRun;
  overrides: Overrides;
  /** What has no outcome succeeds. */
  assumes: boolean;
  /** The definitions and all inputs are those of the recording. */
  exact: boolean;
}

/** Gives a simulated run its outcomes: those that a person chose, else those recorded, else the certain or assumed. */
export class Player {
  /** By attempt and step. */
  readonly assumed = new Set<string>();
  /** By attempt, step and phase: recorded outcomes whose time has come before their step has, and how many are to come. */
  private readonly early = new Map<string, StepCue[]>();
  private readonly coming = new Map<string, number>();
  private playing = false;

  constructor(
    readonly machine: Machine,
    private readonly world: World,
  ) {}

  /** Plays what the world did to the recorded run, at its times and in its order. `facts` replace those of its start. */
  play({ cues, events }: RecordedRun, facts: object): void {
    const { machine } = this;
    for (const cue of cues) if ('step' in cue) this.count(cue, 1);
    this.playing = true;
    for (const [i, cue] of cues.entries()) {
      if (i > 0) {
        this.drain(cue.after);
        if (cue.type === 'start' ? !machine.state.status : 'step' in cue && !this.isAwaited(cue)) this.skip(cue.at);
        if (cue.type === 'start') this.skip(Infinity);
      }
      machine.now = Math.max(machine.now, cue.at);
      machine.dispatching = cue.dispatching;
      if (cue.type !== 'start') this.give(cue);
      else if (i === 0) machine.start({ ...cue.event, ...facts });
      else if (!this.goesOn(cue, events[cue.after - 1] as { status: string })) break;
      this.respond();
    }
    this.drain(events.length);
    this.coming.clear();
    this.playing = false;
  }

  get hasOutcomesLeft(): boolean {
    return [...this.early.values()].some((cues) => cues.length > 0);
  }

  put(command: Command): void {
    this.machine.put(command);
    this.respond();
  }

  /** Lets each thing happen that falls due by then. With no end given, it stops where an outcome is awaited. */
  skip(until: number): void {
    const { machine } = this;
    machine.dispatching = true;
    this.put({ type: 'tick' });
    while (!machine.blind && (until < Infinity || nodesIn(machine.state, ...AWAITING).length === 0)) {
      const due = machine.more ? machine.now : dueTimeOf(machine.state);
      if (due === Infinity || due > until || (until === Infinity && machine.state.paused)) return;
      machine.now = Math.max(machine.now, due);
      this.put({ type: 'tick' });
    }
  }

  /** Gives every awaited outcome that there is. */
  respond(): void {
    const { machine } = this;
    for (let gave = true; gave && !machine.blind;) {
      if (!this.playing) this.drain(Infinity);
      gave = nodesIn(machine.state, ...AWAITING).some((node) => this.answer(node));
    }
  }

  private drain(count: number): void {
    while (this.machine.more && this.machine.events.length < count) this.machine.put({ type: 'tick' });
  }

  private count(cue: Cue & StepCue, change: number): string {
    const key = `${stepKey(cue.attempt, cue.step)} ${cue.phase}`;
    this.coming.set(key, (this.coming.get(key) ?? 0) + change);
    return key;
  }

  private isAwaited({ step, phase }: StepCue): boolean {
    const { state } = this.machine;
    const node = state.plan.nodes.get(elementIdOf(step));
    return node !== undefined && state.steps.get(node.id)?.phase === phase && stepIdOf(state, node) === step;
  }

  private give(cue: Exclude<Cue, { type: 'start' }>): void {
    if ('step' in cue) {
      const key = this.count(cue, -1);
      if (!this.world.overrides.has(cue.step, cue.phase) && !this.early.get(key)?.push(cue)) this.early.set(key, [cue]);
    } else if (cue.attempt === this.machine.state.attempt) {
      this.tryTo(cue.type === 'tick' ? { type: 'tick' } : { type: cue.type, by: cue.by });
    }
  }

  /** Nobody would have tried again a run that now goes well. */
  private goesOn({ event }: Cue & { type: 'start' }, ending: { status: string }): boolean {
    const { status } = this.machine.state;
    const isRetry = event.redo !== undefined;
    if (
      !status ||
      (status !== ending.status && (status === 'Completed' || (isRetry && status === 'Partially Completed')))
    )
      return false;
    this.machine.again(isRetry ? 'retry' : 'restart', event);
    return true;
  }

  /** What was allowed under the recorded definitions may not be under these. */
  private tryTo(command: Command): boolean {
    try {
      this.machine.put(command);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }

  private answer(node: Node): boolean {
    const { recorded, overrides, assumes, exact } = this.world;
    const { state } = this.machine;
    const { phase } = state.steps.get(node.id)!;
    const step = stepIdOf(state, node);
    const chosen = phase === 'inDoubt' ? undefined : overrides.take(state, node, phase);
    if (chosen) return this.tryTo(chosen);
    const own = stepKey(state.attempt, step);
    const cue = this.early.get(`${own} ${phase}`)?.shift();
    if (cue) return this.tryTo(recorded!.commandOf(cue, state, node, exact)) || this.answer(node);
    // What the recorded run was left waiting for is not to be answered ahead of what came next.
    if (this.playing && (exact || this.coming.get(`${own} ${phase}`) || recorded!.awaited(state.attempt, step, phase)))
      return false;
    if (phase === 'updating' || (phase === 'running' && actionOf(state.plan, node)!.type === 'noop'))
      return this.tryTo(concluding(state, node, {}));
    if (state.ending && (phase === 'running' || phase === 'probing'))
      return this.tryTo({ type: 'outcome', work: workKeyOf(state, node), outcome: CUT_OFF });
    if (!assumes || (phase !== 'running' && phase !== 'approving')) return false;
    this.assumed.add(own);
    return this.tryTo(phase === 'running' ? concluding(state, node, {}) : answering(state, node, 'approve'));
  }
}
