import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, failedRun } from './fixtures.js';

const service = (slug: string, fields: object = {}) => ({
  kind: 'Entity',
  resource: 'services',
  slug,
  team: 'red',
  ...fields,
});
const uses = (...slugs: string[]) => ({ relations: slugs.map((to) => ({ type: 'uses', to })) });

let lens: Lens;
eachWithLens((own) =>
  (lens = own).apply(
    ...['red', 'blue'].map((slug) => ({ kind: 'Team', slug })),
    { kind: 'User', slug: 'ann', teams: ['red'] },
    { kind: 'RoleBinding', slug: 'ann', user: 'ann', role: 'admin', scope: 'ownTeam' },
    { kind: 'Resource', slug: 'services', properties: { notes: { type: 'string' } } },
  ),
);

describe('search_catalog', () => {
  const found = async (query: string) =>
    (await lens.call('search_catalog', { body: { query } })).items.map(({ slug }: any) => slug);

  it('ranks a whole name, a word, a prefix and a description in that order', async () => {
    await lens.apply(
      service('a', { description: 'Behind the gate' }),
      service('gateway'),
      service('api-gate'),
      service('gate'),
      service('other'),
    );
    expect(await found('GATE')).toEqual(['gate', 'api-gate', 'gateway', 'a']);
    expect(await found('gat api')).toEqual(['api-gate']);
  });

  it.each([
    ['Straßenkarte', 'STRASSEN'],
    ['Résumé parser', 'resume'],
    ['Платёжный шлюз', 'ШЛЮ'],
    ['ΟΔΟΣ', 'οδοσ'],
    ['決済ゲートウェイ', 'ゲート'],
    ['PaymentLedger', 'ledg'],
  ])('finds %s by %s', async (name, query) => {
    await lens.apply(service('it', { name }), service('other'));
    expect(await found(query)).toEqual(['it']);
  });
});

describe('get_entity_relation_graph', () => {
  const walk = (entity_uuid: string, body: object, as?: string) =>
    lens.call('get_entity_relation_graph', { entity_uuid, body }, as);
  const depths = ({ paths }: any) =>
    paths.map(({ entity, depth }: any) => `${entity.slice('services/'.length)} ${depth}`);

  it('gives a shortest path to each entity once, and passes through no hidden one', async () => {
    await lens.apply(
      service('a', uses('b', 'c')),
      service('b', uses('c', 'a')),
      service('c', { ...uses('d'), team: 'blue' }),
      service('d'),
    );
    expect(depths(await walk('a', { depth: 5, direction: 'outgoing' }))).toEqual(['b 1', 'c 1', 'd 2']);
    expect(depths(await walk('d', { depth: 5, direction: 'incoming' }))).toEqual(['c 1', 'a 2', 'b 2']);
    expect(depths(await walk('a', { depth: 5 }, 'ann'))).toEqual(['b 1']);
    expect(await walk('a', { limit: 1 })).toMatchObject({
      returned: 1,
      truncated: true,
      hints: [expect.stringContaining('limit')],
    });
  });
});

describe('an entity', () => {
  const report = (...checks: object[]) => lens.call('report_entity_checks', { entity_uuid: 'a', body: { checks } });

  it('is summed up with its latest checks, worst first, its relations and its runs', async () => {
    await lens.apply(service('a', { properties: { notes: 'long '.repeat(500) } }), service('b', uses('a')));
    await report(
      { name: 'dns', status: 'failed' },
      { name: 'old', status: 'failed' },
      { name: 'tls', status: 'warning' },
    );
    await report({ name: 'dns', status: 'passed' }, { name: 'old', status: 'removed' });
    await lens.report(failedRun('r', { entity: 'a', message: 'disk full' }));
    await lens.restart();
    expect(await lens.call('get_entity_summary', { entity_uuid: 'a' })).toMatchObject({
      properties: { notes: expect.stringMatching(/^.{100,200}$/) },
      checks: [
        { name: 'tls', status: 'warning' },
        { name: 'dns', status: 'passed' },
      ],
      relations: [{ type: 'uses', direction: 'incoming', entity: 'services/b' }],
      latestRuns: [{ status: 'Failed', failure: expect.stringContaining('disk full') }],
    });
  });

  it('is found by its failed checks', async () => {
    await lens.apply(service('a'), service('b'));
    await report({ name: 'dns', status: 'failed' }, { name: 'tls', status: 'passed' });
    const body = { where: { field: 'failedChecks', op: 'isNotEmpty' }, fields: ['failedChecks'] };
    expect((await lens.call('query_catalog', { body })).items).toMatchObject([{ slug: 'a', failedChecks: ['dns'] }]);
  });

  it('that a report brings back after its deletion goes to no team', async () => {
    await lens.apply(service('a', { team: 'blue' }));
    await lens.call('delete_definition', { kind: 'Entity', reference: 'a' });
    await lens.report(failedRun('r', { entity: 'services/a', team: 'red' }));
    expect((await lens.call('get_entity_summary', { entity_uuid: 'a' })).team).toBeNull();
  });

  it('is listed in a bare array, with page beside it only where that is cut', async () => {
    await lens.apply(service('b'), service('a'));
    const bodyOf = async (args: object) =>
      JSON.parse((await lens.tool('get_resource_entities', { resource_uuid: 'services', ...args })).content[0].text)
        .body;
    expect(await bodyOf({ limit: 1 })).toMatchObject({
      response: [{ slug: 'a' }],
      page: { total: 2, returned: 1, hasMore: true },
    });
    expect(Object.keys(await bodyOf({}))).toEqual(['response', 'error']);
  });
});

