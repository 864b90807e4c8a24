import { Access } from '#access/access';
import { Audit } from '#access/audit';
import { checkCollection, checkJoining } from '#access/collections';
import { DEFAULT_CALLS_PER_MINUTE, RateLimit } from '#access/rate-limit';
import { checkToolNames, withDefinedTools } from '#agents/outside/defined-tools';
import { checkAgentDefinition, createAgentServices } from '#agents/wiring';
import { ADMIN } from '#catalog/definitions';
import { KeepUp } from '#event-log/keep-up';
import { LogClock } from '#event-log/log-clock';
import { Outage } from '#event-log/storage-errors';
import { maskTokens } from '#evidence/secret-patterns';
import { Meter } from '#monitoring/metrics/meter';
import { Notifier } from '#monitoring/notify/notifier';
import { Refusal } from '#operations/refusal';
import { Registry } from '#operations/registry';
import { refused } from '#operations/toolbox';
import type { Toolbox } from '#operations/toolbox';
import { Remover } from '#runs/retention/remover';
import { Sweeper } from '#runs/retention/sweeper';
import { Poller } from '#sources/sync/poller';
import { EarlyParts } from '#sources/otlp/early-parts';
import { Background } from './background.js';
import type { Credentials } from './credentials.js';
import { fileIn } from './data-folder.js';
import { heedOthers } from './heed-others.js';
import { identify } from './identity.js';
import { Integrity } from './integrity.js';
import { OPERATIONS } from './operations.js';
import type { Services } from './operations.js';
import { markAsNode, openLog } from './place.js';
import type { Place } from './place.js';
import { UNHEALTHY, storageRefusal } from './storage-refusal.js';
import { openViews } from './views.js';

/** Raise it whenever a view stores something else, or the same events give another row. Views are then rebuilt. */
const VIEWS_VERSION = 11;
/** How long effects under way may take to finish when the process is asked to stop. */
export const PATIENCE_MS = 10_000;

const OUTAGE_TOLD_EVERY_MS = 10_000;

export interface InstanceOptions extends Place {
  /** For each token. */
  callsPerMinute?: number;
  now?: () => number;
  leaseSeconds?: number;
  /** For the command that has closed a shared log to nodes. */
  evenIfClosed?: boolean;
  /** Hears of faults of Runlens itself, which callers are told of without detail. */
  onFault(this: void, error: unknown): void;
  /** Hears of what Runlens mends by itself. */
  onNotice?(this: void, message: string): void;
}

/** The open store, with its views and operations. Only the owner of the data folder may hold one. */
export class Instance {
  readonly background: Background;

  private constructor(
    readonly services: Services,
    readonly access: Access,
    readonly registry: Registry<Services>,
    private readonly keepUp: KeepUp | undefined,
    private readonly stopHeeding: (() => Promise<void>) | undefined,
  ) {
    this.background = new Background(services);
    if (keepUp) services.dispatcher.inTouchForMs = () => performance.now() - keepUp.reachableSince;
  }

