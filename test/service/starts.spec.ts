import { describe, expect, it } from '@jest/globals';
import { Engine } from '#engine/engine';
import type { Spelling } from '#engine/start/start-request';
import { Starter } from '#engine/start/starter';
import type { EventLog } from '#event-log/event-log';
import { watch } from '../../apps/cli/src/follow.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, noop, subject, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
const MANY = Array.from({ length: 20 }, (_, i) => `s${i}`);
const ENTITIES = MANY.map((slug) => ({ kind: 'Entity', resource: 'services', slug, team: 'payments' }));
const DEPLOY = deploy({ parameters: { version: { type: 'string' }, region: { type: 'string' } } });
eachWithLens((opened) => (lens = opened).apply(...CATALOG, ...ENTITIES, DEPLOY));
const { check, start, control, ended, work } = toolsOf(() => lens);

const limit = (concurrency: number) => lens.apply({ ...DEPLOY, concurrency });
const activeRuns = async () =>
  (await lens.list({ status: ['Created', 'Running', 'Wait'], limit: 500 })).items.map(({ uuid }: any) => uuid);

async function tally(calls: Promise<unknown>[]) {
  const counts: Record<string, number> = {};
  for (const outcome of await Promise.allSettled(calls)) {
    const word = outcome.status === 'fulfilled' ? 'started' : (outcome.reason.code ?? String(outcome.reason));
    counts[word] = (counts[word] ?? 0) + 1;
  }
  return counts;
}

/** A second starter on the same log, as on another node. It freezes before its first `method` on such a stream. */
function otherNode(freezeAt?: { method: 'append' | 'read'; prefix: string }) {
  const { services, access } = lens.instance;
  let [thaw, tell] = [() => {}, () => {}];
  const thawed = new Promise<void>((resolve) => (thaw = resolve));
  const frozen = new Promise<void>((resolve) => (tell = resolve));
  const held =
    (method: 'append' | 'read') =>
    async (stream: string, ...rest: unknown[]) => {
      if (method === freezeAt?.method && stream.startsWith(freezeAt.prefix)) await (tell(), thawed);
      return (services.log[method] as any)(stream, ...rest);
    };
  const log = { append: held('append'), read: held('read') } as EventLog;
  const starter = new Starter(new Engine(log, services.sealer, services.now), { ...services, log });
  const caller = access.callerNamed('ann');
  const on = (entity: string) => ({
    process: services.catalog.of('Process').resolve('deploy'),
    entity: services.catalog.of('Entity').resolve(entity),
  });
  const values = { parameters: {}, actions: {}, context: {}, skipped: [], providers: {} };
  return {
    frozen,
    thaw,
    start: (entity = 'ledger', idempotencyKey?: string) =>
      starter.start({ ...on(entity), caller, values, spelling: {} as Spelling, idempotencyKey }),
    retry: (run: string) => starter.again('retry', run, on('ledger'), caller),
  };
}
const BEFORE_ITS_START = { method: 'append', prefix: 'run-' } as const;

describe('one process on one entity', () => {
  it('runs once at a time, and leaves other entities and processes free', async () => {
    await lens.apply(deploy({ slug: 'other' }));
    const run = await start();
    await lens.restart();
    expect(await refusalOf(start({}, 'bob'))).toMatchObject({
      status: 409,
      code: 'ALREADY_RUNNING',
      message: expect.stringContaining(run),
    });
    await start({}, 'ann', 'billing');
    await lens.call('run_process', subject('ledger', 'other'));
    await control(run, 'pause');
    expect((await check()).ready).toBe(false);
    await control(run, 'stop');
    expect(await start()).not.toBe(run);
  });

  it('is free as soon as a wait tells of the end', async () => {
    await lens.apply(deploy({ elements: [task('ship')] }));
    await work();
    for (let i = 0; i < 20; i++) expect((await ended(await start())).status).toBe('Completed');
  });

  it('is not held by a reported run', async () => {
    await lens.report([
      { run: 'a', type: 'RunStarted', at: '2026-05-25T11:00:00Z', process: 'deploy', entity: 'ledger' },
    ]);
    expect((await check()).ready).toBe(true);
  });

  it('gives one run to simultaneous starts on several nodes', async () => {
    const nodes = [otherNode(), otherNode()];
    const calls = MANY.flatMap(() => [start(), ...nodes.map((node) => node.start())]);
    expect(await tally(calls)).toEqual({ started: 1, ALREADY_RUNNING: 59 });
  });

  it('gives one active run where a retry races a new start', async () => {
    const run = await start();
    await control(run, 'stop');
    for (const race of [
      () => [control(run, 'retry'), start()],
      () => [start(), control(run, 'retry')],
      () => [otherNode().retry(run), start()],
      () => [control(run, 'restart'), otherNode().start()],
    ]) {
      expect(await tally(race())).toEqual({ started: 1, ALREADY_RUNNING: 1 });
      await lens.instance.services.follower.catchUp();
      const active = await activeRuns();
      expect(active).toHaveLength(1);
      await control(active[0], 'stop');
    }
    expect(await tally([control(run, 'retry'), control(run, 'retry')])).toEqual({ started: 1, ILLEGAL_TRANSITION: 1 });
  });
});

