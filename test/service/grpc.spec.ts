import { describe, expect, it } from '@jest/globals';
import { statusOf, timestamp } from '../support/grpc.js';
import { refusalOf } from '../support/open-instance.js';
import { AT, event, failedRun, started } from './fixtures.js';
import { at, eachWithGrpc, start } from './grpc-fixtures.js';

const own = eachWithGrpc();
const SUBJECT = { resourceUuid: 'services', entityUuid: 'ledger', processUuid: 'deploy' };
const START = { ...SUBJECT, selectedProperties: { fields: { version: { stringValue: '1.2' } } } };

describe('reading', () => {
  it('gives a diagnosis in typed fields', async () => {
    await own.lens.report(failedRun('a', { entity: 'ledger', log: 'Error: ENOSPC\n', parameters: { n: [0, null] } }));
    const run = await (await own.as('ann')).call('GetProcessRun', { runUuid: 'a' });
    expect(run).toMatchObject({
      status: 'RUN_STATUS_FAILED',
      startedAt: { seconds: at.seconds },
      durationMs: 0,
      summary: (await own.lens.get('a')).summary,
      failureReason: { category: 'CATEGORY_DISK', evidence: [{ startLine: 1, lines: ['Error: ENOSPC'] }] },
      steps: [{ element: 'build', status: 'STEP_STATUS_FAILED' }],
      stepCounts: { Failed: 1 },
      history: { kind: 'HISTORY_KIND_NEW' },
      rerun: { safe: 'VERDICT_UNKNOWN' },
      parameters: { fields: { n: { listValue: { values: [{ numberValue: 0 }, { nullValue: 'NULL_VALUE' }] } } } },
    });
    expect([run.failureReason.exitCode, run.rerun.repeats]).toEqual([undefined, undefined]);
  });

  it('leaves out what is not known, and what does not fit', async () => {
    const { runs } = await own.lens.report([event('a', 'RunFinished', { status: 'Completed' })]);
    const admin = await own.as('admin');
    expect((await admin.call('ListProcessRuns')).items).toEqual([
      { uuid: runs.a, status: 'RUN_STATUS_COMPLETED', source: 'report', attempt: 1, finishedAt: at },
    ]);
    const tiny = await admin.call('GetProcessRun', { runUuid: 'a', maxBytes: 200 });
    expect([tiny.attempt, tiny.omitted.how]).toEqual([undefined, 'All else is left out. Raise maxBytes.']);
  });

  it('filters, groups and pages', async () => {
    await own.lens.report([
      ...failedRun('a', { entity: 'ledger', labels: { branch: 'main' } }),
      started('b', { entity: 'index', initiator: 'ann' }),
      started('c', { entity: 'billing', at: '2026-05-20T10:00:00Z' }),
    ]);
    const admin = await own.as('admin');
    const entities = async (request: object, client = admin) =>
      ((await client.call('ListProcessRuns', request)).items ?? []).map(({ entity }: any) => entity).toSorted();
    expect(await entities({ status: ['RUN_STATUS_FAILED', 'RUN_STATUS_PARTIALLY_COMPLETED'] })).toEqual(['ledger']);
    expect(await entities({ labels: { branch: { values: ['main'] } } })).toEqual(['ledger']);
    expect(await entities({ team: [{ name: 'search' }] })).toEqual(['index']);
    expect(await entities({ team: [{ context: 'CONTEXT_MY_TEAMS' }] }, await own.as('ann'))).toEqual([
      'billing',
      'ledger',
    ]);
    expect(await entities({ since: { calendar: 'CALENDAR_UNIT_DAY', offset: -1 } })).toEqual(['index', 'ledger']);
    expect(await entities({ since: { last: '7d' }, until: { time: timestamp(AT) } })).toEqual(['billing']);
    expect(await entities({ until: { local: '2026-05-21' }, timezone: 'Asia/Tokyo' })).toEqual(['billing']);

    expect((await admin.call('ListProcessRuns', { groupBy: ['initiator'] })).groups).toEqual([
      { key: [{}], count: 2 },
      { key: [{ value: 'ann' }], count: 1 },
    ]);
    const pairs = await admin.call('ListProcessRuns', { groupBy: ['team', 'initiator'], entity: ['ledger'] });
    expect(pairs.groups).toEqual([{ key: [{ value: 'payments' }, {}], count: 1 }]);
    const { nextCursor } = await admin.call('ListProcessRuns', { limit: 2 });
    expect(await entities({ cursor: nextCursor })).toEqual(['billing']);
  });
});