  static async open(options: InstanceOptions): Promise<Instance> {
    const {
      folder,
      eventLog,
      callsPerMinute = DEFAULT_CALLS_PER_MINUTE,
      now = Date.now,
      leaseSeconds,
      onNotice,
    } = options;
    const clock = new LogClock(now);
    const { log, shared } = await openLog(options, () => clock.now());
    const toldAt = new Map<unknown, number>();
    const onFault = (error: unknown): void => {
      if (error instanceof Outage) {
        if (performance.now() - (toldAt.get(error.constructor) ?? -Infinity) < OUTAGE_TOLD_EVERY_MS) return;
        toldAt.set(error.constructor, performance.now());
      }
      options.onFault(error);
      integrity?.notice(error);
    };
    let integrity: Integrity | undefined;
    try {
      const { id, era, sealer } = await identify(log, options);
      if (eventLog) markAsNode(folder, eventLog);
      const ground = { storeId: id, era, log, isShared: shared !== undefined, sealer, now, leaseSeconds, onFault };
      // A node's folder outlives a restore of a shared log, and its views must not.
      const stamp = `${id} ${VIEWS_VERSION}${shared ? ` shared ${era}` : ''}`;
      const engine = await openViews(ground, fileIn(folder, 'views'), stamp, onNotice);
      const { follower, catalog, tokens, confirmations } = engine;
      integrity = new Integrity(ground, follower);
      const operations = withDefinedTools(OPERATIONS);
      const access = new Access(
        catalog,
        tokens,
        () => operations(catalog),
        new RateLimit(callsPerMinute, now),
        now,
        // A task's attempt begins with the run's, and the index has a row for each of those.
        ({ run, attempt }) =>
          engine.activeRuns.withUuid(run) !== undefined && engine.index.rowsOf(run).length <= Number.parseInt(attempt),
      );
      follower.onReload = () => access.forget();
      const audit = new Audit(log, catalog, now, onFault);
      const polling = { ...engine, callerNamed: (user: string) => access.callerFrom({ user }), onFault };
      const remover = new Remover({
        ...engine,
        async purgeElsewhere(uuid) {
          await services.keeper.purgeStoreOf(uuid);
          await confirmations.purgeAnswersOn(uuid);
        },
        scrub: () => integrity!.scrub(),
      });
      const services: Services = {
        ...polling,
        ...createAgentServices(polling, folder),
        poller: new Poller(polling),
        notifier: new Notifier(polling),
        meter: new Meter(),
        remover,
        sweeper: new Sweeper(remover, engine, onFault),
        integrity,
        audit,
        earlyParts: new EarlyParts(),
        get operations() {
          return operations(catalog);
        },
        checkDefinition(definition, draft, caller) {
          engine.checkDefinition(definition, draft, caller);
          checkAgentDefinition(definition, draft, engine);
          checkToolNames(definition, draft, OPERATIONS);
          if (definition.kind === 'Collection') checkCollection(definition, caller, operations(draft));
          if (definition.kind === 'User') checkJoining(definition, caller, catalog, operations(catalog));
        },
        impactOf: async (changed, after, caller) =>
          (await import('#testing/impact')).impactOf(changed, after, caller, engine),
        async retireUser(user, by) {
          for (const token of tokens.all()) if (token.user === user) await tokens.revoke(token.id, by);
          for (const { name, owner } of engine.secrets.usableBy(user))
            if (owner) await engine.secrets.delete(name, owner, by);
          await confirmations.rejectAllOf(user, by);
          await services.keeper.retire(user);
        },
        async carryOut(origin, tool, args) {
          try {
            return await registry.invoke(access.callerFrom(origin), tool, args, 'confirmation');
          } catch (error) {
            if (error instanceof Refusal) return refused(error);
            throw error;
          }
        },
      };
      const registry: Registry<Services> = new Registry(
        OPERATIONS,
        services,
        {
          hold: (call, input) => confirmations.hold(call, input),
          announce: (call) => audit.announce(call),
          record(call, outcome, durationMs) {
            services.meter.record(call, outcome, durationMs);
            return audit.record(call, outcome, durationMs);
          },
          explain: storageRefusal,
          mask: maskTokens,
          onFault,
        },
        () => operations(catalog),
      );
      // In a cluster they are the leader's.
      if (!shared) await remover.finishOrders().catch(onFault);
      const stopHeeding = engine.purges && (await heedOthers(services, engine.purges, clock));
      return new Instance(services, access, registry, shared && new KeepUp(shared, follower), stopHeeding);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  /** False once a view has failed, until a rebuild or a restart. */
  get healthy(): boolean {
    return !this.services.follower.broken;
  }

  /** Healthy, and in touch with its log at the last look. */
  get ready(): boolean {
    return this.healthy && this.keepUp?.reachableSince !== Infinity;
  }

  /**
   * Comes before a caller is admitted. It resolves once this node has every write that any other has acknowledged.
   * An embedded store always has, and gives nothing to wait for.
   */
  level(): Promise<void> | undefined {
    // Views that have stopped would go on admitting tokens that are revoked since.
    return (
      this.keepUp &&
      this.services.follower.catchUp().catch((error: unknown) => Promise.reject(this.healthy ? error : UNHEALTHY))
    );
  }

  /** For a caller who can read the data folder. */
  toolbox({ token, as = ADMIN, collections }: Credentials): Toolbox {
    const { access, registry } = this;
    return registry.toolboxOf(token ? access.admit(token, collections) : access.callerNamed(as, collections));
  }

  /** Stops dispatching, polling and rebuilding, and then ends the calls that wait for a run. Other calls still work. */
  async windDown(patienceMs: number = PATIENCE_MS): Promise<void> {
    await Promise.all([this.background.stop(patienceMs), this.services.integrity.stop()]);
    await this.services.remover.idle();
    this.services.index.watchers.end();
  }

  async close(): Promise<void> {
    await this.stopHeeding?.();
    await this.windDown();
    await this.services.audit.flush();
    await this.background.close();
    this.keepUp?.stop();
    await this.services.follower.close();
    this.services.integrity.discardIfDamaged();
    await this.services.log.close();
  }
}
