import { expect, it } from '@jest/globals';
import { filled, merged, patchIn } from '../support/follow-hints.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { max } from './oversight-fixtures.js';
import { CATALOG, deploy } from './starts-fixtures.js';

const VALUES = {
  name: { type: 'string', required: true },
  port: { type: 'number', default: 80 },
  tier: { type: 'enum', values: ['gold', 'tin'] },
  peer: { type: 'entity', resource: 'services', default: 'index' },
};
const template = (version: string, fields: object = {}) => ({
  kind: 'ServiceTemplate',
  slug: `api-${version}`,
  templateId: 'api',
  version,
  source: `templates/${version}`,
  values: VALUES,
  ...fields,
});
const reading = (slug: string, path: string, fields: object = {}) =>
  deploy({ slug, elements: [{ id: 'a', type: 'template', template: `{{ context.${path} }}`, to: 'a' }], ...fields });
const GOOD = {
  templateId: 'api',
  version: '1.9',
  source: 'templates/1.9',
  values: { name: 'a', port: 1, peer: 'services/ledger' },
};

let lens: Lens;
eachWithLens((own) =>
  (lens = own).apply(
    ...CATALOG,
    ...['1.9', '1.10', '1.10-rc1'].map((version) => template(version)),
    reading('make', 'template.source', { serviceTemplate: true }),
  ),
);
const items = async (as?: string) => (await lens.call('curated_get_service_templates', {}, as)).items;
const blockers = async (body: object, process_uuid = 'make') =>
  (await lens.call('check_process_readiness', { resource_uuid: 'services', entity_uuid: 'ledger', process_uuid, body }))
    .blockers;

it('lists the current version first: the highest, unless one is marked', async () => {
  const order = async () => (await items()).map(({ version, current }: any) => `${version} ${current}`);
  expect(await order()).toEqual(['1.10 true', '1.10-rc1 false', '1.9 false']);
  await lens.apply(template('1.9', { current: true }));
  expect(await order()).toEqual(['1.9 true', '1.10 false', '1.10-rc1 false']);
  expect(JSON.stringify(await items('ann'))).not.toContain('index');
});

it('takes each item as it is, once its values are filled in', async () => {
  for (const item of await items()) {
    expect(item.values).toEqual({ name: null, port: 80, tier: null, peer: 'services/index' });
    expect(await blockers({ context: { template: merged(item, { values: { name: 'a' } }) } })).toEqual([]);
  }
});

it('names each fault, with hints that lead to a start', async () => {
  const cases: [unknown, string][] = [
    [null, 'templateId'],
    ['api', 'templateId'],
    [{ templateId: 'apj' }, 'templateId'],
    [{ templateId: 'API' }, 'templateId'],
    [{ version: '3' }, 'version'],
    [{ version: 1.9 }, 'version'],
    [{ source: 'templates/1.10' }, 'source'],
    [{ source: null }, 'source'],
    [{ language: 'go' }, 'language'],
    [{ vaules: {} }, 'vaules'],
    [{ values: [] }, 'values'],
    [{ values: { name: null } }, 'values.name'],
    [{ values: { port: null } }, 'values.port'],
    [{ values: { port: '80' } }, 'values.port'],
    [{ values: { tier: 'GOLD' } }, 'values.tier'],
    [{ values: { peer: 'strongroom' } }, 'values.peer'],
    [{ values: { colour: 'red' } }, 'values.colour'],
  ];
  for (const [patch, field] of cases) {
    let body = { context: { template: merged(GOOD, patch) } };
    let [first] = await blockers(body);
    expect([patch, first?.field]).toEqual([patch, `context.template.${field}`]);
    for (let turns = 0; first && turns < 6; turns++)
      [first] = await blockers((body = merged(body, filled(patchIn(first.hint)))));
    expect([patch, first]).toEqual([patch, undefined]);
  }
});

it('leaves a context.template of another meaning alone, and checks one that is plainly a service template', async () => {
  await lens.apply(reading('mail', 'template'), reading('own', 'template', { serviceTemplate: false }));
  for (const own of ['welcome', { templateId: 'welcome', values: {} }, { source: 'a.html', version: 2, values: {} }])
    expect(await blockers({ context: { template: own } }, 'mail')).toEqual([]);
  const body = { context: { template: { ...GOOD, source: 'elsewhere' } } };
  expect(await blockers(body, 'mail')).toMatchObject([{ field: 'context.template.source' }]);
  expect(await blockers(body, 'own')).toEqual([]);
});

it('refuses a version twice, two current ones, a secret value, and a writer who is no admin', async () => {
  const refused = async (...all: object[]) => (await refusalOf(lens.apply(...all))).message;
  expect(await refused(template('1.9', { slug: 'again' }))).toContain('is api 1.9 too');
  expect(await refused(...['2', '3'].map((own) => template(own, { current: true })))).toContain('current version');
  expect(await refused(template('2', { values: { key: { type: 'secret' } } }))).toContain('cannot be a secret');
  expect(await refused(template('2', { values: { port: { type: 'number', default: 'x' } } }))).toContain('a number');
  await lens.apply(...max(['manage:definitions', 'read']));
  const body = { definitions: [template('2')] };
  expect((await refusalOf(lens.call('apply_definitions', { body }, 'max'))).status).toBe(403);
});
