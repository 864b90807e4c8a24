import { workKeyOf } from '#engine/decide/decide';
import type { Command } from '#engine/decide/decide';
import type { Started } from '#engine/decide/evolve';
import type { Execution, Phase } from '#engine/decide/execution';
import { STORE_FAULT } from '#engine/decide/tasks';
import type { Outcome } from '#engine/decide/tasks';
import type { Node } from '#engine/plan/graph';
import { actionOf, planOf } from '#engine/plan/plan';
import type { Pinned, Plan } from '#engine/plan/plan';
import { parseDuration } from '#operations/duration';
import { messageOf } from '#operations/refusal';
import type { EngineEvent } from '#runs/engine-events';
import type { Recording } from '#sources/recording/recording';
import { recall, same } from './recall.js';
import { cuesOf, isRestoreDoubt } from './script.js';
import type { Cue, Numbered, StepCue } from './script.js';
import { answering } from './scripted.js';

export const stepKey = (attempt: number | undefined, step: string): string => `${attempt ?? 1} ${step}`;

/** A run that Runlens executed, ready to be played again. */
export class RecordedRun {
  readonly uuid: string;
  readonly plan: Plan;
  readonly events: Numbered[];
  readonly cues: Cue[];
  /** By attempt and step: where its first start is among the events. */
  private readonly starts = new Map<string, number>();
  private readonly approvals = new Set<string>();

  constructor({ head, plans, events }: Recording) {
    this.uuid = head.run;
    // Heartbeats say only that a worker was alive.
    this.events = events.filter(({ type }) => type !== 'Heartbeat') as Numbered[];
    const version = events[0]?.plan;
    if (version === undefined)
      throw new Error('Another system ran it, so there is no process to replay. runlens why FILE diagnoses it.');
    if (head.purged) throw new Error('It was purged, and its requests and stored values went with its logs.');
    const pinned = plans.get(version);
    if (!pinned) throw new Error('It was exported without its definitions. They need control:processes on its entity.');
    try {
      this.plan = planOf(pinned as unknown as Pinned);
      this.cues = cuesOf(this.uuid, this.plan, this.events);
    } catch (error) {
      throw new Error(
        `Its events do not fit its definitions (${messageOf(error)}). Export it again, and leave the file as it is.`,
        { cause: error },
      );
    }
    this.events.forEach((event, i) => {
      const key = 'step' in event && stepKey(event.runAttempt, event.step);
      if (key && event.type === 'StepStarted' && !this.starts.has(key)) this.starts.set(key, i);
      if (key && event.type === 'ApprovalRequested') this.approvals.add(key);
    });
  }

  get start(): Started {
    return this.events[0] as Started;
  }

  get ended(): boolean {
    return this.events.at(-1)!.type === 'RunFinished';
  }

  /** Whether the element, with its action, is the same in the plan as it was. */
  keeps(plan: Plan, node: Node): boolean {
    const old = this.plan.nodes.get(node.id);
    const actionIn = (own: Plan, one: Node): object => Object.assign({}, actionOf(own, one), { uuid: null });
    return (
      old !== undefined &&
      (plan === this.plan || (same(old.element, node.element) && same(actionIn(this.plan, old), actionIn(plan, node))))
    );
  }

  /** Whether the step came to wait for its outcome, or for an approval. */
  awaited(attempt: number, step: string, phase: Phase): boolean {
    return (phase === 'approving' ? this.approvals : this.starts).has(stepKey(attempt, step));
  }

  /** The events with which the step began, and for some elements ended at once. */
  beginningOf(attempt: number, step: string): EngineEvent[] | undefined {
    const place = this.starts.get(stepKey(attempt, step));
    if (place === undefined) return undefined;
    const [first, next] = this.events.slice(place, place + 2) as [Numbered & { type: 'StepStarted' }, Numbered?];
    return next && (isRestoreDoubt(next) || (first.leaseSeconds ?? first.count) === undefined)
      ? [first, next]
      : [first];
  }

  /** How a try that took so long would have ended, where the action now has a timeout that is too short for it. */
  private cutOff(plan: Plan, node: Node, tookMs: number): Outcome | undefined {
    const { type, timeout } = actionOf(plan, node)!;
    const had = actionOf(this.plan, this.plan.nodes.get(node.id)!)?.timeout;
    const limitMs = parseDuration(timeout ?? '') ?? Infinity;
    if (type === 'noop' || tookMs <= limitMs || limitMs >= (parseDuration(had ?? '') ?? Infinity)) return undefined;
    const ending = { status: 'Timeout', message: `It timed out after ${timeout}.` } as const;
    return type === 'command' ? { kind: 'failure', ...ending, effectUnknown: true } : { kind: 'unknown', ...ending };
  }

  /** The command that does to a simulated run what the cue did to this one. */
  commandOf(cue: StepCue, state: Execution, node: Node, exact: boolean): Command {
    if (cue.type === 'answer') return answering(state, node, cue.answer, cue.by, cue.comment);
    const message = 'message' in cue.result ? cue.result.message : undefined;
    const faulted = message?.startsWith(STORE_FAULT);
    const recalled = (): ReturnType<typeof recall> =>
      recall(state, node, { pinned: this.plan, result: faulted ? undefined : cue.result, beside: cue.beside, exact });
    if (cue.type === 'settle')
      return {
        type: 'settle',
        by: 'someone',
        element: cue.step,
        outcome: cue.outcome,
        ...(cue.outcome === 'applied' && recalled()),
      };
    const work = workKeyOf(state, node);
    const interrupted = cue.outcome.kind === 'unknown' && cue.outcome.blameless;
    const cutOff = cue.phase === 'running' && !interrupted ? this.cutOff(state.plan, node, cue.tookMs) : undefined;
    if (cutOff) return { type: 'outcome', work, outcome: cutOff };
    if (cue.outcome.kind !== 'success' || cue.phase === 'updating')
      return { type: 'outcome', work, outcome: cue.outcome };
    // The response lacked something that the rules read, and the same rules would miss it again.
    const again = faulted && this.keeps(state.plan, node);
    const used = again ? { response: null, uses: { fault: message!.slice(STORE_FAULT.length) } } : recalled();
    return { type: 'outcome', work, outcome: { kind: 'success', ...used } };
  }
}
