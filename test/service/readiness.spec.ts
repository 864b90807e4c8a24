import { describe, expect, it } from '@jest/globals';
import { BLOCKER_CODES } from '#engine/start/start-request';
import { callIn, filled, merged, patchIn } from '../support/follow-hints.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, HOLD, deploy, noop, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));
const { check, start, control, ended, work } = toolsOf(() => lens);

const codesOf = async (body: object = {}, as?: string) =>
  (await check({ ...body, all: true }, as)).blockers.map(({ code }: any) => code);
const ledger = (fields: object) => ({
  kind: 'Entity',
  resource: 'services',
  slug: 'ledger',
  team: 'payments',
  ...fields,
});

/** Never sent: the specs that use it have no worker. */
const SEND = {
  kind: 'Action',
  slug: 'send',
  type: 'http',
  request: { method: 'POST', url: 'http://127.0.0.1:9/', body: '{{ context.change.ticket }}' },
  credentials: [{ secret: 'deployer' }],
};

/** Gives a body for which every blocker that can stand beside others does. */
async function blockEverything() {
  await lens.apply(deploy());
  await start();
  const parameters = { version: { type: 'string', required: true } };
  const elements = [task('send', { action: 'send' })];
  await lens.apply(SEND, deploy({ parameters, elements, entityStatus: ['live'], concurrency: 1 }));
  return { skippedElementUuids: ['sned'], selectedProperties: { colour: 'red' }, basis: 'old' };
}

