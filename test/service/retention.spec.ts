import { EventEmitter, once } from 'node:events';
import { describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { AT, eachWithLens, event, failedRun, iso, linesIn, started } from './fixtures.js';
import { DAY, dieAt, expectSameAfterRebuild, streamsOf, sweep } from './removal-fixtures.js';
import { CATALOG, deploy, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));
const { start, check, control } = toolsOf(() => lens);

const LOG = 'fetching\nError: connection refused\n';
const old = (run: string, entity = 'ledger') => failedRun(run, { entity, process: 'ci', log: LOG, initiator: run });
const recent = (run: string, fields: object = {}) =>
  old(run).map((own) => ({ ...own, at: iso(lens.clock.now - 1000), ...fields }));
const logOf = (run: string, args: object = {}) => lens.call('get_run_log', { run_uuid: run, ...args });

describe('the retention setting', () => {
  it('is off until it is applied, and again once it is deleted', async () => {
    await lens.report(old('a'));
    await sweep(lens);
    await lens.apply({ kind: 'Retention', runs: '1h' });
    await lens.call('delete_definition', { kind: 'Retention', reference: 'default' });
    await sweep(lens);
    expect(linesIn((await logOf('a')).passages)).toHaveLength(2);
  });

  it('is for admins, is one of its kind, and refuses minutes that may be meant as months', async () => {
    await lens.apply(
      { kind: 'Role', slug: 'author', permissions: ['manage:definitions'] },
      { kind: 'RoleBinding', slug: 'ann-writes', role: 'author', user: 'ann' },
    );
    const body = { definitions: [{ kind: 'Retention', runs: '1d' }] };
    expect((await refusalOf(lens.call('apply_definitions', { body }, 'ann'))).message).toMatch(/needs an admin/);
    expect(await refusalOf(lens.apply({ kind: 'Retention', slug: 'other', runs: '1d' }))).toMatchObject({
      status: 400,
    });
    expect(JSON.stringify(await refusalOf(lens.apply({ kind: 'Retention', runs: '6m' })))).toMatch(/m is minutes/);
    await lens.apply({ kind: 'Retention', runs: '730d' });
  });

  it('never touches a run that is unfinished, was taken up again, or finished within the age', async () => {
    const executing = await start();
    lens.clock.now += 30 * DAY;
    const rerun = started('rerun', { runAttempt: 2, process: 'ci' });
    await lens.report([...old('open').slice(0, 3), ...old('rerun'), rerun, ...recent('new')]);
    await sweep(lens, { logs: '1h', runs: '1h' });
    expect((await lens.list()).total).toBe(4);
    expect((await lens.get(executing)).finishedAt).toBeNull();
    for (const run of ['open', 'rerun', 'new']) expect((await logOf(run, { attempt: 1 })).totalLines).toBe(2);
  });
});

describe('a run whose logs expired', () => {
  it('keeps its status, reason and fingerprint, and says what is gone', async () => {
    await lens.report(old('a'));
    const before = await lens.get('a');
    await sweep(lens, { logs: '1d' });
    const after = await lens.get('a');
    expect(after.failureReason).toEqual({ ...before.failureReason, causeLine: undefined, evidence: [], logTail: [] });
    expect([after.status, after.failure]).toEqual(['Failed', 'build: Error: connection refused']);
    const reason = 'The log expired at 2026-05-25T12:00:00.000Z, under the retention setting.';
    expect(after.unknown).toEqual([{ fact: 'log', element: 'build', reason }]);
    expect((await lens.get('a', { asOf: AT })).unknown).toContainEqual(after.unknown[0]);
    const log = await logOf('a', { search: 'error' });
    expect([log.removed, log.totalLines, log.matches, log.hints]).toEqual(['expired', null, undefined, [reason]]);
    expect(await streamsOf(lens, 'log-')).toEqual([]);
  });

  it('takes none of them again, but takes those of a new attempt', async () => {
    await lens.report(old('a'));
    await sweep(lens, { logs: '1d' });
    const count = await lens.storedCount();
    expect((await lens.report(old('a'))).accepted).toBe(0);
    await sweep(lens);
    expect(await lens.storedCount()).toBe(count);
    await lens.report(recent('a', { runAttempt: 2 }));
    expect([(await logOf('a')).totalLines, (await logOf('a', { attempt: 1 })).removed]).toEqual([2, 'expired']);
    await expectSameAfterRebuild(lens, ['a']);
  });

  it('is not compared as if its log had been empty', async () => {
    await lens.report([...old('a'), ...recent('b')]);
    await sweep(lens, { logs: '1d' });
    for (const [run_uuid, baseline_run_uuid] of ['ab', 'ba']) {
      const { newLogLines, unknown } = await lens.call('compare_process_runs', { run_uuid, baseline_run_uuid });
      expect([newLogLines, unknown[0].reason]).toEqual([null, expect.stringMatching(/expired/)]);
    }
  });
});

