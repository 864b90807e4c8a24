import { afterAll, beforeAll, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { event, iso, pagesOf, started } from './fixtures.js';

const START = Date.parse('2026-05-01T00:00Z');
const HOUR = 3_600_000;
const FAILED = ['Failed', 'Timeout', 'Partially Completed'];
const ENTITIES = [
  { resource: 'services', slug: 'api', team: 'red' },
  { resource: 'services', slug: 'web', team: 'blue' },
  { resource: 'jobs', slug: 'etl', team: 'red' },
  { resource: 'jobs', slug: 'orphan' },
];
const VALUES = {
  status: ['Running', 'Completed', 'Cancelled', ...FAILED],
  process: ['deploy', 'deploy-eu', 'test'],
  entity: ENTITIES.map(({ slug }) => slug),
  resource: ['services', 'jobs'],
  team: ['red', 'blue'],
  initiator: ['ann', 'bob'],
  source: ['report', 'exec'],
};
const pick = <Value>(values: Value[]) => fc.constantFrom(...values);
const maybe = <Value>(values: fc.Arbitrary<Value>) => fc.oneof(fc.constant(undefined), values);
const rarely = <Value>(values: fc.Arbitrary<Value>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, values);

const plans = fc.record({
  process: pick(VALUES.process),
  entity: pick([...ENTITIES, undefined]),
  initiator: pick([...VALUES.initiator, undefined]),
  source: pick(VALUES.source),
  branch: pick(['main', 'dev', undefined]),
  attempts: fc.array(fc.record({ hour: fc.nat(400), seconds: fc.nat(9000), status: pick(VALUES.status) }), {
    minLength: 1,
    maxLength: 2,
  }),
});

let lens: Lens;
/** One plain record for each attempt. */
const rows: Record<string, any>[] = [];

beforeAll(async () => {
  lens = await openInstance();
  await lens.apply(
    ...VALUES.team.map((slug) => ({ kind: 'Team', slug })),
    ...VALUES.resource.map((slug) => ({ kind: 'Resource', slug })),
    ...ENTITIES.map((entity) => ({ kind: 'Entity', ...entity })),
  );
  const events = fc
    .sample(fc.noBias(plans), { seed: 5, numRuns: 2200 })
    .flatMap(({ entity, branch, attempts, ...facts }, n) =>
      attempts.flatMap(({ hour, seconds, status }, i) => {
        const [run, runAttempt, from] = [`r${n}`, i + 1, START + hour * HOUR];
        const to = status === 'Running' ? undefined : from + seconds * 1000;
        const latest = runAttempt === attempts.length;
        rows.push({
          ...facts,
          ...entity,
          entity: entity?.slug,
          'labels.branch': branch,
          run,
          runAttempt,
          latest,
          status,
          started: from,
          finished: to,
        });
        return [
          started(run, {
            ...facts,
            entity: entity?.slug,
            labels: { branch: branch ?? null },
            runAttempt,
            at: iso(from),
          }),
          ...(to === undefined ? [] : [event(run, 'RunFinished', { status, runAttempt, at: iso(to) })]),
        ];
      }),
    );
  const { runs } = await lens.report(events);
  for (const row of rows) row.uuid = runs[row.run];
  await lens.restart();
});
afterAll(() => lens.close());

const some = (values: string[]) => rarely(fc.subarray(values, { minLength: 1 }));
const queries = fc.record({
  ...Object.fromEntries(Object.entries(VALUES).map(([name, values]) => [name, some(values)])),
  process: some([...VALUES.process, 'deploy*']),
  labels: rarely(fc.record({ branch: pick(['main', 'dev']) })),
  anyAttempt: fc.boolean(),
  timeField: pick(['started', 'finished']),
  since: maybe(fc.nat(199).map((hour) => iso(START + hour * HOUR))),
  until: maybe(fc.nat(200).map((hour) => iso(START + (200 + hour) * HOUR))),
});

function matching(query: Record<string, any>) {
  const fits = (wanted: string, value?: string) =>
    wanted.endsWith('*') ? value?.startsWith(wanted.slice(0, -1)) : wanted === value;
  const [from, to] = [Date.parse(query.since ?? '2000'), Date.parse(query.until ?? '2100')];
  return rows.filter(
    (row) =>
      Object.keys(VALUES).every((name) => query[name]?.some((wanted: string) => fits(wanted, row[name])) ?? true) &&
      (!query.labels || query.labels.branch === row['labels.branch']) &&
      (query.anyAttempt || row.latest) &&
      row[query.timeField] >= from &&
      row[query.timeField] < to,
  );
}

function metricsOf(members: typeof rows) {
  const judged = members.filter(({ status }) => status === 'Completed' || FAILED.includes(status));
  const durations = judged.map((row) => row.finished - row.started).toSorted((a, b) => a - b);
  const percentile = (percent: number) => durations.find((_, i) => (i + 1) * 100 >= percent * durations.length) ?? null;
  const rate = judged.filter(({ status }) => status !== 'Completed').length / judged.length;
  return {
    failureRate: judged.length > 0 ? Number(rate.toPrecision(4)) : null,
    p50DurationMs: percentile(50),
    p95DurationMs: percentile(95),
  };
}

it('lists each matching run once, newest first, by cursor and by offset alike', async () => {
  const property = fc.asyncProperty(
    queries,
    fc.integer({ min: 60, max: 500 }),
    fc.nat(700),
    async (query, limit, offset) => {
      const expected = matching(query)
        .toSorted(
          (a, b) =>
            b[query.timeField] - a[query.timeField] ||
            Number(b.uuid > a.uuid) - Number(b.uuid < a.uuid) ||
            b.runAttempt - a.runAttempt,
        )
        .map((row) => [row.uuid, row.runAttempt, row.status, row.entity, row.team, iso(row.started)].join());
      const shown = ({ items }: any) =>
        items.map((row: any) => [row.uuid, row.attempt, row.status, row.entity, row.team, row.startedAt].join());
      const pages = await pagesOf(lens, { ...query, limit, maxBytes: 100_000 });
      expect(pages.flatMap(shown)).toEqual(expected);
      expect(pages.map(({ total }) => total)).toEqual(pages.map(() => expected.length));
      const page = await lens.list({ ...query, limit: 30, offset });
      expect(shown(page)).toEqual(expected.slice(offset, offset + 30));
      expect(page.hasMore).toBe(offset + 30 < expected.length);
      const { total, metrics } = await lens.list({ ...query, countOnly: true, metrics: true });
      expect([total, metrics]).toEqual([expected.length, metricsOf(matching(query))]);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 50 });
});

it('groups by one or two names, with metrics, in order and without loss across pages', async () => {
  const names = fc.shuffledSubarray(
    ['status', 'process', 'entity', 'team', 'initiator', 'source', 'labels.branch', 'day'],
    { minLength: 1, maxLength: 2 },
  );
  const property = fc.asyncProperty(queries, names, fc.integer({ min: 4, max: 40 }), async (query, groupBy, limit) => {
    const members = new Map<string, typeof rows>();
    for (const row of matching(query)) {
      const parts = groupBy.map((name) =>
        name === 'day' ? iso(row[query.timeField]).slice(0, 10) : (row[name] ?? null),
      );
      const key = JSON.stringify(parts.length === 1 ? parts[0] : parts);
      if (!members.get(key)?.push(row)) members.set(key, [row]);
    }
    const body = { ...query, groupBy, limit, metrics: true };
    const pages = await pagesOf(lens, body);
    const groups = pages.flatMap((page) => page.groups);
    expect([groups.length, pages[0].total, pages[0].runs]).toEqual([
      members.size,
      members.size,
      matching(query).length,
    ]);
    expect(Object.fromEntries(groups.map(({ key, ...rest }) => [JSON.stringify(key), rest]))).toEqual(
      Object.fromEntries([...members].map(([key, own]) => [key, { count: own.length, ...metricsOf(own) }])),
    );
    const ranks = groups.map(({ key, count }) =>
      groupBy.includes('day') ? Date.parse([key].flat()[groupBy.indexOf('day')]) : -count,
    );
    expect(ranks).toEqual(ranks.toSorted((a, b) => a - b));
    expect((await lens.list({ ...body, offset: 3 })).groups).toEqual(groups.slice(3, 3 + limit));
  });
  await fc.assert(property, { seed: 7, numRuns: 80 });
});