describe('readiness', () => {
  it('keeps its codes in the order of the contract', () => {
    expect(BLOCKER_CODES.join(' ')).toBe(
      'IDEMPOTENCY_CONFLICT EXTERNAL_PROCESS PROCESS_NOT_BOUND DEFINITION_INVALID SKIP_INVALID PARAMETER_MISSING ' +
        'PARAMETER_INVALID CONTEXT_MISSING AGENT_PROVIDER_MISSING CREDENTIAL_MISSING PLAN_STALE ENTITY_STATUS ' +
        'ALREADY_RUNNING CONCURRENCY_LIMIT',
    );
  });

  it('gives the first blocker, or with all every one in order', async () => {
    const body = await blockEverything();
    const { blockers } = await check({ ...body, all: true });
    expect(blockers.map(({ code, field }: any) => [code, field])).toEqual([
      ['SKIP_INVALID', 'sned'],
      ['PARAMETER_MISSING', 'version'],
      ['PARAMETER_INVALID', 'colour'],
      ['CONTEXT_MISSING', 'change.ticket'],
      ['CREDENTIAL_MISSING', 'deployer'],
      ['PLAN_STALE', 'basis'],
      ['ENTITY_STATUS', undefined],
      ['ALREADY_RUNNING', undefined],
      ['CONCURRENCY_LIMIT', undefined],
    ]);
    expect(await check(body)).toEqual({
      ready: false,
      blockers: [blockers[0]],
      approvalRequired: false,
      basis: expect.any(String),
    });
  });

  it('agrees with the start at every blocker, as each is mended by its hint', async () => {
    let body: any = await blockEverything();
    const met: string[] = [];
    for (let answer = await check(body); !answer.ready && met.length < 20; answer = await check(body)) {
      const { code, message, hint, run } = answer.blockers[0];
      const { status, ...refusal } = await refusalOf(start(body));
      expect(refusal).toEqual({ code, message, hint });
      expect(run).toBe(callIn(hint)?.arguments.run_uuid);
      met.push(`${code} ${status}`);
      if (code === 'CREDENTIAL_MISSING') await lens.call(callIn(hint)!.tool, filled(callIn(hint)!.arguments), 'ann');
      else if (code === 'ENTITY_STATUS') await lens.apply(ledger({ status: 'Live' }));
      else if (code === 'ALREADY_RUNNING') await control(callIn(hint)!.arguments.run_uuid, 'stop');
      else body = merged(body, filled(patchIn(hint)));
    }
    expect(met).toEqual([
      'SKIP_INVALID 400',
      'PARAMETER_MISSING 400',
      'PARAMETER_INVALID 400',
      'CONTEXT_MISSING 400',
      'CREDENTIAL_MISSING 400',
      'PLAN_STALE 409',
      'ENTITY_STATUS 409',
      'PLAN_STALE 409',
      'ALREADY_RUNNING 409',
    ]);
    await expect(start(body)).resolves.toEqual(expect.any(String));
  });

  it.each([
    ['EXTERNAL_PROCESS', { elements: undefined, resources: ['vaults'] }],
    ['PROCESS_NOT_BOUND', { resources: ['vaults'], parameters: { a: { type: 'string', required: true } } }],
    ['DEFINITION_INVALID', { elements: [{ ...HOLD, delay: '{{ entity.properties.soak }}' }], entityStatus: ['live'] }],
  ])('gives %s alone, as nothing else can be judged', async (code, fields) => {
    await lens.apply(deploy(fields));
    expect(await codesOf({}, 'admin')).toEqual([code]);
    expect(await refusalOf(start({}, 'admin'))).toMatchObject({ status: 400, code });
  });

  it('writes nothing, and neither does a refused start', async () => {
    await lens.apply(deploy({ concurrency: 1 }));
    const head = await lens.storedCount();
    expect((await check({ idempotencyKey: 'k' })).ready).toBe(true);
    await refusalOf(start({ selectedProperties: { stray: 1 } }));
    expect(await lens.storedCount()).toBe(head);
  });

  it('tells of an approval without being blocked by it', async () => {
    await lens.apply(deploy({ elements: [task('ship', { approval: {}, skippable: true })] }));
    expect(await check()).toMatchObject({ ready: true, blockers: [], approvalRequired: true });
    expect(await check({ skippedElementUuids: ['SHIP'] })).toMatchObject({ ready: true, approvalRequired: false });
  });

  it('counts the blockers that do not fit the budget', async () => {
    const names = Array.from({ length: 300 }, (_, i) => `p${i}`);
    const parameters = Object.fromEntries(names.map((name) => [name, { type: 'string', required: true }]));
    await lens.apply(deploy({ parameters }));
    const answer = await check({ all: true });
    expect(JSON.stringify(answer).length).toBeLessThan(24_000);
    expect(answer.blockers.length + answer.omittedBlockers).toBe(300);
    expect(answer.hints).toEqual([expect.stringContaining('maxBytes')]);
    expect((await check({ all: true, maxBytes: 200_000 })).blockers).toHaveLength(300);
  });
});

describe('the basis', () => {
  it.each([
    ['the process', deploy({ elements: [task('other')] })],
    ['an action', noop('nothing', { timeout: '1m' })],
    ['the entity', ledger({ properties: { version: '2' } })],
  ])('refuses a start once %s has changed', async (_, change) => {
    await lens.apply(deploy({ elements: [task('ship')] }));
    const { basis } = await check();
    await lens.apply(change);
    expect(await refusalOf(start({ basis }))).toMatchObject({ status: 409, code: 'PLAN_STALE' });
  });

  it('outlasts other changes and a restart, and is what a ready answer says to send', async () => {
    await lens.apply(deploy());
    const { basis, hints } = await check();
    expect(patchIn(hints[0])).toEqual({ basis });
    await lens.apply({ kind: 'Team', slug: 'new' }, deploy());
    await start({}, 'ann', 'billing');
    await lens.restart();
    await expect(start({ basis })).resolves.toEqual(expect.any(String));
  });
});

