import type { Description, ReportedEvent } from '#runs/events';
import { runKey } from '../kubernetes/metadata.js';
import type { PipelineRun, Progress, Task, TaskRun } from './documents.js';
import { taskEvents } from './task-events.js';

const TALLY = /^Tasks Completed: \d+ \(Failed: (\d+)/;
const NAMED_TASK = /^TaskRun (\S+) has failed/;

type Child = Pick<Task, 'name' | 'pipelineTask'>;

function titleOf({ name, pipelineTask }: Child, pipelineRun: string): string {
  return pipelineTask ?? ((name.startsWith(`${pipelineRun}-`) && name.slice(pipelineRun.length + 1)) || name);
}

function opening(run: string, own: Progress, createdAt: string | undefined, facts: Description): ReportedEvent {
  return {
    run,
    type: own.startedAt ? 'RunStarted' : 'RunDescribed',
    at: own.startedAt ?? createdAt ?? own.lastAt,
    ...facts,
  };
}

function closing(
  run: string,
  { verdict, lastAt }: Progress,
  more: { message?: string; inferred?: true },
): ReportedEvent[] {
  if (!verdict) return [];
  return [{ run, type: 'RunFinished', at: lastAt, status: verdict === 'Success' ? 'Completed' : verdict, ...more }];
}

/** How a task ended, where that follows from the PipelineRun alone. Its TaskRun overrules this. */
function impliedVerdict({ verdict, message = '', children, planned }: PipelineRun, child: Child): Progress['verdict'] {
  if (verdict === 'Timeout') return planned === 1 && children.length === 1 ? verdict : undefined;
  if (message.includes('Ignored')) return undefined;
  if (verdict !== 'Failed') return verdict === 'Success' ? verdict : undefined;
  const isNamed = NAMED_TASK.exec(message)?.[1] === child.name;
  return isNamed || Number(TALLY.exec(message)?.[1]) === children.length ? verdict : undefined;
}

export function* pipelineRunEvents(pipelineRun: PipelineRun): Generator<ReportedEvent> {
  const { metadata, verdict, reason, message = '', lastAt: at, children } = pipelineRun;
  const run = runKey('tekton', metadata);
  yield opening(run, pipelineRun, metadata.createdAt, pipelineRun.description);
  for (const task of pipelineRun.embedded) yield* taskEvents(task, { run, title: titleOf(task, metadata.name) });
  if (!verdict) return;

  for (const child of children) {
    const status = impliedVerdict(pipelineRun, child) ?? 'Unknown';
    const title = titleOf(child, metadata.name);
    yield { run, type: 'StepFinished', at, step: child.name, title, status, inferred: true };
  }
  for (const { name, reason: why } of pipelineRun.skipped)
    yield { run, type: 'StepFinished', at, step: `skipped/${name}`, title: name, status: 'Skipped', message: why };

  const blamesTasks = TALLY.test(message) || NAMED_TASK.test(message);
  const own = message.replace(/^PipelineRun "[^"]+"/, 'PipelineRun') || (reason === 'Failed' ? undefined : reason);
  // With no step of its own, the pipeline's fault would be put down to a failure that it had carried on from.
  if (verdict === 'Failed' && !blamesTasks && reason !== 'Failed' && own && children.length > 0)
    yield { run, type: 'StepFinished', at, step: 'pipeline/', title: 'pipeline', status: 'Failed', message: own };
  const said = blamesTasks ? (verdict === 'Failed' ? 'A task failed' : undefined) : own;
  yield* closing(run, pipelineRun, { message: verdict === 'Success' ? undefined : said });
}

/** A task of a PipelineRun that came in the same import. */
export function childEvents(task: Task, { metadata }: PipelineRun, pipelineTask?: string): Iterable<ReportedEvent> {
  const title = titleOf({ name: task.name, pipelineTask: task.pipelineTask ?? pipelineTask }, metadata.name);
  return taskEvents(task, { run: runKey('tekton', metadata), title });
}

/** A task whose PipelineRun comes in another import, or never. */
export function* orphanEvents(task: TaskRun, owner: NonNullable<TaskRun['owner']>): Generator<ReportedEvent> {
  const run = runKey('tekton', owner);
  const [first, last] = [task.tries[0]!, task.tries.at(-1)!];
  yield {
    run,
    type: 'RunDescribed',
    at: task.metadata.createdAt ?? first.startedAt ?? first.lastAt,
    ...owner.description,
  };
  yield* taskEvents(task, { run, title: titleOf(task, owner.name) });
  const verdict = last.verdict && task.tolerated ? 'Success' : last.verdict;
  yield* closing(run, { ...last, verdict }, { inferred: true });
}

export function* standaloneEvents(task: TaskRun): Generator<ReportedEvent> {
  const { metadata, description, tries } = task;
  const run = runKey('tekton', metadata, metadata.createdAt ?? tries[0]!.startedAt);
  yield opening(run, tries[0]!, metadata.createdAt, description);
  yield* taskEvents(task, { run, title: task.pipelineTask ?? description.process!, alone: true });
  yield* closing(run, tries.at(-1)!, {});
}