describe('a Backstage file', () => {
  const document = (kind: string, metadata: string, spec: string) =>
    `apiVersion: backstage.io/v1alpha1\nkind: ${kind}\nmetadata: ${metadata}\nspec: ${spec}\n`;
  const apply = (...documents: string[]) =>
    lens.call('apply_definitions', { body: { files: [{ name: 'catalog-info.yaml', text: documents.join('---\n') }] } });
  const FILE = [
    document(
      'Component',
      '{name: Shop, title: The shop, tags: [go]}',
      '{type: service, lifecycle: production, owner: sales, dependsOn: ["resource:db"], providesApis: [cart]}',
    ),
    document('Resource', '{name: db}', '{type: database, owner: "user:kim"}'),
    document('Group', '{name: sales}', '{type: team, children: [], members: [ann]}'),
    document('Location', '{name: more}', '{targets: [./more.yaml]}'),
  ];

  it('becomes entities, teams and relations, and changes nothing the second time', async () => {
    expect((await apply(...FILE)).hints).toEqual([
      expect.stringContaining('Location'),
      expect.stringContaining('apis/cart'),
    ]);
    expect(await lens.call('get_entity_summary', { entity_uuid: 'shop' }, 'ann')).toMatchObject({
      resource: 'components',
      name: 'The shop',
      team: 'sales',
      properties: { type: 'service', lifecycle: 'production', tags: ['go'] },
    });
    expect(await lens.call('get_entity_summary', { entity_uuid: 'db' })).toMatchObject({
      owner: 'kim',
      relations: [{ type: 'depends_on', direction: 'incoming', entity: 'components/shop' }],
    });
    expect((await lens.call('describe_me', {}, 'ann')).teams).toEqual(['red', 'sales']);
    expect(await apply(...FILE)).toMatchObject({ created: 0, updated: 0 });
  });

  it('gives the same dependants whichever side declares them, and its annotations to search', async () => {
    await apply(
      ...FILE.slice(0, 1),
      document('Resource', '{name: db, annotations: {pager/id: PX12}}', '{dependencyOf: ["component:reports"]}'),
      document('Component', '{name: reports}', '{}'),
    );
    const dependants = async (entity_uuid: string) =>
      (await lens.call('get_entity_relation_graph', { entity_uuid, body: { direction: 'incoming' } })).paths.map(
        ({ entity }: any) => entity,
      );
    expect([await dependants('db'), await dependants('reports')]).toEqual([
      ['components/reports', 'components/shop'],
      [],
    ]);
    expect((await lens.call('search_catalog', { body: { query: 'px12' } })).items).toMatchObject([{ slug: 'db' }]);
  });

  it('keeps memberships right when groups and users come apart', async () => {
    const teamsOfKim = async () => (await lens.call('describe_me', {}, 'kim')).teams;
    const groups = (members: string) =>
      ['sales', 'ops'].map((name) => document('Group', `{name: ${name}}`, `{members: [${members}]}`));
    await apply(document('User', '{name: kim}', '{memberOf: [red]}'));
    await apply(...groups('kim'));
    await apply(document('User', '{name: kim}', '{memberOf: [red]}'));
    expect((await teamsOfKim()).toSorted()).toEqual(['ops', 'red', 'sales']);
    await apply(...groups(''));
    expect(await teamsOfKim()).toEqual(['red']);
  });

  it('is read with CR alone as its line end', async () => {
    expect(await apply(`# ours\n${FILE[1]}`.replaceAll('\n', '\r'))).toMatchObject({ created: 3 });
  });

  it('is refused at its line where a reference has no kind', async () => {
    const refusal = await refusalOf(apply(document('Component', '{name: shop}', '{dependsOn: [db]}')));
    expect(refusal).toMatchObject({
      message: expect.stringContaining('catalog-info.yaml:4'),
      hint: expect.stringContaining('component:NAME'),
    });
  });
});
