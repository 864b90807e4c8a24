import { shorten } from '#evidence/clean';
import { saysNothing } from '#evidence/line-kinds';
import type { ReportedEvent, StepFields } from '#runs/events';
import { isStepFailure } from '#runs/statuses';
import type { EndedStepStatus } from '#runs/statuses';
import { logEvents } from '../log-events.js';
import type { Annotation, Job, Step } from './documents.js';
import { RUN_VERDICTS, descriptionOf, envelopeOf } from './run-events.js';
import { failedStepLog } from './step-log.js';

const STEP_VERDICTS = new Map<string | undefined, EndedStepStatus>([
  ['success', 'Success'],
  ['neutral', 'Success'],
  ['failure', 'Failed'],
  ['timed_out', 'Timeout'],
  ['cancelled', 'Cancelled'],
  ['skipped', 'Skipped'],
]);

export const OUT_OF_TIME = /exceeded the maximum execution time/;

export interface JobExtras {
  annotations: Annotation[];
  log?: string;
}

export function hasFailed({ conclusion }: Job | Step): boolean {
  return isStepFailure(STEP_VERDICTS.get(conclusion));
}

/** What the failure annotations say, without the runner's "exit code" line where there is more. */
function reportOf({ annotations, log = '' }: JobExtras): { message?: string; exitCode?: number } {
  const all = annotations.filter(({ level }) => level === 'failure').map(({ text }) => text);
  const telling = all.filter((text) => !saysNothing(text));
  const exit = /Process completed with exit code (\d{1,9})\./;
  const exitCode = (exit.exec(all.join('\n')) ?? exit.exec(log))?.[1];
  return {
    message: (telling.length > 0 ? telling : all).join('\n') || undefined,
    exitCode: exitCode ? Number(exitCode) : undefined,
  };
}

export function* jobEvents(job: Job, extras: JobExtras, withRun: boolean): Generator<ReportedEvent> {
  const envelope = envelopeOf(job);
  const own: StepFields = { step: `job-${job.id}`, title: shorten(job.name, 200) };
  const ended = job.status === 'completed';
  const began = ended || job.status === 'in_progress';
  const startedAt = job.startedAt ?? job.createdAt;
  const endedAt = job.completedAt ?? startedAt;
  const failedStep = job.steps.find(hasFailed);
  const stepLog = failedStep && extras.log !== undefined ? failedStepLog(extras.log, failedStep) : undefined;
  const report = reportOf({ ...extras, log: stepLog ?? extras.log });

  if (!withRun) {
    const process = job.workflowName && shorten(job.workflowName, 200);
    yield {
      ...envelope,
      type: 'RunDescribed',
      at: job.createdAt,
      ...descriptionOf(job),
      process,
      processName: process,
      url: job.url,
    };
  }
  if (!began)
    yield {
      ...envelope,
      ...own,
      type: job.status === 'waiting' ? 'ApprovalRequested' : 'StepQueued',
      at: job.createdAt,
    };
  if (began && job.startedAt && job.conclusion !== 'skipped')
    yield { ...envelope, ...own, type: 'StepStarted', at: startedAt };

  for (const step of job.steps) {
    const fields = {
      ...envelope,
      step: `${own.step}-${step.number}`,
      title: `${own.title} / ${shorten(step.name, 200)}`,
      parent: own.step,
    };
    const status = STEP_VERDICTS.get(step.conclusion) ?? (ended || step.status === 'completed' ? 'Unknown' : undefined);
    const started = step.status === 'in_progress' || (step.status === 'completed' && status !== 'Skipped');
    if (started && step.startedAt) yield { ...fields, type: 'StepStarted', at: step.startedAt };
    if (step === failedStep && stepLog) yield* logEvents({ ...fields, at: step.startedAt ?? startedAt }, stepLog);
    if (status)
      yield {
        ...fields,
        type: 'StepFinished',
        at: step.completedAt ?? endedAt,
        status,
        ...(step === failedStep && report),
      };
  }
  if (extras.log !== undefined) yield* logEvents({ ...envelope, ...own, at: startedAt }, extras.log);
  if (!ended) return;

  // GitHub calls a job that ran out of time cancelled, and says why only in an annotation.
  const outOfTime = job.conclusion === 'cancelled' && OUT_OF_TIME.test(report.message ?? '');
  const status = outOfTime ? 'Timeout' : (STEP_VERDICTS.get(job.conclusion) ?? 'Unknown');
  yield {
    ...envelope,
    ...own,
    type: 'StepFinished',
    at: endedAt,
    status,
    ...(!failedStep && status !== 'Success' && report),
  };
  const verdict = job.conclusion === 'skipped' ? undefined : RUN_VERDICTS.get(job.conclusion);
  if (verdict && !withRun)
    yield { ...envelope, type: 'RunFinished', at: endedAt, status: verdict.status, inferred: true };
}
