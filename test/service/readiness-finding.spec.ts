import { describe, expect, it } from '@jest/globals';
import { unwrap } from '#operations/toolbox';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, HOLD, deploy, noop, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));
const { start } = toolsOf(() => lens);

const MARK = noop('mark', {
  parameters: { zone: { type: 'string' }, count: { type: 'number', default: 1 } },
  updateEntity: { status: '{{ context.stage }}' },
});
const DEPLOY = deploy({
  name: 'Deploy it',
  description: 'Ships.',
  resources: ['services', 'vaults'],
  parameters: { version: { type: 'string', required: true }, region: { type: 'enum', values: ['eu'], default: 'eu' } },
  elements: [
    task('mark', { action: 'mark', with: { zone: '{{ context.place.zone }}' }, approval: {}, next: ['hold'] }),
    HOLD,
  ],
});
const PROPERTIES = [
  { name: 'version', type: 'string', required: true },
  { name: 'region', type: 'enum', values: ['eu'], default: 'eu', required: false },
];
const NIGHTLY = { kind: 'Process', slug: 'nightly', resources: ['services'] };
const UNSEAL = deploy({ slug: 'unseal', resources: ['vaults'] });

const processes = (args: object = {}, as = 'ann') => lens.call('curated_get_processes', args, as);
const operations = async (as = 'ann') => (await lens.call('find_operations', { entity_uuid: 'ledger' }, as)).items;
const bytesOf = async (tool: string, args: object) => Buffer.byteLength((await lens.tool(tool, args)).content[0].text);

describe('curated_get_processes', () => {
  it('gives what a start takes, and never the graph', async () => {
    await lens.apply(MARK, DEPLOY, NIGHTLY, UNSEAL);
    expect((await processes()).items).toEqual([
      {
        uuid: expect.any(String),
        slug: 'deploy',
        name: 'Deploy it',
        description: 'Ships.',
        resources: ['services'],
        properties: PROPERTIES,
        contextPaths: ['place.zone'],
        contextPathsComplete: false,
        model: 'none',
      },
    ]);
  });

  it('adds the tasks and what their actions read, when asked', async () => {
    await lens.apply(MARK, DEPLOY);
    const [row] = (await processes({ include_step_properties: true })).items;
    expect([row.contextPaths, row.contextPathsComplete]).toEqual([['place.zone', 'stage'], true]);
    const properties = [{ name: 'count', type: 'number', default: 1, required: false }];
    expect(row.steps).toEqual([
      {
        uuid: 'mark',
        name: 'mark',
        action: 'mark',
        skippable: false,
        approvalRequired: true,
        model: 'none',
        properties,
      },
    ]);
  });

  it.each(['{{ context }}', '{{ context[entity.slug] }}'])(
    'does not call the paths of %s complete',
    async (template) => {
      await lens.apply(deploy({ elements: [{ id: 'keep', type: 'template', template, to: 'seen' }] }));
      expect((await processes({ include_step_properties: true })).items[0].contextPathsComplete).toBe(false);
    },
  );

  it('narrows to a resource', async () => {
    await lens.apply(deploy(), UNSEAL);
    expect((await processes({ resource: 'Vaults' }, 'admin')).items.map(({ slug }: any) => slug)).toEqual(['unseal']);
  });
});

describe('find_operations', () => {
  it('lists processes and their actions, and says why one cannot be started', async () => {
    await lens.apply(MARK, DEPLOY, NIGHTLY, UNSEAL);
    const items = await operations();
    expect(items.map(({ kind, slug, canStart, reason }: any) => [kind, slug, canStart, reason])).toEqual([
      ['process', 'deploy', true, undefined],
      ['process', 'nightly', false, 'Another system runs it.'],
      ['action', 'mark', false, 'It runs as a task of a process.'],
    ]);
    expect(items[0].properties).toEqual(PROPERTIES);
    const [{ tool, arguments: args }] = items[0].next;
    expect((await lens.call(tool, args, 'ann')).blockers[0].field).toBe('version');
  });

  it('names the run that holds the entity', async () => {
    await lens.apply(deploy());
    const run = await start();
    expect((await operations())[0].activeRun).toBe(run);
  });

  it('offers no start to someone who may only look', async () => {
    await lens.apply(deploy());
    expect(await operations('vic')).toMatchObject([
      { canStart: false, reason: expect.stringContaining('control:processes'), lacks: 'permission', next: [] },
    ]);
  });

  it.each<[any[], boolean, number]>([
    [['explore', 'diagnose'], false, 1],
    [['explore', 'operate'], true, 0],
  ])('keeps to the collections %j', async (collections, canStart, calls) => {
    await lens.apply(deploy());
    const toolbox = lens.instance.toolbox({ as: 'ann', collections });
    const { items }: any = unwrap(await toolbox.call('find_operations', { entity_uuid: 'ledger' }));
    expect([items[0].canStart, items[0].next.length]).toEqual([canStart, calls]);
  });
});

