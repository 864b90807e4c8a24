import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { Api, ServiceError } from '#sources/sync/api';
import { factsOfSync } from '#sources/sync/source-states';
import { Sync, errorOf } from '#sources/sync/sync';
import { SERVICES } from '#sources/sync/target';
import { receiveWebhook } from '#sources/sync/webhook';
import { LEDGER, githubRoutes, gitlabRoutes } from '../support/forge-routes.js';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import type { Forge } from '../support/forge.js';
import { at } from '../support/github-files.js';
import { briefly, gitlabJob, gitlabPipeline, pipelineHook } from '../support/gitlab-files.js';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

const LOG = '/repos/acme/shop/actions/jobs/8000001/logs';
let lens: Lens;
let forge: Forge;

beforeEach(async () => {
  lens = await openInstance('2026-03-03T12:00:00Z');
  forge = await startForge({ ...githubRoutes(), ...gitlabRoutes() });
});
afterEach(async () => {
  await lens.close();
  forge.close();
});

/** Paths in `down` fail as they would after all tries, without the pauses between those. */
async function connect(type: 'github' | 'gitlab', down = new Set<string>()) {
  await lens.apply({ kind: 'Source', slug: 'acme', type, path: 'acme', apiUrl: forge.url, webhookSecret: 'hook' });
  const { catalog, sources, poller, now } = lens.instance.services;
  const source = catalog.of('Source').resolve('acme');
  const api: any = new Api({ url: SERVICES[type].apiUrl(forge.url), token: FORGE_TOKEN });
  const get = api.get.bind(api);
  api.get = (url: URL, headers: object) =>
    down.has(url.pathname) ? Promise.reject(new ServiceError(502, 'Bad gateway.')) : get(url, headers);
  const sync = new Sync(source, api, poller.storeOf(source), now);
  async function pass() {
    const tally = await sync.pass(() => 0);
    const outcome = { ...tally, error: errorOf(tally), startedAt: now(), since: 0 };
    await sources.note(source, factsOfSync(source, sources.of(source), outcome));
    return tally;
  }
  return { sync, pass };
}

describe('a sync of GitHub', () => {
  it('stores a run whose log cannot be served, and the older ones, and fetches the log later', async () => {
    const down = new Set([LOG]);
    const { pass } = await connect('github', down);
    expect(await pass()).toMatchObject({ pulled: 4, problems: ['acme/shop: Bad gateway.'] });
    expect((await lens.get('7000003')).status).toBe('Failed');
    down.clear();
    expect(await pass()).toMatchObject({ pulled: 1, problems: [] });
    expect((await lens.get('7000003')).failure).toContain('lost its database');
  });

  it('fetches a log that was refused once the token may read it, and does not ask at every poll', async () => {
    const log = forge.routes[LOG];
    forge.routes[LOG] = 403;
    const { pass, sync } = await connect('github');
    await pass();
    forge.routes[LOG] = log;
    expect((await pass()).pulled).toBe(0);
    sync.forget();
    expect((await pass()).pulled).toBe(1);
    expect((await lens.get('7000003')).failure).toContain('lost its database');
  });

  it("does not take an organisation's public repositories for all, when it refuses the token", async () => {
    Object.assign(forge.routes, { '/orgs/acme/repos': 403, '/users/acme/repos': [{ full_name: 'acme/site' }] });
    await expect((await connect('github')).pass()).rejects.toMatchObject({ status: 403 });
  });

  it('warns the lists that a repository it can no longer read is missing from', async () => {
    const { pass } = await connect('github');
    const hintsOf = async (entity: string) => (await lens.list({ entity })).hints;
    await pass();
    const runs = forge.routes['/repos/acme/shop/actions/runs'];
    forge.routes['/repos/acme/shop/actions/runs'] = 403;
    for (const minutes of [10, 10]) {
      lens.clock.now += minutes * 60_000;
      await pass();
    }
    expect(await hintsOf('shop')).toEqual([expect.stringMatching(/stale in part.*2026-03-03T12:00:00/)]);
    expect(await hintsOf('site')).toEqual([]);
    forge.routes['/repos/acme/shop/actions/runs'] = runs;
    await pass();
    expect(await hintsOf('shop')).toEqual([]);
  });

  it('stays stale for the repositories that its token no longer lists', async () => {
    const { pass } = await connect('github');
    await pass();
    forge.routes['/orgs/acme/repos'] = [];
    lens.clock.now += 7_200_000;
    await pass();
    expect((await lens.call('list_sources', {})).items).toMatchObject([{ stale: true, repositories: 3 }]);
  });
});

describe('a sync of GitLab', () => {
  it('learns how a child pipeline ended that outlived its parent', async () => {
    const [child, jobs] = [forge.routes[`${LEDGER}/pipelines/901`], forge.routes[`${LEDGER}/pipelines/901/jobs`]];
    forge.routes[`${LEDGER}/pipelines/901`] = {
      ...child,
      status: 'running',
      finished_at: null,
      updated_at: at('00:06'),
    };
    forge.routes[`${LEDGER}/pipelines/901/jobs`] = [];
    const { pass } = await connect('gitlab');
    await pass();
    Object.assign(forge.routes, { [`${LEDGER}/pipelines/901`]: child, [`${LEDGER}/pipelines/901/jobs`]: jobs });
    await pass();
    expect(await lens.get('901')).toMatchObject({ status: 'Failed', failure: 'build: fatal: disk full' });
  });

  it('finds a child pipeline whose parent has not changed', async () => {
    const { pass } = await connect('gitlab');
    forge.routes[`${LEDGER}/pipelines`] = [];
    const body = [briefly(forge.routes[`${LEDGER}/pipelines/901`])];
    forge.trouble = (path) =>
      path === `${LEDGER}/pipelines` && forge.asked(/ledger\/pipelines$/).length > 0
        ? { status: 200, body }
        : undefined;
    await pass();
    expect((await lens.get('901')).process).toBe('child-pipeline');
  });

  it('does not blame a job of a child pipeline that passed when it was retried', async () => {
    const child = forge.routes[`${LEDGER}/pipelines/901`];
    forge.routes[`${LEDGER}/pipelines/901/jobs`].push(
      gitlabJob(6, 'lint', 'failed', { finished_at: at('00:20') }, child),
      gitlabJob(7, 'lint', 'success', { created_at: at('00:25'), started_at: at('00:30') }, child),
    );
    await (await connect('gitlab')).pass();
    expect((await lens.get('900')).failure).toBe('services / build: fatal: disk full');
  });

  it('calls a project closed whose pipelines it may list and not read', async () => {
    Object.assign(forge.routes, {
      '/api/v4/projects/acme%2Fwiki/pipelines': [briefly(gitlabPipeline({ id: 5 }))],
      '/api/v4/projects/acme%2Fwiki/pipelines/5': 403,
    });
    expect((await (await connect('gitlab')).pass()).closed).toEqual(['acme/wiki']);
  });

  it('takes the webhooks of a server that is served under a path', async () => {
    await lens.call('set_secret', { name: 'hook', body: { value: 'hook-secret', shared: true } });
    await connect('gitlab');
    const project = { web_url: 'https://example.com/gitlab/acme/wiki', path_with_namespace: 'acme/wiki' };
    const body = JSON.stringify({ ...pipelineHook(gitlabPipeline(), []), project });
    await receiveWebhook(
      { source: 'acme', headers: { 'x-gitlab-token': 'hook-secret' }, body },
      lens.instance.services,
    );
    expect((await lens.get('900')).entity).toBe('acme/wiki');
  });
});
