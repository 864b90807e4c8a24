import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { Dice, propertyRuns } from '../support/random-process.js';
import { eachWithLens } from './fixtures.js';
import { BROKEN, commit, failed, minute, ran } from './history-fixtures.js';
import { CATALOG, HOLD, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, wait, work } = toolsOf(() => lens);

const DAY = 1440;
const YESTERDAY = { since: { calendar: 'day', offset: -1 } };
const report = async (...runs: object[][]) => (await lens.report(runs.flat())).runs;
const ask = (body: object = {}, as?: string) => lens.call('get_failure_report', { body }, as);
const errorFor = (i: number) => `KeyError: ${String(i).replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]!)}`;

/** Attempts over three days, each at a minute of its own, in a random order of arrival. */
function randomHistory(dice: Dice) {
  const attempts = Array.from({ length: 50 }, (_, i) => {
    const shared = {
      run: `run-${i}`,
      entity: dice.pick(['ledger', 'billing', 'index']),
      process: dice.pick(['deploy', 'test']),
      branch: dice.pick(['main', 'topic']),
      sha: dice.pick([undefined, 'a', 'b', 'c', 'd']),
    };
    let at = dice.below(50) * 50 + i - 2 * DAY;
    return Array.from({ length: dice.pick([1, 1, 2, 3]) }, (__, n) => {
      const status = dice.pick([
        'Completed',
        'Completed',
        'Failed',
        'Failed',
        'Timeout',
        'Partially Completed',
        'Cancelled',
      ]);
      const error = ['Completed', 'Cancelled'].includes(status) ? undefined : errorFor(dice.below(9));
      at += n === 0 ? 0 : (1 + dice.below(8)) * 50;
      return {
        ...shared,
        runAttempt: n + 1,
        at,
        status,
        error,
        step: dice.pick(['build', 'ship']),
        arrival: dice.below(999),
      };
    });
  });
  return attempts.flat().toSorted((a, b) => a.arrival - b.arrival);
}
type Made = ReturnType<typeof randomHistory>[number];

/** Yesterday's report, worked out in the plainest way. */
function oracle(all: Made[], uuids: Record<string, string>) {
  const within = (from: number) =>
    all.filter(({ at, status }) => at >= from && at < from + DAY && status !== 'Cancelled');
  const [now, before] = [within(-DAY), within(-2 * DAY)];
  const failures = now.filter(({ error }) => error).toSorted((a, b) => b.at - a.at);
  const successes = (own: Made) =>
    all.filter(
      ({ status, entity, process }) => status === 'Completed' && entity === own.entity && process === own.process,
    );
  const isOpen = (own: Made) => !successes(own).some(({ at, branch }) => at > own.at && branch === own.branch);
  const isFlaky = (own: Made) => successes(own).some(({ run, sha }) => (own.sha ? sha === own.sha : run === own.run));
  const incidents = [...new Set(failures.map(({ error }) => error))].map((message) => {
    const own = failures.filter(({ error }) => error === message);
    const times = all.filter(({ error }) => error === message).map(({ at }) => at);
    const example = own.find(isOpen) ?? own[0]!;
    const row = {
      message,
      count: own.length,
      previousCount: before.filter(({ error }) => error === message).length,
      mended: !own.some(isOpen),
      flaky: own.some(isFlaky),
      firstSeenAt: minute(Math.min(...times)),
      lastSeenAt: minute(Math.max(...times)),
      entityCount: new Set(own.map(({ entity }) => entity)).size,
      example: { run_uuid: uuids[example.run], attempt: example.runAttempt },
    };
    return { row, at: example.at };
  });
  const flakes = ['deploy', 'test'].flatMap((process) =>
    ['build', 'ship'].map((element) => ({
      process,
      element,
      count: failures.filter((own) => own.process === process && own.step === element && isFlaky(own)).length,
    })),
  );
  return {
    finished: now.length,
    failed: failures.length,
    previous: { finished: before.length, failed: before.filter(({ error }) => error).length },
    incidents: incidents
      .toSorted((a, b) => Number(a.row.mended) - Number(b.row.mended) || b.row.count - a.row.count || b.at - a.at)
      .map(({ row }) => row),
    flakySteps: flakes.filter(({ count }) => count > 0).toSorted((a, b) => b.count - a.count),
  };
}

