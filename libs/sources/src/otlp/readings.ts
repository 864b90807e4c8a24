import { saysNothing } from '#evidence/line-kinds';
import type { StepFields } from '#runs/events';
import { textAt } from '../fields.js';
import { reasonOf, verdictNamed, verdictOf } from './outcome.js';
import type { Verdict } from './outcome.js';
import type { Signal, Span } from './requests.js';
import { factOf } from './values.js';

/**
 * What one span means. It follows from that span and its resource alone, since the rest of the trace may come in other
 * requests, earlier or later.
 */
export interface Reading {
  /** A `task` is what suggests the run's outcome until the `pipeline` span arrives. */
  role: 'pipeline' | 'task' | 'other';
  /** Left out for a span that only groups others, and runs no code of its own. */
  step?: StepFields;
  verdict: Verdict;
  message?: string;
  tolerated?: boolean;
  /** Of a pipeline that no attribute names. */
  name?: string;
}

const TASK_NAME = 'cicd.pipeline.task.name';
const TASK_RESULTS = ['cicd.pipeline.task.run.result', 'test.case.result.status', 'test.suite.run.status'];
const PIPELINE_RESULTS = ['ci.pipeline.run.result', 'cicd.pipeline.result'];
const GITHUB_TASK_STATUS = 'cicd.pipeline.run.task.status';

/** The CI/CD conventions. The pipeline's span is a step too, because it may have a log or fail by itself. */
function conventional(span: Span): Reading {
  const { own, resource, name = span.spanId, parentId } = span;
  const fact = (...keys: string[]): string | undefined => factOf(own, ...keys) ?? factOf(resource, ...keys);
  const taskOfResource = factOf(resource, TASK_NAME) === name;
  const isTask = own.has(TASK_NAME) || taskOfResource || TASK_RESULTS.some((key) => own.has(key));
  const pipeline = fact('cicd.pipeline.name');
  const namedAsPipeline =
    pipeline !== undefined && [pipeline, `${fact('cicd.pipeline.action.name')} ${pipeline}`].includes(name);
  // A pipeline that something else set off has that caller's span for a parent.
  const isPipeline = parentId
    ? !isTask && (factOf(own, ...PIPELINE_RESULTS) !== undefined || (namedAsPipeline && own.has('cicd.pipeline.name')))
    : span.marked;
  const result =
    (isPipeline ? fact(...PIPELINE_RESULTS) : undefined) ??
    (taskOfResource ? fact(...TASK_RESULTS) : factOf(own, ...TASK_RESULTS));
  const unfinished = isPipeline && !result && /^(?:pending|executing)$/i.test(fact('cicd.pipeline.run.state') ?? '');
  return {
    role: isPipeline ? 'pipeline' : isTask || !parentId ? 'task' : 'other',
    step: { step: span.spanId, parent: parentId, title: factOf(own, TASK_NAME) ?? name },
    verdict: unfinished && span.code !== 'error' ? 'Unknown' : verdictOf(span, result),
    message: reasonOf(span),
  };
}

/** The job's name, where the resource is one that the collector's GitHub receiver gives a job. */
export function githubJobOf({ resource }: Signal): string | undefined {
  const isJob =
    resource.has(GITHUB_TASK_STATUS) ||
    (resource.has('cicd.pipeline.run.status') && resource.has('cicd.pipeline.task.run.id'));
  return isJob ? factOf(resource, 'cicd.pipeline.name') : undefined;
}

function githubReceiver(span: Span, usual: Reading): Reading | undefined {
  const { own, resource, name, code } = span;
  const job = githubJobOf(span);
  const conclusion = factOf(resource, GITHUB_TASK_STATUS, 'cicd.pipeline.run.status');
  if (job === undefined)
    return conclusion && !span.parentId ? { role: 'pipeline', verdict: verdictOf(span, conclusion) } : undefined;
  // Steps may hang under the span of the job's wait in the queue, so the job is found by its id.
  const jobStep = `job-${factOf(resource, 'cicd.pipeline.task.run.id') ?? job}`;
  if (!own.has(TASK_NAME))
    return name === job
      ? { role: 'task', step: { step: jobStep, title: job }, verdict: verdictOf(span, conclusion) }
      : { role: 'other', verdict: usual.verdict };
  const status = factOf(own, GITHUB_TASK_STATUS, ...TASK_RESULTS);
  return {
    role: 'other',
    step: { step: span.spanId, parent: jobStep, title: `${job} / ${usual.step?.title}` },
    // Some versions write "failure" on a skipped step, and leave its span's status unset.
    verdict: status === 'failure' && code === 'unset' ? 'Skipped' : verdictOf(span, status),
  };
}

