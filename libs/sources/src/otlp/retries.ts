import type { ReportedEvent } from '#runs/events';
import { compareText } from '#runs/state/final-of';
import { isStepFailure } from '#runs/statuses';
import type { Reading } from './readings.js';
import type { Span } from './requests.js';

/** A span of a task that ran. */
export interface TaskTry {
  /** The same for every try of the task. */
  task: string;
  startedAt: string;
  endedAt: string;
}

export function taskTryOf(
  { traceId, startedAt, endedAt }: Span,
  { role, step, verdict }: Reading,
): TaskTry | undefined {
  if (role !== 'task' || !step || verdict === 'Skipped' || !startedAt || !endedAt) return undefined;
  return { task: JSON.stringify([traceId, step.parent, step.title]), startedAt, endedAt };
}

function superseded(event: ReportedEvent): ReportedEvent[] {
  if (event.type === 'RunFinished') return [];
  const failed = event.type === 'StepFinished' && isStepFailure(event.status);
  return [failed ? { ...event, tolerated: true } : event];
}

/**
 * The conventions do not number a task's tries. One that began after its namesake had ended is a retry, so the earlier
 * one does not decide the run. They stay two steps, because logs and inner spans know their task only by its span id.
 */
export function withRetries<Part extends { events: ReportedEvent[]; taskTry?: TaskTry }>(parts: Part[]): Part[] {
  const tries = parts.flatMap(({ taskTry }) => taskTry ?? []).toSorted((a, b) => compareText(a.startedAt, b.startedAt));
  const lastStarts = new Map(tries.map(({ task, startedAt }) => [task, startedAt]));
  const wasRetried = ({ task, startedAt, endedAt }: TaskTry): boolean =>
    lastStarts.get(task)! >= endedAt && lastStarts.get(task)! > startedAt;
  return parts.map((part) =>
    part.taskTry && wasRetried(part.taskTry) ? { ...part, events: part.events.flatMap(superseded) } : part,
  );
}
