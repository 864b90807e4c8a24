import type { EventBody } from '#runs/events';
import { isStepFailure } from '#runs/statuses';
import { textAt } from '../fields.js';
import { beginningOf, titleOf } from './commands.js';
import { chainOf, reasonOf, statusOf } from './failure.js';
import type { Link } from './failure.js';
import type { History, HistoryEvent } from './history.js';
import { enumOf, fieldsOf, nameOf } from './proto-json.js';
import type { Step, Steps } from './steps.js';

type Closed = History & { close: HistoryEvent };
type Finish = EventBody & { type: 'RunFinished' };

const initiatorNamed = enumOf('ContinueAsNewInitiator', { Workflow: 1, Retry: 2, CronSchedule: 3 });
const ORIGINS = [
  ['activity', 'activityFailureInfo'],
  ['child', 'childWorkflowExecutionFailureInfo'],
  ['nexus', 'nexusOperationExecutionFailureInfo'],
] as const;
const TIMED_OUT = 'The workflow timed out';

/** The step that a failure names. Only the outermost counts: the ids further in are those of a child's history. */
function namedStep(steps: Steps, chain: Link[]): Step | undefined {
  const { fields = {} } = chain.find(({ wraps }) => wraps) ?? {};
  for (const [kind, field] of ORIGINS) {
    const origin = fieldsOf(fields[field]);
    const beginning = beginningOf(kind, origin);
    if (beginning) return steps.of(kind, beginning, titleOf(origin));
  }
  return undefined;
}

/** A local activity has no event id, and code may pass a cause on without its wrapper. The cause is then the same. */
function stepWithSameCause(steps: Steps, chain: Link[]): Step | undefined {
  const root = chain.at(-1);
  const wrapped = chain.some(({ wraps }) => wraps);
  return steps.all().findLast(({ kind, outcome }) => {
    const own = outcome?.chain?.at(-1);
    if (!own || kind === 'task' || own.line !== root?.line || own.stack !== root?.stack) return false;
    return own.line !== undefined || (wrapped && kind === 'local');
  });
}

/** Stands for the workflow's own code, where nothing that it called is to blame. */
function ownCode(steps: Steps, { events, start, close }: Closed): Step {
  const step = steps.of('workflow', close.id);
  const firstTask = start && events.find(({ type }) => type === 'WorkflowTaskStarted');
  if (firstTask) steps.start(step, firstTask.at);
  return step;
}

function failed(steps: Steps, history: Closed, chain: Link[]): Finish {
  const { at } = history.close;
  const step = namedStep(steps, chain) ?? stepWithSameCause(steps, chain) ?? ownCode(steps, history);
  if (!step.outcome) steps.finish(step, at, { status: step.kind === 'workflow' ? 'Failed' : statusOf(chain), chain });
  return { type: 'RunFinished', status: 'Failed', cause: step.id, message: reasonOf(chain) };
}

/** The last workflow task, if no worker took it. An activity that timed out in that time was the first sign. */
function unattended(steps: Steps, { events, close }: Closed): Step | undefined {
  const unseen = events.slice(events.findLastIndex(({ type }) => type === 'WorkflowTaskStarted') + 1);
  const task = unseen.findLast(({ type }) => type === 'WorkflowTaskScheduled');
  if (!task) return undefined;
  const beginning = beginningOf(
    'activity',
    unseen.find(({ type }) => type === 'ActivityTaskTimedOut')?.attributes ?? {},
  );
  const queue = nameOf(task.attributes.taskQueue);
  const step = steps.of('task', task.id);
  steps.start(step, task.at);
  const message = `${TIMED_OUT} before a worker took its task${queue ? ` from the queue ${queue}` : ''}`;
  steps.finish(step, close.at, { status: 'Timeout', message });
  return beginning ? steps.of('activity', beginning) : step;
}

/** It is held against a workflow task that kept failing, or else the one thing that the workflow was waiting for. */
function timedOut(steps: Steps, history: Closed): Finish {
  const { at } = history.close;
  const stuck = steps.all().find(({ kind, outcome }) => kind === 'task' && isStepFailure(outcome?.status));
  const open = steps.all().filter(({ outcome }) => !outcome);
  const work = open.filter(({ kind }) => kind !== 'timer');
  const [only, another] = work.length > 0 ? work : open;
  const step = stuck ?? (another ? undefined : only) ?? unattended(steps, history) ?? ownCode(steps, history);
  if (step.kind === 'workflow') steps.finish(step, at, { status: 'Timeout', message: TIMED_OUT });
  else if (!step.outcome) {
    const status = step.kind === 'timer' ? 'Cancelled' : 'Unknown';
    steps.finish(step, at, { status, message: `${TIMED_OUT} while it waited for ${step.title}` });
  }
  return { type: 'RunFinished', status: 'Timeout', cause: step.id, message: TIMED_OUT };
}

function cancelled(verb: string, request: HistoryEvent | undefined): Finish {
  const { identity, reason, cause, externalWorkflowExecution } = request?.attributes ?? {};
  const by = textAt(fieldsOf(externalWorkflowExecution).workflowId) ?? textAt(identity);
  const why = textAt(reason) ?? textAt(cause);
  return {
    type: 'RunFinished',
    status: 'Cancelled',
    message: `${verb}${by ? ` by ${by}` : ''}${why ? `: ${why}` : ''}`,
  };
}

function verdictOf(steps: Steps, history: Closed): Finish {
  const { events, close } = history;
  const { failure, initiator, newExecutionRunId } = close.attributes;
  const chain = chainOf(failure);
  switch (close.type) {
    case 'WorkflowExecutionFailed':
      return failed(steps, history, chain);
    case 'WorkflowExecutionTimedOut':
      return timedOut(steps, history);
    case 'WorkflowExecutionTerminated':
      return cancelled('Terminated', close);
    case 'WorkflowExecutionCanceled':
      return cancelled(
        'Cancelled',
        events.find(({ type }) => type === 'WorkflowExecutionCancelRequested'),
      );
    case 'WorkflowExecutionContinuedAsNew': {
      // Older servers close a failed run in this way when a retry or a cron's next run follows.
      const by = initiatorNamed(initiator);
      if (by === 'Retry' || (by !== 'Workflow' && chain.length > 0))
        return chain[0]?.fields.timeoutFailureInfo ? timedOut(steps, history) : failed(steps, history, chain);
      const next = textAt(newExecutionRunId);
      return { type: 'RunFinished', status: 'Completed', message: `Continued as new${next ? ` in run ${next}` : ''}` };
    }
    default:
      return { type: 'RunFinished', status: 'Completed' };
  }
}

/** The run's finish. It always names a failure's step, so that a failure which the workflow handled is never blamed. */
export function endRun(steps: Steps, history: Closed): Finish {
  const finish = verdictOf(steps, history);
  // Timers end with their workflow. Activities and children may run on, so their outcome stays unknown.
  for (const step of steps.all())
    if (step.kind === 'timer' && !step.outcome) steps.finish(step, history.close.at, { status: 'Cancelled' });
  return finish;
}
