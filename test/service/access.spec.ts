import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { unwrap } from '#operations/toolbox';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, started } from './fixtures.js';

const entity = (resource: string, slug: string, team?: string) => ({ kind: 'Entity', resource, slug, team });
const OPEN = [
  { kind: 'Team', slug: 'red' },
  { kind: 'User', slug: 'ann', teams: ['red'] },
  { kind: 'Resource', slug: 'services' },
  { kind: 'Process', slug: 'deploy' },
  entity('services', 'api', 'red'),
];
const OTHER = [
  { kind: 'Team', slug: 'blue' },
  { kind: 'User', slug: 'bob', teams: ['blue'] },
  { kind: 'Resource', slug: 'jobs' },
  entity('services', 'web', 'blue'),
  entity('jobs', 'etl', 'red'),
];
const binding = (role: string, scope?: string, subject: object = { user: 'ann' }) => ({
  kind: 'RoleBinding',
  slug: role,
  role,
  scope,
  ...subject,
});

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...OPEN, ...OTHER));

const seenBy = async (user: string) => (await lens.list({ groupBy: 'entity' }, user)).groups.map(({ key }: any) => key);

describe('a role', () => {
  it.each([
    [undefined, ['api', 'etl', 'web', null]],
    ['services', ['api', 'web']],
    ['services/web', ['web']],
    ['ownTeam', ['api', 'etl']],
  ])('with the scope %s shows the runs of %j, to a user or to a team', async (scope, seen) => {
    await lens.report(['api', 'web', 'etl', undefined].map((slug) => started(`on ${slug}`, { entity: slug })));
    expect(await seenBy('ann')).toEqual([]);
    for (const subject of [{ user: 'ann' }, { team: 'red' }]) {
      await lens.apply(binding('viewer', scope, subject));
      expect([await seenBy('ann'), await seenBy('bob')]).toEqual([seen, []]);
    }
  });

  it('over ownTeam follows an entity to its new team at once', async () => {
    await lens.apply(binding('viewer', 'ownTeam'));
    await lens.report([started('a', { entity: 'api' })]);
    expect(await seenBy('ann')).toEqual(['api']);
    await lens.apply(entity('services', 'api', 'blue'));
    expect([await seenBy('ann'), (await refusalOf(lens.get('a', {}, 'ann'))).status]).toEqual([[], 404]);
  });

  it.each([
    ['viewer', undefined, ['read']],
    ['operator', undefined, ['read', 'control:processes']],
    ['reporter', undefined, ['report:runs']],
    ['admin', 'services', ['read', 'control:processes', 'report:runs', 'manage:entities', 'manage:access']],
  ])('%s over %s holds %j, and can neither bind itself globally nor make tokens', async (role, scope, permissions) => {
    await lens.apply(binding(role, scope));
    expect((await lens.call('describe_me', {}, 'ann')).permissions).toEqual(permissions);
    for (const [name, body, needs] of [
      ['apply_definitions', { definitions: [binding('admin')] }, 'manage:access'],
      ['create_token', { user: 'admin' }, 'manage:tokens'],
    ] as const) {
      expect(await refusalOf(lens.call(name, { body }, 'ann'))).toMatchObject({
        status: 403,
        message: expect.stringContaining(needs),
      });
    }
  });
});

