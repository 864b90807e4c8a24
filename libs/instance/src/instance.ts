import { Access } from '#access/access';
import { Tokens } from '#access/tokens';
import { Catalog } from '#catalog/catalog';
import { ADMIN } from '#catalog/definitions';
import { createEngineServices } from '#engine/engine-services';
import { Follower } from '#event-log/follower';
import { SqliteLog } from '#event-log/sqlite-log';
import { ViewFile } from '#event-log/view-file';
import { Registry } from '#operations/registry';
import type { Toolbox } from '#operations/toolbox';
import { createRunServices } from '#runs/run-services';
import type { Credentials } from './credentials.js';
import { fileIn } from './data-folder.js';
import { identify } from './identity.js';
import { OPERATIONS } from './operations.js';
import type { Services } from './operations.js';

/** Raise it whenever a view stores something else, or the same events give another row. Views are then rebuilt. */
const VIEWS_VERSION = 4;
/** How long effects under way may take to finish when the process is asked to stop. */
export const PATIENCE_MS = 10_000;

export interface InstanceOptions {
  folder: string;
  encryptionKey?: string;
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

  static async open({ folder, encryptionKey, now = Date.now, onFault }: InstanceOptions): Promise<Instance> {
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
      follower.add(catalog, tokens);
      const runs = createRunServices({ log, follower, catalog, sealer, now }, file.db);
      const services = { ...createEngineServices(runs, file.db, onFault), tokens };
      const instance: Instance = new Instance(
        services,
        new Access(catalog, tokens, now),
        new Registry(OPERATIONS, services, onFault),
      );
      await follower.catchUp();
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
    return registry.toolboxOf(token ? access.callerWithToken(token, collections) : access.callerNamed(as, collections));
  }

  /** Stops dispatching, and then ends the calls that wait for a run. Other calls still work. */
  async windDown(patienceMs: number = PATIENCE_MS): Promise<void> {
    await this.services.dispatcher.stop(patienceMs);
    this.services.index.watchers.end();
  }

  async close(): Promise<void> {
    await this.windDown();
    await this.services.follower.close();
    await this.services.log.close();
  }
}