describe('a concurrency limit', () => {
  it('of 1, held by a run, names the limit and that run', async () => {
    await limit(1);
    const run = await start({}, 'bob', 'billing');
    const [{ code, message, hint }] = (await check()).blockers;
    expect([code, message]).toEqual([
      'CONCURRENCY_LIMIT',
      `deploy is at its concurrency limit of 1, held by run ${run}.`,
    ]);
    expect(hint).toContain(run);
    expect(await refusalOf(start())).toEqual({ status: 409, code, message, hint });
    await control(run, 'stop');
    expect((await lens.list()).total).toBe(1);
    expect((await check()).ready).toBe(true);
  });

  it('held by a hidden run blocks without naming it', async () => {
    await limit(1);
    await start({}, 'sam', 'index');
    expect(await refusalOf(start())).toEqual({
      status: 409,
      code: 'CONCURRENCY_LIMIT',
      message: 'deploy is at its concurrency limit of 1.',
      hint: 'Start again later. A limit never queues.',
    });
  });

  it('is never passed by simultaneous starts on many entities and nodes', async () => {
    await limit(3);
    const other = otherNode();
    const calls = MANY.map((entity, i) => (i % 2 ? other.start(entity) : start({}, 'ann', entity)));
    expect(await tally(calls)).toEqual({ started: 3, CONCURRENCY_LIMIT: 17 });
    expect(await activeRuns()).toHaveLength(3);
  });

  it('counts the runs that were active before it was added, and holds for a retry', async () => {
    const runs = await Promise.all(MANY.slice(0, 3).map((entity) => start({}, 'ann', entity)));
    await limit(2);
    await control(runs[0]!, 'stop');
    expect((await refusalOf(start())).code).toBe('CONCURRENCY_LIMIT');
    expect((await refusalOf(control(runs[0]!, 'retry'))).code).toBe('CONCURRENCY_LIMIT');
    await control(runs[1]!, 'stop');
    expect((await control(runs[0]!, 'retry')).attempt).toBe(2);
  });

  it('binds the starts that were on their way when it was added', async () => {
    const other = otherNode({ method: 'read', prefix: 'claim-' });
    const calls = MANY.map((entity) => other.start(entity));
    await other.frozen;
    await limit(2);
    other.thaw();
    expect(await tally(calls)).toEqual({ started: 2, CONCURRENCY_LIMIT: 18 });
  });
});

describe('an idempotency key', () => {
  const KEYED = { idempotencyKey: 'k', selectedProperties: { version: '1', region: 'eu' } };

  it('gives concurrent starts one run, and then conflicts with other values', async () => {
    const [run, again] = await Promise.all([start(KEYED), start(KEYED)]);
    expect([again, await activeRuns()]).toEqual([run, [run]]);
    const conflict = { status: 409, code: 'IDEMPOTENCY_CONFLICT', message: expect.stringContaining(run) };
    const other = { ...KEYED, selectedProperties: { version: '2' } };
    expect(await refusalOf(start(other))).toMatchObject(conflict);
    expect(await refusalOf(start(KEYED, 'ann', 'billing'))).toMatchObject(conflict);
    expect((await check(other)).blockers[0].code).toBe('IDEMPOTENCY_CONFLICT');
  });

  it('gives one run on several nodes, and on several entities', async () => {
    const [run, again] = await Promise.all([start({ idempotencyKey: 'k' }), otherNode().start('ledger', 'k')]);
    expect(again).toBe(run);
    const calls = MANY.map((entity) => start({ idempotencyKey: 'j' }, 'ann', entity));
    expect(await tally(calls)).toEqual({ started: 1, IDEMPOTENCY_CONFLICT: 19 });
  });

  it('comes before the blockers, and outlasts the run and a restart', async () => {
    const run = await start(KEYED);
    await control(run, 'stop');
    await control(run, 'restart');
    await lens.apply(deploy({ entityStatus: ['live'] }));
    await lens.restart();
    const reordered = { selectedProperties: { region: 'eu', version: '1' }, idempotencyKey: 'k', basis: 'old' };
    expect(await check(reordered)).toMatchObject({ ready: true, instanceUUID: run });
    expect(await start(reordered)).toBe(run);
  });

  it("is each user's own, and is not used up by a refusal", async () => {
    const run = await start(KEYED);
    expect((await refusalOf(start(KEYED, 'bob'))).code).toBe('ALREADY_RUNNING');
    expect(await start(KEYED, 'bob', 'billing')).not.toBe(run);
  });
});

