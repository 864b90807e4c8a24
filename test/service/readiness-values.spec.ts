import { describe, expect, it } from '@jest/globals';
import { filled, merged, patchIn } from '../support/follow-hints.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, noop, subject, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));
const { check, start, ended, storeOf, work } = toolsOf(() => lens);

const KEEP = { id: 'keep', type: 'template', template: '{{ process }}', to: 'seen' };
const taking = (parameters: object) => lens.apply(deploy({ parameters, elements: [KEEP] }));
const given = (value: unknown) => ({ selectedProperties: { value } });
const blockerOf = async (body: object = {}, as?: string) => (await check(body, as)).blockers[0];
const curated = (args: object = {}) =>
  lens.call('curated_run_process', { process: 'deploy', entity: 'ledger', ...args }, 'ann');

describe('a parameter', () => {
  it.each<[object, unknown, unknown, unknown[]]>([
    [{ type: 'string' }, '1.4', '1.4', [1.4, true, ['a']]],
    [{ type: 'number' }, 0, 0, ['1', true]],
    [{ type: 'boolean' }, false, false, ['false', 0]],
    [{ type: 'enum', values: ['eu', 'us'] }, 'US', 'us', ['asia', ['eu']]],
    [{ type: 'enum', values: [1, 2] }, 2, '2', [3]],
    [{ type: 'date' }, '2026-02-28', '2026-02-28', ['2026-02-30', 'tomorrow', 2026]],
    [{ type: 'url' }, 'https://example.com/a', 'https://example.com/a', ['example.com']],
    [{ type: 'list' }, [], [], ['a,b', {}]],
    [{ type: 'json' }, { a: [1] }, { a: [1] }, []],
    [{ type: 'entity', resource: 'services' }, 'Billing', 'services/billing', ['index', 'nowhere', 7]],
    [{ type: 'secret' }, 'hunter2-hunter2', '***', [12_345_678, 'abc']],
  ])('%j takes %j, and its hints mend the rest', async (parameter, good, seen, bad) => {
    await taking({ value: { ...parameter, required: true } });
    for (const value of [undefined, null, '', ...bad]) {
      const { code, field, hint } = await blockerOf(given(value));
      expect([code, field]).toEqual([bad.includes(value) ? 'PARAMETER_INVALID' : 'PARAMETER_MISSING', 'value']);
      expect((await check(merged(given(value), filled(patchIn(hint))))).ready).toBe(true);
    }
    expect(await storeOf(await start(given(good)))).toEqual({ seen: { value: seen } });
  });

  it('that is unknown is refused with the nearest name', async () => {
    await taking({ version: { type: 'string' } });
    const { code, hint } = await blockerOf({ selectedProperties: { verison: '1' } });
    expect([code, hint]).toEqual([
      'PARAMETER_INVALID',
      'Did you mean version? Merge into body: {"selectedProperties":{"verison":null}}',
    ]);
    expect((await check({ selectedProperties: { verison: null } })).ready).toBe(true);
  });

  it('that is read-only always has its default', async () => {
    await taking({ value: { type: 'number', readOnly: true, required: true, default: 3 } });
    expect((await blockerOf(given(4))).message).toBe('The parameter value is read-only.');
    expect((await check(given(3))).ready).toBe(true);
    expect(await storeOf(await start())).toEqual({ seen: { value: 3 } });
  });

  it('that names several entities lists them', async () => {
    await lens.apply({ kind: 'Entity', resource: 'vaults', slug: 'billing', team: 'payments' });
    await taking({ value: { type: 'entity' } });
    expect((await blockerOf(given('billing'))).hint).toMatch(/^Use one of: services\/billing, vaults\/billing\./);
  });

  it('may be called like a member of every object', async () => {
    await taking({ constructor: { type: 'string', required: true } });
    expect((await blockerOf()).code).toBe('PARAMETER_MISSING');
    const stray = JSON.parse('{"selectedProperties":{"constructor":"a","__proto__":{"toString":1}}}');
    expect((await blockerOf(stray)).field).toBe('__proto__');
  });

  it('is refused where the values pass 1 MB', async () => {
    await taking({ value: { type: 'string' } });
    expect(await refusalOf(start(given('x'.repeat(2 ** 20))))).toMatchObject({
      status: 400,
      code: 'PARAMETER_INVALID',
    });
  });
});

