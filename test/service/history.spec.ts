import { describe, expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { commit, failed, minute, ran } from './history-fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, ended, work } = toolsOf(() => lens);

const report = async (...runs: object[][]) => (await lens.report(runs.flat())).runs;
const historyOf = async (run: string, attempt?: number) => (await lens.get(run, { attempt })).history;
const ledger = (version: string) => ({
  kind: 'Entity',
  resource: 'services',
  slug: 'ledger',
  team: 'payments',
  properties: { version },
});

describe('the history of a failure', () => {
  it('is new the first time, and absent for a run that did not fail', async () => {
    await report(failed('a', 10), ran('b', 0, { process: 'other' }), ran('c', 0, { status: 'Cancelled' }));
    expect(await historyOf('a')).toEqual({
      kind: 'new',
      occurrences: 1,
      entities: 1,
      firstSeenAt: minute(10),
      lastSeenAt: minute(10),
      lastSuccess: null,
    });
    expect([await historyOf('b'), await historyOf('c')]).toEqual([null, null]);
  });

  it('is recurring after the same fingerprint in any process, and stays new for the first', async () => {
    await report(
      failed('a', 0),
      failed('b', 10, { entity: 'billing', process: 'other' }),
      failed('c', 20),
      failed('d', 30, { error: 'KeyError: region' }),
    );
    const shared = { occurrences: 3, entities: 2, firstSeenAt: minute(0), lastSeenAt: minute(20) };
    expect(await historyOf('a')).toMatchObject({ kind: 'new', ...shared });
    expect(await historyOf('b')).toMatchObject({ kind: 'recurring', ...shared });
    expect(await historyOf('d')).toMatchObject({ kind: 'new', occurrences: 1 });
  });

  it('is flaky where the same commit passed on this entity, before or after', async () => {
    const uuids = await report(
      ran('a', 0, commit('1')),
      failed('b', 10, commit('1')),
      failed('c', 20, commit('2')),
      ran('d', 30, commit('2')),
    );
    expect(await historyOf('b')).toMatchObject({ kind: 'flaky', passedIn: { uuid: uuids.a, attempt: 1 } });
    expect(await historyOf('c')).toMatchObject({ kind: 'flaky', passedIn: { uuid: uuids.d } });
  });

  it.each([
    ['another commit', commit('2'), commit('1')],
    ['no uncommitted changes', commit('1'), { labels: { commit: '1', uncommitted: 'a' } }],
    [
      'other uncommitted changes',
      { labels: { commit: '1', uncommitted: 'b' } },
      { labels: { commit: '1', uncommitted: 'a' } },
    ],
    ['other parameters', { ...commit('1'), parameters: { region: 'us' } }, commit('1')],
    ['another secret', { parameters: { token: 'first-secret' } }, { parameters: { token: 'second-secret' } }],
    ['another entity', { ...commit('1'), entity: 'billing' }, commit('1')],
    ['another process', { ...commit('1'), process: 'other' }, commit('1')],
    ['inputs that nobody reported', {}, {}],
  ])('is not flaky for a success with %s', async (_, passing, failing) => {
    await report(ran('a', 0, passing), failed('b', 10, failing));
    expect((await historyOf('b')).kind).toBe('new');
  });

  it('takes attempts of one run to have the same inputs, unless they say otherwise', async () => {
    const uuids = await report(
      failed('a', 0),
      ran('a', 10, { runAttempt: 2 }),
      failed('b', 20, commit('1')),
      ran('b', 30, { runAttempt: 2, ...commit('2') }),
    );
    expect(await historyOf('a', 1)).toMatchObject({ kind: 'flaky', passedIn: { uuid: uuids.a, attempt: 2 } });
    expect((await historyOf('b', 1)).kind).toBe('recurring');
  });

  it('takes an attempt with a corrected secret to have other inputs, and one that names none the same', async () => {
    await report(
      failed('a', 0, { ...commit('1'), parameters: { token: 'first-secret' } }),
      failed('a', 10, { runAttempt: 2 }),
      ran('a', 20, { runAttempt: 3, parameters: { token: 'second-secret' } }),
      failed('b', 30, { ...commit('1'), parameters: { token: 'second-secret' } }),
    );
    const inputs = async (attempt: number) =>
      (await lens.call('compare_process_runs', { run_uuid: 'a', attempt, baselineAttempt: 1 })).inputs;
    expect((await historyOf('a', 1)).kind).toBe('new');
    expect([await inputs(2), await inputs(3)]).toEqual([[], [{ field: 'secrets', was: '***', now: '*** (another)' }]]);
    expect(await historyOf('b')).toMatchObject({ kind: 'flaky', passedIn: { attempt: 3 } });
  });

  it('relates no runs that name no process', async () => {
    await report(ran('a', 0, commit('1')), failed('b', 10, commit('1')), ran('c', 20, commit('1')));
    const bare = (events: object[]) => events.slice(1);
    await report(bare(ran('x', 0)), bare(failed('y', 10)), bare(ran('z', 20)));
    const { history, rerun } = await lens.get('y');
    expect([history.lastSuccess, rerun.supersededBy]).toEqual([null, null]);
    expect((await lens.call('get_failure_report')).incidents[0]).toMatchObject({
      mended: false,
      example: { run_uuid: (await lens.get('y')).uuid },
    });
  });

  it('follows the times of runs, whenever they arrive, and is the same after a restart', async () => {
    await report(failed('c', 20));
    expect((await historyOf('c')).kind).toBe('new');
    const uuids = await report(failed('b', 10), ran('a', 5), ran('older', 0));
    const history = await historyOf('c');
    expect(history).toMatchObject({ kind: 'recurring', firstSeenAt: minute(10), lastSuccess: { uuid: uuids.a } });
    await lens.restart();
    expect(await historyOf('c')).toEqual(history);
  });

  it('moves to the cause once a late log names it', async () => {
    const events = ran('b', 10, { status: 'Failed', log: 'ERROR: relation "users" does not exist\n' });
    await report(
      failed('a', 0),
      events.filter(({ type }) => type !== 'LogAppended'),
    );
    expect((await historyOf('b')).kind).toBe('new');
    await report(events);
    expect(await historyOf('b')).toMatchObject({ kind: 'recurring', occurrences: 2 });
  });

  it('changes by no byte for runs that the caller may not see', async () => {
    await report(ran('a', 0, commit('1')), failed('b', 10, commit('2')));
    const answers = () =>
      Promise.all([
        lens.tool('get_process_run', { run_uuid: 'b' }, 'ann'),
        lens.tool('compare_process_runs', { run_uuid: 'b' }, 'ann'),
        lens.tool('get_failure_report', {}, 'ann'),
      ]);
    const before = await answers();
    const hidden = { entity: 'index', ...commit('2') };
    await report(
      failed('x', -2000, hidden),
      failed('y', 5, hidden),
      ran('z', 20, hidden),
      failed('none', 30, { entity: undefined }),
    );
    expect(await answers()).toEqual(before);
    expect(await historyOf('b')).toMatchObject({ kind: 'recurring', occurrences: 4, entities: 2 });
  });
});

describe('the last success', () => {
  it('is the latest before it on its branch, or else on any', async () => {
    const uuids = await report(
      ran('main', 0, commit('1', 'main')),
      ran('topic', 5, commit('2', 'topic')),
      failed('a', 10, commit('3', 'main')),
      failed('b', 10, commit('4', 'fresh')),
      ran('later', 20, commit('5', 'main')),
    );
    expect((await historyOf('a')).lastSuccess).toMatchObject({ uuid: uuids.main, finishedAt: minute(0.5) });
    expect((await historyOf('b')).lastSuccess.uuid).toBe(uuids.topic);
  });

  it('differs in parameters, labels and context, and shows no secret', async () => {
    await report(
      ran('a', 0, { parameters: { size: { cpu: 1, memory: 2 }, old: true, token: 'first-secret' }, ...commit('1') }),
      failed('b', 10, {
        parameters: { size: { cpu: 4, memory: 2 }, token: 'second-secret' },
        context: { zone: 'b' },
        ...commit('2'),
      }),
    );
    expect((await historyOf('b')).lastSuccess.differs).toEqual([
      { field: 'parameters.size.cpu', was: 1, now: 4 },
      { field: 'parameters.old', was: true, now: null },
      { field: 'labels.commit', was: '1', now: '2' },
      { field: 'context.zone', was: null, now: 'b' },
      { field: 'secrets', was: '***', now: '*** (another)' },
    ]);
  });

  it("differs in the entity's properties as they were at each start, where the catalog had them", async () => {
    for (const [at, version] of [
      [730, '1'],
      [750, '2'],
      [770, '3'],
    ] as const) {
      lens.clock.now = Date.parse(minute(at));
      await lens.apply(ledger(version));
    }
    await report(
      ran('a', 740),
      failed('b', 760),
      ran('early', 0, { process: 'other' }),
      failed('c', 760, { process: 'other' }),
    );
    expect((await historyOf('b')).lastSuccess.differs).toEqual([
      { field: 'entity.properties.version', was: '1', now: '2' },
    ]);
    expect((await historyOf('c')).lastSuccess.differs).toEqual([]);
  });

  it('differs in the definition and the entity that an executed run read', async () => {
    await lens.apply(ledger('1'), deploy({ elements: [task('one')] }));
    await work();
    const passed = await start();
    await ended(passed);
    lens.clock.now += 1000;
    await lens.apply(ledger('2'), deploy({ elements: [{ id: 'one', type: 'error', message: 'No capacity in eu' }] }));
    const run = await start();
    await ended(run);
    const [was, now] = [await lens.get(passed), await lens.get(run)];
    expect(now.history.kind).toBe('new');
    expect(now.history.lastSuccess.differs).toEqual([
      { field: 'definitionVersion', was: was.definitionVersion, now: now.definitionVersion },
      { field: 'entity.properties.version', was: '1', now: '2' },
    ]);
  });

  it('is cut to the budget, with a count of what is left out', async () => {
    const parameters = (text: string) =>
      Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`p${i}`, text.repeat(999)]));
    await report(ran('a', 0, { parameters: parameters('x') }), failed('b', 10, { parameters: parameters('y') }));
    const { history, omitted } = await lens.get('b');
    expect(history.lastSuccess.differs.length + omitted.differs).toBe(100);
    for (const maxBytes of [600, 1500, 3000, 24_000]) {
      const { content } = await lens.tool('get_process_run', { run_uuid: 'b', maxBytes });
      expect(Buffer.byteLength(content[0]!.text)).toBeLessThanOrEqual(maxBytes);
    }
  });
});
