import { isObject, objectAt, stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

/** What runs, jobs and steps have in common. `status` and `conclusion` are in lower case. */
interface Progress {
  status: string | undefined;
  conclusion: string | undefined;
  startedAt: string | undefined;
  completedAt: string | undefined;
}

interface Located {
  host: string;
  runId: string;
  runAttempt: number;
  repository: string | undefined;
  commit: string | undefined;
  branch: string | undefined;
  createdAt: string;
  workflowName: string | undefined;
  /** The run's page. */
  url: string | undefined;
}

export interface Run extends Progress, Located {
  path: string | undefined;
  title: string | undefined;
  event: string | undefined;
  actor: string | undefined;
}

export interface Step extends Progress {
  number: number;
  name: string;
}

export interface Job extends Progress, Located {
  id: string;
  name: string;
  steps: Step[];
}

export interface Annotation {
  level: string | undefined;
  text: string;
  commit: string | undefined;
}

export interface Documents {
  runs: Run[];
  jobs: Job[];
  annotations: Annotation[];
}

function attemptOf({ run_attempt: given }: JsonObject): number {
  const attempt = Number(stringOf(given ?? 1));
  if (Number.isSafeInteger(attempt) && attempt > 0) return attempt;
  throw new Unreadable(`run_attempt is ${quote(given)}, which is not a whole number from 1.`);
}

function progressOf(item: JsonObject, start: string, end: string): Progress {
  const conclusion = textAt(item.conclusion)?.trim().toLowerCase();
  const status = textAt(item.status)?.trim().toLowerCase();
  return {
    status: conclusion ? 'completed' : status,
    conclusion,
    startedAt: timeAt(item, start),
    completedAt: timeAt(item, end),
  };
}

function locate(item: JsonObject, runId: unknown, event: JsonObject): Omit<Located, 'workflowName' | 'url'> {
  const page = textAt(item.html_url) ?? '';
  const createdAt = timeAt(item, 'created_at') ?? timeAt(item, 'started_at') ?? timeAt(item, 'run_started_at');
  if (createdAt === undefined)
    throw new Unreadable(`The run or job ${quote(item.id)} has no created_at or started_at.`);
  if (textAt(runId) === undefined || textAt(item.id) === undefined) throw new Unreadable('A run or job has no id.');
  return {
    host: URL.canParse(page) ? new URL(page).host : 'github.com',
    runId: String(textAt(runId)),
    runAttempt: attemptOf(item),
    repository:
      textAt(objectAt(item.repository ?? event.repository).full_name) ??
      /\/repos\/([^/]+\/[^/]+)\/actions\//.exec(textAt(item.run_url ?? item.url) ?? '')?.[1],
    commit: textAt(item.head_sha),
    branch: textAt(item.head_branch),
    createdAt,
  };
}

export function runOf(run: JsonObject, event: JsonObject): Run {
  const workflow = objectAt(event.workflow);
  return {
    ...progressOf(run, 'run_started_at', 'updated_at'),
    ...locate(run, run.id, event),
    workflowName: textAt(workflow.name) ?? textAt(run.name),
    path: textAt(run.path) ?? textAt(workflow.path),
    title: textAt(run.display_title),
    event: textAt(run.event),
    actor: textAt(objectAt(run.triggering_actor ?? run.actor).login),
    url: textAt(run.html_url),
  };
}

function jobOf(job: JsonObject, event: JsonObject): Job {
  const steps = Array.isArray(job.steps) ? job.steps.map(objectAt) : [];
  return {
    ...progressOf(job, 'started_at', 'completed_at'),
    ...locate(job, job.run_id, event),
    id: String(textAt(job.id)),
    name: textAt(job.name) ?? 'job',
    workflowName: textAt(job.workflow_name),
    url: /^.*\/actions\/runs\/\d+/.exec(textAt(job.html_url) ?? '')?.[0],
    steps: steps.map((step, i) => ({
      ...progressOf(step, 'started_at', 'completed_at'),
      number: Number(stringOf(step.number ?? i + 1)),
      name: textAt(step.name) ?? `step ${i + 1}`,
    })),
  };
}

function annotationOf({
  annotation_level: level,
  message,
  title,
  path,
  start_line: line,
  blob_href: blob,
}: JsonObject): Annotation {
  // The runner files its own errors under .github, where they have no place in the code.
  const place = textAt(path) && path !== '.github' ? [textAt(path), textAt(line)].filter(Boolean).join(':') : undefined;
  return {
    level: textAt(level)?.toLowerCase(),
    text: [place, textAt(title), textAt(message)].filter(Boolean).join(': '),
    commit: /\/blob\/([0-9a-f]{40})\//.exec(textAt(blob) ?? '')?.[1],
  };
}

/** Adds what a REST answer, a webhook's body or a list of them holds. False if it is none of these. */
export function collect(value: unknown, into: Documents, event: JsonObject = {}, depth = 0): boolean {
  if (depth > 6) return false;
  if (Array.isArray(value)) return value.map((item) => collect(item, into, event, depth + 1)).every(Boolean);
  if (!isObject(value)) return false;
  const inner =
    value.workflow_job ??
    value.workflow_run ??
    value.workflow_runs ??
    value.payload ??
    ('total_count' in value ? value.jobs : undefined);
  if (inner !== undefined) return collect(inner, into, value, depth + 1);
  if ('annotation_level' in value) into.annotations.push(annotationOf(value));
  else if ('run_id' in value && ('steps' in value || 'run_url' in value)) into.jobs.push(jobOf(value, event));
  else if ('workflow_id' in value || ('run_number' in value && 'status' in value)) into.runs.push(runOf(value, event));
  else return Array.isArray(value.jobs) && collect(value.jobs, into, value, depth + 1);
  return true;
}
