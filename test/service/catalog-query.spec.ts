import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

const TEAMS = ['red', 'blue', 'green'];
const WORDS = ['Go', 'go', 'golang', 'Rust', 'Ärger', '50%_off', ''];
const DATES = ['2025-12-31', '2026-01-01', '2026-01-01T00:00:00Z', '2026-01-01T00:30:00+01:00', '2026-03-01T12:00:00Z'];
const VALUES: Record<string, fc.Arbitrary<any>> = {
  team: fc.constantFrom(...TEAMS),
  status: fc.constantFrom('live', 'Live', 'frozen'),
  'properties.language': fc.constantFrom(...WORDS.slice(0, -1)),
  'properties.replicas': fc.constantFrom(-1, 0, 2, 2.5, 10, 100),
  'properties.public': fc.boolean(),
  'properties.tier': fc.constantFrom('gold', 'silver'),
  'properties.since': fc.constantFrom(...DATES),
  'properties.tags': fc.constantFrom('a', 'B', 'b', 'ab'),
};
const EQUAL = ['eq', 'ne', 'in', 'isEmpty', 'isNotEmpty'];
const TEXT = [...EQUAL, 'contains', 'containsAny'];
const ORDERED = [...EQUAL, 'gt', 'gte', 'lt', 'lte', 'between'];
const OPS: Record<string, string[]> = {
  team: TEXT,
  status: TEXT,
  'properties.language': TEXT,
  'properties.replicas': ORDERED,
  'properties.public': EQUAL,
  'properties.tier': EQUAL,
  'properties.since': ORDERED,
  'properties.tags': ['contains', 'containsAny', 'isEmpty', 'isNotEmpty'],
};

const properties = fc.record(
  {
    language: fc.constantFrom(...WORDS),
    replicas: VALUES['properties.replicas']!,
    public: fc.boolean(),
    tier: VALUES['properties.tier']!,
    since: VALUES['properties.since']!,
    tags: fc.array(VALUES['properties.tags']!, { maxLength: 3 }),
  },
  { requiredKeys: [], noNullPrototype: true },
);
const ENTITIES = fc
  .sample(fc.record({ team: VALUES.team!, status: VALUES.status!, properties }, { requiredKeys: ['properties'] }), {
    seed: 5,
    numRuns: 300,
  })
  .map((own, i) => ({ kind: 'Entity', resource: 'services', slug: `s${String(i).padStart(3, '0')}`, ...own }));

const condition = fc.constantFrom(...Object.keys(OPS)).chain((field) =>
  fc.constantFrom(...OPS[field]!).chain((op): fc.Arbitrary<object> => {
    if (op.startsWith('is')) return fc.constant({ field, op });
    const lengths = op === 'between' ? { minLength: 2, maxLength: 2 } : { minLength: 1, maxLength: 3 };
    const one = VALUES[field]!;
    return (['in', 'containsAny', 'between'].includes(op) ? fc.array(one, lengths) : one).map((value) => ({
      field,
      op,
      value,
    }));
  }),
);
const tree = (levels: number): fc.Arbitrary<any> =>
  levels === 0
    ? condition
    : fc.oneof(
        condition,
        ...['and', 'or'].map((word) =>
          fc.array(tree(levels - 1), { minLength: 1, maxLength: 2 }).map((parts) => ({ [word]: parts })),
        ),
      );

const read = (entity: any, field: string) => field.split('.').reduce((value, key) => value[key], entity) ?? null;

function holds(entity: any, where: any): boolean {
  if (where.and) return where.and.every((part: any) => holds(entity, part));
  if (where.or) return where.or.some((part: any) => holds(entity, part));
  const { field, op } = where;
  const raw = read(entity, field);
  if (op.startsWith('is')) return (raw === null || raw.length === 0) === (op === 'isEmpty');
  if (raw === null) return op === 'ne';
  const plain = (value: any): any =>
    Array.isArray(value)
      ? value.map(plain)
      : field === 'properties.since'
        ? Date.parse(value)
        : (value.toLowerCase?.() ?? value);
  const [own, value] = [plain(raw), plain(where.value)];
  const tests: Record<string, () => boolean> = {
    eq: () => own === value,
    ne: () => own !== value,
    in: () => value.includes(own),
    gt: () => own > value,
    gte: () => own >= value,
    lt: () => own < value,
    lte: () => own <= value,
    between: () => own >= value[0] && own <= value[1],
    contains: () => own.includes(value),
    containsAny: () => value.some((one: any) => own.includes(one)),
  };
  return tests[op]!();
}

