import type { ApplyServices } from '#catalog/apply-definitions';
import type { RunServices } from '#runs/run-services';
import { Dispatcher } from './dispatch/dispatcher.js';
import { Engine } from './engine.js';
import { Extensions } from './extensions.js';
import { checkDefinition } from './plan/check-process.js';
import type { Views } from './start/readiness.js';
import { Starter } from './start/starter.js';
import { ActiveRuns } from './store/active-runs.js';
import { Secrets } from './store/secrets.js';

export interface EngineServices extends RunServices, Views, ApplyServices {
  engine: Engine;
  starter: Starter;
  dispatcher: Dispatcher;
}

export function createEngineServices(
  runs: RunServices,
  onFault: (error: unknown) => void,
  leaseSeconds?: number,
): EngineServices {
  const { log, follower, sealer, now, isShared } = runs;
  const activeRuns = follower.add((db) => new ActiveRuns(db));
  const base = {
    ...runs,
    activeRuns,
    extensions: new Extensions(),
    secrets: follower.add((db) => new Secrets(log, follower, sealer, db)),
  };
  const engine = new Engine(log, sealer, now, isShared, leaseSeconds);
  return {
    ...base,
    engine,
    checkDefinition,
    starter: new Starter(engine, base),
    dispatcher: new Dispatcher(engine, { ...base, onFault }),
  };
}