describe('a run that expired', () => {
  it('is not kept in memory', async () => {
    const { runs } = await lens.report(old('a'));
    await lens.apply({ kind: 'Retention', runs: '1h' });
    await sweep(lens);
    const { services } = lens.instance;
    expect(await services.runs.load(runs.a)).not.toBe(await services.runs.load(runs.a));
  });

  it('is not brought back by a read that began before', async () => {
    const uuid = (await lens.report(old('a'))).runs.a;
    const { runs, log } = lens.instance.services;
    const [read, gate] = [log.read.bind(log), new EventEmitter()];
    runs.forget(uuid);
    jest.spyOn(log, 'read').mockImplementationOnce(async (...args) => {
      const opened = once(gate, 'open');
      const events = await read(...args);
      await opened;
      return events;
    });
    const slow = runs.load(uuid);
    await lens.apply({ kind: 'Retention', runs: '1h' });
    await sweep(lens);
    gate.emit('open');
    await slow;
    expect((await runs.latest(uuid)).removed?.expired).toBeDefined();
  });

  it('says so to those who could see it, and is absent to others', async () => {
    const { a: uuid } = (await lens.report(old('a'))).runs;
    const forSam = async () => [
      await lens.tool('get_process_run', { run_uuid: uuid }, 'sam'),
      await lens.list({}, 'sam'),
    ];
    const absent = await forSam();
    await sweep(lens, { runs: '1d' });
    for (const tool of ['get_process_run', 'get_run_log', 'get_run_events', 'wait_process_run'])
      for (const run_uuid of ['a', uuid, uuid.slice(0, 8)])
        expect(await refusalOf(lens.call(tool, { run_uuid }, 'ann'))).toMatchObject({ status: 410, code: 'EXPIRED' });
    expect(await forSam()).toEqual(absent);
    expect((await streamsOf(lens, 'run-', 'log-', 'finding-')).map(({ type }) => type)).toEqual(['RunExpired']);
  });

  it('is told of by every answer that it would have been part of', async () => {
    await lens.report([...old('a'), ...recent('b')]);
    await sweep(lens, { runs: '1d' });
    const hint = expect.stringMatching(/up to 2026-05-24T10:00:00.000Z have expired/);
    for (const body of [{}, { countOnly: true }, { groupBy: 'day' }, { team: 'payments' }])
      expect((await lens.list(body, 'ann')).hints).toEqual([hint]);
    for (const body of [{ since: { last: '24h' } }, { until: '2026-05-01' }, { entity: 'billing' }])
      expect((await lens.list(body, 'ann')).hints).toEqual([]);
    expect((await lens.call('get_failure_report')).hints).toEqual([hint]);
    expect((await refusalOf(lens.list({ initiator: 'a' }))).hint).toEqual(hint);
    expect((await lens.get('b')).unknown).toMatchObject([{ fact: 'earlierRuns' }]);
    expect((await refusalOf(lens.call('compare_process_runs', { run_uuid: 'b' }))).message).toMatch(/expired/);
    const summary = await lens.call('get_entity_summary', { entity_uuid: 'ledger' });
    expect([summary.runCount, summary.hints]).toEqual([1, [expect.stringMatching(/expired/)]]);
  });

  it('is not brought back by a repeat, and still counts as pulled', async () => {
    const events = [...old('a'), event('a', 'RunDescribed', { id: 'pulled 1' })];
    await lens.report(events);
    await sweep(lens, { runs: '1d' });
    await lens.call('delete_definition', { kind: 'Retention', reference: 'default' });
    expect((await lens.report(events)).accepted).toBe(0);
    const marks = ['pulled 1', 'pulled 2'].map((id) => ({ run: 'a', id }));
    expect((await lens.call('find_reported_events', { body: { events: marks } })).found).toEqual([true, false]);
    expect([(await lens.list()).total, (await streamsOf(lens, 'run-', 'log-')).length]).toEqual([0, 1]);
  });

  it('is recorded anew when its system takes it up again, and expires again', async () => {
    await lens.report(old('a'));
    await sweep(lens, { runs: '1d' });
    await lens.report(recent('a', { runAttempt: 2 }));
    expect(await lens.get('a')).toMatchObject({ attempt: 2, failure: 'build: Error: connection refused' });
    const page = await lens.call('get_run_events', { run_uuid: 'a', offset: 1, limit: 1 });
    expect([page.total, page.items[0].type]).toEqual([5, 'StepStarted']);
    await expectSameAfterRebuild(lens, ['a']);
    lens.clock.now += 2 * DAY;
    await sweep(lens);
    expect((await refusalOf(lens.get('a'))).code).toBe('EXPIRED');
    await expectSameAfterRebuild(lens, ['a']);
  });

  it('keeps its idempotency key spent, and leaves its entity free', async () => {
    const uuid = await start({ idempotencyKey: 'once' });
    await control(uuid, 'stop');
    lens.clock.now += 2 * DAY;
    await sweep(lens, { runs: '1d' });
    await lens.restart();
    expect(await start({ idempotencyKey: 'once' })).toBe(uuid);
    expect((await check({ idempotencyKey: 'once' })).instanceUUID).toBe(uuid);
    expect((await refusalOf(start({ idempotencyKey: 'once' }, 'ann', 'billing'))).code).toBe('IDEMPOTENCY_CONFLICT');
    expect((await refusalOf(control(uuid, 'restart'))).code).toBe('EXPIRED');
    expect((await lens.list()).total).toBe(0);
    const next = await start();
    expect((await refusalOf(start())).code).toBe('ALREADY_RUNNING');
    await expectSameAfterRebuild(lens, [uuid, next]);
  });

  it.each([1, 2, 3, 4])('either expires or restarts when both happen at once (%d)', async (turns) => {
    const uuid = await start();
    await control(uuid, 'stop');
    lens.clock.now += 2 * DAY;
    await lens.apply({ kind: 'Retention', runs: '1d' });
    const swept = sweep(lens);
    for (let i = 1; i < turns; i++) await new Promise(setImmediate);
    const restarted = await control(uuid, 'restart').catch(({ code }) => code);
    await swept;
    const total = (await lens.list()).total;
    expect(total === 1 ? restarted.attempt : restarted).toBe(total === 1 ? 2 : 'EXPIRED');
  });
});

