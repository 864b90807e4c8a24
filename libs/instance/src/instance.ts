import { Access } from '#access/access';
import { Audit } from '#access/audit';
import { checkCollection, checkJoining } from '#access/collections';
import { DEFAULT_CALLS_PER_MINUTE, RateLimit } from '#access/rate-limit';
import { ADMIN } from '#catalog/definitions';
import { SqliteLog } from '#event-log/sqlite-log';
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
import type { Credentials } from './credentials.js';
import { fileIn, expectsLog } from './data-folder.js';
import { identify } from './identity.js';
import { Integrity } from './integrity.js';
import { OPERATIONS } from './operations.js';
import type { Services } from './operations.js';
import { storageRefusal } from './storage-refusal.js';
import { openViews } from './views.js';

/** Raise it whenever a view stores something else, or the same events give another row. Views are then rebuilt. */
const VIEWS_VERSION = 9;
/** How long effects under way may take to finish when the process is asked to stop. */
export const PATIENCE_MS = 10_000;

export interface InstanceOptions {
  folder: string;
  encryptionKey?: string;
  /** For each token. */
  callsPerMinute?: number;
  now?: () => number;
  /** Hears of faults of Runlens itself, which callers are told of without detail. */
  onFault(this: void, error: unknown): void;
  /** Hears of what Runlens mends by itself. */
  onNotice?(this: void, message: string): void;
}

/** The open store, with its views and operations. Only the owner of the data folder may hold one. */
export class Instance {
  private constructor(
    readonly services: Services,
    readonly access: Access,
    readonly registry: Registry<Services>,
  ) {}

  static async open({
    folder,
    encryptionKey,
    callsPerMinute = DEFAULT_CALLS_PER_MINUTE,
    now = Date.now,
    onFault: report,
    onNotice,
  }: InstanceOptions): Promise<Instance> {
    const log = new SqliteLog(fileIn(folder, 'log'), now, expectsLog(folder));
    const onFault = (error: unknown): void => {
      report(error);
      integrity?.notice(error);
    };
    let integrity: Integrity | undefined;
    try {
      const { id, era, sealer } = await identify(log, folder, encryptionKey);
      const ground = { storeId: id, era, log, sealer, now, onFault };
      const engine = await openViews(ground, fileIn(folder, 'views'), `${id} ${VIEWS_VERSION}`, onNotice);
      const { follower, catalog, tokens, confirmations } = engine;
      integrity = new Integrity(ground, follower);
      const access = new Access(catalog, tokens, OPERATIONS, new RateLimit(callsPerMinute, now), now);
      follower.onReload = () => access.forget();
      const audit = new Audit(log, catalog, now, onFault);
      const polling = { ...engine, callerNamed: (user: string) => access.callerFrom({ user }), onFault };
      const remover = new Remover({
        ...engine,
        purgeElsewhere: (uuid) => confirmations.purgeAnswersOn(uuid),
        scrub: () => integrity!.scrub(),
      });
      const services: Services = {
        ...polling,
        poller: new Poller(polling),
        notifier: new Notifier(polling),
        meter: new Meter(),
        remover,
        sweeper: new Sweeper(remover, engine, onFault),
        integrity,
        audit,
        earlyParts: new EarlyParts(),
        operations: OPERATIONS,
        checkDefinition(definition, draft, caller) {
          engine.checkDefinition(definition, draft, caller);
          checkCollection(definition, caller, OPERATIONS);
          checkJoining(definition, caller, catalog, OPERATIONS);
        },
        impactOf: async (changed, after, caller) =>
          (await import('#testing/impact')).impactOf(changed, after, caller, engine),
        async retireUser(user, by) {
          for (const token of tokens.all()) if (token.user === user) await tokens.revoke(token.id, by);
          for (const { name, owner } of engine.secrets.usableBy(user))
            if (owner) await engine.secrets.delete(name, owner, by);
          await confirmations.rejectAllOf(user, by);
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
      const registry: Registry<Services> = new Registry(OPERATIONS, services, {
        hold: (call, input) => confirmations.hold(call, input),
        record(call, outcome, durationMs) {
          services.meter.record(call, outcome, durationMs);
          return audit.record(call, outcome, durationMs);
        },
        explain: storageRefusal,
        onFault,
      });
      await remover.finishOrders().catch(onFault);
      return new Instance(services, access, registry);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  /** False once a view has failed, until a rebuild or a restart. */
  get healthy(): boolean {
    return !this.services.follower.broken;
  }

  /** For a caller who can read the data folder. */
  toolbox({ token, as = ADMIN, collections }: Credentials): Toolbox {
    const { access, registry } = this;
    return registry.toolboxOf(token ? access.admit(token, collections) : access.callerNamed(as, collections));
  }

  /** Stops dispatching, polling and rebuilding, and then ends the calls that wait for a run. Other calls still work. */
  async windDown(patienceMs: number = PATIENCE_MS): Promise<void> {
    const { dispatcher, poller, sweeper, notifier, integrity } = this.services;
    await Promise.all([dispatcher.stop(patienceMs), poller.stop(), sweeper.stop(), notifier.stop(), integrity.stop()]);
    this.services.index.watchers.end();
  }

  async close(): Promise<void> {
    await this.windDown();
    await this.services.audit.flush();
    await this.services.follower.close();
    this.services.integrity.discardIfDamaged();
    await this.services.log.close();
  }
}