let lens: Lens;
const query = (body: object, as?: string) =>
  lens.call('query_catalog', { body: { resource: 'services', ...body } }, as);

beforeAll(async () => {
  lens = await openInstance();
  const declared = {
    language: { type: 'string' },
    replicas: { type: 'number' },
    public: { type: 'boolean' },
    tier: { type: 'enum', values: ['gold', 'silver'] },
    since: { type: 'date' },
    tags: { type: 'list' },
  };
  await lens.apply(
    ...TEAMS.map((slug) => ({ kind: 'Team', slug })),
    { kind: 'User', slug: 'ann', teams: ['red'] },
    { kind: 'RoleBinding', slug: 'all', role: 'viewer', user: 'ann' },
    { kind: 'Resource', slug: 'services', properties: declared },
    ...ENTITIES.toReversed(),
  );
});
afterAll(() => lens.close());

describe('query_catalog', () => {
  it('gives the rows, pages, count and groups that a naive reading of a random tree gives', async () => {
    let telling = 0;
    const property = fc.asyncProperty(
      tree(4),
      fc.constantFrom('team', 'properties.replicas', 'properties.tags'),
      async (where, groupBy) => {
        const expected = ENTITIES.filter((entity) => holds(entity, where));
        if (expected.length > 0 && expected.length < ENTITIES.length) telling++;
        const slugs: string[] = [];
        for (let page: any; page?.hasMore !== false; slugs.push(...page.items.map(({ slug }: any) => slug))) {
          page = await query({ where, fields: ['slug'], limit: 120, cursor: page?.nextCursor });
        }
        expect(slugs).toEqual(expected.map(({ slug }) => slug));
        expect(await query({ where, countOnly: true })).toEqual({ total: expected.length });
        const counts = new Map();
        for (const entity of expected) {
          const keys = [read(entity, groupBy)].flat();
          for (const key of new Set(keys.length > 0 ? keys : [null])) counts.set(key, (counts.get(key) ?? 0) + 1);
        }
        expect(new Map((await query({ where, groupBy })).groups.map(({ key, count }: any) => [key, count]))).toEqual(
          counts,
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 400 });
    expect(telling).toBeGreaterThan(250);
  });

  it('reads a context, and values as an agent spells them', async () => {
    const where = {
      and: [
        { field: 'Team', op: 'IN', value: { context: 'myTeams' } },
        { field: 'properties.replicas', op: 'gte', value: '10' },
      ],
    };
    const total = ENTITIES.filter(({ team, properties: own }) => team === 'red' && own.replicas >= 10).length;
    expect(await query({ where, countOnly: true }, 'ann')).toEqual({ total });
  });

  const any = { field: 'slug', op: 'isEmpty' };
  it.each([
    [{ field: 'properties.langauge', op: 'eq', value: 'go' }, 'properties.language'],
    [{ field: 'properties.public', op: 'gt', value: true }, 'eq, ne, in'],
    [{ field: 'properties.replicas', op: 'eq', value: 'many' }, 'a number'],
    [{ field: 'properties.since', op: 'lt', value: '01/02/2026' }, 'ISO'],
    [{ field: 'properties.tier', op: 'eq', value: 'bronze' }, 'gold, silver'],
    [{ or: Array(21).fill(any) }, '20 conditions'],
    [{ or: [{ or: [{ or: [{ or: [{ or: [any] }] }] }] }] }, '4 levels'],
  ])('refuses %j', async (where, words) => {
    const { status, message, hint } = await refusalOf(query({ where }));
    expect([status, `${message} ${hint}`]).toEqual([400, expect.stringContaining(words)]);
  });
});
