import { formatDuration } from '#operations/duration';
import type { JsonObject } from '#operations/json';
import type { EndedStepStatus } from '#runs/statuses';
import { textAt } from '../fields.js';
import { chainOf, statusOf } from './failure.js';
import type { EventType, HistoryEvent } from './history.js';
import { countOf, durationOf, enumOf, fieldsOf, isoOf, nameOf } from './proto-json.js';
import type { Kind, Steps } from './steps.js';

const BEGINNINGS: Partial<Record<EventType, Kind>> = {
  ActivityTaskScheduled: 'activity',
  StartChildWorkflowExecutionInitiated: 'child',
  NexusOperationScheduled: 'nexus',
  SignalExternalWorkflowExecutionInitiated: 'signal',
  TimerStarted: 'timer',
};

const ENDS: Partial<Record<EventType, [Kind, EndedStepStatus, message?: string]>> = {
  ActivityTaskCompleted: ['activity', 'Success'],
  ActivityTaskFailed: ['activity', 'Failed'],
  ActivityTaskTimedOut: ['activity', 'Timeout'],
  ActivityTaskCanceled: ['activity', 'Cancelled', 'The activity was cancelled'],
  StartChildWorkflowExecutionFailed: ['child', 'Failed', 'The child workflow could not be started'],
  ChildWorkflowExecutionCompleted: ['child', 'Success'],
  ChildWorkflowExecutionFailed: ['child', 'Failed'],
  ChildWorkflowExecutionTimedOut: ['child', 'Timeout', 'The child workflow timed out'],
  ChildWorkflowExecutionCanceled: ['child', 'Cancelled', 'The child workflow was cancelled'],
  ChildWorkflowExecutionTerminated: ['child', 'Cancelled', 'The child workflow was terminated'],
  NexusOperationCompleted: ['nexus', 'Success'],
  NexusOperationFailed: ['nexus', 'Failed'],
  NexusOperationTimedOut: ['nexus', 'Timeout'],
  NexusOperationCanceled: ['nexus', 'Cancelled', 'The operation was cancelled'],
  ExternalWorkflowExecutionSignaled: ['signal', 'Success'],
  SignalExternalWorkflowExecutionFailed: ['signal', 'Failed', 'The signal could not be sent'],
  TimerFired: ['timer', 'Success'],
  TimerCanceled: ['timer', 'Cancelled'],
};

const childRefusal = enumOf('StartChildWorkflowExecutionFailedCause', {
  WorkflowAlreadyExists: 1,
  NamespaceNotFound: 2,
  InvalidVersioningOverride: 3,
});
const signalRefusal = enumOf('SignalExternalWorkflowExecutionFailedCause', {
  ExternalWorkflowExecutionNotFound: 1,
  NamespaceNotFound: 2,
  SignalCountLimitExceeded: 3,
});

/** From the attributes of an event, or from what a failure says of its origin: they use the same names. */
export function titleOf(fields: JsonObject): string | undefined {
  const operation = [textAt(fields.service), textAt(fields.operation)].filter(Boolean).join('.');
  const signal = textAt(fields.signalName);
  const delay = durationOf(fields.startToFireTimeout);
  if (signal) return `Signal ${signal}`;
  if (delay) return `Timer ${formatDuration(delay)}`;
  return nameOf(fields.activityType ?? fields.workflowType) ?? (operation || undefined);
}

/** The id of the event that began the step which these fields tell of. */
export function beginningOf(kind: Kind, fields: JsonObject): number | undefined {
  return countOf(kind === 'timer' ? fields.startedEventId : (fields.scheduledEventId ?? fields.initiatedEventId));
}

function childNote({ workflowExecution }: JsonObject): string | undefined {
  const { workflowId, runId } = fieldsOf(workflowExecution);
  const ids = [textAt(workflowId), textAt(runId)].filter(Boolean);
  return ids.length > 0 ? `Child workflow ${ids.join(', run ')}` : undefined;
}

/** Temporal writes only an activity's last attempt, with the failure of the one before. */
function addLastAttempt(steps: Steps, { at, attributes }: HistoryEvent): void {
  const [beginning, attempt = 1] = [beginningOf('activity', attributes), countOf(attributes.attempt)];
  if (!beginning) return;
  const step = steps.of('activity', beginning);
  if (attempt > 1) {
    const chain = chainOf(attributes.lastFailure);
    step.attempt = attempt - 1;
    steps.finish(step, at, { status: statusOf(chain), chain });
  }
  step.attempt = attempt;
  steps.start(step, at);
}

/** Follows what the workflow asked the server for: activities, child workflows, Nexus operations, signals, timers. */
export function followCommand(steps: Steps, event: HistoryEvent): void {
  const { id, type, at, attributes } = event;
  if (type === 'ActivityTaskStarted') addLastAttempt(steps, event);
  const begins = BEGINNINGS[type];
  if (begins) {
    const step = steps.of(begins, id, titleOf(attributes));
    // A history says that a worker took an activity only once it has ended, so a step counts from the request.
    steps.start(step, at);
    if (begins === 'timer') {
      const until = isoOf(Date.parse(at) + (durationOf(attributes.startToFireTimeout) ?? NaN));
      steps.add(step, at, { type: 'TimerSet', facts: until ? { until } : {} });
    }
  }
  const [kind, status, said] = ENDS[type] ?? [];
  if (!kind || !status) return;
  const step = steps.of(kind, beginningOf(kind, attributes) ?? id, titleOf(attributes));
  const refusal = (kind === 'child' ? childRefusal : signalRefusal)(attributes.cause);
  if (type === 'TimerFired') steps.add(step, at, { type });
  steps.finish(step, at, {
    status,
    chain: chainOf(attributes.failure),
    message: refusal ? `${said}: ${refusal}` : said,
    note: kind === 'child' && status !== 'Success' ? childNote(attributes) : undefined,
  });
}
