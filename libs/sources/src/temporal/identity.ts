import { hash } from 'node:crypto';
import type { Description } from '#runs/events';
import { MAX_RUN_ATTEMPTS } from '#runs/report/check-event';
import { labelsOf, namespaceEntity, textAt } from '../fields.js';
import type { History } from './history.js';
import { countOf, fieldsOf, nameOf } from './proto-json.js';

export interface Identity {
  envelope: { run: string; runAttempt?: number };
  /** Keeps apart the steps of runs that may be filed as one attempt. */
  stepSuffix: string;
  description: Description;
}

/** For a history that names no run: what its first event holds in every spelling. */
function digestOf({ events: [first] }: History): string {
  const { id, type, at, taskId, attributes } = first!;
  const names = [nameOf(attributes.workflowType), nameOf(attributes.taskQueue), textAt(attributes.workflowId)];
  return hash('sha256', JSON.stringify([id, type, at, taskId, names, textAt(attributes.identity)])).slice(0, 16);
}

export function identityOf(history: History): Identity {
  const start = history.start?.attributes ?? {};
  // A reset copies the beginning of the old run, with that run's id. Only the event that marks it has the new one.
  const reset = history.events.findLast(
    ({ type, attributes }) => type === 'WorkflowTaskFailed' && textAt(attributes.newRunId),
  )?.attributes;
  const runId = textAt(reset?.newRunId) ?? textAt(start.originalExecutionRunId);
  const previous = textAt(start.continuedExecutionRunId);
  const cron = textAt(start.cronSchedule);
  const count = countOf(start.attempt) ?? 1;
  const attempt = count > 1 && count <= MAX_RUN_ATTEMPTS ? count : undefined;
  // The second attempt names the first. Later ones name only the head of their chain, which a cron's runs all share.
  const firstAttempt = attempt === 2 ? previous : cron ? undefined : textAt(start.firstExecutionRunId);
  const joined = attempt && !reset ? firstAttempt : undefined;
  const process = nameOf(start.workflowType);
  const labels = labelsOf({
    workflowId: textAt(start.workflowId),
    runId,
    taskQueue: nameOf(start.taskQueue),
    parentWorkflowId: textAt(fieldsOf(start.parentWorkflowExecution).workflowId),
    previousRunId: previous,
    resetFromRunId: textAt(reset?.baseRunId),
    cron,
  });
  return {
    envelope: { run: `temporal/${joined ?? runId ?? digestOf(history)}`, runAttempt: attempt },
    stepSuffix: joined && runId && count > 2 ? `-${runId.slice(-8)}` : '',
    description: {
      source: 'temporal',
      process,
      processName: process,
      ...namespaceEntity(textAt(start.parentWorkflowNamespace)),
      initiator: textAt(start.identity),
      labels,
    },
  };
}