it.each([2, 3, 4, 5, 6, 7])('makes good at the next start a removal that died at its change %d', async (nth) => {
  await lens.report(old('a'));
  await lens.apply({ kind: 'Retention', runs: '1d' });
  dieAt(lens, nth);
  await expect(sweep(lens)).rejects.toThrow('died');
  await lens.restart();
  expect((await streamsOf(lens, 'run-', 'log-', 'finding-')).map(({ type }) => type)).toEqual(['RunExpired']);
  expect((await refusalOf(lens.get('a'))).code).toBe('EXPIRED');
});

it('keeps the new log of a run that is taken up again while a full disk holds its expiry up', async () => {
  await lens.report(old('a'));
  const full = Object.assign(new Error('full'), { code: 'SQLITE_FULL' });
  const deleting = jest.spyOn(lens.instance.services.log, 'delete').mockRejectedValue(full);
  await expect(sweep(lens, { runs: '1d' })).rejects.toBe(full);
  deleting.mockRestore();
  const at = iso(lens.clock.now);
  await lens.report(failedRun('a', { log: 'Error: new\n' }).map((own) => Object.assign(own, { at })));
  await sweep(lens);
  expect(linesIn((await lens.get('a')).failureReason.evidence)).toEqual(['Error: new']);
  await expectSameAfterRebuild(lens, ['a']);
});

it('gives the same answers from rebuilt views, after any mix of reports, expiries and purges', async () => {
  const run = fc.constantFrom('a', 'b', 'c');
  const step = fc.oneof(
    fc.record({ run, runAttempt: fc.constantFrom(1, 2), daysAgo: fc.nat(6), count: fc.constantFrom(3, 5, 5) }),
    fc.record({ purge: run }),
    fc.constantFrom({ logs: '2d' }, { runs: '4d' }),
  );
  const types = new Set<string>();
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 16 }), async (steps) => {
    const own = await openInstance();
    try {
      for (const [i, next] of steps.entries()) {
        own.clock.now += DAY;
        if ('purge' in next) await own.tool('purge_run_logs', { run_uuid: next.purge });
        else if (!('run' in next)) await sweep(own, next);
        else {
          const fields = { entity: `e${i % 2}`, log: `Error: no ${i % 3}\n`, labels: { commit: `c${i % 2}` } };
          const when = { runAttempt: next.runAttempt, at: iso(own.clock.now - next.daysAgo * DAY) };
          await own.report(
            failedRun(next.run, fields)
              .slice(0, next.count)
              .map((one) => Object.assign(one, when)),
          );
        }
      }
      for (const { type } of await streamsOf(own, 'run-')) types.add(type);
      await expectSameAfterRebuild(own, ['a', 'b', 'c']);
    } finally {
      await own.close();
    }
  });
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.WORLDS ?? 8), endOnFailure: true });
  expect([...types]).toEqual(expect.arrayContaining(['RunExpired', 'LogsRemoved']));
}, 600_000);
