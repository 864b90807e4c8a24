import { existsSync } from 'node:fs';
import { Confirmations } from '#access/confirmations';
import { Tokens } from '#access/tokens';
import { createAgentViews } from '#agents/wiring';
import type { AgentViews } from '#agents/agent-services';
import { Catalog } from '#catalog/catalog';
import { EntityChecks } from '#catalog/entity-checks';
import { createEngineServices } from '#engine/engine-services';
import { isOutdated } from '#engine/project/outdated';
import type { EventLog } from '#event-log/event-log';
import { Follower } from '#event-log/follower';
import type { Sealer } from '#event-log/sealer';
import { LogDamaged, LogUnavailable, isDiskFull } from '#event-log/storage-errors';
import { ViewFile } from '#event-log/view-file';
import { messageOf } from '#operations/refusal';
import { Purges } from '#runs/retention/purges';
import { createRunServices } from '#runs/run-services';
import type { Silence } from '#runs/run-services';
import { SOURCE_LIMITS } from '#sources/formats';
import { silencesOf } from '#sources/sync/source-operations';
import { SourceStates } from '#sources/sync/source-states';

export interface Ground {
  storeId: string;
  era?: string;
  log: EventLog;
  /** Other nodes write to the log too. */
  isShared: boolean;
  sealer: Sealer;
  now: () => number;
  leaseSeconds?: number;
  onFault(this: void, error: unknown): void;
}

export interface Views extends AgentViews {
  checks: EntityChecks;
  sources: SourceStates;
  confirmations: Confirmations;
  /** Only on a shared log. */
  purges?: Purges;
}

/** Every view, with the services around it. `verify` and `rebuild` make a second set in the same way. */
export function createViews(
  { storeId, era, log, isShared, sealer, now, leaseSeconds, onFault }: Ground,
  follower: Follower,
): Views {
  const catalog = follower.add((db) => new Catalog(log, follower, db));
  const tokens = follower.add((db) => new Tokens(log, follower, db));
  const checks = follower.add((db) => new EntityChecks(log, follower, db));
  const sources = follower.add((db) => new SourceStates(log, follower, db));
  const silences = (): Silence[] => silencesOf({ catalog, sources, now });
  const outdated = (uuid: string): boolean => isOutdated(engine.activeRuns.withUuid(uuid), catalog);
  const base = {
    storeId,
    era,
    log,
    isShared,
    follower,
    catalog,
    sealer,
    now,
    sourceLimits: SOURCE_LIMITS,
    silences,
    isOutdated: outdated,
  };
  const confirmations = follower.add((db) => new Confirmations(base, db));
  const engine = createEngineServices(createRunServices(base), onFault, leaseSeconds);
  const purges = isShared ? follower.add((db) => new Purges(db)) : undefined;
  return { ...createAgentViews({ ...engine, tokens, onFault }), checks, sources, confirmations, purges };
}

/** The views, up to date with the log. A file that they cannot be loaded from is made again. */
export async function openViews(
  ground: Ground,
  path: string,
  stamp: string,
  onNotice?: (message: string) => void,
): Promise<Views> {
  const existed = existsSync(path);
  let file: ViewFile | undefined;
  let follower: Follower | undefined;
  let open = false;
  try {
    file = new ViewFile(path, stamp);
    follower = new Follower(ground.log, file, (error) => open && ground.onFault(error));
    const views = createViews(ground, follower);
    await follower.catchUp();
    open = true;
    return views;
  } catch (error) {
    await (follower ?? file)?.close();
    if (!existed || error instanceof LogDamaged || error instanceof LogUnavailable || isDiskFull(error)) throw error;
    onNotice?.(`${path} is damaged (${messageOf(error)}), and is being rebuilt from the log.`);
    ViewFile.remove(path);
    return openViews(ground, path, stamp);
  }
}
