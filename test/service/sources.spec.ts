import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { receiveWebhook } from '#sources/sync/webhook';
import { githubRoutes, gitlabRoutes, repository, routesOfRun, runIn } from '../support/forge-routes.js';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import type { Forge } from '../support/forge.js';
import { githubJob } from '../support/github-files.js';
import { gitlabPipeline, pipelineHook } from '../support/gitlab-files.js';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

const HOOK_SECRET = 'hook-secret-for-tests';
const MINUTE = 60_000;
let lens: Lens;
let forge: Forge;

beforeEach(async () => {
  [lens, forge] = [
    await openInstance('2026-03-03T12:00:00Z'),
    await startForge({ ...githubRoutes(), ...gitlabRoutes() }),
  ];
  for (const [name, value] of Object.entries({ api: FORGE_TOKEN, hook: HOOK_SECRET }))
    await lens.call('set_secret', { name, body: { value, shared: true } });
});
afterEach(async () => {
  await lens.close();
  forge.close();
});

const source = (fields: object = {}) => ({
  kind: 'Source',
  slug: 'acme',
  type: 'github',
  path: 'acme',
  apiUrl: forge.url,
  tokenSecret: 'api',
  webhookSecret: 'hook',
  ...fields,
});
const state = async (as?: string) => (await lens.call('list_sources', {}, as)).items[0];

async function eventually(probe: () => Promise<unknown>) {
  while (!(await probe())) await sleep(5);
}

/** Moves the clock past the interval, and waits for the poll that is then due. */
async function poll(minutes = 11) {
  lens.clock.now += minutes * MINUTE;
  lens.instance.services.poller.start();
  await eventually(async () => Date.parse((await state()).lastTryAt) === lens.clock.now);
  return state();
}

function deliver(payload: object, { secret = HOOK_SECRET, slug = 'acme', body = JSON.stringify(payload) } = {}) {
  const headers = {
    'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    'x-gitlab-token': secret,
  };
  return receiveWebhook({ source: slug, headers, body }, lens.instance.services);
}

describe('a polled GitHub organisation', () => {
  it('has its repositories, teams and failures after one poll', async () => {
    await lens.apply(source());
    expect(await poll()).toMatchObject({
      stale: false,
      error: null,
      repositories: 3,
      withoutTeam: { entities: ['repositories/acme/notes'] },
    });
    const { items, hints } = await lens.list();
    expect(hints).toEqual([]);
    expect(items.map(({ team, failure }: any) => `${team} ${failure}`).toSorted()).toEqual([
      'payments browser: The job has exceeded the maximum execution time of 1m0s',
      'payments null',
      'payments test / Run tests: Error: run 7000003 lost its database',
      'web test / Run tests: no reason was reported',
    ]);
    expect((await lens.get('7000004')).unknown).toContainEqual(
      expect.objectContaining({ fact: 'log', reason: expect.stringContaining('expired') }),
    );
    expect(forge.storageHeaders.map(({ authorization }) => authorization)).toEqual([undefined]);
  });

  it('gives the only bad job as the reason, though it timed out and is on the second page', async () => {
    await lens.apply(source({ path: 'acme/shop' }));
    await poll();
    expect((await lens.get('7000002')).failureReason).toMatchObject({ element: 'browser', category: 'timeout' });
    expect(forge.asked(/7000002\/jobs/)).toHaveLength(2);
  });

  it('asks for nothing twice, and finds a new repository and a rerun', async () => {
    await lens.apply(source());
    await poll();
    forge.requests.length = 0;
    await poll();
    expect(forge.asked(/^\/repos/).map(({ status }) => status)).toEqual([304, 304, 304]);

    const [first, added] = [forge.routes['/repos/acme/shop/actions/runs/7000003'], runIn('app', 7000009)];
    const rerun = {
      ...first,
      run_attempt: 2,
      conclusion: 'success',
      run_started_at: '2026-03-03T12:25:00Z',
      updated_at: '2026-03-03T12:27:00Z',
    };
    forge.routes['/orgs/acme/repos'].push(repository('app'));
    forge.routes['/repos/acme/shop/actions/runs'].workflow_runs[0] = rerun;
    Object.assign(forge.routes, routesOfRun(added, []), {
      '/repos/acme/app/actions/runs': { workflow_runs: [added] },
      '/repos/acme/shop/actions/runs/7000003/attempts/1': first,
    });
    expect((await poll()).repositories).toBe(4);
    expect(await lens.get('7000003')).toMatchObject({
      status: 'Completed',
      otherAttempts: [{ attempt: 1, status: 'Failed' }],
    });
    expect((await lens.list({ entity: 'app' })).total).toBe(1);
  });

  it('files repositories under the entities that it is told to, and leaves others out', async () => {
    await lens.apply(
      source({ entities: { 'acme/*': 'services/*', 'Acme/Shop': 'stores/main' }, exclude: ['acme/no*'] }),
    );
    await poll();
    const { items } = await lens.call('list_definitions', { kind: 'Entity' });
    expect(items.map(({ key }: any) => key)).toEqual(['services/site', 'stores/main']);
    expect((await lens.list({ entity: 'stores/main' })).total).toBe(3);
  });

  it('shares its runs with what its user imports', async () => {
    await lens.call('import_runs', { body: runIn('shop', 7000003) });
    await lens.apply(source());
    await poll();
    expect(await lens.list({ entity: 'shop', groupBy: 'team' })).toMatchObject({
      groups: [{ key: 'payments', count: 3 }],
    });
  });
});