it('answers about hidden things exactly as a store without them does', async () => {
  const bare = await openInstance();
  const hidden = {
    process: 'deploy-vault',
    initiator: 'bob',
    source: 'vaultci',
    labels: { branch: 'vault' },
    message: 'vault is sealed',
  };
  await lens.apply(entity('jobs', 'api', 'blue'), entity('services', 'apx'));
  const { runs } = await lens.report([
    ...failedRun('hidden', { ...hidden, entity: 'web' }),
    ...failedRun('jobs/mine', { ...hidden, entity: 'jobs/api' }),
    ...failedRun('teamless', { entity: 'apx' }),
    started('slow'),
    event('slow', 'RunFinished', { status: 'Timeout' }),
  ]);
  const { fingerprint } = (await lens.get('hidden')).failureReason;
  for (const own of [lens, bare]) {
    await own.apply(...OPEN, binding('viewer', 'services/api'));
    await own.report(
      ['mine', 'mine too'].flatMap((run) => failedRun(run, { entity: 'services/api', initiator: 'ann' })),
    );
  }
  lens.clock.now += 1000;
  await lens.report([started('later', { entity: 'web' })]);

  const filters = {
    entity: ['api', 'web', 'wep', 'apy', 'jobs/api'],
    resource: ['jobs', 'job'],
    team: ['red', 'blue', 'blu'],
    process: ['deploy*', 'deploy-*', 'deploy-vault', 'deploy-vaul'],
    initiator: ['bob', 'bo'],
    source: ['vaultci', 'vault'],
    failure: [fingerprint],
    labels: [{ branch: 'vault' }],
    status: ['Failed'],
    limit: [1],
    countOnly: [true],
    groupBy: ['status', 'process', 'entity', 'team', 'initiator', 'source', 'failure', 'step', 'day', 'labels.branch'],
  };
  const calls = [
    ...Object.entries(filters).flatMap(([name, values]) =>
      values.map((value) => ['list_process_runs', { body: { [name]: value, metrics: true } }] as const),
    ),
    ...['hidden', 'mine', runs.hidden, runs.slow.slice(0, 8)].flatMap((run) => [
      ...['get_process_run', 'get_run_log', 'get_run_events'].map((name) => [name, { run_uuid: run }] as const),
      ['curated_get_process_instance', { instance_uuid: run }] as const,
    ]),
  ];
  for (const [name, args] of calls)
    expect([args, await lens.tool(name, args, 'ann')]).toEqual([args, await bare.tool(name, args, 'ann')]);
  await bare.close();
});

describe('a reporter', () => {
  it.each([
    [{ entity: 'web' }, 403],
    [{ entity: 'etl' }, 404],
    [{ entity: 'brand-new' }, 404],
    [{ entity: 'api', process: 'brand-new' }, 404],
    [{ entity: 'api', at: 'yesterday' }, 400],
    [{ entity: 'api', proces: 'deploy' }, 400],
  ])('with a scope has a batch with %j refused as %d, by line, and nothing stored', async (fields, status) => {
    await lens.apply(binding('reporter', 'services/api'), binding('viewer', 'services'));
    const before = await lens.storedCount();
    const good = failedRun('good', { entity: 'api', log: 'text\n' });
    const ndjson = [...good, started('bad', fields)].map((line) => JSON.stringify(line)).join('\n');
    expect(await refusalOf(lens.report(ndjson, 'ann'))).toMatchObject({
      status,
      message: expect.stringContaining('line 6'),
    });
    expect(await lens.storedCount()).toBe(before);
    expect((await lens.report(good, 'ann')).accepted).toBe(5);
  });

  it('registers nothing from a batch that is refused', async () => {
    await lens.apply(entity('jobs', 'api'));
    const before = await lens.storedCount();
    const batch = [started('a', { process: 'new', entity: 'new', team: 'new' }), started('b', { entity: 'api' })];
    expect(await refusalOf(lens.report(batch))).toMatchObject({
      code: 'AMBIGUOUS',
      hint: expect.stringContaining('jobs/api, services/api'),
    });
    expect(await lens.storedCount()).toBe(before);
  });

  it("cannot reach another sender's run, and sees only its own runs without an entity", async () => {
    await lens.apply(binding('reporter'));
    const theirs = (await lens.report([started('a')])).runs.a;
    const { runs } = await lens.report(
      [event('a', 'RunFinished', { status: 'Failed' }), started('b', { entity: 'api' })],
      'ann',
    );
    expect((await lens.get(theirs)).status).toBe('Running');
    expect((await lens.list({}, 'ann')).items.map(({ uuid }: any) => uuid)).toEqual([runs.a]);
  });

  it('cannot go on with a run that has left its scope', async () => {
    await lens.apply(binding('reporter', 'ownTeam'));
    await lens.report([started('a', { entity: 'api' })], 'ann');
    await lens.apply(entity('services', 'api', 'blue'));
    expect((await refusalOf(lens.report([event('a', 'RunFinished', { status: 'Failed' })], 'ann'))).status).toBe(403);
  });
});

