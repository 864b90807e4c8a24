import { createHmac } from 'node:crypto';
import { objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { textAt, timeAt } from '../fields.js';
import { ifFound, ifPresent, partOfRun } from '../sync/api.js';
import type { Api } from '../sync/api.js';
import { ownerByFile, soleHighest } from '../sync/codeowners.js';
import type { ListedRun, Pulled, Service } from '../sync/service.js';
import { runOf } from './documents.js';
import { github } from './github.js';
import { OUT_OF_TIME } from './job-events.js';
import { envelopeOf } from './run-events.js';

/** A team that can only read or triage does not own the repository. */
const RANKS = ['push', 'maintain', 'admin'];

const hasFailed = ({ conclusion }: JsonObject): boolean => conclusion === 'failure' || conclusion === 'timed_out';

function listed(document: JsonObject): ListedRun {
  const run = runOf(document, {});
  return {
    id: run.runId,
    key: envelopeOf(run).run,
    createdAt: run.createdAt,
    version: run.status === 'completed' ? `${run.runAttempt} ${run.completedAt}` : undefined,
    document,
  };
}

/** A person's private repositories are listed only to that person, and under another route. */
async function repositoriesOf(api: Api, owner: string): Promise<JsonObject[]> {
  const ofOrganisation = await ifFound(api.list(`/orgs/${owner}/repos?sort=full_name`));
  if (ofOrganisation) return ofOrganisation;
  const me = await api.object('/user').catch((): JsonObject => ({}));
  const isMine = textAt(me.login)?.toLowerCase() === owner.toLowerCase();
  return api.list(isMine ? '/user/repos?affiliation=owner' : `/users/${owner}/repos`);
}

async function addCauses(api: Api, base: string, jobs: JsonObject[], pulled: Pulled): Promise<void> {
  const { documents, logs, faults } = pulled;
  const failedAttempts = new Set(jobs.filter(hasFailed).map((job) => job.run_attempt));
  for (const job of jobs) {
    // A job that ran out of time is called cancelled. So is each one that another's failure stopped.
    if (!hasFailed(job) && (job.conclusion !== 'cancelled' || failedAttempts.has(job.run_attempt))) continue;
    const id = textAt(job.id);
    const annotations = (await ifPresent(api.list(`${base}/check-runs/${id}/annotations`))) ?? [];
    if (annotations.length > 0) documents.push({ path: `annotations-${id}`, values: annotations });
    if (!hasFailed(job) && !annotations.some(({ message }) => OUT_OF_TIME.test(textAt(message) ?? ''))) continue;
    const text = await partOfRun(api.text(`${base}/actions/jobs/${id}/logs`), faults);
    logs.push({ path: `log-${id}`, text, endedAt: timeAt(job, 'completed_at') });
  }
}

export const githubService: Service = {
  format: github,
  tokenVariable: 'GITHUB_TOKEN',
  urlVariable: 'GITHUB_API_URL',
  apiUrl: (given = 'https://github.com') =>
    given.replace(/\/+$/, '').replace(/^https:\/\/github\.com$/i, 'https://api.github.com'),

  async repositories(api, path) {
    const found = path.includes('/') ? [await api.object(`/repos/${path}`)] : await repositoriesOf(api, path);
    // The busy ones go first. Were GitHub to sort them so, a push between two pages would hide one.
    return found
      .toSorted((a, b) => (textAt(b.pushed_at) ?? '').localeCompare(textAt(a.pushed_at) ?? ''))
      .filter(({ archived, disabled }) => path.includes('/') || (archived !== true && disabled !== true))
      .map((details) => ({ path: textAt(details.full_name) ?? path, details }));
  },

  async teamOf(api, { path }) {
    const teams = (await ifPresent(api.list(`/repos/${path}/teams`))) ?? [];
    return (
      soleHighest(teams.map(({ slug, permission }) => [textAt(slug), RANKS.indexOf(String(textAt(permission))) + 1])) ??
      ownerByFile(['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'], async (place) => {
        const { content } = await api.object(`/repos/${path}/contents/${place}`);
        return Buffer.from(textAt(content) ?? '', 'base64').toString();
      })
    );
  },

  async *runs(api, repository, since, memo) {
    // With a filter by date, GitHub would stop at 1,000 runs.
    for await (const page of api.pages(`/repos/${repository}/actions/runs`, 'workflow_runs', memo)) {
      const runs = page.map(listed);
      yield runs.filter(({ createdAt }, i) => Date.parse(timeAt(page[i]!, 'updated_at') ?? createdAt) >= since);
      if (runs.some(({ createdAt }) => Date.parse(createdAt) < since)) return;
    }
  },

  async pull(api, repository, { id, document }) {
    const base = `/repos/${repository}`;
    const run = document ?? (await api.object(`${base}/actions/runs/${id}`));
    const attempts: JsonObject[] = [];
    for (let attempt = 1; attempt < runOf(run, {}).runAttempt; attempt++) {
      const earlier = await ifPresent(api.object(`${base}/actions/runs/${id}/attempts/${attempt}`));
      if (earlier) attempts.push(earlier);
    }
    const faults: Pulled['faults'] = [];
    const jobs = (await partOfRun(api.list(`${base}/actions/runs/${id}/jobs?filter=all`, 'jobs'), faults)) ?? [];
    const pulled: Pulled = {
      documents: [{ path: `run ${id}`, values: [...attempts, run, ...jobs] }],
      logs: [],
      faults,
    };
    await addCauses(api, base, jobs, pulled);
    return pulled;
  },

  proof: (headers, body, secret) => [
    headers['x-hub-signature-256'],
    `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
  ],
  tellsOfRun: (payload) => 'id' in objectAt(payload.workflow_job ?? payload.workflow_run),
};