describe.each([
  ['curated_get_processes', {}],
  ['find_operations', { entity_uuid: 'ledger' }],
])('the pages of %s', (tool, args) => {
  const SLUGS = Array.from({ length: 45 }, (_, i) => `p${String(i).padStart(2, '0')}`);
  const applyMany = (length: number) =>
    lens.apply(...SLUGS.map((slug) => deploy({ slug, description: '語'.repeat(length) })));

  it('hold 20 rows by default, and go on by offset', async () => {
    await applyMany(1);
    expect(await lens.call(tool, args)).toMatchObject({ total: 45, returned: 20, hasMore: true });
    expect(await lens.call(tool, { ...args, offset: 40 })).toMatchObject({ returned: 5, hasMore: false });
  });

  it.each([2500, 7777, 24_000])('fit %d bytes, and by cursor give each row once', async (maxBytes) => {
    await applyMany(500);
    const seen: string[] = [];
    let page: any;
    do {
      const paging = { ...args, maxBytes, cursor: page?.nextCursor };
      expect(await bytesOf(tool, paging)).toBeLessThanOrEqual(maxBytes);
      page = await lens.call(tool, paging);
      seen.push(...page.items.map(({ slug }: any) => slug));
    } while (page.hasMore);
    expect(seen).toEqual(SLUGS);
  });
});

describe('curated_get_process_instance', () => {
  const keep = (id: string, template: unknown, next: string) => ({
    id,
    type: 'template',
    template,
    to: id,
    next: [next],
  });
  const show = (run: string, args: object = {}) =>
    lens.call('curated_get_process_instance', { instance_uuid: run, ...args });

  it('gives the status, times, active elements and store', async () => {
    await lens.apply(deploy({ elements: [keep('release', { id: 7 }, 'hold'), HOLD] }));
    const run = await start();
    expect(await show(run)).toMatchObject({
      status: 'Wait',
      startedAt: '2026-05-25T12:00:00.000Z',
      finishedAt: null,
      activeElements: ['hold'],
      store: { release: { id: 7 } },
      failureReason: null,
    });
    expect((await show(run, { store_path: 'release.id' })).store).toEqual({ 'release.id': 7 });
  });

  it('keeps the cause within any budget, and counts the keys that it left out', async () => {
    const stop = { id: 'stop', type: 'error', message: `No room. ${'語'.repeat(3000)}` };
    await lens.apply(deploy({ elements: [keep('small', 1, 'large'), keep('large', '語'.repeat(9000), 'stop'), stop] }));
    const run = await start();
    for (let maxBytes = 1000; maxBytes < 40_000; maxBytes = Math.round(maxBytes * 1.1)) {
      expect(await bytesOf('curated_get_process_instance', { instance_uuid: run, maxBytes })).toBeLessThanOrEqual(
        maxBytes,
      );
      expect(await bytesOf('wait_process_run', { run_uuid: run, maxBytes })).toBeLessThanOrEqual(maxBytes);
    }
    const { store, omitted, failureReason } = await show(run);
    expect([store, failureReason.element]).toEqual([{ small: 1 }, 'stop']);
    expect(omitted.storeKeys).toMatch(/^1 left out, such as large\./);
  });

  it('refuses flatly', async () => {
    expect(await refusalOf(show('nothing'))).toMatchObject({ status: 404, code: 'NOT_FOUND' });
  });
});
