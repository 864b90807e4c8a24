import { canonicalJson } from '#operations/json';
import type { ReportedEvent } from '#runs/events';
import { idsIn } from '../fields.js';
import type { Format } from '../format.js';
import { Unreadable } from '../source-file.js';
import type { SourceFile } from '../source-file.js';
import { pipelineIn } from './documents.js';
import type { Job, Pipeline } from './documents.js';
import { jobEvents, stepOf } from './job-events.js';
import { keyOf, pipelineEvents } from './pipeline-events.js';

/** GitLab nests child pipelines no deeper. */
export const CHILD_DEPTH = 2;
const RUNNER_LINE = /Running with gitlab-runner/;

/** A trace does not name its job, so its path must, unless just one job can be meant. */
function ownerOf({ path, text }: SourceFile, jobs: Map<string, Job>): Job | undefined {
  const ids = idsIn(path);
  const named = ids.map((id) => jobs.get(id)).find(Boolean);
  if (named || ids.some((id) => id.length >= 6) || !RUNNER_LINE.test(text.slice(0, 2000))) return named;
  const ended = /ERROR: Job failed/.test(text.slice(-2000)) ? 'failed' : 'success';
  let only: Job | undefined;
  for (const job of jobs.values()) {
    if (jobs.size > 1 && job.status !== ended) continue;
    if (only) throw new Unreadable("A trace does not name its job. Put the job's id in the file's name.");
    only = job;
  }
  return only;
}

export const gitlab: Format<Pipeline> = {
  source: 'gitlab',
  holds: 'GitLab pipeline or job',
  limits: {
    startedAt: 'The pipeline had not started, or the document that gives its start was not imported.',
    log: "GitLab's pipeline and job JSON holds no trace. It was not imported with the job, or had been erased.",
    failedElement: 'No failed job was imported with the pipeline.',
    stepStart: 'GitLab gave no start time.',
    outcome:
      "The pipeline's own document was not imported. Its status and finish follow from its jobs, or from a list.",
  },
  read: (values) => values.flatMap((value) => pipelineIn(value) ?? []),
  *events(documents, companions) {
    const jobsOf = new Map<string, Job[]>();
    for (const document of documents) {
      const key = keyOf(document);
      if (jobsOf.get(key)?.push(...document.jobs) === undefined) jobsOf.set(key, [...document.jobs]);
    }
    const byId = new Map(documents.flatMap(({ jobs }) => jobs).map((job) => [String(job.id), job]));
    const traces = new Map<number, string>();
    companions.claimLogs((file) => {
      const owner = ownerOf(file, byId);
      if (owner && (traces.get(owner.id) ?? file.text) !== file.text)
        throw new Unreadable('Another file is already the trace of its job.');
      if (owner) traces.set(owner.id, file.text);
      return owner !== undefined;
    });

    /** The jobs of a child pipeline are steps of the job that started it, so that the cause is found inside it. */
    function* stepsOf(run: string, owner: Pipeline, jobs: Job[], parent?: string, depth = 0): Generator<ReportedEvent> {
      for (const job of jobs) {
        yield* jobEvents(run, job, parent, traces.get(job.id));
        const { id, url } = job.downstream ?? {};
        const isChild = id && job.status === 'failed' && url?.startsWith(`${owner.project?.href}/-/`);
        if (!isChild || depth === CHILD_DEPTH) continue;
        const all = jobsOf.get(keyOf({ ...owner, id })) ?? [];
        // Without its later tries, a job that passed when it was retried would count as failed.
        const failed = new Set(all.filter(({ status }) => status === 'failed').map(({ name }) => name));
        const inner = all.filter(({ name }) => failed.has(name));
        yield* stepsOf(run, owner, inner, stepOf(job, parent).step, depth + 1);
      }
    }

    // Each job of a REST answer repeats its pipeline.
    const told = new Set<string>();
    for (const document of documents) {
      const run = keyOf(document);
      const telling = document.status === undefined ? undefined : canonicalJson([run, { ...document, jobs: null }]);
      if (telling === undefined || !told.has(telling)) yield* pipelineEvents(document, jobsOf.get(run)!);
      if (telling !== undefined) told.add(telling);
      yield* stepsOf(run, document, document.jobs);
    }
  },
};