describe('skipping', () => {
  it('is refused for a task that needs approval or forbids it, and for other elements', async () => {
    const elements = [
      task('free', { next: ['guarded'] }),
      task('guarded', { approval: {}, next: ['fixed'] }),
      task('fixed', { skippable: false, next: ['hold'] }),
      HOLD,
    ];
    await lens.apply(deploy({ elements }));
    const { blockers } = await check({ skippedElementUuids: ['Free', 'guarded', 'fixed', 'hold'], all: true });
    expect(blockers.map(({ field }: any) => field)).toEqual(['guarded', 'fixed', 'hold']);
    expect(patchIn(blockers[0].hint)).toEqual({ skippedElementUuids: ['free'] });
  });

  it.each(['send', 'each'])('%s lifts all that the task in the loop needs', async (id) => {
    const needy = { ...SEND, parameters: { to: { type: 'string', required: true } }, approval: {} };
    const loop = { id: 'each', type: 'loop', count: 2, body: 'send', skippable: true };
    await lens.apply(needy, deploy({ elements: [loop, task('send', { action: 'send', skippable: true })] }));
    expect(await codesOf()).toEqual(['PARAMETER_MISSING', 'CONTEXT_MISSING', 'CREDENTIAL_MISSING']);
    const body = { skippedElementUuids: [id] };
    expect(await check(body)).toMatchObject({ ready: true, approvalRequired: false });
    expect(await codesOf({ ...body, actions: { send: { too: 'x' } } })).toEqual(['PARAMETER_INVALID']);
    expect((await ended(await start(body))).status).toBe('Completed');
  });
});

describe('a credential', () => {
  const set = (as: string, shared = false) =>
    lens.call('set_secret', { name: 'deployer', body: { value: 'hunter2-hunter2', shared } }, as);
  const body = { context: { change: { ticket: 'T' } } };

  it('counts for its owner, or for everyone if it is shared', async () => {
    await lens.apply(SEND, deploy({ elements: [task('send', { action: 'send' })] }));
    await set('ann');
    expect([await codesOf(body), await codesOf(body, 'bob')]).toEqual([[], ['CREDENTIAL_MISSING']]);
    await set('admin', true);
    expect(await codesOf(body, 'bob')).toEqual([]);
    await lens.call('delete_secret', { name: 'deployer', shared: true });
    expect(await codesOf(body, 'bob')).toEqual(['CREDENTIAL_MISSING']);
  });

  it('that must be personal is not met by a shared one', async () => {
    const personal = { ...SEND, credentials: [{ secret: 'deployer', personal: true }] };
    await lens.apply(personal, deploy({ elements: [task('send', { action: 'send' })] }));
    await set('admin', true);
    const [{ code, hint }] = (await check(body)).blockers;
    expect([code, hint.includes('--shared')]).toEqual(['CREDENTIAL_MISSING', false]);
  });
});

describe("a task's condition on the entity's status", () => {
  const ACTIONS = [
    noop('needs-live', { entityStatus: ['live'] }),
    noop('go-live', { updateEntity: { status: 'live' } }),
  ];
  const needy = (fields: object = {}) => task('needy', { action: 'needs-live', ...fields });

  it('blocks a start that is sure to meet it', async () => {
    await lens.apply(...ACTIONS, deploy({ elements: [task('first', { next: ['needy'] }), needy()] }));
    expect((await check()).blockers[0].message).toBe(
      'services/ledger has no status, and needs-live needs one of: live.',
    );
  });

  it('does not where an earlier task sets the status, unless that is skipped', async () => {
    await lens.apply(
      ...ACTIONS,
      deploy({ elements: [task('first', { action: 'go-live', next: ['needy'] }), needy()] }),
    );
    expect(await codesOf({ skippedElementUuids: ['first'] })).toEqual(['ENTITY_STATUS']);
    await work();
    expect((await ended(await start())).status).toBe('Completed');
  });

  it('does not where the process handles the failure', async () => {
    const gateway = { id: 'how', type: 'exclusive', cases: [{ status: 'Failed', next: 'instead' }] };
    await lens.apply(...ACTIONS, deploy({ elements: [needy({ next: ['how'] }), gateway, task('instead')] }));
    await work();
    expect((await ended(await start())).status).toBe('Partially Completed');
  });
});