describe('a source that falls silent', () => {
  const hintsOf = async (body: object, as?: string) =>
    (await lens.list(body, as)).hints.filter((hint: string) => /stale/.test(hint));

  it('is stale until its first sync, and says what it lacks', async () => {
    await lens.apply(source({ tokenSecret: 'other' }));
    expect(await hintsOf({})).toEqual([expect.stringContaining('not been synced yet')]);
    expect(await poll()).toMatchObject({ stale: true, error: expect.stringContaining('secret set --shared other') });
  });

  it('is named by each list and report that it could be missing from, to those who see its runs', async () => {
    await lens.apply(source());
    const { lastSyncAt } = await poll();
    await lens.apply(
      ...['payments', 'sales'].flatMap((team) => [
        { kind: 'Team', slug: team },
        { kind: 'User', slug: `${team}-dev`, teams: [team] },
        { kind: 'RoleBinding', slug: team, role: 'viewer', team, scope: 'ownTeam' },
      ]),
    );
    forge.routes['/orgs/acme/repos'] = 401;
    expect(await poll(120)).toMatchObject({ stale: true, lastSyncAt, error: expect.stringContaining('HTTP 401') });
    await lens.restart();

    const hint = `The source acme is stale: it was last synced at ${lastSyncAt}, 2h 0m ago, so later runs may be missing. list_sources says more.`;
    expect(await hintsOf({ status: 'Timeout' })).toEqual([hint]);
    expect(await hintsOf({}, 'payments-dev')).toEqual([hint]);
    expect((await lens.call('get_failure_report')).hints).toContain(hint);
    expect([
      await hintsOf({ until: '2026-03-03' }),
      await hintsOf({ team: 'sales' }),
      await hintsOf({}, 'sales-dev'),
    ]).toEqual([[], [], []]);
    expect(await state('sales-dev')).toBeUndefined();
    expect(Object.keys(await state('payments-dev'))).not.toContain('error');

    forge.routes['/orgs/acme/repos'] = githubRoutes()['/orgs/acme/repos'];
    await poll();
    expect(await hintsOf({})).toEqual([]);
  });

  it('has not succeeded if its token can read no runs', async () => {
    forge.routes['/repos/acme/shop/actions/runs'] = 403;
    await lens.apply(source({ path: 'acme/shop' }));
    expect(await poll()).toMatchObject({ stale: true, unreadable: { repositories: ['acme/shop'] } });
  });
});

describe('a polled GitLab group', () => {
  it('has the causes on later pages and in child pipelines, and teams from subgroups', async () => {
    await lens.apply(source({ type: 'gitlab' }));
    expect(await poll()).toMatchObject({
      stale: false,
      unreadable: { repositories: ['acme/wiki'] },
      withoutTeam: { total: 1 },
    });
    expect(await lens.get('900')).toMatchObject({ team: 'pay', failure: 'services / build: fatal: disk full' });
    expect((await lens.get('899')).failureReason).toMatchObject({ element: 'browser', category: 'timeout' });
    forge.requests.length = 0;
    await poll();
    expect(forge.asked(/pipelines\/|trace/)).toEqual([]);
  });
});