describe('starting', () => {
  it('checks readiness, starts once, and is audited', async () => {
    const ann = await own.as('ann');
    expect(await ann.call('CheckProcessReadiness', SUBJECT)).toMatchObject({
      ready: false,
      blockers: [{ code: 'PARAMETER_MISSING' }],
    });
    const { basis } = await ann.call('CheckProcessReadiness', START);
    const { instanceUuid } = await ann.call('RunProcess', { ...START, basis });
    expect((await own.lens.get(instanceUuid)).parameters).toEqual({ version: '1.2' });
    expect(await statusOf(ann.call('RunProcess', START))).toMatchObject({
      status: 'FAILED_PRECONDITION',
      code: 'ALREADY_RUNNING',
    });
    const { items } = await own.lens.call('query_audit', { body: { user: 'ann', until: '2027-01-01' } });
    expect(items.map(({ tool, via, status }: any) => [tool, via, status])).toEqual([
      ['run_process', 'grpc', 409],
      ['run_process', 'grpc', 200],
    ]);
  });

  it('words its hints for a request that has no body', async () => {
    const ann = await own.as('ann');
    const merge = 'Merge into the request: {"selectedProperties":{"version":"<text>"}}';
    expect((await ann.call('CheckProcessReadiness', SUBJECT)).blockers[0].hint).toContain(merge);
    expect((await statusOf(ann.call('RunProcess', SUBJECT))).message).toContain(merge);
    expect((await ann.call('CheckProcessReadiness', { ...START, all: true })).hints[0]).toMatch(
      /^Call RunProcess with the same request, without all\. .* Merge into the request: \{"basis"/,
    );
    expect((await statusOf(ann.call('ListProcessRuns', { limit: -1 }))).message).toMatch(/^limit must .* Set limit to/);
  });

  it('holds a call that needs confirmation', async () => {
    await own.lens.apply({ kind: 'Collection', slug: 'careful', tools: ['run_process'], confirm: true });
    const held = await statusOf((await own.as('ann', { collections: ['careful'] })).call('RunProcess', START));
    expect([held.status, held.code, (await own.lens.list()).total]).toEqual([
      'FAILED_PRECONDITION',
      'CONFIRMATION_REQUIRED',
      0,
    ]);
    await own.lens.call('decide_confirmation', {
      confirmation_id: held.confirmation.id,
      body: { decision: 'approve' },
    });
    expect((await own.lens.list()).total).toBe(1);
  });
});

describe('refusals', () => {
  it('keep the code, message and hint that REST gives', async () => {
    await own.lens.report([started('hidden', { entity: 'index' })]);
    const { code, message, hint } = await refusalOf(own.lens.get('hidden', {}, 'ann'));
    expect(await statusOf((await own.as('ann')).call('GetProcessRun', { runUuid: 'hidden' }))).toEqual({
      status: 'NOT_FOUND',
      message: `${message} ${hint}`,
      trailer: code,
      code,
      hint,
    });
  });

  it('meet a missing token on every call but health', async () => {
    for (const client of [own.connect(), own.connect('rlt_wrong')]) {
      for (const call of [
        () => client.call('ListProcessRuns'),
        () => client.watch().next(),
        () => client.report().next(),
      ])
        expect(await statusOf(call())).toMatchObject({ status: 'UNAUTHENTICATED', code: 'UNAUTHENTICATED' });
      expect(await client.health('runlens.v1.RunService')).toEqual({ status: 'SERVING' });
    }
  });

  it('follow rights and collections', async () => {
    const narrowed = own.connect((await own.as('admin')).token, { 'runlens-collections': 'diagnose' });
    const [vic, ann] = [await own.as('vic'), await own.as('ann', { collections: ['diagnose'] })];
    const calls = [
      () => vic.call('RunProcess', START),
      () => vic.report().send([start('a')]),
      () => ann.watch().next(),
      () => narrowed.call('RunProcess', START),
    ];
    for (const call of calls)
      expect(await statusOf(call())).toMatchObject({ status: 'PERMISSION_DENIED', code: 'FORBIDDEN' });
  });

  it('count each batch against the rate limit', async () => {
    const admin = await own.as('admin');
    const { access } = own.lens.instance;
    access.charge(access.admit(admin.token), 300_000 - 3);
    const report = admin.report();
    for (const run of ['a', 'b']) expect((await report.send([start(run)])).accepted).toBe(1);
    // The limit is rounded to a millisecond, in which five calls are earned back.
    const flood = async () => {
      for (let i = 0; i < 5; i++) await report.send([]);
    };
    expect(await statusOf(flood())).toMatchObject({
      status: 'RESOURCE_EXHAUSTED',
      code: 'RATE_LIMITED',
      retryAfterSeconds: 1,
    });
  });

  it('name what is wrong with a message', async () => {
    const admin = await own.as('admin');
    const cases: [() => Promise<unknown>, string][] = [
      [() => admin.call('ListProcessRuns', { limit: 501 }), 'limit must be'],
      [() => admin.call('ListProcessRuns', { status: [77] }), 'status must be one of'],
      [() => admin.call('ListProcessRuns', { status: [0] }), 'status must be one of'],
      [() => admin.call('ListProcessRuns', { team: [{}] }), 'context is required'],
      [() => admin.call('ListProcessRuns', { since: { local: '2026-05-01', offset: 1 } }), 'since.local'],
      [() => admin.call('GetProcessRun', { runUuid: 'a', asOf: { seconds: Date.parse(AT) } }), 'not milliseconds'],
      [() => admin.call('RunProcess', { ...START, context: { fields: { n: { numberValue: NaN } } } }), 'finite'],
      [() => admin.raw('GetProcessRun', Buffer.from([10, 200])), 'not a GetProcessRunRequest'],
      [() => admin.watch({ position: 'abc' }).next(), 'position is not'],
    ];
    for (const [call, words] of cases)
      expect(await statusOf(call())).toMatchObject({
        status: 'INVALID_ARGUMENT',
        message: expect.stringContaining(words),
      });
  });

  it('bound the nesting of a Struct as REST does', async () => {
    const admin = await own.as('admin');
    const nested = (depth: number): object => ({
      fields: { a: depth === 1 ? { boolValue: true } : { structValue: nested(depth - 1) } },
    });
    expect((await admin.report().send([start('a', { context: nested(32) })])).accepted).toBe(1);
    expect((await admin.call('GetProcessRun', { runUuid: 'a' })).context).toEqual(nested(32));
    expect((await statusOf(admin.report().send([start('b', { context: nested(33) })]))).message).toContain('32 deep');
  });
});

it('shows in its health that the views have stopped, and that a rebuild has mended them', async () => {
  const health = own.connect().watchHealth();
  expect(await health.next()).toEqual({ status: 'SERVING' });
  own.lens.instance.services.follower.broken = { error: new Error('A view threw.') };
  expect(await health.next()).toEqual({ status: 'NOT_SERVING' });
  await own.lens.call('rebuild_views');
  expect(await health.next()).toEqual({ status: 'SERVING' });
  health.stream.cancel();
});
