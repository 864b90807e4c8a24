import { objectAt, objectsAt, textAt, timeAt } from '../fields.js';
import { ifPresent } from '../sync/api.js';
import type { Api } from '../sync/api.js';
import { ownerByFile, soleHighest } from '../sync/codeowners.js';
import type { Pulled, Service } from '../sync/service.js';
import { hasEnded, pipelineIn } from './documents.js';
import { CHILD_DEPTH, gitlab } from './gitlab.js';
import { keyOf } from './pipeline-events.js';

/** GitLab's access level of a developer. A group with less does not own the project. */
const DEVELOPER = 30;

const projectAt = (path: string): string => `/projects/${encodeURIComponent(path)}`;

/** Lists leave child pipelines out, so they come with their parent. */
async function addPipeline(api: Api, project: string, id: string, into: Pulled, depth: number): Promise<void> {
  const base = `${project}/pipelines/${id}`;
  const pipeline = await api.object(base);
  const jobs = (await ifPresent(api.list(`${base}/jobs?include_retried=true`))) ?? [];
  const bridges = (await ifPresent(api.list(`${base}/bridges`))) ?? [];
  // A job repeats its pipeline as it stood a moment later, which the next pull will tell.
  const own = [...jobs, ...bridges].map((job) => ({ ...job, pipeline }));
  into.documents.push({ path: `pipeline ${id}`, values: [pipeline, ...own] });
  for (const job of jobs.filter(({ status }) => status === 'failed')) {
    const text = await ifPresent(api.text(`${project}/jobs/${textAt(job.id)}/trace`));
    into.logs.push({ path: `trace-${textAt(job.id)}`, text: text || undefined, endedAt: timeAt(job, 'finished_at') });
  }
  for (const child of bridges.map((bridge) => objectAt(bridge.downstream_pipeline))) {
    if (depth < CHILD_DEPTH && child.id !== undefined && child.project_id === pipeline.project_id)
      await ifPresent(addPipeline(api, project, String(textAt(child.id)), into, depth + 1));
  }
}

export const gitlabService: Service = {
  format: gitlab,
  tokenVariable: 'GITLAB_TOKEN',
  urlVariable: 'CI_API_V4_URL',
  apiUrl: (given = 'https://gitlab.com') => given.replace(/(?:\/api\/v4)?\/*$/, '/api/v4'),

  async repositories(api, path) {
    const all = 'projects?archived=false&order_by=id&include_subgroups=true&with_shared=false';
    const project = path.includes('/') ? await ifPresent(api.object(projectAt(path))) : undefined;
    const ofGroup = (): ReturnType<Api['list']> => api.list(`/groups/${encodeURIComponent(path)}/${all}`);
    const found = project
      ? [project]
      : path.includes('/')
        ? await ofGroup()
        : ((await ifPresent(ofGroup())) ?? (await api.list(`/users/${encodeURIComponent(path)}/${all}`)));
    return found
      .filter(({ builds_access_level: builds }) => project ?? builds !== 'disabled')
      .map((details) => ({ path: textAt(details.path_with_namespace) ?? path, details }));
  },

  async teamOf(api, { path, details }) {
    const shared = objectsAt(details.shared_with_groups).map(
      ({ group_full_path: group, group_access_level: level }): [string | undefined, number] => [
        textAt(group)?.split('/').at(-1),
        Number(level) >= DEVELOPER ? Number(level) : 0,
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
    for await (const page of api.pages(`${projectAt(repository)}/pipelines?updated_after=${after}`, undefined, memo)) {
      yield page
        .flatMap((item) => pipelineIn(item) ?? [])
        .map((pipeline) => ({
          id: pipeline.id,
          key: keyOf(pipeline),
          createdAt: pipeline.createdAt ?? pipeline.updatedAt ?? after,
          // One that waits for a person may do so for ever, and changes only with its time.
          version: hasEnded(pipeline.status) || pipeline.status === 'manual' ? pipeline.updatedAt : undefined,
        }));
    }
  },

  async pull(api, repository, { id }) {
    const pulled: Pulled = { documents: [], logs: [] };
    await addPipeline(api, projectAt(repository), id, pulled, 0);
    return pulled;
  },

  proof: (headers, _body, secret) => [headers['x-gitlab-token'], secret],
  tellsOfRun: ({ object_kind: kind }) => kind === 'pipeline' || kind === 'build' || kind === 'job',
};
