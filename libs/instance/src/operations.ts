import { describeMe } from '#access/describe-me';
import { createToken, listTokens, revokeToken } from '#access/token-operations';
import type { Tokens } from '#access/tokens';
import { applyDefinitions } from '#catalog/apply-definitions';
import type { EngineServices } from '#engine/engine-services';
import { controlProcessRun, decideApproval } from '#engine/operations/control-process-run';
import { curatedGetProcesses, findOperations } from '#engine/operations/find-processes';
import { checkProcessReadiness, curatedRunProcess, runProcess } from '#engine/operations/run-process';
import { deleteSecret, listSecrets, setSecret } from '#engine/operations/secret-operations';
import type { Operation } from '#operations/operation';
import { curatedGetProcessInstance } from '#runs/diagnosis/curated-get-process-instance';
import { getProcessRun } from '#runs/diagnosis/get-process-run';
import { getRunEvents } from '#runs/diagnosis/get-run-events';
import { waitProcessRun } from '#runs/diagnosis/wait-process-run';
import { compareProcessRuns } from '#runs/history/compare-process-runs';
import { getFailureReport } from '#runs/history/get-failure-report';
import { getRunLog } from '#runs/logs/get-run-log';
import { listProcessRuns } from '#runs/query/list-process-runs';
import { reportRunEvents } from '#runs/report/report-run-events';

export interface Services extends EngineServices {
  tokens: Tokens;
}

/** Every operation, in the order that tool lists show them. */
export const OPERATIONS: readonly Operation<object, Services>[] = [
  listProcessRuns,
  getProcessRun,
  getFailureReport,
  compareProcessRuns,
  getRunLog,
  getRunEvents,
  waitProcessRun,
  curatedGetProcessInstance,
  describeMe,
  findOperations,
  curatedGetProcesses,
  checkProcessReadiness,
  runProcess,
  curatedRunProcess,
  controlProcessRun,
  decideApproval,
  setSecret,
  listSecrets,
  deleteSecret,
  reportRunEvents,
  applyDefinitions,
  createToken,
  listTokens,
  revokeToken,
];
