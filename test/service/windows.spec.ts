import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, iso, pagesOf, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

/** Every offset and every change of offset below lies on a quarter of an hour. */
const STEP = 900_000;
const HOUR = 4 * STEP;
const DAY = 24 * HOUR;

/** Days on which each zone's clocks changed. */
const ZONES: [zone: string, ...days: string[]][] = [
  ['UTC', '2024-02-29', '2024-12-31'],
  ['America/Chicago', '2024-03-10', '2024-11-03'],
  ['Europe/Berlin', '2024-03-31', '2024-10-27'],
  ['America/St_Johns', '2024-03-10', '2024-11-03'],
  ['Asia/Kathmandu', '2024-01-01', '2024-07-01'],
  ['Pacific/Chatham', '2024-04-07', '2024-09-29'],
  ['Australia/Lord_Howe', '2024-04-07', '2024-10-06'],
  ['America/Sao_Paulo', '2018-02-18', '2018-11-04'],
  ['America/Santiago', '2022-04-03', '2022-09-11'],
  ['Asia/Beirut', '2024-03-31', '2024-10-27'],
  ['America/Havana', '2020-03-08', '2020-11-01'],
];

/** Calendar arithmetic by looking at the zone's clock every quarter of an hour. */
function oracleOf(timeZone: string) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  const readings = new Map<number, number>();
  const wall = (at: number) => {
    const tick = at - (at % STEP);
    if (!readings.has(tick)) readings.set(tick, Date.parse(`${format.format(tick).replace(' ', 'T')}Z`));
    return readings.get(tick)! + (at % STEP);
  };
  const firstShowing = (reading: number) => {
    let at = reading - 15 * HOUR;
    while (wall(at) < reading) at += STEP;
    return at;
  };
  const hourKey = (at: number) => {
    const offset = wall(at) - at;
    return `${iso(wall(at)).slice(0, 13)}:00${offset < 0 ? '-' : '+'}${iso(Math.abs(offset)).slice(11, 16)}`;
  };
  const start = (now: number, unit: string, n: number) => {
    if (unit === 'hour') {
      let at = now - (now % STEP);
      const begins = () => hourKey(at) !== hourKey(at - STEP);
      while (!begins()) at -= STEP;
      for (let left = Math.abs(n); left > 0; left -= Number(begins())) at += Math.sign(n) * STEP;
      return at;
    }
    const date = new Date(wall(now));
    const [y, m, d] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
    const midnights: Record<string, number> = {
      day: Date.UTC(y, m, d + n),
      week: Date.UTC(y, m, d - ((date.getUTCDay() + 6) % 7) + 7 * n),
      month: Date.UTC(y, m + n),
      quarter: Date.UTC(y, m - (m % 3) + 3 * n),
      year: Date.UTC(y + n, 0),
    };
    return firstShowing(midnights[unit]!);
  };
  const dayKey = (at: number) => iso(wall(at)).slice(0, 10);
  const keys = {
    hour: hourKey,
    day: dayKey,
    week: (at: number) => dayKey(start(at, 'week', 0)),
    month: (at: number) => dayKey(at).slice(0, 7),
  };
  return { firstShowing, start, keys };
}

const startRuns = (times: number[]) => lens.report(times.map((at, i) => started(`r${i}`, { at: iso(at) })));

