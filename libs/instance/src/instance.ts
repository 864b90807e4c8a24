import { Access } from '#access/access';
import { Audit } from '#access/audit';
import { checkCollection, checkJoining } from '#access/collections';
import { Confirmations } from '#access/confirmations';
import { DEFAULT_CALLS_PER_MINUTE, RateLimit } from '#access/rate-limit';
import { Tokens } from '#access/tokens';
import { Catalog } from '#catalog/catalog';
import { ADMIN } from '#catalog/definitions';
import { EntityChecks } from '#catalog/entity-checks';
import { createEngineServices } from '#engine/engine-services';
import { isOutdated } from '#engine/project/outdated';
import { Follower } from '#event-log/follower';
import { SqliteLog } from '#event-log/sqlite-log';
import { ViewFile } from '#event-log/view-file';
import { Meter } from '#monitoring/metrics/meter';
import { Notifier } from '#monitoring/notify/notifier';
import { Refusal } from '#operations/refusal';
import { Registry } from '#operations/registry';
import { refused } from '#operations/toolbox';
import type { Toolbox } from '#operations/toolbox';
import { Remover } from '#runs/retention/remover';
import { Sweeper } from '#runs/retention/sweeper';
import { createRunServices } from '#runs/run-services';
import type { Silence } from '#runs/run-services';
import { SOURCE_LIMITS } from '#sources/formats';
import { Poller } from '#sources/sync/poller';
import { silencesOf } from '#sources/sync/source-operations';
import { SourceStates } from '#sources/sync/source-states';
import { EarlyParts } from '#sources/otlp/early-parts';
import type { Credentials } from './credentials.js';
import { fileIn } from './data-folder.js';
import { identify } from './identity.js';
import { OPERATIONS } from './operations.js';
import type { Services } from './operations.js';

/** Raise it whenever a view stores something else, or the same events give another row. Views are then rebuilt. */
const VIEWS_VERSION = 8;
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
}

/** The open store, with its views and operations. Only the owner of the data folder may hold one. */
export class Instance {
  /** False once a view has failed; a restart takes it up again from its checkpoint. */
  healthy = true;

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
    onFault,
  }: InstanceOptions): Promise<Instance> {
    const log = new SqliteLog(fileIn(folder, 'log'), now);
    let file: ViewFile | undefined;
    try {
      const { id, sealer } = await identify(log, folder, encryptionKey);
      file = new ViewFile(fileIn(folder, 'views'), `${id} ${VIEWS_VERSION}`);
      const follower = new Follower(log, file, (error) => {
        if (instance.healthy) onFault(error);
        instance.healthy = false;
      });
      const catalog = new Catalog(log, follower, file.db);
      const tokens = new Tokens(log, follower, file.db);
      const checks = new EntityChecks(log, follower, file.db);
      const sources = new SourceStates(log, follower, file.db);
      const silences = (): Silence[] => silencesOf({ catalog, sources, now });
      const outdated = (uuid: string): boolean => isOutdated(engine.activeRuns.withUuid(uuid), catalog);
      const base = {
        storeId: id,
        log,
        follower,
        catalog,
        sealer,
        now,
        sourceLimits: SOURCE_LIMITS,
        silences,
        isOutdated: outdated,
      };
      const confirmations = new Confirmations(base, file.db);
      follower.add(catalog, tokens, checks, confirmations, sources);
      const engine = createEngineServices(createRunServices(base, file.db), file.db, onFault);
      const access = new Access(catalog, tokens, OPERATIONS, new RateLimit(callsPerMinute, now), now);
      const audit = new Audit(log, catalog, now, onFault);
      const polling = { ...engine, sources, callerNamed: (user: string) => access.callerFrom({ user }), onFault };
      const remover = new Remover({ ...engine, purgeElsewhere: (uuid) => confirmations.purgeAnswersOn(uuid) });
      const services: Services = {
        ...polling,
        poller: new Poller(polling),
        notifier: new Notifier(polling),
        meter: new Meter(),
        remover,
        sweeper: new Sweeper(remover, engine, onFault),
        tokens,
        checks,
        confirmations,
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
        onFault,
      });
      const instance: Instance = new Instance(services, access, registry);
      await follower.catchUp();
      await remover.finishOrders().catch(onFault);
      return instance;
    } catch (error) {
      file?.close();
      await log.close();
      throw error;
    }
  }

  /** For a caller who can read the data folder. */
  toolbox({ token, as = ADMIN, collections }: Credentials): Toolbox {
    const { access, registry } = this;
    return registry.toolboxOf(token ? access.admit(token, collections) : access.callerNamed(as, collections));
  }

  /** Stops dispatching and polling, and then ends the calls that wait for a run. Other calls still work. */
  async windDown(patienceMs: number = PATIENCE_MS): Promise<void> {
    await Promise.all([
      this.services.dispatcher.stop(patienceMs),
      this.services.poller.stop(),
      this.services.sweeper.stop(),
      this.services.notifier.stop(),
    ]);
    this.services.index.watchers.end();
  }

  async close(): Promise<void> {
    await this.windDown();
    await this.services.audit.flush();
    await this.services.follower.close();
    await this.services.log.close();
  }
}
