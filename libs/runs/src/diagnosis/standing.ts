import type { Caller } from '#operations/caller';
import type { RunServices } from '../run-services.js';
import type { RunState } from '../state/run-state.js';
import { diagnose } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import type { FittedDiagnosis } from './fit-diagnosis.js';
import { attemptOf } from './run-input.js';

export type Standing = Partial<FittedDiagnosis> & { ended: boolean; lastEvent: number };

/** The latest attempt's diagnosis, without its steps and what it ran with. */
export async function briefDiagnosis(
  run: RunState,
  maxBytes: number,
  caller: Caller,
  services: RunServices,
): Promise<Partial<FittedDiagnosis>> {
  const unshown = {
    steps: [],
    parameters: null,
    context: null,
    labels: {},
    otherAttempts: undefined,
    history: null,
    rerun: null,
  };
  return fitDiagnosis({ ...(await diagnose(run, attemptOf(run), caller, services)), ...unshown }, maxBytes);
}

/** How a run stands, for those who have just waited for it or acted on it. */
export async function standingOf(
  run: RunState,
  maxBytes: number,
  caller: Caller,
  services: RunServices,
): Promise<Standing> {
  const progress = { ended: attemptOf(run).finish !== undefined, lastEvent: run.revision };
  const { uuid, status, attempt, summary, activeElements, waitingOn, failureReason, unknown, next, omitted } =
    await briefDiagnosis(run, maxBytes, caller, services);
  return {
    uuid,
    status,
    attempt,
    ...progress,
    summary,
    activeElements,
    waitingOn,
    failureReason,
    unknown,
    next,
    omitted,
  };
}
