import { isObject, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

const ENDED = ['success', 'failed', 'canceled', 'skipped'] as const;
const UNDER_WAY = ['running', 'canceling', 'waiting_for_callback'] as const;
const STATUSES = [
  ...ENDED,
  ...UNDER_WAY,
  'created',
  'waiting_for_resource',
  'preparing',
  'pending',
  'manual',
  'scheduled',
] as const;
type Status = (typeof STATUSES)[number];

export const hasEnded = (status: string | undefined): boolean => ENDED.some((one) => one === status);
export const isUnderWay = (status: string | undefined): boolean => UNDER_WAY.some((one) => one === status);

interface Times {
  createdAt: string | undefined;
  startedAt: string | undefined;
  finishedAt: string | undefined;
}

export interface Pipeline extends Times {
  id: string;
  /** The project's page, which gives the host and the project's path. */
  project: URL | undefined;
  /** Undefined where a job's document does not say how its pipeline stands. */
  status: Status | undefined;
  updatedAt: string | undefined;
  name: string | undefined;
  trigger: string | undefined;
  commit: string | undefined;
  ref: string | undefined;
  user: string | undefined;
  error: string | undefined;
  variables: JsonObject | undefined;
  jobs: Job[];
}

export interface Job extends Times {
  id: number;
  name: string;
  status: Status;
  allowFailure: boolean;
  reason: string | undefined;
  /** Of a trigger job: the pipeline that it started. */
  downstream: { id: string; url: string | undefined } | undefined;
}

function statusOf(value: unknown): Status {
  const word = textAt(value)?.trim().toLowerCase().replace('cancell', 'cancel');
  const status = STATUSES.find((one) => one === word);
  if (status) return status;
  throw new Unreadable(`The status ${quote(value)} is not one of GitLab's.`);
}

function idOf(value: unknown, what: string): number {
  if (/^[1-9]\d{0,14}$/.test(textAt(value)?.trim() ?? '')) return Number(value);
  throw new Unreadable(`The id of a ${what} is ${quote(value)}, which is not a whole number.`);
}

function projectOf(page: unknown): URL | undefined {
  const address = textAt(page)?.replace(/(?:\/-)?\/(?:pipelines|jobs|builds)\/\d+\/?$/, '') ?? '';
  return URL.canParse(address) ? new URL(address) : undefined;
}

function timesOf(item: JsonObject): Times {
  return {
    createdAt: timeAt(item, 'created_at'),
    startedAt: timeAt(item, 'started_at'),
    finishedAt: timeAt(item, 'finished_at'),
  };
}

function jobOf(job: JsonObject): Job {
  const { id, web_url: url } = objectAt(job.downstream_pipeline);
  const own: Job = {
    ...timesOf(job),
    id: idOf(job.id, 'job'),
    name: textAt(job.name) ?? `job ${textAt(job.id)}`,
    status: statusOf(job.status),
    allowFailure: /^true$/i.test(JSON.stringify(job.allow_failure ?? false).replaceAll('"', '')),
    reason: textAt(job.failure_reason)?.toLowerCase(),
    downstream: id === undefined ? undefined : { id: String(idOf(id, 'pipeline')), url: textAt(url) },
  };
  if ((hasEnded(own.status) || isUnderWay(own.status)) && !(own.createdAt ?? own.startedAt ?? own.finishedAt))
    throw new Unreadable(`The job ${own.id} has no created_at, started_at or finished_at.`);
  return own;
}

function pipelineOf(item: JsonObject, page: unknown, jobs: JsonObject[]): Pipeline {
  const variables = objectsAt(item.variables).map(({ key, value }) => [String(textAt(key)), value] as const);
  const pipeline: Pipeline = {
    ...timesOf(item),
    id: String(idOf(item.id, 'pipeline')),
    project: projectOf(page),
    status: item.status === undefined ? undefined : statusOf(item.status),
    updatedAt: timeAt(item, 'updated_at'),
    name: textAt(item.name),
    trigger: textAt(item.source),
    commit: textAt(item.sha),
    ref: textAt(item.ref),
    user: textAt(objectAt(item.user).username),
    error: textAt(item.yaml_errors) ?? textAt(item.failure_reason)?.replaceAll('_', ' '),
    variables: variables.length > 0 ? Object.fromEntries(variables) : undefined,
    jobs: jobs.map(jobOf),
  };
  const { createdAt, updatedAt, finishedAt } = pipeline;
  if (jobs.length === 0 && !(createdAt ?? updatedAt ?? finishedAt))
    throw new Unreadable(`The pipeline ${pipeline.id} has no created_at.`);
  return pipeline;
}

/** A job event names the job's fields with a prefix, and calls its pipeline `commit`. */
function ofJobEvent(event: JsonObject): Pipeline {
  const job = Object.entries(event).flatMap(([key, value]) => {
    const [, field] = /^(?:build|job)_(.+)/.exec(key) ?? [];
    return field ? [[field, value] as const] : [];
  });
  const { id, status, started_at, finished_at } = objectAt(event.commit);
  // The event leaves before the pipeline takes note of the job, so a failed one says more than "running" does.
  const isDoomed = (event.build_status ?? event.job_status) === 'failed' && !event.build_allow_failure;
  const stands = hasEnded(textAt(status)) ? finished_at : status === 'running' && !isDoomed && started_at;
  const isChild = objectAt(objectAt(event.source_pipeline).project).id === (event.project_id ?? null);
  const pipeline = {
    id: event.pipeline_id ?? id,
    sha: event.sha,
    ref: event.ref,
    source: isChild ? 'parent_pipeline' : undefined,
    ...(Boolean(stands) && { status, started_at, finished_at }),
  };
  const page = objectAt(event.repository).homepage ?? objectAt(event.project).web_url;
  return pipelineOf(pipeline, page, [Object.fromEntries(job)]);
}

/** What a REST answer's item or a webhook's body says of one pipeline. Undefined if it is neither. */
export function pipelineIn(value: unknown): Pipeline | undefined {
  if (!isObject(value)) return undefined;
  const kind = textAt(value.object_kind)?.toLowerCase();
  if (kind === 'build' || kind === 'job') return ofJobEvent(value);
  if (kind === 'pipeline') {
    const own = objectAt(value.object_attributes);
    const page = objectAt(value.project).web_url ?? own.url;
    return pipelineOf({ ...own, user: value.user }, page, objectsAt(value.builds ?? value.jobs));
  }
  if (kind) throw new Unreadable(`It is a GitLab ${quote(kind)} event. Only pipeline and job events tell of runs.`);
  if (isObject(value.pipeline) && 'stage' in value && 'status' in value) {
    // Older servers give a job's pipeline a status and no time to go with it.
    const { status, ...rest } = value.pipeline;
    return pipelineOf(rest.updated_at ? { ...rest, status } : rest, rest.web_url ?? value.web_url, [value]);
  }
  return 'sha' in value && 'ref' in value && 'status' in value && !('stage' in value)
    ? pipelineOf(value, value.web_url, [])
    : undefined;
}