function gitlabReceiver({ own, resource, parentId }: Span, usual: Reading): Reading | undefined {
  if (!resource.has('gitlab.project.namespace')) return undefined;
  // A pipeline without a name is called after its commit's title.
  if (!parentId) return { ...usual, step: undefined, name: 'pipeline' };
  // A stage has the status of whichever of its jobs was listed first.
  if (usual.role !== 'task') return { role: 'other', verdict: 'Unknown' };
  const reason = factOf(own, 'gitlab.job.failure_reason');
  return {
    ...usual,
    verdict: usual.verdict === 'Failed' && reason === 'job_execution_timeout' ? 'Timeout' : usual.verdict,
    message: reason === 'script_failure' || reason === 'unknown_failure' ? undefined : reason,
    tolerated: own.get('gitlab.job.allow_failure') === true,
  };
}

/** otel-export-trace-action and otel-cicd-action call every span OK that did not fail, even one that has not ended. */
function githubAction(span: Span, usual: Reading): Reading | undefined {
  const { own } = span;
  const conclusion = factOf(own, 'github.job.step.conclusion', 'github.job.conclusion', 'github.conclusion');
  if (own.has('github.job.step.name')) return { ...usual, role: 'other', verdict: verdictOf(span, conclusion) };
  if (own.has('github.workflow_id') && !own.has('github.job.id'))
    return { role: 'pipeline', verdict: verdictOf(span, conclusion ?? factOf(own, ...PIPELINE_RESULTS) ?? 'none') };
  if (!own.has('github.job.id')) return undefined;
  const failures = [...own]
    .filter(([key, level]) => /^github\.job\.annotations\.\d+\.level$/.test(key) && level === 'failure')
    .flatMap(([key]) => textAt(own.get(key.replace(/level$/, 'message'))) ?? []);
  const telling = failures.filter((text) => !saysNothing(text));
  const message = (telling.length > 0 ? telling : failures).join('\n') || usual.message;
  return { ...usual, role: 'task', verdict: verdictOf(span, conclusion), message };
}

/** JUnit reports as traces. Their exporter marks passing cases as errors too, so only a case's own failure counts. */
function junitReport(span: Span, usual: Reading): Reading | undefined {
  const { own, parentId } = span;
  const scope = factOf(own, 'test.scope')?.toLowerCase();
  if (scope === undefined) return undefined;
  if (scope !== 'case') return parentId ? usual : { ...usual, step: undefined };
  const faults = [...own].filter(([key]) => /^test\.(?:failure|error)\./.test(key));
  const skipped = [...own].some(([key, value]) => key.startsWith('test.skipped') && value !== false);
  return {
    ...usual,
    verdict: faults.length > 0 ? 'Failed' : skipped ? 'Skipped' : 'Success',
    message: faults.flatMap(([key, value]) => (key.endsWith('.type') ? [] : (textAt(value) ?? []))).join('\n'),
  };
}

function jenkinsPlugin(span: Span, usual: Reading): Reading | undefined {
  const { own, name, code } = span;
  // This span holds the whole build and is given no status. As a success, it would make every failure look handled.
  if (name === 'Phase: Run' && code === 'unset') return { ...usual, verdict: 'Unknown' };
  if (!own.has('jenkins.pipeline.step.id')) return undefined;
  const causes = [own.get('jenkins.pipeline.step.interruption.causes')].flat().flatMap((cause) => textAt(cause) ?? []);
  const stated = verdictNamed(factOf(own, 'jenkins.pipeline.step.result')) ?? usual.verdict;
  return {
    role: name?.startsWith('Stage: ') ? 'task' : 'other',
    step: { step: span.spanId, parent: span.parentId, title: name },
    verdict: causes.some((cause) => cause.startsWith('ExceededTimeout')) ? 'Timeout' : stated,
    message: causes.join('\n') || usual.message,
  };
}

export function readingOf(span: Span): Reading {
  const usual = conventional(span);
  for (const exporter of [githubReceiver, gitlabReceiver, githubAction, junitReport, jenkinsPlugin]) {
    const reading = exporter(span, usual);
    if (reading) return reading;
  }
  return usual;
}
