import type { Description, ReportedEvent } from '#runs/events';
import type { EndedRunStatus } from '#runs/statuses';
import { repositoryEntity } from '../fields.js';
import { isUnderWay } from './documents.js';
import type { Job, Pipeline } from './documents.js';
import { NO_TIME, endOf } from './job-events.js';

const VERDICTS = new Map<string | undefined, { status: EndedRunStatus; message?: string }>([
  ['success', { status: 'Completed' }],
  ['failed', { status: 'Failed' }],
  ['canceled', { status: 'Cancelled' }],
  ['skipped', { status: 'Cancelled', message: 'GitLab skipped the pipeline.' }],
]);

export function keyOf({ project, id }: Pick<Pipeline, 'project' | 'id'>): string {
  return `${project?.host ?? 'gitlab.com'}/pipelines/${id}`;
}

/** A project has one pipeline definition, and a pipeline's own name may differ every time. */
function descriptionOf({ id, project, trigger, commit, ref, user, name, variables }: Pipeline): Description {
  const process = trigger === 'parent_pipeline' ? 'child-pipeline' : 'pipeline';
  return {
    source: 'gitlab',
    process,
    processName: process,
    ...repositoryEntity(project?.pathname.replace(/^\/|\/$/g, '') || undefined),
    url: project && `${project.href.replace(/\/$/, '')}/-/pipelines/${id}`,
    initiator: user,
    labels: { ...(commit && { commit }), ...(ref && { branch: ref }), ...(trigger && { event: trigger }) },
    parameters: variables,
    context: name === undefined ? undefined : { title: name },
  };
}

function timesIn(jobs: Job[], field: 'createdAt' | 'startedAt'): string[] {
  return jobs.flatMap((job) => job[field] ?? []).toSorted();
}

/** What a job alone suggests of its pipeline. */
function suggestedBy(run: string, job: Job): ReportedEvent[] {
  const verdict = VERDICTS.get(job.status === 'failed' && job.allowFailure ? 'success' : job.status);
  if (!verdict || job.status === 'skipped') return [];
  return [{ run, type: 'RunFinished', at: endOf(job), ...verdict, cause: job.name, inferred: true, resumable: true }];
}

/** `jobs` are those of all the documents on this pipeline. */
export function pipelineEvents(pipeline: Pipeline, jobs: Job[]): ReportedEvent[] {
  const { status, createdAt, updatedAt, finishedAt, error } = pipeline;
  const run = keyOf(pipeline);
  const description = { run, ...descriptionOf(pipeline) };
  const verdict = VERDICTS.get(status);
  const created = createdAt ?? timesIn(pipeline.jobs, 'createdAt')[0] ?? updatedAt ?? finishedAt ?? NO_TIME;
  if (status === undefined)
    return [
      { ...description, type: 'RunDescribed', at: created },
      ...pipeline.jobs.flatMap((job) => suggestedBy(run, job)),
    ];

  // Webhooks and lists give no start. A pipeline starts with its first job, and its last change set it running.
  const startedAt =
    pipeline.startedAt ?? timesIn(jobs, 'startedAt')[0] ?? (isUnderWay(status) ? (updatedAt ?? createdAt) : undefined);
  const events: ReportedEvent[] = [
    { ...description, type: startedAt ? 'RunStarted' : 'RunDescribed', at: startedAt ?? created },
  ];
  if (verdict) {
    const at = finishedAt ?? updatedAt ?? created;
    const ending = { ...verdict, message: error ?? verdict.message, inferred: finishedAt ? undefined : true };
    return [...events, { run, type: 'RunFinished', at, ...ending, resumable: true }];
  }
  // After a retry, this may be the only sign that the pipeline goes on.
  if (updatedAt) events.push({ run, type: 'RunDescribed', at: updatedAt });
  if (status === 'manual' && jobs.length === 0)
    events.push({ run, type: 'ApprovalRequested', step: 'manual job', at: created });
  return events;
}
