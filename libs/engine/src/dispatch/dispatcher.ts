import { setTimeout as sleep } from 'node:timers/promises';
import { interrupted } from '../actions/job.js';
import { workKeyOf } from '../decide/decide.js';
import type { Command, Decision } from '../decide/decide.js';
import { AT_WORK, nodesIn, stepIdOf } from '../decide/execution.js';
import type { Execution } from '../decide/execution.js';
import { dueTimeOf } from '../decide/next-events.js';
import type { Outcome } from '../decide/tasks.js';
import type { Engine, Worker } from '../engine.js';
import type { Node } from '../plan/graph.js';
import type { ActiveRuns } from '../store/active-runs.js';
import { Alarms } from './alarms.js';
import { Effects, cutOff } from './effects.js';
import type { Work } from './effects.js';
import { perform } from './perform.js';
import type { WorkServices } from './perform.js';

const RESEND_MS = 1000;
/** Most steps are over by then, and so never cost the queue a job. */
const HAND_OVER_MS = 1000;
const RECOVERED_AT_ONCE = 200;
const TICK: Command = { type: 'tick' };

const BROKEN: Outcome = {
  kind: 'unknown',
  status: 'Failed',
  message: 'Runlens failed while it was under way. Its own log has the cause.',
};

/** Has some worker of the cluster look at runs, no earlier than `at`. */
export interface Wakeups {
  add(uuids: string[], at?: number): Promise<void>;
}

/**
 * Does the work that runs' events say is due. It holds nothing that the log does not: after a crash, a tick to every
 * unfinished run brings back its timers and finds the effects that nobody is waiting on.
 */