describe.each(ZONES)('in %s', (timezone, ...days) => {
  const oracle = oracleOf(timezone);
  const midnights = days.map((day) => Date.parse(day));
  const times = midnights.flatMap((midnight) =>
    Array.from({ length: 200 }, (_, i) => oracle.firstShowing(midnight) + (i - 80) * STEP - Number(i % 3 === 0)),
  );
  const near = fc
    .tuple(
      fc.constantFrom(...midnights),
      fc.oneof(fc.integer({ min: -8, max: 24 }), fc.integer({ min: -200, max: 200 })),
    )
    .map(([midnight, steps]) => midnight + steps * STEP);
  const nows = fc.tuple(near, fc.constantFrom(0, -1, 61_234)).map(([at, ms]) => oracle.firstShowing(at) + ms);

  /** A bound, with the span that it names at a given time. */
  type Bound = [given: unknown, span: (now: number) => [number, number]];
  const bounds = fc.oneof(
    ...[['hour'], ['day'], ['week', 'month', 'quarter', 'year']].map((units) =>
      fc
        .tuple(fc.constantFrom(...units), fc.integer({ min: -3, max: 1 }), fc.constantFrom(1, 1, 1, 5, 70))
        .map(([calendar, n, scale]): Bound => {
          const offset = n * (calendar === 'hour' ? scale : Math.min(scale, 5));
          return [
            { calendar, offset },
            (now) => [oracle.start(now, calendar, offset), oracle.start(now, calendar, offset + 1)],
          ];
        }),
    ),
    fc
      .tuple(
        fc.integer({ min: 1, max: 90 }),
        fc.constantFrom(...Object.entries({ s: 1000, m: 60_000, h: HOUR, d: DAY, w: 7 * DAY })),
      )
      .map(([n, [unit, ms]]): Bound => [{ last: n + unit }, (now) => [now - n * ms, now]]),
    near.map((at): Bound => [iso(at).slice(0, 10), () => [oracle.firstShowing(at - (at % DAY)), Infinity]]),
    near.map((at): Bound => [iso(at).slice(0, 16), () => [oracle.firstShowing(at), Infinity]]),
    near.map((at): Bound => [`${iso(at).slice(0, 19)}-03:30`, () => [at + 3.5 * HOUR, Infinity]]),
  );

  it('windows and time groups agree with the wall clock', async () => {
    await startRuns(times);
    const property = fc.asyncProperty(
      nows,
      bounds,
      fc.option(bounds, { freq: 2 }),
      fc.constantFrom('hour', 'day', 'day', 'week', 'month'),
      async (now, [since, span], until, groupBy) => {
        lens.clock.now = now;
        const [from, to] = [span(now)[0], until ? until[1](now)[0] : span(now)[1]];
        const body = { since, until: until?.[0], timezone, groupBy };
        if (from >= to) return expect((await refusalOf(lens.list(body))).message).toMatch(/is empty/);
        const counts = new Map<string, number>();
        for (const at of times.filter((time) => time >= from && time < to)) {
          const key = oracle.keys[groupBy](at);
          counts.set(key, (counts.get(key) ?? 0) + 1);
        }
        const pages = await pagesOf(lens, body);
        expect(pages[0].window).toEqual({ from: iso(from), to: to === Infinity ? null : iso(to), timezone });
        expect(pages.flatMap(({ groups }) => groups)).toEqual([...counts].map(([key, count]) => ({ key, count })));
      },
    );
    await fc.assert(property, { seed: 11, numRuns: 120 });
  });
});

it('counts back through an hour that a clock change cut short, at any minute of the present one', async () => {
  for (const now of ['2024-10-06T03:10+11:00', '2024-10-06T03:50+11:00']) {
    lens.clock.now = Date.parse(now);
    const { window } = await lens.list({ since: { calendar: 'hour', offset: -1 }, timezone: 'Australia/Lord_Howe' });
    expect([window.from, window.to]).toEqual(['2024-10-05T15:30:00.000Z', '2024-10-05T16:00:00.000Z']);
  }
});

it('puts a late evening in UTC on the next day in Tokyo', async () => {
  await startRuns([Date.parse('2026-05-24T23:30Z')]);
  expect((await lens.list({ groupBy: 'day', timezone: 'Asia/Tokyo' })).groups).toEqual([
    { key: '2026-05-25', count: 1 },
  ]);
});

it('gives Chicago days of 23 and 25 hours, and two hours at 01:00 in November', async () => {
  await startRuns(
    ['2024-03-09', '2024-11-02'].flatMap((day) => Array.from({ length: 72 }, (_, i) => Date.parse(day) + i * HOUR)),
  );
  const hoursBefore = async (now: string) => {
    lens.clock.now = Date.parse(now);
    const { groups } = await lens.list({
      since: { calendar: 'day', offset: -1 },
      timezone: 'America/Chicago',
      groupBy: 'hour',
    });
    return groups.map(({ key }: any) => key);
  };
  expect(await hoursBefore('2024-03-11T18:00Z')).toHaveLength(23);
  const autumn = await hoursBefore('2024-11-04T18:00Z');
  expect(autumn).toHaveLength(25);
  expect(autumn.slice(1, 3)).toEqual(['2024-11-03T01:00-05:00', '2024-11-03T01:00-06:00']);
});

it.each([
  { timezone: 'Europe/Berlim' },
  { timezone: 'CST' },
  { since: '2026-02-30' },
  { since: { last: '0h' } },
  { since: {} },
])('refuses the window %j', async (body) => expect((await refusalOf(lens.list(body))).status).toBe(400));