describe('the names in a start', () => {
  const MANY = Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [`k${i}`, {}]));

  it.each(['selectedProperties', 'actions', 'agentProviderRefs'])(
    'are bounded in %s, and so is the refusal',
    async (field) => {
      await taking({});
      for (const values of [MANY, { ['x'.repeat(50_000)]: {} }]) {
        const refusal = await refusalOf(check({ [field]: values }));
        expect([refusal.code, JSON.stringify(refusal).length < 1000]).toEqual(['INVALID_ARGUMENT', true]);
      }
    },
  );
});

describe('defaults', () => {
  const PARAMETERS = {
    region: { type: 'string', required: true, default: 'eu' },
    size: { type: 'number', default: 2 },
  };

  it('are named by the hint, and filled in by neither readiness nor run_process', async () => {
    await taking(PARAMETERS);
    const { code, hint } = await blockerOf();
    expect([code, hint]).toEqual(['PARAMETER_MISSING', expect.stringContaining('Its default is "eu".')]);
    expect((await refusalOf(start())).code).toBe('PARAMETER_MISSING');
    expect(await storeOf(await start(patchIn(hint)))).toEqual({ seen: { region: 'eu', size: null } });
  });

  it('are filled in by curated_run_process, but not over a given zero', async () => {
    await taking(PARAMETERS);
    expect(await storeOf((await curated()).instanceUUID)).toEqual({ seen: { region: 'eu', size: 2 } });
    const { instanceUUID } = await curated({ properties: { size: 0 } });
    expect(await storeOf(instanceUUID)).toEqual({ seen: { region: 'eu', size: 0 } });
  });

  it('that are read-only and name a hidden entity block without naming it', async () => {
    await taking({ value: { type: 'entity', readOnly: true, default: 'services/index' } });
    const blocker = await blockerOf();
    expect([blocker.code, JSON.stringify(blocker).includes('index')]).toEqual(['PARAMETER_INVALID', false]);
  });

  it('that name an entity which the caller may not see are not what the hint offers', async () => {
    await taking({ value: { type: 'entity', required: true, default: 'services/index' } });
    const { hint } = await blockerOf();
    expect(hint).not.toContain('index');
    expect((await check(patchIn(hint))).ready).toBe(true);
    await taking({ value: { type: 'entity', required: true, resource: 'vaults' } });
    expect((await blockerOf()).hint).toBe('You may see no entity that it takes. Ask an admin for access to one.');
  });
});

describe("a task's values", () => {
  const SCALE = noop('scale', {
    parameters: {
      zone: { type: 'string', required: true },
      count: { type: 'number', required: true },
      step: { type: 'number', required: true, default: 5 },
    },
  });
  const PROCESS = deploy({
    elements: [
      task('grow', { action: 'scale', with: { zone: 'a' }, store: [{ path: 'seen', value: '{{ action }}' }] }),
    ],
  });

  it('fill what the process leaves open', async () => {
    await lens.apply(SCALE, PROCESS);
    await work();
    expect(await blockerOf()).toMatchObject({ code: 'PARAMETER_MISSING', field: 'grow.count' });
    const run = await start({ actions: { Grow: { count: 2 } } });
    await ended(run);
    expect(await storeOf(run)).toEqual({ seen: { zone: 'a', count: 2, step: 5 } });
  });

  it.each([
    [{ actions: { grow: { count: 2, zone: 'b' } } }, 'The process sets grow.zone itself.'],
    [{ actions: { grow: { count: 2 }, grwo: {} } }, 'There is no task "grwo".'],
    [{ actions: { grow: { count: 2 } }, agentProviderRefs: { grow: 'p' } }, '"grow" is not an agent task.'],
  ])('%j are refused, and mended by the hint', async (body, message) => {
    await lens.apply(SCALE, PROCESS);
    const blocker = await blockerOf(body);
    expect(blocker).toMatchObject({ code: 'PARAMETER_INVALID', message });
    expect((await check(merged(body, filled(patchIn(blocker.hint))))).ready).toBe(true);
  });
});

