import { afterAll, beforeAll, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { event, iso, started } from './fixtures.js';

const START = Date.parse('2026-04-01T00:00Z');
const MINUTE = 60_000;
/** Seven runs share each minute, so that ties lie across the borders of blocks. */
const timeOf = (n: number) => START + Math.floor(n / 7) * MINUTE;
const ENDINGS = ['Completed', 'Failed', 'Timeout', 'Cancelled'];
const USERS = ['admin', 'ann', 'bob'];

/** One attempt, as plain data. */
interface Row {
  run: string;
  uuid?: string;
  attempt: number;
  latest: boolean;
  status: string;
  started: number;
  finished?: number;
  process?: string;
  entity?: string;
  branch?: string;
}
type Query = Record<string, any>;

let lens: Lens;
const rows: Row[] = [];
const teamOf: Record<string, string> = { api: 'red', web: 'blue', etl: 'red' };
const sees: Record<string, (entity?: string) => boolean> = {
  admin: () => true,
  ann: (entity) => teamOf[entity!] === 'red',
  bob: (entity) => entity === 'web',
};

const draws = fc.sample(fc.noBias(fc.nat()), { seed: 11, numRuns: 9973 });
let drawn = 0;
const below = (bound: number) => draws[drawn++ % draws.length]! % bound;
const pick = <Value>(values: Value[]) => values[below(values.length)]!;
const sometimes = <Value>(value: Value) => (below(3) === 0 ? value : undefined);

const entities = () =>
  Object.entries(teamOf).map(([slug, team]) => ({ kind: 'Entity', resource: 'services', slug, team }));
const binding = (user: string, scope: string) => ({ kind: 'RoleBinding', slug: user, role: 'viewer', user, scope });

function start(row: Row) {
  const { run, process, entity, branch, attempt: runAttempt } = row;
  return started(run, { process, entity, labels: { branch }, runAttempt, at: iso(row.started) });
}

function describeRun(row: Row) {
  row.process = pick(['deploy', 'test']);
  row.entity = pick([...Object.keys(teamOf), undefined]);
  row.branch = pick(['main', 'dev']);
  return start(row);
}

function finish(row: Row) {
  row.status = pick(ENDINGS);
  row.finished = (row.finished ?? row.started) + (1 + below(3000)) * MINUTE;
  return event(row.run, 'RunFinished', { status: row.status, runAttempt: row.attempt, at: iso(row.finished) });
}

function add(time: number) {
  const row: Row = { run: `r${rows.length}`, attempt: 1, latest: true, status: 'Running', started: time };
  rows.push(row);
  if (below(20) === 0) return [event(row.run, 'StepStarted', { step: 'build', at: iso(time) })];
  return below(5) === 0 ? [describeRun(row), finish(row)] : [describeRun(row)];
}

/** Gives a run its entity late, an earlier start, a rerun or a new ending. */
function change(row: Row) {
  if (!row.latest) return [];
  if (!row.process) return [describeRun(row)];
  const kind = below(3);
  if (kind === 0) return [finish(row)];
  if (kind === 1) return [start(Object.assign(row, { started: row.started - below(5000) * MINUTE }))];
  row.latest = false;
  const time = row.started + below(2000) * MINUTE;
  rows.push({ ...row, attempt: row.attempt + 1, latest: true, status: 'Running', started: time, finished: undefined });
  return [start(rows.at(-1)!)];
}

async function send(events: object[]) {
  lens.clock.now += 1000;
  const { runs } = await lens.report(events);
  for (const row of rows) row.uuid ??= runs[row.run];
}

const growTo = (size: number) =>
  send(Array.from({ length: size - rows.length }, () => add(timeOf(rows.length))).flat());

/** Changes rows at the borders of blocks and anywhere else, and adds runs that are long past. */
function churn() {
  const borders = rows.filter((_, id) => (id + 1) % 1024 < 2);
  const changed = [...borders, ...Array.from({ length: 200 }, () => pick(rows))];
  return send([
    ...changed.flatMap(change),
    ...Array.from({ length: 20 }, () => add(timeOf(below(2000) - 1000))).flat(),
  ]);
}

function matching(query: Query, user: string): Row[] {
  const [from, to] = [Date.parse(query.since ?? '2000'), Date.parse(query.until ?? '2100')];
  const time = (row: Row) => (query.timeField === 'finished' ? row.finished : row.started) ?? NaN;
  return rows
    .filter(
      (row) =>
        sees[user]!(row.entity) &&
        (query.anyAttempt || row.latest) &&
        (query.status?.includes(row.status) ?? true) &&
        (!query.process || query.process === row.process) &&
        (!query.team || query.team === teamOf[row.entity!]) &&
        (!query.labels || query.labels.branch === row.branch) &&
        time(row) >= from &&
        time(row) < to,
    )
    .toSorted(
      (a, b) => time(b) - time(a) || Number(b.uuid! > a.uuid!) - Number(b.uuid! < a.uuid!) || b.attempt - a.attempt,
    );
}

const KEYS: Record<string, (row: Row, query: Query) => string | undefined> = {
  status: (row) => row.status,
  process: (row) => row.process,
  entity: (row) => row.entity,
  team: (row) => teamOf[row.entity!],
  'labels.branch': (row) => row.branch,
  day: (row, { timeField }) => iso(timeField === 'finished' ? row.finished! : row.started).slice(0, 10),
};
const idsOf = (items: { uuid?: string; attempt: number }[]) => items.map(({ uuid, attempt }) => `${uuid} ${attempt}`);

async function compare(query: Query, user: string) {
  const expected = matching(query, user);
  const offset = below(expected.length + 1);
  const first = await lens.list({ ...query, offset, limit: 10 }, user);
  const second = first.hasMore ? await lens.list({ cursor: first.nextCursor, limit: 10 }, user) : { items: [] };
  expect([first.total, idsOf([...first.items, ...second.items])]).toEqual([
    expected.length,
    idsOf(expected.slice(offset, offset + 20)),
  ]);

  const groupBy = [...new Set([pick(Object.keys(KEYS)), pick(Object.keys(KEYS))])].slice(below(2) - 2);
  const counts: Record<string, number> = {};
  for (const row of expected) {
    const key = groupBy.map((name) => KEYS[name]!(row, query)).join();
    counts[key] = (counts[key] ?? 0) + 1;
  }
  const { groups } = await lens.list({ ...query, groupBy, limit: 500, maxBytes: 100_000 }, user);
  expect(Object.fromEntries(groups.map(({ key, count }: any) => [[key].flat().join(), count]))).toEqual(counts);
}

async function check() {
  for (const user of USERS) {
    await compare({ anyAttempt: true }, user);
    for (let i = 0; i < 3; i++) {
      const from = timeOf(below(rows.length));
      const query = {
        status: sometimes([pick(ENDINGS), pick(['Running', 'Failed'])]),
        process: sometimes('deploy'),
        team: user === 'admin' ? sometimes('red') : undefined,
        labels: sometimes({ branch: 'main' }),
        anyAttempt: sometimes(true),
        timeField: sometimes('finished'),
        since: sometimes(iso(from)),
        until: sometimes(iso(from + (1 + below(900)) * MINUTE)),
      };
      await compare(query, user);
    }
  }
}

beforeAll(async () => {
  lens = await openInstance();
  await lens.apply(
    ...['red', 'blue'].map((slug) => ({ kind: 'Team', slug })),
    { kind: 'User', slug: 'ann', teams: ['red'] },
    { kind: 'User', slug: 'bob' },
    { kind: 'Resource', slug: 'services' },
    ...entities(),
    binding('ann', 'ownTeam'),
    binding('bob', 'services/web'),
  );
});
afterAll(() => lens.close());

it('answers as a plain filter does while the table grows, its rows and the bindings change, and it restarts', async () => {
  // A new table has room for 16 blocks of 1,024 rows.
  for (const size of [1023, 1024, 1025, 16_384, 16_385]) {
    await growTo(size);
    await check();
    if (size !== 1025 && size !== 16_385) continue;
    await churn();
    await check();
  }

  teamOf.web = 'red';
  teamOf.etl = 'blue';
  sees.bob = (entity) => entity === 'api';
  await lens.apply(...entities(), binding('bob', 'services/api'));
  await check();

  await lens.restart();
  await check();
  await churn();
  await growTo(17 * 1024 + 1);
  await check();
  await lens.restart();
  await check();

  const expected = matching({}, 'admin');
  const pages = [await lens.list({ limit: 500, offset: expected.length - 2000, maxBytes: 1_000_000 })];
  while (pages.at(-1).hasMore) {
    await churn();
    pages.push(await lens.list({ cursor: pages.at(-1).nextCursor, limit: 500, maxBytes: 1_000_000 }));
  }
  expect(idsOf(pages.flatMap(({ items }) => items))).toEqual(idsOf(expected.slice(-2000)));
});