describe('a token', () => {
  const create = (body: object = {}) => lens.call('create_token', { body: { user: 'admin', ...body } });
  const callWith = async (token: string, name = 'describe_me', args = {}): Promise<any> =>
    unwrap(await lens.instance.toolbox({ token }).call(name, args));

  it('stands for its user, and is stored only as a hash', async () => {
    const { token } = await create({ user: 'ann' });
    await lens.restart(() => {
      for (const name of readdirSync(lens.folder))
        expect(readFileSync(join(lens.folder, name)).includes(token.slice(4))).toBe(false);
    });
    expect((await callWith(token)).user.slug).toBe('ann');
    expect(JSON.stringify(await lens.call('list_tokens'))).not.toMatch(/rlt_|hash/);
    expect((await refusalOf(callWith(`${token}x`))).status).toBe(401);
  });

  it('ends at its expiry, or when it is revoked', async () => {
    const [brief, revoked] = [await create({ expires: '1h' }), await create()];
    await Promise.all([1, 2].map(() => lens.call('revoke_token', { token_id: revoked.id })));
    await lens.restart();
    expect(await refusalOf(callWith(revoked.token))).toMatchObject({ status: 401, message: 'The token is revoked.' });
    lens.clock.now += 3_599_999;
    await callWith(brief.token);
    lens.clock.now += 1;
    expect(await refusalOf(callWith(brief.token))).toMatchObject({ status: 401, message: 'The token is expired.' });
  });

  it('is bound by its collections, and makes no wider or longer-lived token', async () => {
    const { token, expiresAt } = await create({ expires: '1h', collections: ['admin'] });
    const child = (body: object) => callWith(token, 'create_token', { body: { user: 'admin', ...body } });
    expect((await refusalOf(callWith(token, 'list_process_runs'))).status).toBe(403);
    for (const body of [{ collections: ['admin', 'operate'] }, { expires: '2h' }, { expires: 'never' }])
      expect((await refusalOf(child(body))).status).toBe(403);
    expect(await child({ collections: [] })).toMatchObject({ collections: ['admin'], expiresAt });
  });
});

describe('applying definitions', () => {
  const applyFile = (text: string, dryRun = false) =>
    lens.call('apply_definitions', {
      body: { dryRun, files: [{ name: 'org.yaml', text: `{kind: Team, slug: green}\n---\n${text}` }] },
    });

  it.each([
    ['kind: Teem\nslug: x', 3, 'Team'],
    ['kind: User\nslug: x\nteems: [red]', 5, 'teams'],
    ['kind: User\nslug: x\nteams:\n  - green\n  - rde', 7, 'red'],
    ['kind: Entity\nresource: services\nslug: x\nproperties:\n  size: 1', 7, 'declared'],
    ['kind: RoleBinding\nslug: x\nrole: viewer\nuser: ann\nscope:', 7, 'scope'],
    ['kind: RoleBinding\nslug: x\nrole: viewer\nuser: ann\nscope: servces', 7, 'services'],
    ['kind: Team\nslug: green', 3, 'Keep one'],
    ['kind: Team\nslug: a\nslug: b', 5, 'YAML'],
  ])('refuses %j at its file and line, and applies nothing', async (text, line, hint) => {
    const before = await lens.storedCount();
    expect(await refusalOf(applyFile(text))).toMatchObject({
      status: 400,
      message: expect.stringMatching(`^org.yaml:${line}: `),
      hint: expect.stringContaining(hint),
    });
    expect(await lens.storedCount()).toBe(before);
  });

  it('changes nothing on a dry run or the second time', async () => {
    const text = '{kind: User, slug: cy, teams: [green]}';
    expect([await applyFile(text, true), await applyFile(text), await applyFile(text)]).toMatchObject([
      { created: 2 },
      { created: 2 },
      { created: 0, unchanged: 2 },
    ]);
  });
});
