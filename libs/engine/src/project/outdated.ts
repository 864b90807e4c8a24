import type { Definitions } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import { InputFault } from '#operations/parse-input';
import { planFor } from '../plan/current-plan.js';
import type { Plan } from '../plan/plan.js';
import type { ActiveRun } from '../store/active-runs.js';

/** The plan that a start would pin now. There is none where Runlens does not execute the process, or cannot. */
export function startablePlan(process: Defined<'Process'> | undefined, all: Definitions): Plan | undefined {
  try {
    return process?.elements && planFor(process, all);
  } catch (error) {
    if (error instanceof InputFault) return undefined;
    throw error;
  }
}

/** Whether the run's process, or an action of it, has been changed or deleted since the run pinned them. */
export function isOutdated(run: ActiveRun | undefined, all: Definitions): boolean {
  return run !== undefined && startablePlan(all.of('Process').withKey(run.process), all)?.version !== run.plan;
}
