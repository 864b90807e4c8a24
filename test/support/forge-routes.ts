import { githubAnnotation, githubJob, githubLog, githubRun } from './github-files.js';
import { briefly, gitlabJob, gitlabPipeline, gitlabTrace } from './gitlab-files.js';

export const repository = (name: string) => ({ full_name: `acme/${name}` });

export function runIn(name: string, id: number, fields: object = {}) {
  return githubRun({
    id,
    repository: repository(name),
    html_url: `https://github.com/acme/${name}/actions/runs/${id}`,
    ...fields,
  });
}

/** A run's routes. Each failed job has a log that names the run. */
export function routesOfRun(run: any, jobs: any[]): Record<string, unknown> {
  const base = `/repos/${run.repository.full_name}/actions`;
  const own = jobs.map((job) => ({ ...job, run_id: run.id, run_url: `https://api.github.com${base}/runs/${run.id}` }));
  const logs = own
    .filter(({ conclusion }) => conclusion === 'failure')
    .map(({ id, name }) => [`${base}/jobs/${id}/logs`, githubLog(name, `Error: run ${run.id} lost its database`)]);
  return {
    [`${base}/runs/${run.id}`]: run,
    [`${base}/runs/${run.id}/jobs`]: { jobs: own },
    ...Object.fromEntries(logs),
  };
}

/** An organisation whose three repositories have a team by access, a team by CODEOWNERS, and none. */
export function githubRoutes(): Record<string, any> {
  const [failed, slow, passed] = [
    runIn('shop', 7000003),
    runIn('shop', 7000002),
    runIn('shop', 7000001, { conclusion: 'success' }),
  ];
  const expired = runIn('site', 7000004);
  const quick = [1, 2].map((n) => githubJob(8000010 + n, `unit (${n})`, 'success'));
  return {
    '/orgs/acme/repos': [...['shop', 'site', 'notes'].map(repository), { ...repository('old'), archived: true }],
    '/repos/acme/shop': repository('shop'),
    '/repos/acme/shop/teams': [
      { slug: 'everyone', permission: 'pull' },
      { slug: 'payments', permission: 'maintain' },
    ],
    '/repos/acme/site/teams': 403,
    '/repos/acme/site/contents/CODEOWNERS': { content: btoa('*.md @acme/writers\n* @mira @acme/web # all\n') },
    '/repos/acme/shop/actions/runs': { workflow_runs: [failed, slow, passed] },
    '/repos/acme/site/actions/runs': { workflow_runs: [expired] },
    '/repos/acme/notes/actions/runs': { workflow_runs: [] },
    ...routesOfRun(failed, [githubJob(8000001, 'test', 'failure')]),
    ...routesOfRun(slow, [...quick, githubJob(8000013, 'browser', 'cancelled')]),
    '/repos/acme/shop/check-runs/8000013/annotations': [
      githubAnnotation('The job has exceeded the maximum execution time of 1m0s'),
    ],
    ...routesOfRun(passed, [githubJob(8000021, 'test', 'success')]),
    ...routesOfRun(expired, [githubJob(8000031, 'test', 'failure')]),
    '/repos/acme/site/actions/jobs/8000031/logs': 410,
  };
}

export const LEDGER = '/api/v4/projects/acme%2Fpay%2Fledger';

export function gitlabRoutes(): Record<string, any> {
  const [parent, child] = [gitlabPipeline(), gitlabPipeline({ id: 901, source: 'parent_pipeline' })];
  const slow = gitlabPipeline({ id: 899 });
  const fine = [1, 2].map((n) => gitlabJob(n, `unit ${n}/2`, 'success', {}, slow));
  return {
    '/api/v4/groups/acme/projects': [{ path_with_namespace: 'acme/pay/ledger' }, { path_with_namespace: 'acme/wiki' }],
    '/api/v4/projects/acme%2Fwiki/pipelines': 403,
    [`${LEDGER}/pipelines`]: [parent, slow].map(briefly),
    [`${LEDGER}/pipelines/900`]: parent,
    [`${LEDGER}/pipelines/900/jobs`]: [],
    [`${LEDGER}/pipelines/900/bridges`]: [gitlabJob(4, 'services', 'failed', { downstream_pipeline: briefly(child) })],
    [`${LEDGER}/pipelines/901`]: child,
    [`${LEDGER}/pipelines/901/jobs`]: [gitlabJob(5, 'build', 'failed', {}, child)],
    [`${LEDGER}/jobs/5/trace`]: gitlabTrace('fatal: disk full'),
    [`${LEDGER}/pipelines/899`]: slow,
    [`${LEDGER}/pipelines/899/jobs`]: [
      ...fine,
      gitlabJob(3, 'browser', 'failed', { failure_reason: 'job_execution_timeout' }, slow),
    ],
  };
}
