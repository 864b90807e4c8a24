import { setTimeout as sleep } from 'node:timers/promises';
import type { CutOff } from '../actions/job.js';
import { workKeyOf } from '../decide/decide.js';
import type { Command, Decision } from '../decide/decide.js';
import { nodesIn } from '../decide/execution.js';
import type { Execution } from '../decide/execution.js';
import { dueTimeOf } from '../decide/next-events.js';
import { LEASE_SECONDS } from '../decide/tasks.js';
import type { Outcome } from '../decide/tasks.js';
import type { Engine, Worker } from '../engine.js';
import type { Node } from '../plan/graph.js';
import type { ActiveRuns } from '../store/active-runs.js';
import { Alarms } from './alarms.js';
import { perform } from './perform.js';
import type { WorkServices } from './perform.js';

const HEARTBEAT_MS = (LEASE_SECONDS * 1000) / 3;
const RESEND_MS = 1000;
const RECOVERED_AT_ONCE = 200;

const ORPHANED: Outcome = {
  kind: 'unknown',
  status: 'Failed',
  message: 'Runlens stopped while it was under way.',
  blameless: true,
};
const BROKEN: Outcome = {
  kind: 'unknown',
  status: 'Failed',
  message: 'Runlens failed while it was under way. Its own log has the cause.',
};

interface Work {
  uuid: string;
  key: string;
  since: number;
  stop?: AbortController;
  done?: Promise<void>;
}

/**
 * Does the work that runs' events say is due. It holds nothing that the log does not: after a crash, a tick to every
 * unfinished run brings back its timers and finds the effects that nobody is waiting on.
 */
export class Dispatcher implements Worker {
  active = false;
  private readonly working = new Map<string, Work>();
  private readonly alarms: Alarms;
  private heartbeats: NodeJS.Timeout | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly services: WorkServices & { activeRuns: ActiveRuns },
  ) {
    this.alarms = new Alarms(services.now, (uuid) => void this.deliver(uuid, { type: 'tick' }));
  }

  /** Resolves once every unfinished run has been taken up. */
  async start(): Promise<void> {
    this.active = true;
    this.engine.worker = this;
    this.heartbeats ??= setInterval(() => this.beat(), HEARTBEAT_MS).unref();
    await this.services.follower.catchUp();
    const uuids = this.services.activeRuns.uuids();
    while (this.active && uuids.length > 0) {
      await Promise.all(uuids.splice(0, RECOVERED_AT_ONCE).map((uuid) => this.deliver(uuid, { type: 'tick' }, false)));
    }
  }

  /** Starts nothing new until the next `start`. It tells whether work is still under way. */
  hold(): boolean {
    this.active = false;
    this.alarms.clear();
    return this.working.size > 0;
  }

  /** Starts nothing new, gives the effects under way this long to finish, and then cuts them off. */
  async stop(patienceMs: number): Promise<void> {
    this.hold();
    const cutOff = Number.isFinite(patienceMs) ? setInterval(() => this.cutOff('shutdown'), patienceMs) : undefined;
    do {
      await Promise.all([...this.working.values()].map(({ done }) => done!));
      await this.engine.idle();
    } while (this.working.size > 0);
    clearInterval(cutOff);
    clearInterval(this.heartbeats);
    this.heartbeats = undefined;
  }

  observe(before: Execution | undefined, { state, events, more }: Decision): void {
    const { uuid } = state;
    for (const node of nodesIn(state, 'running', 'probing', 'updating')) {
      const key = workKeyOf(state, node);
      const isNew = !before || workKeyOf(before, node) !== key;
      // Only the worker that stored an intent may send it: any other cannot know whether that one did.
      const sends = state.steps.get(node.id)?.phase === 'running';
      if (!this.working.has(`${uuid} ${key}`) && (this.active || (isNew && sends)))
        this.launch(state, node, key, sends && !isNew);
    }
    if (state.ending) this.cutOff('stop', uuid);
    if (this.active) this.alarms.set(uuid, more ? -Infinity : dueTimeOf(state));
    // The follower itself tells of a view that fails.
    if (events.length > 0) this.services.follower.catchUp().catch(() => undefined);
  }

  private launch(state: Execution, node: Node, key: string, orphaned: boolean): void {
    const { uuid } = state;
    const work: Work = { uuid, key, since: performance.now() };
    const probes = state.steps.get(node.id)?.phase === 'probing';
    const finish = async (): Promise<void> => {
      // The lease may be that of a worker which died long ago.
      if (probes) void this.deliver(uuid, { type: 'heartbeat', work: key }, false);
      const outcome = orphaned
        ? ORPHANED
        : await perform(state, node, () => (work.stop = new AbortController()).signal, this.services).catch(
            (error: unknown) => {
              this.services.onFault(error);
              return BROKEN;
            },
          );
      // Asking changes nothing, so a probe that was cut off is left for the next worker to ask again.
      if (!probes || work.stop?.signal.reason !== 'shutdown')
        await this.deliver(uuid, { type: 'outcome', work: key, outcome });
      this.working.delete(`${uuid} ${key}`);
    };
    this.working.set(`${uuid} ${key}`, work);
    work.done = finish();
  }

  /** A full disk must not lose an outcome or a timer, so the command is put again until it is stored. */
  private async deliver(uuid: string, command: Command, insist = true): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        await this.engine.submit(uuid, command);
        return;
      } catch (error) {
        if (tries === 1) this.services.onFault(error);
        if (!this.active) return;
        if (!insist) return this.alarms.set(uuid, this.services.now() + RESEND_MS);
        await sleep(RESEND_MS);
        if (!this.active) return;
      }
    }
  }

  private beat(): void {
    for (const { uuid, key, since } of this.working.values()) {
      if (performance.now() - since > HEARTBEAT_MS / 2)
        void this.deliver(uuid, { type: 'heartbeat', work: key }, false);
    }
  }

  private cutOff(reason: CutOff, uuid?: string): void {
    for (const work of this.working.values()) if (uuid === undefined || work.uuid === uuid) work.stop?.abort(reason);
  }
}