describe('a claim whose starter stalls before its start', () => {
  async function expectOwnEventsOnly(run_uuid: string) {
    const { items, total, hasMore } = await lens.call('get_run_events', { run_uuid });
    expect([items.filter(({ at }: any) => at === null), total, hasMore]).toEqual([[], items.length, false]);
    for (const [offset, item] of items.entries()) {
      expect((await lens.call('get_run_events', { run_uuid, offset, limit: 1 })).items).toEqual([item]);
    }
  }

  it.each([
    ['on an entity', undefined, 'ledger', 'ALREADY_RUNNING'],
    ['on an entity and a limit', 5, 'ledger', 'ALREADY_RUNNING'],
    ['on a limit', 1, 'billing', 'CONCURRENCY_LIMIT'],
  ])('%s is taken over, and that starter then loses', async (_, concurrency, entity, code) => {
    if (concurrency) await limit(concurrency);
    const other = otherNode(BEFORE_ITS_START);
    const stalled = other.start(entity);
    await other.frozen;
    expect((await check()).ready).toBe(true);
    const run = await start();
    other.thaw();
    expect((await refusalOf(stalled)).code).toBe(code);
    await lens.restart();
    expect((await lens.list()).items.map(({ uuid }: any) => uuid)).toEqual([run]);
  });

  it('is taken over by the same start, sent again under its key', async () => {
    const other = otherNode(BEFORE_ITS_START);
    const stalled = other.start('ledger', 'k');
    await other.frozen;
    const run = await start({ idempotencyKey: 'k' });
    other.thaw();
    expect([await stalled, await activeRuns()]).toEqual([run, [run]]);
    await expectOwnEventsOnly(run);
    expect((await control(run, 'stop')).status).toBe('Cancelled');
    const followed = await watch(lens.call, { uuid: run }, () => undefined, new AbortController().signal);
    expect(followed.status).toBe('Cancelled');
  });

  it('for a retry leaves the run as it was, to be retried later', async () => {
    const run = await start();
    await control(run, 'stop');
    const other = otherNode(BEFORE_ITS_START);
    const stalled = other.retry(run);
    await other.frozen;
    const newer = await start();
    other.thaw();
    expect((await refusalOf(stalled)).code).toBe('ALREADY_RUNNING');
    expect(await lens.get(run)).toMatchObject({ status: 'Cancelled', attempt: 1 });
    await control(newer, 'stop');
    expect(await control(run, 'retry')).toMatchObject({ status: 'Wait', attempt: 2 });
    await expectOwnEventsOnly(run);
  });
});

describe("a run's update of its entity", () => {
  const MARK = noop('mark', { updateEntity: { status: 'live', properties: { version: '{{ process.version }}' } } });
  const LEDGER = { kind: 'Entity', resource: 'services', slug: 'ledger', team: 'payments' };
  const ledger = () => lens.instance.services.catalog.of('Entity').resolve('ledger');
  const mark = async (version: unknown, type = 'string') => {
    await lens.apply(MARK, deploy({ parameters: { version: { type } }, elements: [task('mark', { action: 'mark' })] }));
    await work();
    return ended(await start({ selectedProperties: { version } }));
  };

  it('outlasts an apply that is silent about it, but not one with a value of its own', async () => {
    await mark('2');
    expect((await lens.apply(LEDGER)).unchanged).toBe(1);
    expect(ledger()).toMatchObject({ status: 'live', properties: { version: '2' } });
    await lens.apply({ ...LEDGER, status: 'retired' });
    await lens.apply(LEDGER);
    expect([ledger().status, ledger().properties]).toEqual([undefined, { version: '2' }]);
  });

  it('writes nothing where nothing changes', async () => {
    await mark('2');
    const { revision } = lens.instance.services.catalog;
    await mark('2');
    expect(lens.instance.services.catalog.revision).toBe(revision);
  });

  it('fails the step, and changes nothing, where the resource does not allow the value', async () => {
    expect((await mark(2, 'number')).failureReason.message).toContain('version has the type string');
    expect(ledger().status).toBeUndefined();
  });
});
