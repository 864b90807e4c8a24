import { textAt } from '../fields.js';
import { chainOf, timeoutNamed, timeoutText } from './failure.js';
import type { HistoryEvent } from './history.js';
import { countOf, enumOf } from './proto-json.js';
import type { Outcome, Step, Steps } from './steps.js';

/** The server fails a task for these reasons of its own, with nothing wrong in the workflow. */
const routineCause = enumOf('WorkflowTaskFailedCause', {
  UnhandledCommand: 1,
  ResetStickyTaskQueue: 13,
  ForceCloseCommand: 17,
  FailoverCloseCommand: 18,
  ResetWorkflow: 20,
  WorkflowPauseRequestedBeforeTaskStarted: 39,
});

function faultOf({ type, attributes: { cause, failure, timeoutType } }: HistoryEvent): Outcome | undefined {
  if (type === 'WorkflowTaskFailed' && !routineCause(cause))
    return { status: 'Failed', chain: chainOf(failure), message: failure ? undefined : textAt(cause) };
  // A task that its usual worker does not take just moves to the shared queue.
  if (type === 'WorkflowTaskTimedOut' && timeoutNamed(timeoutType) !== 'ScheduleToStart')
    return { status: 'Timeout', message: timeoutText(timeoutType) };
  return undefined;
}

/** Follows the turns of the workflow's own code. Only one that fails is a step, which Temporal retries without end. */
export function workflowTaskFollower(steps: Steps): (event: HistoryEvent) => void {
  let failing: Step | undefined;
  let attempt = 1;
  let startedAt: string | undefined;
  return (event) => {
    const { id, type, at, attributes } = event;
    if (type === 'WorkflowTaskScheduled') [attempt, startedAt] = [countOf(attributes.attempt) ?? 1, undefined];
    if (type === 'WorkflowTaskStarted') startedAt = at;
    const outcome: Outcome | undefined =
      failing && type === 'WorkflowTaskCompleted' ? { status: 'Success' } : faultOf(event);
    const began = startedAt;
    if (type === 'WorkflowTaskCompleted' || outcome) startedAt = undefined;
    if (!outcome) return;
    const step = failing ?? steps.of('task', id);
    step.attempt = Math.max(step.attempt, attempt);
    if (began) steps.start(step, began);
    steps.finish(step, at, outcome);
    failing = outcome.status === 'Success' ? undefined : step;
    if (failing) steps.retry(failing, at);
  };
}