describe('the context', () => {
  it('must hold each path that is read without a default', async () => {
    const template = '{{ context.change.id }} {{ context.note | default: "none" }} {{ context.hosts[0] }}';
    await lens.apply(deploy({ elements: [{ ...KEEP, template }] }));
    const { blockers } = await check({ context: { change: 'text' }, all: true });
    expect(blockers.map(({ field }: any) => field)).toEqual(['change.id', 'hosts.0']);
    const run = await start({ context: { change: { id: 0 }, hosts: ['a'] } });
    expect(await storeOf(run)).toEqual({ seen: '0 none a' });
  });

  it('is hinted as a list where a loop runs over it', async () => {
    await lens.apply(
      deploy({ elements: [{ id: 'each', type: 'loop', over: '{{ context.regions }}', body: 'keep' }, KEEP] }),
    );
    expect(patchIn((await blockerOf()).hint)).toEqual({ context: { regions: ['<value>'] } });
  });
});

describe('curated_run_process', () => {
  it('refuses flatly, with hints in its own spelling', async () => {
    const parameters = { version: { type: 'string', required: true } };
    await lens.apply(deploy({ parameters, elements: [{ ...KEEP, template: '{{ context.ticket }}' }] }));
    let args = { process: 'Deploy', entity: 'services/ledger', skipped_element_uuids: ['keep'] };
    for (const code of ['SKIP_INVALID', 'PARAMETER_MISSING', 'CONTEXT_MISSING']) {
      const { isError, content } = await lens.tool('curated_run_process', args, 'ann');
      const refusal = JSON.parse(content[0].text);
      expect([isError, refusal]).toEqual([
        true,
        { status: 400, code, message: expect.any(String), hint: expect.any(String) },
      ]);
      args = merged(args, filled(patchIn(refusal.hint)));
    }
    const { message, instanceUUID, next } = await curated(args);
    expect(message).toMatch(/^Started deploy on ledger\./);
    expect(await lens.call(next[0].tool, next[0].arguments, 'ann')).toMatchObject({ uuid: instanceUUID, ended: true });
  });
});

describe('a refusal', () => {
  const SECRET = '90817263544536';
  const TOKEN = `ghp_${SECRET}aB3dE5fG7hI9jK1lM2nO4p`;
  const broken = `{"pin":"${SECRET}"`;
  const starting = (body: unknown) => ['run_process', { ...subject(), body }] as const;
  const setting = (body: unknown) => ['set_secret', { name: 'deployer', body }] as const;

  it.each<readonly [string, object]>([
    starting({ selectedProperties: { pin: Number(SECRET) } }),
    starting({ selectedProperties: { password: Number(SECRET) } }),
    starting({ selectedProperties: { size: TOKEN } }),
    starting({ selectedProperties: { target: TOKEN } }),
    starting({ selectedProperties: { pni: SECRET } }),
    starting({ selectedProperties: broken }),
    starting({ context: broken }),
    starting({ actions: { keep: broken } }),
    starting(`{"selectedProperties":${broken}}`),
    ['check_process_readiness', { ...subject(), body: broken }],
    ['curated_run_process', { process: 'deploy', entity: 'ledger', properties: broken }],
    ['control_process_run', { run_uuid: 'any', body: { action: 'settle', outcome: 'applied', response: broken } }],
    setting(SECRET),
    setting({ value: Number(SECRET) + 0.5 }),
    setting({ value: SECRET.repeat(5000) }),
  ])('of %s quotes no secret (%#)', async (tool, args) => {
    const types = { pin: 'secret', password: 'string', size: 'number', target: 'entity' };
    await taking(Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }])));
    const refusal = await refusalOf(lens.call(tool, args, 'ann'));
    expect(refusal.status).toBe(400);
    expect(JSON.stringify(refusal)).not.toContain(SECRET);
  });
});

describe("a hint's placeholder", () => {
  const pasted = async () => patchIn((await blockerOf()).hint);
  const refused = { message: expect.stringContaining('placeholder') };

  it.each(['string', 'number', 'boolean', 'date', 'url', 'list', 'json', 'secret'])(
    'starts nothing as a parameter of the type %s',
    async (type) => {
      await taking({ value: { type, required: true } });
      expect(await refusalOf(start(await pasted()))).toMatchObject({ code: 'PARAMETER_INVALID', ...refused });
    },
  );

  it.each(['{{ context.ticket }}', '{{ context.hosts.first }}'])('starts nothing for %s', async (template) => {
    await lens.apply(deploy({ elements: [{ ...KEEP, template }] }));
    expect(await refusalOf(start(await pasted()))).toMatchObject({ code: 'CONTEXT_MISSING', ...refused });
  });

  it('is not stored as a credential', async () => {
    const call = lens.call('set_secret', { name: 'key', body: { value: '<secret>' } });
    expect(await refusalOf(call)).toMatchObject(refused);
  });
});
