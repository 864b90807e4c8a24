import { objectAt, objectsAt } from '#operations/json';
import { textAt, timeAt } from '../fields.js';
import { ifFound, partOfRun } from '../sync/api.js';
import type { Api } from '../sync/api.js';
import { ownerByFile, soleHighest } from '../sync/codeowners.js';
import type { ListedRun, Pulled, Service } from '../sync/service.js';
import { hasEnded, pipelineIn } from './documents.js';
import type { Pipeline } from './documents.js';
import { CHILD_DEPTH, gitlab } from './gitlab.js';
import { keyOf } from './pipeline-events.js';

/** GitLab's access level of a developer. A group with less does not own the project. */
const DEVELOPER = 30;

const projectAt = (path: string): string => `/projects/${encodeURIComponent(path)}`;

/** One that waits for a person may do so for ever, and changes only with its time. */
const isAtRest = (status: string | undefined): boolean => hasEnded(status) || status === 'manual';

function listed(pipeline: Pipeline, since: string): ListedRun {
  return {
    id: pipeline.id,
    key: keyOf(pipeline),
    createdAt: pipeline.createdAt ?? pipeline.updatedAt ?? since,
    version: isAtRest(pipeline.status) ? pipeline.updatedAt : undefined,
  };
}

/** A child pipeline comes with its parent, whose cause may be in it. */
async function addPipeline(api: Api, project: string, id: string, into: Pulled, depth: number): Promise<void> {
  const base = `${project}/pipelines/${id}`;
  const pipeline = await api.object(base);
  // By default a parent does not wait for its children.
  into.goesOn ||= !isAtRest(textAt(pipeline.status));
  const jobs = (await partOfRun(api.list(`${base}/jobs?include_retried=true`), into.faults)) ?? [];
  const bridges = (await partOfRun(api.list(`${base}/bridges`), into.faults)) ?? [];
  // A job repeats its pipeline as it stood a moment later, which the next pull will tell.
  const own = [...jobs, ...bridges].map((job) => ({ ...job, pipeline }));
  into.documents.push({ path: `pipeline ${id}`, values: [pipeline, ...own] });
  for (const job of jobs.filter(({ status }) => status === 'failed')) {
    const text = await partOfRun(api.text(`${project}/jobs/${textAt(job.id)}/trace`), into.faults);
    into.logs.push({ path: `trace-${textAt(job.id)}`, text: text || undefined, endedAt: timeAt(job, 'finished_at') });
  }
  for (const child of bridges.map((bridge) => objectAt(bridge.downstream_pipeline))) {
    if (depth < CHILD_DEPTH && child.id !== undefined && child.project_id === pipeline.project_id)
      await partOfRun(addPipeline(api, project, String(textAt(child.id)), into, depth + 1), into.faults);
  }
}

export const gitlabService: Service = {
  format: gitlab,
  tokenVariable: 'GITLAB_TOKEN',
  urlVariable: 'CI_API_V4_URL',
  apiUrl: (given = 'https://gitlab.com') => given.replace(/(?:\/api\/v4)?\/*$/, '/api/v4'),

  async repositories(api, path) {
    const all = 'projects?archived=false&order_by=id&include_subgroups=true&with_shared=false';
    const project = path.includes('/') ? await ifFound(api.object(projectAt(path))) : undefined;
    const ofGroup = (): ReturnType<Api['list']> => api.list(`/groups/${encodeURIComponent(path)}/${all}`);
    const found = project
      ? [project]
      : path.includes('/')
        ? await ofGroup()
        : ((await ifFound(ofGroup())) ?? (await api.list(`/users/${encodeURIComponent(path)}/${all}`)));
    return found
      .filter(({ builds_access_level: builds }) => project ?? builds !== 'disabled')
      .map((details) => ({ path: textAt(details.path_with_namespace) ?? path, details }));
  },

  async teamOf(api, { path, details }) {
    const shared = objectsAt(details.shared_with_groups).map(
      ({ group_full_path: group, group_access_level: level }): [string | undefined, number] => [
        textAt(group)?.split('/').at(-1),
        Number(textAt(level)) >= DEVELOPER ? Number(level) : 0,
      ],
    );
    const read = (place: string): Promise<string> =>
      api.text(`${projectAt(path)}/repository/files/${encodeURIComponent(place)}/raw?ref=HEAD`);
    const groups = path.split('/').slice(1, -1);
    return (
      soleHighest(shared) ??
      (await ownerByFile(['CODEOWNERS', 'docs/CODEOWNERS', '.gitlab/CODEOWNERS'], read)) ??
      groups.at(-1)
    );
  },

  async *runs(api, repository, since, memo) {
    const after = new Date(since).toISOString();
    const path = `${projectAt(repository)}/pipelines?updated_after=${after}`;
    const pipelinesIn = (page: unknown[]): Pipeline[] => page.flatMap((item) => pipelineIn(item) ?? []);
    for await (const page of api.pages(path, undefined, memo)) yield pipelinesIn(page).map((one) => listed(one, after));
    // Children are listed only when asked for, and a retry in one need not change its parent.
    for await (const page of api.pages(`${path}&source=parent_pipeline`))
      yield pipelinesIn(page).flatMap((one) => (one.trigger === 'parent_pipeline' ? listed(one, after) : []));
  },

  async pull(api, repository, { id }) {
    const pulled: Pulled = { documents: [], logs: [], faults: [] };
    await addPipeline(api, projectAt(repository), id, pulled, 0);
    return pulled;
  },

  proof: (headers, _body, secret) => [headers['x-gitlab-token'], secret],
  tellsOfRun: ({ object_kind: kind }) => kind === 'pipeline' || kind === 'build' || kind === 'job',
};