export class Dispatcher implements Worker {
  queue: Wakeups | undefined;
  /** For how long the log has been answering this node. While it was not, no worker could renew a lease. */
  inTouchForMs = (): number => Infinity;
  private started = false;
  private outOfPatience = false;
  private readonly effects = new Effects();
  private readonly alarms: Alarms;
  private readonly heartbeatMs: number;
  private heartbeats: NodeJS.Timeout | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly services: WorkServices & { activeRuns: ActiveRuns },
  ) {
    const { now, isShared, follower } = services;
    this.heartbeatMs = (engine.leaseSeconds * 1000) / 3;
    this.alarms = new Alarms(now, (uuid) => void this.wakeHere(uuid));
    if (!isShared) return;
    engine.worker = this;
    follower.listeners.add((events) => this.effects.hear(events));
  }

  /** A node whose views have stopped leaves the work to the others. */
  get active(): boolean {
    return this.started && !(this.services.isShared && this.services.follower.broken);
  }

  /** Whether some worker can be expected to take a run up. */
  get isHeard(): boolean {
    return this.started || this.services.isShared;
  }

  /** Alone on its log, it resolves once every unfinished run has been taken up. In a cluster the leader sees to those. */
  async start(): Promise<void> {
    const { follower, activeRuns, isShared } = this.services;
    [this.started, this.outOfPatience] = [true, false];
    this.engine.worker = this;
    this.heartbeats ??= setInterval(() => this.beat(), this.heartbeatMs).unref();
    if (isShared) return;
    await follower.catchUp();
    await this.summon(activeRuns.uuids());
  }

  /** Has the runs looked at now: by any worker where the queue takes them, and otherwise here. */
  async summon(uuids: string[]): Promise<void> {
    for (let first = 0; this.active && first < uuids.length; first += RECOVERED_AT_ONCE) {
      const some = uuids.slice(first, first + RECOVERED_AT_ONCE);
      if (!(await this.enqueue(some))) await Promise.all(some.map((uuid) => this.wakeHere(uuid)));
    }
  }

  /** Does what is due in a run. It gives false if the next wake-up is only in this process, as the queue did not take it. */
  async wake(uuid: string): Promise<boolean> {
    const { follower, activeRuns, isShared } = this.services;
    if (isShared && !(await follower.catchUp().then(() => activeRuns.withUuid(uuid)))) return true;
    const { state, events } = await this.engine.submit(uuid, TICK);
    if (!this.queue || !this.active || events.length > 0) return true;
    this.alarms.set(uuid, Infinity);
    const due = this.dueTimeOf(state);
    if (due === Infinity || (await this.enqueue([uuid], due))) return true;
    if (this.active) this.alarms.setIfNone(uuid, due);
    return false;
  }

  /** Starts nothing new until the next `start`. It tells whether work is still under way. */
  hold(): boolean {
    this.started = false;
    this.alarms.clear();
    return !this.effects.idle;
  }

  /** Starts nothing new, gives the effects under way this long to finish, and then cuts them off. */
  async stop(patienceMs: number): Promise<void> {
    this.hold();
    const cutAll = (): void => {
      this.outOfPatience = true;
      for (const work of this.effects.all()) cutOff(work, 'shutdown');
    };
    const impatience = Number.isFinite(patienceMs) ? setInterval(cutAll, patienceMs) : undefined;
    do {
      await Promise.all(this.effects.all().map(({ done }) => done!));
      await this.engine.idle();
    } while (!this.effects.idle);
    clearInterval(impatience);
    clearInterval(this.heartbeats);
    this.heartbeats = undefined;
  }

  observe(before: Execution | undefined, { state, events, more }: Decision, revision: number): void {
    const { uuid } = state;
    const { follower, now, isShared } = this.services;
    for (const node of nodesIn(state, ...AT_WORK)) {
      const key = workKeyOf(state, node);
      const { phase, leaseUntil } = state.steps.get(node.id)!;
      const isNew = !before || workKeyOf(before, node) !== key;
      // Only the worker that stored an intent may send it: any other cannot know whether that one did.
      const sends = phase === 'running';
      // An update follows under the lease of its effect, so nobody else would take it up.
      const isOwed = sends || (isShared && (leaseUntil ?? 0) > now());
      const own = this.effects.find(uuid, key);
      if (own) own.leaseUntil = leaseUntil;
      else if (isNew ? this.active || isOwed : this.active && this.isLeft(leaseUntil)) {
        const work = { uuid, key, step: stepIdOf(state, node), revision, since: performance.now(), leaseUntil };
        this.launch(work, state, node, sends && !isNew);
      }
    }
    if (state.ending) for (const work of this.effects.of(uuid)) cutOff(work, 'stop');
    if (this.active) {
      const due = more ? -Infinity : this.dueTimeOf(state);
      this.alarms.set(uuid, this.queue && due < Infinity ? Math.min(due, now() + HAND_OVER_MS) : due);
    } else if (!state.status) {
      // If that fails, the leader finds the run.
      void this.enqueue([uuid]);
    }
    // The follower itself tells of a view that fails.
    if (events.length > 0) follower.catchUp().catch(() => undefined);
  }

  /** Whether work that this process is not doing is nobody's. */
  private isLeft(leaseUntil = -Infinity): boolean {
    const { isShared, now } = this.services;
    return !isShared || (leaseUntil <= now() && this.inTouchForMs() > this.heartbeatMs);
  }

  /** In a cluster, any worker may be lost, so a run is also looked at when a lease would lapse. */
  private dueTimeOf(state: Execution): number {
    const { isShared, now } = this.services;
    const busy = isShared ? nodesIn(state, ...AT_WORK) : [];
    const leases = busy.map(({ id }) => Math.max(state.steps.get(id)!.leaseUntil ?? 0, now() + RESEND_MS));
    return Math.min(dueTimeOf(state), ...leases);
  }

  private launch(work: Work, state: Execution, node: Node, orphaned: boolean): void {
    const { uuid, key } = work;
    const { isShared, onFault } = this.services;
    const probes = state.steps.get(node.id)?.phase === 'probing';
    const finish = async (): Promise<void> => {
      if (orphaned)
        return this.deliver(uuid, {
          type: 'outcome',
          work: key,
          outcome: interrupted(isShared ? 'lease' : 'shutdown'),
          ifLapsed: isShared,
        });
      // A probe begins with no lease.
      if (probes) this.renew(work);
      const outcome = await perform(state, node, work, this.heartbeatMs, this.services).catch((error: unknown) => {
        onFault(error);
        return BROKEN;
      });
      // Asking changes nothing, so a probe that was cut off is left for the next worker to ask again.
      if (outcome && !(probes && (work.cutOff === 'shutdown' || work.cutOff === 'lease')))
        await this.deliver(uuid, { type: 'outcome', work: key, outcome });
      else if (isShared) this.tryAgain(uuid);
    };
    this.effects.add(work);
    work.done = finish().finally(() => this.effects.remove(work));
  }

  /** A full disk or a lost connection must not lose an outcome, so it is put again until it is stored. */
  private async deliver(uuid: string, command: Command & { type: 'outcome' }): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        await this.engine.submit(uuid, command);
        return;
      } catch (error) {
        if (tries === 1) this.services.onFault(error);
        const isOver = (): boolean => !this.started && (this.outOfPatience || !this.services.isShared);
        if (isOver()) return;
        await sleep(RESEND_MS);
        if (isOver()) return;
      }
    }
  }

  private async enqueue(uuids: string[], at?: number): Promise<boolean> {
    try {
      await this.queue?.add(uuids, at);
      return this.queue !== undefined;
    } catch (error) {
      this.services.onFault(error);
      return false;
    }
  }

  private wakeHere(uuid: string): Promise<unknown> {
    return this.wake(uuid).catch((error: unknown) => this.tryAgain(uuid, error));
  }

  private tryAgain(uuid: string, fault?: unknown): void {
    if (fault) this.services.onFault(fault);
    if (this.active) this.alarms.set(uuid, this.services.now() + RESEND_MS);
  }

  private renew({ uuid, key }: Work): void {
    this.engine.submit(uuid, { type: 'heartbeat', work: key }).catch((error) => this.tryAgain(uuid, error));
  }

  private beat(): void {
    for (const work of this.effects.all()) if (performance.now() - work.since > this.heartbeatMs / 2) this.renew(work);
  }
}
