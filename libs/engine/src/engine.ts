import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EventLog } from '#event-log/event-log';
import type { Sealer } from '#event-log/sealer';
import { WriteQueue } from '#event-log/write-queue';
import { ENGINE_SOURCE, START_ABANDONED } from '#runs/engine-events';
import type { StartFacts } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import { LOGS_REMOVED, RUN_EXPIRED, isPurge } from '#runs/retention/markers';
import type { RunExpired } from '#runs/retention/markers';
import { expiredRefusal } from '#runs/retention/notices';
import { decide } from './decide/decide.js';
import type { Command, Decision } from './decide/decide.js';
import { begin, evolve } from './decide/evolve.js';
import type { Started } from './decide/evolve.js';
import type { Execution } from './decide/execution.js';
import type { Moment } from './decide/next-events.js';
import { redactorOf } from './decide/run-secrets.js';
import { LEASE_SECONDS } from './decide/tasks.js';
import type { Plan } from './plan/plan.js';
import { Plans } from './store/plans.js';
import { openEvent, storedForm } from './store/stored-event.js';

const READ_BATCH = 5000;

/** A run's stream as the engine has it. One that was never started, or has expired, has no state. */
export interface Held {
  uuid: string;
  revision: number;
  state?: Execution;
  expired?: RunExpired;
  /** What its latest attempt stored and rendered is gone. */
  purged?: boolean;
}

/** The state of a run that was started. */
export function stateOf({ uuid, state, expired }: Held): Execution {
  if (expired) throw expiredRefusal(uuid, expired.at);
  return state!;
}

export interface Worker {
  /** Whether it takes up new intents. */
  readonly active: boolean;
  /** Hears of each decision once it is durable, before the run's next one is made. */
  observe(before: Execution | undefined, decision: Decision, revision: number): void;
}

/** Puts commands to runs, one at a time for each run, and stores what is decided. */
export class Engine {
  worker: Worker | undefined;
  private readonly plans: Plans;
  private readonly unfinished = new LRUCache<string, Held>({ max: 5000 });
  private readonly queue = new WriteQueue((uuid) => void this.unfinished.delete(uuid));

  constructor(
    private readonly log: EventLog,
    private readonly sealer: Sealer,
    private readonly now: () => number,
    private readonly isShared = false,
    readonly leaseSeconds = LEASE_SECONDS,
  ) {
    this.plans = new Plans(log);
  }

  /**
   * Does the work while nothing else changes the run. It is done again if another node wrote first. A refusal appends
   * nothing, and so would not find that out: the log is asked for what others added, unless `asKept` says not to.
   */
  inTurn<Result>(uuid: string, work: (held: Held) => Promise<Result>, asKept = !this.isShared): Promise<Result> {
    return this.queue.run(uuid, async () => {
      const kept = this.unfinished.get(uuid);
      return work(kept && (asKept || kept.revision === 0) ? kept : await this.load({ uuid, revision: 0, ...kept }));
    });
  }

  /** A UUID that no run has, and whose stream therefore need not be read. */
  newUuid(): string {
    const uuid = randomUUID();
    this.unfinished.set(uuid, { uuid, revision: 0 });
    return uuid;
  }

  /** A command that cannot be obeyed throws a Refusal. */
  submit(uuid: string, command: Command): Promise<Decision> {
    const work = (held: Held): Promise<Decision> => {
      const moment = this.moment();
      return this.commit(held, decide(stateOf(held), command, moment), moment);
    };
    // What is kept is no older than the work that these name, so they either append or are stale.
    return this.inTurn(uuid, work, 'work' in command || undefined);
  }

  /** Starts an attempt, within the run's turn. */
  async begin(
    held: Held,
    plan: Plan,
    facts: Omit<StartFacts, 'plan' | 'process' | 'entity' | 'source'>,
  ): Promise<Decision> {
    await this.plans.save(plan);
    const moment = this.moment();
    const started: Started = {
      type: 'RunStarted',
      plan: plan.version,
      process: plan.process.slug,
      entity: facts.entityValues.uuid,
      source: ENGINE_SOURCE,
      ...facts,
      at: moment.now,
      runAttempt: held.state && held.state.attempt + 1,
    };
    const decision = decide(begin(held.uuid, plan, started, held.state), { type: 'tick' }, moment);
    return this.commit(held, { ...decision, events: [started, ...decision.events] }, moment);
  }

  /** Resolves once no command is under way. */
  idle(): Promise<void> {
    return this.queue.idle();
  }

  private moment(): Moment {
    return { now: this.now(), dispatching: this.worker?.active ?? false, leaseSeconds: this.leaseSeconds };
  }

  private async commit({ uuid, revision, state: before }: Held, decision: Decision, moment: Moment): Promise<Decision> {
    const { events, state } = decision;
    if (events.length > 0) {
      const stored = events.map((event) => storedForm(event, state.plan, redactorOf(state.secrets), this.sealer));
      await this.log.append(RUN_STREAM + uuid, revision, stored);
    }
    if (state.status) this.unfinished.delete(uuid);
    else this.unfinished.set(uuid, { uuid, revision: revision + events.length, state });
    // A worker that began during the append may not have found the run, and the decision left its tasks unsent.
    this.worker?.observe(before, moment.dispatching ? decision : { ...decision, more: true }, revision + events.length);
    return decision;
  }

  private async load(held: Held): Promise<Held> {
    const { uuid } = held;
    for (let more = true; more;) {
      const batch = await this.log.read(RUN_STREAM + uuid, { from: held.revision + 1, limit: READ_BATCH });
      for (const stored of batch) {
        held.revision = stored.revision;
        if (stored.type === RUN_EXPIRED) return { uuid, revision: held.revision, expired: stored.data as RunExpired };
        if (stored.type === 'RunStarted' || isPurge(stored)) held.purged = isPurge(stored);
        if (stored.type === START_ABANDONED || stored.type === LOGS_REMOVED) continue;
        const event = openEvent(stored, this.sealer);
        held.state =
          event.type === 'RunStarted'
            ? begin(uuid, await this.plans.load(event.plan), event, held.state)
            : evolve(held.state!, event);
      }
      more = batch.length === READ_BATCH;
    }
    return held;
  }
}
