import { describeMe } from '#access/describe-me';
import { createToken, listTokens, revokeToken } from '#access/token-operations';
import type { Tokens } from '#access/tokens';
import { applyDefinitions } from '#catalog/apply-definitions';
import type { Operation } from '#operations/operation';
import { curatedGetProcessInstance } from '#runs/diagnosis/curated-get-process-instance';
import { getProcessRun } from '#runs/diagnosis/get-process-run';
import { getRunEvents } from '#runs/diagnosis/get-run-events';
import { getRunLog } from '#runs/logs/get-run-log';
import { listProcessRuns } from '#runs/query/list-process-runs';
import { reportRunEvents } from '#runs/report/report-run-events';
import type { RunServices } from '#runs/run-services';

export interface Services extends RunServices {
  tokens: Tokens;
}

/** Every operation, in the order that tool lists show them. */
export const OPERATIONS: readonly Operation<object, Services>[] = [
  listProcessRuns,
  getProcessRun,
  getRunLog,
  getRunEvents,
  curatedGetProcessInstance,
  describeMe,
  reportRunEvents,
  applyDefinitions,
  createToken,
  listTokens,
  revokeToken,
];
