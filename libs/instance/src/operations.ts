import type { Audit } from '#access/audit';
import { decideConfirmation, getConfirmation, listConfirmations } from '#access/confirmation-operations';
import type { ConfirmationServices } from '#access/confirmation-operations';
import { describeMe } from '#access/describe-me';
import { listTools } from '#access/list-tools';
import { queryAudit } from '#access/query-audit';
import { createToken, listTokens, revokeToken } from '#access/token-operations';
import type { TokenServices } from '#access/token-operations';
import { applyDefinitions } from '#catalog/apply-definitions';
import type { ImpactServices } from '#catalog/apply-definitions';
import { deleteDefinition, getDefinition, listDefinitions } from '#catalog/definition-operations';
import type { DeleteServices } from '#catalog/definition-operations';
import { reportEntityChecks } from '#catalog/entity-checks';
import type { EntityChecks } from '#catalog/entity-checks';
import { getEntityRelationGraph } from '#catalog/explore/get-entity-relation-graph';
import { getCatalogSchema, getResourceEntities, getResources } from '#catalog/explore/listings';
import { queryCatalog } from '#catalog/explore/query-catalog';
import { searchCatalog } from '#catalog/explore/search-catalog';
import type { AgentServices } from '#agents/agent-services';
import { AGENT_OPERATIONS } from '#agents/operations';
import { syncExternalTools } from '#agents/outside/sync-external-tools';
import { controlProcessRun, decideApproval } from '#engine/operations/control-process-run';
import { curatedGetProcesses, findOperations } from '#engine/operations/find-processes';
import { getRunGraph } from '#engine/operations/get-run-graph';
import { getStartForm } from '#engine/operations/get-start-form';
import { checkProcessReadiness, curatedRunProcess, runProcess } from '#engine/operations/run-process';
import { deleteSecret, listSecrets, setSecret } from '#engine/operations/secret-operations';
import { getProjectState } from '#engine/project/get-project-state';
import { getMetrics } from '#monitoring/metrics/get-metrics';
import type { Meter } from '#monitoring/metrics/meter';
import type { Notifier } from '#monitoring/notify/notifier';
import type { Operation } from '#operations/operation';
import { curatedGetProcessInstance } from '#runs/diagnosis/curated-get-process-instance';
import { getProcessRun } from '#runs/diagnosis/get-process-run';
import { getRunEvents } from '#runs/diagnosis/get-run-events';
import { getRunSteps } from '#runs/diagnosis/get-run-steps';
import { getRunStore } from '#runs/diagnosis/get-run-store';
import { waitProcessRun } from '#runs/diagnosis/wait-process-run';
import { compareProcessRuns } from '#runs/history/compare-process-runs';
import { getFailureReport } from '#runs/history/get-failure-report';
import { getRunLog } from '#runs/logs/get-run-log';
import { drillProcessRuns } from '#runs/query/drill-process-runs';
import { exportProcessRuns } from '#runs/query/export-process-runs';
import { getEntitySummary } from '#runs/query/get-entity-summary';
import { listMyDecisions } from '#runs/query/list-my-decisions';
import { listProcessRuns } from '#runs/query/list-process-runs';
import { reportRunEvents } from '#runs/report/report-run-events';
import { purgeRunLogs } from '#runs/retention/purge-run-logs';
import type { Remover } from '#runs/retention/remover';
import type { Sweeper } from '#runs/retention/sweeper';
import { receiveCloudEvents } from '#sources/cdevents/receive-cloudevents';
import { watchProcessRuns } from '#runs/watch/watch-process-runs';
import { importRuns } from '#sources/import-runs';
import { exportRun } from '#sources/recording/export-run';
import { importRecording } from '#sources/recording/import-recording';
import type { Poller, PollerServices } from '#sources/sync/poller';
import { listSources, reportSourceSync } from '#sources/sync/source-operations';
import { findReportedEvents, registerEntities } from '#sources/sync/store-operations';
import { receiveOtlp } from '#sources/otlp/receive-otlp';
import type { OtlpServices } from '#sources/otlp/receive-otlp';
import type { Integrity } from './integrity.js';
import { rebuildViews, verifyStore } from './integrity-operations.js';
import { getClientConfigurations } from './clients/get-client-configurations.js';

export interface Services
  extends
    AgentServices,
    ConfirmationServices,
    DeleteServices,
    TokenServices,
    OtlpServices,
    PollerServices,
    ImpactServices {
  poller: Poller;
  checks: EntityChecks;
  audit: Audit;
  remover: Remover;
  sweeper: Sweeper;
  integrity: Integrity;
  notifier: Notifier;
  meter: Meter;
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
  searchCatalog,
  getEntitySummary,
  getCatalogSchema,
  queryCatalog,
  getEntityRelationGraph,
  getResources,
  getResourceEntities,
  listSources,
  getRunSteps,
  getRunGraph,
  getRunStore,
  exportRun,
  drillProcessRuns,
  exportProcessRuns,
  listMyDecisions,
  watchProcessRuns,
  getProjectState,
  getStartForm,
  listTools,
  getClientConfigurations,
  getMetrics,
  runProcess,
  curatedRunProcess,
  controlProcessRun,
  decideApproval,
  setSecret,
  listSecrets,
  deleteSecret,
  ...AGENT_OPERATIONS,
  reportRunEvents,
  importRuns,
  importRecording,
  findReportedEvents,
  registerEntities,
  receiveOtlp,
  receiveCloudEvents,
  reportEntityChecks,
  applyDefinitions,
  listDefinitions,
  getDefinition,
  deleteDefinition,
  reportSourceSync,
  syncExternalTools,
  purgeRunLogs,
  createToken,
  listTokens,
  revokeToken,
  queryAudit,
  verifyStore,
  rebuildViews,
  listConfirmations,
  getConfirmation,
  decideConfirmation,
];
