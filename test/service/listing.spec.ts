import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { AT, eachWithLens, event, failedRun, iso, pagesOf, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const uuidsOf = (pages: any[]): string[] => pages.flatMap(({ items }) => items.map(({ uuid }: any) => uuid));

function defaultsOf({ properties = {} }: any): object {
  return Object.fromEntries(
    Object.entries<any>(properties).map(([name, own]) => [
      name,
      name === 'body' ? defaultsOf(own) : (own.default ?? null),
    ]),
  );
}

it('answers the same when every optional argument is passed at its default, or as null', async () => {
  await lens.report(Array.from({ length: 25 }, (_, n) => failedRun(`r${n}`, { log: 'ERROR: no\n' })).flat());
  const reads = (await lens.instance.toolbox({}).list()).filter(({ name }) =>
    /^(list_process|get_process_run|get_run_|curated_get_process_inst|describe_me)/.test(name),
  );
  expect(reads).toHaveLength(9);
  for (const { name, inputSchema } of reads) {
    const needed = Object.fromEntries((inputSchema.required ?? []).map((field) => [field, 'r1']));
    expect(await lens.call(name, { ...defaultsOf(inputSchema), ...needed })).toEqual(await lens.call(name, needed));
  }
  expect(await lens.list({ limit: 20, status: [], process: [], labels: {}, groupBy: [] })).toEqual(await lens.list());
  expect(await lens.list({ since: { calendar: 'week', offset: 0 } })).toEqual(
    await lens.list({ since: { calendar: 'week' } }),
  );
});

it.each([
  [{ statuss: ['Failed'] }, 400, 'Did you mean status?'],
  [{ process: 'deplyo' }, 404, 'Did you mean deploy?'],
  [{ status: 'Faild' }, 400, 'Failed'],
  [{ countOnly: true, groupBy: 'day' }, 400, 'countOnly'],
  [{ team: { context: 'myTeams' } }, 400, 'kind: User'],
  [{ limit: 501 }, 400, '500'],
  [{ cursor: 'nonsense' }, 400, 'nextCursor'],
])('refuses %j with a hint', async (body, status, hint) => {
  await lens.report([started('a')]);
  expect(await refusalOf(lens.list(body))).toMatchObject({ status, hint: expect.stringContaining(hint) });
});

it('lists runs with large parameters without reading an event or keeping a parameter', async () => {
  const parameters = { manifest: 'bulky value. '.repeat(1400) };
  for (let batch = 0; batch < 4; batch++) {
    await lens.report(
      Array.from({ length: 500 }, (_, n) => started(`r${batch}-${n}`, { parameters, at: iso(Date.parse(AT) + n) })),
    );
  }
  await lens.restart();
  const { log, runs } = lens.instance.services;
  const reads = [jest.spyOn(log, 'read'), jest.spyOn(log, 'follow'), jest.spyOn(runs, 'load')];
  expect(new Set(uuidsOf([await lens.list(), await lens.list({ offset: 99 * 20 })])).size).toBe(40);
  for (const read of reads) expect(read).not.toHaveBeenCalled();
  const views = Buffer.concat(
    readdirSync(lens.folder)
      .filter((name) => name.startsWith('views.db'))
      .map((name) => readFileSync(join(lens.folder, name))),
  );
  expect([views.includes('r3-499'), views.includes('bulky value')]).toEqual([true, false]);
});

it.each([0, 1])('pages by cursor over runs of one millisecond, while others arrive %d ms apart', async (tick) => {
  const originals = Object.values((await lens.report(Array.from({ length: 7 }, (_, n) => started(`r${n}`)))).runs);
  let late = 0;
  const pages = await pagesOf(lens, { limit: 2 }, () => {
    lens.clock.now += tick;
    return lens.report([started(`late${late++}`), started(`late${late++}`, { at: '2026-05-24T11:00Z' })]);
  });
  const listed = uuidsOf(pages).filter((uuid) => tick > 0 || originals.includes(uuid));
  expect(listed).toHaveLength(7);
  expect(new Set(listed)).toEqual(new Set(originals));
});

it('keeps a cursor right when the window would roll on and a listed run moves back in time', async () => {
  const { runs } = await lens.report([1, 2, 3, 4].map((n) => started(`r${n}`, { at: `2026-05-25T0${n}:00Z` })));
  const pages = await pagesOf(lens, { limit: 2, since: { last: '12h' } }, () => {
    lens.clock.now += 86_400_000;
    return lens.report([started('r4', { at: '2026-05-25T00:30Z' })]);
  });
  expect(uuidsOf(pages)).toEqual([runs.r4, runs.r3, runs.r2, runs.r1]);
});

it('gives the hours within a day oldest first, whatever their size', async () => {
  await lens.report([1, 2, 2, 3, 3, 3].map((hour, n) => started(`r${n}`, { at: `2026-05-24T0${hour}:00Z` })));
  const { groups } = await lens.list({ groupBy: ['day', 'hour'] });
  expect(groups.map(({ count }: any) => count)).toEqual([1, 2, 3]);
});

it('finds the three of a hundred running that are on their fortieth attempt', async () => {
  const { runs } = await lens.report(
    Array.from({ length: 100 }, (_, n) => [
      started(`r${n}`),
      event(`r${n}`, 'StepStarted', { step: 'call', attempt: n < 3 ? 40 : 1 }),
    ]).flat(),
  );
  expect((await lens.list({ status: 'running', countOnly: true })).total).toBe(100);
  expect(new Set(uuidsOf([await lens.list({ condition: 'retrying' })]))).toEqual(new Set([runs.r0, runs.r1, runs.r2]));
});

it("does not let today's rerun hide yesterday's failure", async () => {
  const today = { runAttempt: 2, at: '2026-05-25T08:00Z' };
  await lens.report([
    ...failedRun('a', { message: 'disk is full' }),
    started('a', today),
    event('a', 'RunFinished', { ...today, status: 'Completed' }),
  ]);
  const yesterday = { status: 'Failed', since: { calendar: 'day', offset: -1 } };
  expect(await lens.list(yesterday)).toMatchObject({
    total: 0,
    hints: [expect.stringMatching(/^1 .*rerun to success.*anyAttempt/)],
  });
  expect((await lens.list({ ...yesterday, anyAttempt: true })).items).toMatchObject([
    { attempt: 1, failure: 'build: disk is full' },
  ]);
  expect(await lens.get('a')).toMatchObject({
    status: 'Completed',
    failureReason: null,
    otherAttempts: [{ attempt: 1, status: 'Failed' }],
  });
});

it('counts other kinds of failure, and runs without a team, in its hints', async () => {
  await lens.report([
    started('a', { entity: 'api', team: 'red' }),
    event('a', 'RunFinished', { status: 'Timeout' }),
    ...failedRun('b', { entity: 'web' }),
  ]);
  expect((await lens.list({ status: 'Failed', team: 'red' })).hints).toEqual([
    expect.stringMatching(/^1 .*no team/),
    expect.stringMatching(/^1 .*Timeout/),
  ]);
});

it('keeps the statuses of the first page on the later ones', async () => {
  await lens.report(['a', 'b', 'c', 'd'].map((run, i) => started(run, { at: iso(Date.parse(AT) - i * 1000) })));
  await lens.report([...failedRun('x'), ...failedRun('y'), ...failedRun('z')]);
  const failOne = (runs: string[]) => () => {
    lens.clock.now++;
    return lens.report([event(runs.pop()!, 'RunFinished', { status: 'Failed' })]);
  };
  const groups = await pagesOf(lens, { groupBy: 'status', limit: 1 }, failOne(['a']));
  expect(groups.flatMap((page) => page.groups)).toEqual([
    { key: 'Running', count: 4 },
    { key: 'Failed', count: 3 },
  ]);
  const rows = (await pagesOf(lens, { status: 'Running', limit: 2 }, failOne(['d']))).flatMap(({ items }) => items);
  expect(rows.map(({ status, failure }) => [status, failure])).toEqual(
    Array.from({ length: 3 }, () => ['Running', null]),
  );
});
