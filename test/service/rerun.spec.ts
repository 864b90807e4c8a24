import { afterEach, describe, expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { commit, failed, ran } from './history-fixtures.js';
import { CATALOG, deploy, eventually, openService, task, toolsOf } from './starts-fixtures.js';
import type { Service } from './starts-fixtures.js';

let lens: Lens;
let service: Service;
afterEach(() => service.close());
eachWithLens(async (own) => {
  [lens, service] = [own, await openService()];
  await lens.apply(...CATALOG, service.action('send'), { ...service.action('keyed'), idempotent: true });
});
const { start, control, wait, ended, work } = toolsOf(() => lens);

const send = (id: string, fields: object = {}) => task(id, { action: 'send', ...fields });
const keyed = (id: string, fields: object = {}) => task(id, { action: 'keyed', ...fields });
const repeat = (element: string, on: string, tookPlace: true | null = true, idempotent = false) => ({
  element,
  on,
  idempotent,
  tookPlace,
});
const rerunOf = async (run: string, attempt?: number) => (await lens.get(run, { attempt })).rerun;
const report = async (...runs: object[][]) => (await lens.report(runs.flat())).runs;

/** Goes on until the run ends or needs a person, with the service answering as told. */
async function step(act: () => Promise<string>, script: Service['script']) {
  service.script.push(...script);
  lens.clock.now += 1000;
  const run = await act();
  await wait(run);
  return run;
}
const begin = (elements: object[], ...script: Service['script']) =>
  step(
    () =>
      lens
        .apply(deploy({ elements }))
        .then(work)
        .then(() => start()),
    script,
  );
const again = (run: string, action: string, ...script: Service['script']) =>
  step(() => control(run, action).then(() => run), script);
const stop = (run: string) => again(run, 'stop');
const settle = (run: string, outcome: string, ...script: Service['script']) =>
  step(() => control(run, 'settle', { outcome }).then(() => run), script);

/** How many requests a retry sends. */
async function sentByRetry(run: string) {
  const before = service.paths.length;
  await again(run, 'retry');
  return service.paths.length - before;
}

describe('whether an executed run is safe to run again', () => {
  it('is yes from the failed step, and no from the start, after an effect that is not idempotent', async () => {
    const run = await begin([send('charge', { next: ['ship'] }), send('ship')], 'ok', 'fail');
    expect(await rerunOf(run)).toMatchObject({
      safe: 'yes',
      safeFromStart: 'no',
      repeats: [repeat('charge', 'restart')],
      supersededBy: null,
    });
    expect(await sentByRetry(run)).toBe(1);
  });

  it('is yes either way where nothing took place', async () => {
    const run = await begin([task('think', { next: ['ship'] }), send('ship')], 'fail');
    expect(await rerunOf(run)).toMatchObject({ safe: 'yes', safeFromStart: 'yes', repeats: [] });
  });

  it('is yes for an idempotent effect only where it keeps its key', async () => {
    const run = await begin([keyed('ship')], 'drop');
    expect(await rerunOf(run)).toMatchObject({
      safe: 'yes',
      safeFromStart: 'unknown',
      repeats: [repeat('ship', 'retry', null, true)],
    });
  });

  it('is unknown where an effect may have taken place, also after a restart that sent it in vain', async () => {
    const run = await stop(await begin([send('ship')], 'drop'));
    const open = { safe: 'unknown', safeFromStart: 'unknown', repeats: [repeat('ship', 'retry', null)] };
    expect(await rerunOf(run)).toMatchObject(open);
    expect(await rerunOf(await again(run, 'restart', 'fail'))).toMatchObject(open);
  });

  it.each([
    ['applied', { safe: 'yes', safeFromStart: 'no', repeats: [repeat('charge', 'restart')] }],
    ['notApplied', { safe: 'yes', safeFromStart: 'yes', repeats: [] }],
  ])('follows an effect that a later attempt settled as %s', async (outcome, expected) => {
    const run = await stop(await begin([send('charge', { next: ['ship'] }), send('ship')], 'drop'));
    await settle(await again(run, 'retry'), outcome, 'fail');
    expect(await rerunOf(run)).toMatchObject(expected);
  });

  it('is unknown after a step was settled as failed, until someone says that it was not applied', async () => {
    const run = await settle(await begin([send('ship')], 'drop'), 'failed');
    expect(await rerunOf(run)).toMatchObject({ safe: 'unknown', repeats: [repeat('ship', 'retry', null)] });
    expect(await sentByRetry(run)).toBe(0);
    await settle(run, 'notApplied');
    expect([(await lens.get(run)).status, service.paths.length]).toEqual(['Completed', 2]);
  });

  it('is unknown for a run that was stopped with a request under way', async () => {
    service.script.push('hang');
    await lens.apply(deploy({ elements: [send('ship')] })).then(work);
    const run = await start();
    await eventually(() => service.paths.length > 0);
    await control(run, 'stop').then(() => ended(run));
    expect(await rerunOf(run)).toMatchObject({
      safe: 'unknown',
      worthwhile: 'unknown',
      repeats: [repeat('ship', 'retry', null)],
    });
  });

  it('is no where a retry could take the rollback path again', async () => {
    const run = await begin(
      [
        send('ship', { next: ['check'] }),
        { id: 'check', type: 'exclusive', cases: [{ status: ['Failed'], next: 'undo' }], next: ['done'] },
        send('undo', { next: ['give-up'] }),
        { id: 'give-up', type: 'error', message: 'Rolled back' },
        { id: 'done', type: 'end' },
      ],
      'fail',
    );
    expect(await rerunOf(run)).toMatchObject({ safe: 'no', repeats: [repeat('undo', 'retry')] });
  });

  it('is yes in a loop, which goes on in its iteration', async () => {
    const run = await begin([{ id: 'each', type: 'loop', count: 3, body: 'ship' }, send('ship')], 'ok', 'ok', 'fail');
    expect(await rerunOf(run)).toMatchObject({
      safe: 'yes',
      safeFromStart: 'no',
      repeats: [repeat('ship[0]', 'restart'), repeat('ship[1]', 'restart')],
    });
    expect(await sentByRetry(run)).toBe(1);
  });

  it("is yes where only the step's update of the entity is left", async () => {
    await lens.apply(
      { kind: 'Resource', slug: 'services', properties: { version: { type: 'string' }, replicas: { type: 'number' } } },
      { ...service.action('scale'), updateEntity: { properties: { replicas: '{{ response.body.id }}' } } },
    );
    const run = await begin([task('scale', { action: 'scale' })]);
    const expected = { safe: 'yes', safeFromStart: 'no', repeats: [repeat('scale', 'restart')] };
    expect(await rerunOf(run)).toMatchObject(expected);
    expect(await sentByRetry(run)).toBe(0);
    expect(await rerunOf(run)).toMatchObject(expected);
  });

  it('is judged as a restart for a run that reached its end', async () => {
    const run = await begin(
      [send('charge', { next: ['mail'] }), send('mail', { tolerateFailure: true })],
      'ok',
      'fail',
    );
    expect(await rerunOf(run)).toMatchObject({
      safe: 'no',
      safeFromStart: 'no',
      repeats: [repeat('charge', 'restart')],
    });
  });

  it('is no once a later run has succeeded', async () => {
    const run = await begin([keyed('ship')], 'fail');
    const later = await begin([keyed('ship')]);
    expect(await rerunOf(run)).toMatchObject({ safe: 'no', worthwhile: 'no', supersededBy: { uuid: later } });
    expect(await rerunOf(later)).toBeNull();
  });
});

describe('whether a run is worth running again', () => {
  const worthOf = async (run: string, attempt?: number) => (await rerunOf(run, attempt)).worthwhile;

  it('is no for an executed run that failed the same way twice, until its definition changes', async () => {
    const run = await again(await begin([send('ship')], 'fail'), 'retry', 'fail');
    expect([await worthOf(run, 1), await worthOf(run, 2)]).toEqual(['unknown', 'no']);
    expect(await worthOf(await begin([send('ship')], 'fail'))).toBe('no');
    expect(await worthOf(await begin([task('think', { next: ['ship'] }), send('ship')], 'fail'))).toBe('unknown');
  });

  it('is yes for a transient cause, until it has lasted four attempts', async () => {
    const error = 'dial tcp 10.0.0.4:5432: connect: connection refused';
    await report(...[1, 2, 3, 4].map((runAttempt) => failed('a', runAttempt, { error, runAttempt })));
    expect(await Promise.all([1, 2, 3, 4].map((attempt) => worthOf('a', attempt)))).toEqual([
      'yes',
      'yes',
      'yes',
      'unknown',
    ]);
  });

  it('is yes where the same commit passed, and no once it fails the same way again', async () => {
    await report(ran('a', 0, commit('1')), failed('b', 10, commit('1')), failed('c', 20, commit('1')));
    expect([await worthOf('b'), await worthOf('c')]).toEqual(['yes', 'no']);
  });

  it('is unknown where something changed, another failure came between, or the inputs were not reported', async () => {
    await report(
      failed('a', 0, commit('1')),
      failed('b', 10, commit('2')),
      failed('c', 20, { ...commit('2'), error: 'KeyError: region' }),
      failed('d', 30, commit('2')),
      failed('e', 40),
      failed('f', 50),
    );
    for (const run of 'bdf') expect(await worthOf(run)).toBe('unknown');
  });
});

describe('a run that another system ran', () => {
  it('has effects that are not known', async () => {
    await report(failed('a', 0));
    expect(await rerunOf('a')).toMatchObject({
      safe: 'unknown',
      safeFromStart: 'unknown',
      repeats: null,
      supersededBy: null,
    });
  });

  it('is superseded only by a later success of its process, entity and branch', async () => {
    const main = commit('1', 'main');
    await report(
      failed('a', 10, main),
      ran('before', 0, main),
      ran('topic', 20, commit('2', 'topic')),
      ran('elsewhere', 20, { ...main, entity: 'billing' }),
      ran('other', 20, { ...main, process: 'other' }),
      ...['b', 'c', 'd', 'e', 'f', 'g', 'h', 'i'].map((together) => ran(together, 10, main)),
    );
    expect((await rerunOf('a')).supersededBy).toBeNull();
    const { later } = await report(ran('later', 30, commit('3', 'main')));
    expect(await rerunOf('a')).toMatchObject({
      safe: 'no',
      worthwhile: 'no',
      supersededBy: { uuid: later, attempt: 1 },
    });
  });
});
