import type { ReportedEvent, StepFields } from '#runs/events';
import type { EndedStepStatus } from '#runs/statuses';
import { logEvents } from '../log-events.js';
import { isUnderWay } from './documents.js';
import type { Job } from './documents.js';

/** Stands for a time that the document does not give. It shows nowhere, and reopens no run. */
export const NO_TIME = new Date(0).toISOString();
/** They say no more than that the job failed. */
const EMPTY_REASONS = new Set(['script_failure', 'unknown_failure']);
const EXIT_CODE = /ERROR: Job failed: .{0,60}?exit (?:code|status) (\d{1,3})\b/;

function verdictOf({ status, reason = '', allowFailure }: Job): EndedStepStatus | undefined {
  if (status === 'failed') return /timeout/.test(reason) ? 'Timeout' : 'Failed';
  if (status === 'skipped' || (status === 'manual' && allowFailure)) return 'Skipped';
  return status === 'success' ? 'Success' : status === 'canceled' ? 'Cancelled' : undefined;
}

export function endOf({ finishedAt, startedAt, createdAt }: Job): string {
  return finishedAt ?? startedAt ?? createdAt ?? NO_TIME;
}

function messageOf({ reason, downstream }: Job): string | undefined {
  if (reason && !EMPTY_REASONS.has(reason)) return reason.replaceAll('_', ' ');
  return downstream && `The downstream pipeline failed: ${downstream.url ?? downstream.id}`;
}

/** A retried job keeps its name and gets a higher id, and no form of it says everywhere which try it is. */
export function stepOf({ id, name }: Job, parent: string | undefined): StepFields {
  return { step: parent === undefined ? name : `${parent} / ${name}`, attempt: id, uncounted: true, parent };
}

export function* jobEvents(run: string, job: Job, parent?: string, trace?: string): Generator<ReportedEvent> {
  const own = { run, ...stepOf(job, parent) };
  const status = verdictOf(job);
  const createdAt = job.createdAt ?? job.startedAt ?? job.finishedAt ?? NO_TIME;
  const startedAt = isUnderWay(job.status) ? (job.startedAt ?? createdAt) : job.startedAt;
  // GitLab may yet run a skipped job, under the same id.
  if (status === 'Skipped') return yield { ...own, type: 'StepFinished', at: createdAt, status };
  yield { ...own, type: job.status === 'manual' ? 'ApprovalRequested' : 'StepQueued', at: createdAt };
  if (startedAt && (status ?? isUnderWay(job.status))) yield { ...own, type: 'StepStarted', at: startedAt };
  if (trace !== undefined) yield* logEvents({ ...own, at: startedAt ?? createdAt }, trace);
  if (!status) return;
  const exitCode = EXIT_CODE.exec(trace?.slice(-2000) ?? '')?.[1];
  yield {
    ...own,
    type: 'StepFinished',
    at: endOf(job),
    status,
    ...(job.status === 'failed' && {
      message: messageOf(job),
      exitCode: exitCode === undefined ? undefined : Number(exitCode),
      tolerated: job.allowFailure || undefined,
    }),
  };
}