describe('a webhook', () => {
  const event = (run: any) => ({ action: 'completed', workflow_run: run, repository: run.repository });

  it.each([
    ['github', event(runIn('shop', 7000003)), '7000003', 'lost its database'],
    ['gitlab', pipelineHook(gitlabPipeline(), []), '900', 'disk full'],
  ])('of %s is stored at once, and its failed log is fetched after it', async (type, payload, key, cause) => {
    await lens.apply(source({ type, poll: false }));
    lens.instance.services.poller.start();
    const { runs }: any = await deliver(payload);
    expect((await lens.get(key)).uuid).toBe(runs[0]);
    await eventually(async () => (await lens.get(key)).failure?.includes(cause));
    expect(await state()).toMatchObject({ stale: false, lastSyncAt: null, repositories: 1 });
    lens.clock.now += 25 * 60 * MINUTE;
    expect((await lens.list()).hints).toEqual([expect.stringContaining('last heard from')]);
  });

  it('is read as a form too, and makes one run with the poll', async () => {
    await lens.apply(source());
    const job = {
      workflow_job: githubJob(8000001, 'test', 'failure', { run_id: 7000003 }),
      repository: repository('shop'),
    };
    await deliver({}, { body: new URLSearchParams({ payload: JSON.stringify(job) }).toString() });
    await poll();
    expect(await lens.list({ entity: 'shop', groupBy: 'team' })).toMatchObject({
      groups: [{ key: 'payments', count: 3 }],
    });
  });

  it.each(['github', 'gitlab'])('of %s with a wrong secret is refused as one for no source is', async (type) => {
    await lens.apply(source({ type }), source({ type, slug: 'open', webhookSecret: undefined }));
    const before = await lens.storedCount();
    const attempts = [{ secret: 'another-secret' }, { slug: 'nobody' }, { slug: 'open', secret: '' }];
    const refusals = await Promise.all(attempts.map((options) => refusalOf(deliver(event(runIn('shop', 1)), options))));
    expect(refusals).toEqual(attempts.map(() => ({ ...refusals[0], status: 401 })));
    expect(await lens.storedCount()).toBe(before);
  });

  it("reaches neither another source's repositories nor its runs", async () => {
    await lens.apply(source({ path: 'acme/shop' }), source({ slug: 'site', path: 'acme/site', poll: false }));
    expect(await deliver({ zen: 'ping' })).toEqual({ ignored: expect.any(String) });
    expect(await deliver(event(runIn('shop', 7000003)), { slug: 'site' })).toEqual({
      ignored: expect.stringContaining('acme/shop'),
    });
    await deliver(event(runIn('site', 7000003, { conclusion: 'success' })), { slug: 'site' });
    await poll();
    expect((await lens.list({ entity: 'site' })).items).toMatchObject([{ status: 'Completed' }]);
    expect((await lens.list({ entity: 'shop', status: 'Failed' })).total).toBe(2);
  });
});

describe('the definition of a source', () => {
  it.each([
    [{ path: 'https://github.com/acme' }, 'path'],
    [{ path: 'acme/..' }, 'path'],
    [{ apiUrl: 'github.example.com' }, 'apiUrl'],
    [{ interval: 'often' }, 'interval'],
    [{ tokenSecret: `ghp_${'a1B2'.repeat(9)}` }, 'secret'],
  ])('is refused with %j', async (fields, words) => {
    expect((await refusalOf(lens.apply(source(fields)))).message).toContain(words);
  });

  it('needs an admin', async () => {
    await lens.apply(
      { kind: 'User', slug: 'ann' },
      { kind: 'Role', slug: 'author', permissions: ['read', 'manage:definitions'] },
      { kind: 'RoleBinding', slug: 'ann', role: 'author', user: 'ann' },
    );
    const refusal = await refusalOf(lens.call('apply_definitions', { body: { definitions: [source()] } }, 'ann'));
    expect(refusal).toMatchObject({ status: 403, message: expect.stringContaining('admin') });
  });
});