describe('get_failure_report', () => {
  it("agrees with a naive count, and with each example's own diagnosis, on random history", async () => {
    const rolls = fc.noBias(fc.array(fc.nat(5039), { minLength: 1200, maxLength: 1200 }));
    const property = fc.asyncProperty(rolls, async (own) => {
      const all = randomHistory(new Dice(own));
      const store = await openInstance();
      try {
        await store.apply(...CATALOG);
        const events = all.flatMap(({ run, at, sha, branch, entity, process, runAttempt, status, error, step }) =>
          ran(run, at, { entity, process, runAttempt, status, error, step, labels: { branch, commit: sha } }),
        );
        const { runs } = await store.report(JSON.parse(JSON.stringify(events)));
        const askAs = (as: string, filter = {}) =>
          store.call('get_failure_report', { body: { ...YESTERDAY, ...filter } }, as);
        const answer = await askAs('admin');
        expect(answer).toMatchObject(oracle(all, runs));
        expect(await askAs('ann')).toMatchObject(
          oracle(
            all.filter(({ entity }) => entity !== 'index'),
            runs,
          ),
        );
        expect((await askAs('admin', { team: 'search' })).failed).toBe((await askAs('sam')).failed);
        for (const { example, mended, fingerprint } of answer.incidents) {
          const { rerun, failureReason } = await store.call('get_process_run', example);
          expect([rerun.supersededBy !== null, failureReason.fingerprint]).toEqual([mended, fingerprint]);
        }
      } finally {
        await store.close();
      }
    });
    await fc.assert(property, propertyRuns(12));
  });

  it('covers the last 24 hours by default, and has no rate where nothing finished', async () => {
    const answer = await lens.call('get_failure_report');
    expect(answer).toMatchObject({
      window: { from: minute(-720), to: minute(720) },
      failureRate: null,
      incidents: [],
      total: 0,
      hasMore: false,
    });
    expect(await ask({ offset: 0, timezone: 'UTC', timeField: 'started', maxBytes: 24_000 })).toEqual(answer);
    expect((await ask({ until: minute(0) })).previous).toBeNull();
    expect((await refusalOf(ask({ status: 'Failed' }))).status).toBe(400);
  });

  it('shows a run that failed yesterday and was rerun to success today', async () => {
    const { a } = await report(failed('a', -60), ran('a', 60, { runAttempt: 2 }));
    expect(await ask(YESTERDAY)).toMatchObject({
      failed: 1,
      failureRate: 1,
      incidents: [
        {
          message: BROKEN,
          mended: true,
          flaky: true,
          entities: ['services/ledger'],
          teams: ['payments'],
          processes: ['deploy'],
          example: { run_uuid: a, attempt: 1 },
        },
      ],
    });
  });

  it('compares a day with the whole day before, though that had 23 hours', async () => {
    const at = (time: string) => (Date.parse(time) - Date.parse(minute(0))) / 60_000;
    await report(
      failed('out', at('2024-03-10T05:30Z')),
      failed('before', at('2024-03-10T06:00Z')),
      failed('in', at('2024-03-11T05:00Z')),
    );
    lens.clock.now = Date.parse('2024-03-12T18:00Z');
    expect(await ask({ ...YESTERDAY, timezone: 'America/Chicago' })).toMatchObject({
      previous: { failed: 1, window: { from: '2024-03-10T06:00:00.000Z', to: '2024-03-11T05:00:00.000Z' } },
      incidents: [{ count: 1, previousCount: 1 }],
    });
  });

  it('counts a step that passed on a retry as flaky, and not one that a new commit mended', async () => {
    const firstTry = { run: 'a', type: 'StepFinished', step: 'fetch', at: minute(0), status: 'Failed' };
    await report(
      ran('a', 0),
      [firstTry, { ...firstTry, attempt: 2, status: 'Success' }],
      failed('b', 10, commit('1')),
      ran('c', 20, commit('2')),
    );
    expect((await ask()).flakySteps).toEqual([{ process: 'deploy', element: 'fetch', count: 1 }]);
  });

  it('lists the visible runs that wait on people, the oldest first, whenever they began', async () => {
    const asked = (run: string, at: number, entity: string) => [
      { run, type: 'RunStarted', at: minute(at), process: 'release', entity },
      { run, type: 'ApprovalRequested', at: minute(at), step: 'sign' },
    ];
    const { old } = await report(asked('old', -30 * DAY, 'billing'), asked('hidden', 0, 'index'));
    await lens.apply(deploy({ elements: [task('ship', { approval: { teams: ['leads'] } })] })).then(work);
    const run = await start();
    await wait(run);
    await lens.apply(deploy({ elements: [HOLD] })).then(() => start({}, 'ann', 'billing'));
    expect((await ask(YESTERDAY, 'ann')).waiting).toMatchObject({
      total: 2,
      runs: [
        { uuid: old, entity: 'billing', waitingOn: [{ kind: 'approval', element: 'sign', since: minute(-30 * DAY) }] },
        { uuid: run, process: 'deploy', waitingOn: [{ kind: 'approval', from: { teams: ['leads'] } }] },
      ],
    });
  });

  it.each([{ limit: 7 }, { limit: 500 }, { maxBytes: 3000 }])(
    'gives each incident once, within the budget, with %j',
    async (paging) => {
      await report(
        ...Array.from({ length: 60 }, (_, i) =>
          failed(`run-${i}`, i % 7, { error: `${errorFor(i)} ${'é '.repeat(400)}` }),
        ),
      );
      const seen: string[] = [];
      for (let more = true; more;) {
        const body = { maxBytes: 24_000, ...paging, offset: seen.length };
        const { content } = await lens.tool('get_failure_report', { body });
        expect(Buffer.byteLength(content[0]!.text)).toBeLessThanOrEqual(body.maxBytes);
        const page = await ask(body);
        expect([page.total, page.returned]).toEqual([60, page.incidents.length]);
        seen.push(...page.incidents.map(({ fingerprint }: any) => fingerprint));
        more = page.hasMore;
      }
      expect([seen.length, new Set(seen).size]).toEqual([60, 60]);
      expect(await ask({ offset: 99 })).toMatchObject({ incidents: [], returned: 0, hasMore: false });
    },
  );
});
