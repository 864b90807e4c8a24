import { at } from './github-files.js';

const PROJECT = 'https://gitlab.example.com/acme/pay/ledger';

export function gitlabPipeline(fields: any = {}) {
  const id = fields.id ?? 900;
  return {
    id,
    project_id: 5,
    sha: 'beef'.repeat(10),
    ref: 'main',
    status: 'failed',
    source: 'push',
    created_at: at('00:00.250'),
    started_at: at('00:05.250'),
    finished_at: at('02:00.250'),
    updated_at: at('02:00.300'),
    web_url: `${PROJECT}/-/pipelines/${id}`,
    user: { username: 'mira' },
    ...fields,
  };
}

/** As a list gives it, and a job. */
export function briefly({ started_at: _started, finished_at: _finished, user: _user, ...rest }: any) {
  return rest;
}

export function gitlabJob(id: number, name: string, status: string, fields: object = {}, pipeline = gitlabPipeline()) {
  const began = ['running', 'success', 'failed', 'canceled'].includes(status);
  return {
    id,
    name,
    status,
    stage: 'test',
    allow_failure: false,
    failure_reason: status === 'failed' ? 'script_failure' : undefined,
    created_at: at('00:00.400'),
    started_at: began ? at('00:05.400') : null,
    finished_at: began && status !== 'running' ? at('01:50.400') : null,
    web_url: `${PROJECT}/-/jobs/${id}`,
    pipeline: briefly(pipeline),
    ...fields,
  };
}

/** Webhooks have whole seconds, and a spelling of their own. */
function hookTimes(item: any, prefix = '') {
  const spelled = (time?: string) => time?.replace('T', ' ').replace(/(?:\.\d+)?Z/, ' UTC') ?? null;
  return Object.fromEntries(
    ['created_at', 'started_at', 'finished_at'].map((key) => [prefix + key, spelled(item[key])]),
  );
}

export function pipelineHook(pipeline: any, jobs: any[]) {
  const { id, sha, ref, status, source, user } = pipeline;
  const { started_at: _started, ...times } = hookTimes(pipeline);
  return {
    object_kind: 'pipeline',
    object_attributes: { id, sha, ref, status, source, ...times },
    user,
    project: { web_url: PROJECT },
    builds: jobs.map(({ pipeline: _pipeline, web_url: _url, ...job }) => ({ ...job, ...hookTimes(job) })),
  };
}

export function jobHook(job: any) {
  return {
    object_kind: 'build',
    sha: job.pipeline.sha,
    ref: job.pipeline.ref,
    pipeline_id: job.pipeline.id,
    build_id: job.id,
    build_name: job.name,
    build_status: job.status,
    build_allow_failure: job.allow_failure,
    build_failure_reason: job.failure_reason ?? 'unknown_failure',
    ...hookTimes(job, 'build_'),
    repository: { homepage: PROJECT },
  };
}

export function gitlabTrace(error: string): string {
  return `Running with gitlab-runner 17.1.0\n$ make test\n${error}\nERROR: Job failed: exit code 2\n`;
}
