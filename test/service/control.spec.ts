import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, it } from '@jest/globals';
import { unwrap } from '#operations/toolbox';
import { CONTROLS, TRANSITIONS } from '#runs/control/transitions';
import { RUN_STATUSES } from '#runs/statuses';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, HOLD, deploy, eventually, openService, task, toolsOf } from './starts-fixtures.js';
import type { Service } from './starts-fixtures.js';

let lens: Lens;
let service: Service;
// Closed first, so that the store does not wait for a request that hangs.
afterEach(() => service.close());
eachWithLens((opened) => (lens = opened).apply(...CATALOG).then(newService));
const { start, control, wait, ended, storeOf, work } = toolsOf(() => lens);

const send = (fields: object = {}) => task('send', { action: 'send', ...fields });

async function newService() {
  service = await openService();
  await lens.apply(service.action('send'), service.action('first'));
}

async function begin(elements: object[], script: Service['script'] = [], fields: object = {}) {
  service.script.push(...script);
  await lens.apply(deploy({ elements, ...fields }));
  await work();
  return start();
}

const after = (step: (run: string) => Promise<unknown>) => async (run: string) => (await step(run), run);
const sent = after(() => eventually(() => service.paths.length > 0));
const paused = after((run) => control(run, 'pause'));
const inDoubt = (fields?: object) => begin([send(fields)], ['drop']).then(after(wait));

/** A way into each status, and the controls that are allowed there. */
const SITUATIONS: [name: string, status: string, allowed: string[], reach: () => Promise<string>][] = [
  [
    'with no worker',
    'Created',
    ['pause', 'stop'],
    () => lens.apply(deploy({ elements: [send()] })).then(() => start()),
  ],
  ['with a request under way', 'Running', ['pause', 'stop'], () => begin([send()], ['hang']).then(sent)],
  ['on a timer', 'Wait', ['pause', 'stop'], () => begin([HOLD])],
  ['in doubt', 'Wait', ['pause', 'stop', 'settle'], inDoubt],
  ['paused', 'Paused', ['resume', 'stop'], () => begin([HOLD]).then(paused)],
  ['paused in doubt', 'Paused', ['resume', 'stop', 'settle'], () => inDoubt().then(paused)],
  ['completed', 'Completed', ['restart'], () => begin([send()]).then(after(ended))],
  [
    'partly completed',
    'Partially Completed',
    ['restart'],
    () => begin([send({ tolerateFailure: true })], ['fail']).then(after(ended)),
  ],
  ['failed', 'Failed', ['retry', 'restart'], () => begin([send()], ['fail']).then(after(ended))],
  ['stopped', 'Cancelled', ['retry', 'restart'], () => begin([HOLD]).then(after((run) => control(run, 'stop')))],
  [
    'timed out',
    'Timeout',
    ['retry', 'restart'],
    async () => {
      const run = await begin([HOLD], [], { timeout: '1m' });
      lens.clock.now += 60_000;
      await work();
      return after(ended)(run);
    },
  ],
];

describe('the transition table', () => {
  it('is the one in docs/running.md', () => {
    const [, section] = readFileSync(new URL('../../docs/running.md', import.meta.url), 'utf8').split(/^## Control$/m);
    const rows = [...section!.split(/^## /m)[0]!.matchAll(/^\| `(\w+)` +\| (.+?) +\|/gm)].slice(1);
    expect(Object.fromEntries(rows.map(([, action, from]) => [action, from!.split(', ')]))).toEqual(TRANSITIONS);
  });

  it('is tried below from every status', () => {
    expect(new Set(SITUATIONS.map(([, status]) => status))).toEqual(new Set(RUN_STATUSES));
  });
});

describe.each(SITUATIONS)('a run that is %s', (_, status, allowed, reach) => {
  const bodyOf = (action: string) => (action === 'settle' ? { outcome: 'failed' } : {});

  it.each(allowed)('takes %s', async (action) => {
    const run = await reach();
    expect((await lens.get(run)).status).toBe(status);
    const outcomes: Record<string, object> = {
      pause: { status: 'Paused' },
      resume: { status: 'Wait' },
      stop: { status: 'Cancelled', ended: true },
      settle: { status: status === 'Paused' ? 'Paused' : 'Failed' },
      retry: { attempt: 2 },
      restart: { attempt: 2 },
    };
    expect(await control(run, action, bodyOf(action))).toMatchObject(outcomes[action] as any);
  });

  it('refuses the other controls with what is allowed, and stays as it is', async () => {
    const run = await reach();
    const { lastEvent } = await wait(run, { timeoutSeconds: 0 });
    for (const action of CONTROLS.filter((one) => !allowed.includes(one))) {
      const { message, ...refusal } = await refusalOf(control(run, action, bodyOf(action)));
      expect(refusal).toEqual({ status: 409, code: 'ILLEGAL_TRANSITION', hint: `Allowed now: ${allowed.join(', ')}.` });
      expect([status, undefined]).toContain(/status is (.+)\./.exec(message)?.[1]);
    }
    expect(await wait(run, { timeoutSeconds: 0 })).toMatchObject({ status, lastEvent });
  });

  it('offers in next only calls that work as sent', async () => {
    let offered: string[] = [];
    for (let i = 0, count = 1; i < count; i++) {
      const run = await reach();
      const { next } = await lens.get(run, {}, 'bob');
      const { tool, arguments: args } = next[i] ?? { tool: 'describe_me' };
      await lens.call(tool, tool === 'wait_process_run' ? { ...args, timeoutSeconds: 0 } : args, 'bob');
      [count, offered] = [next.length, next.flatMap((call: any) => call.arguments.body?.action ?? [])];
      await lens.tool('control_process_run', { run_uuid: run, body: { action: 'stop' } });
      await ended(run);
      // A request that was cut off may still arrive, and must not use up the next script.
      await service.close().then(newService);
    }
    expect(new Set(offered)).toEqual(new Set(status === 'Completed' ? [] : allowed));
  });

  it('offers no call that the caller or the token may not make', async () => {
    const run = await reach();
    const toolsIn = ({ next }: any) => next.map(({ tool }: any) => tool);
    const reader = lens.instance.toolbox({ as: 'ann', collections: ['diagnose'] });
    expect(toolsIn(unwrap(await reader.call('get_process_run', { run_uuid: run })))).not.toContain(
      'control_process_run',
    );
    expect(toolsIn(await lens.get(run, {}, 'vic'))).not.toContain('control_process_run');
    const operator = lens.instance.toolbox({ as: 'ann', collections: ['operate'] });
    const answer = unwrap(await operator.call('control_process_run', { run_uuid: run, body: { action: allowed[0] } }));
    expect(toolsIn(answer).filter((tool: string) => tool !== 'control_process_run')).toEqual([]);
  });
});

describe('a pause', () => {
  it('holds back the next step, and a timer that fell due fires on resuming', async () => {
    const run = await begin([{ ...HOLD, next: ['send'] }, send()]).then(paused);
    lens.clock.now += 2 * 3_600_000;
    await work();
    expect([(await lens.get(run)).status, service.paths]).toEqual(['Paused', []]);
    await control(run, 'resume');
    expect([(await ended(run)).status, service.paths]).toEqual(['Completed', ['/send']]);
  });
});

describe('a new attempt', () => {
  const COUNTED = task('first', {
    action: 'first',
    store: [{ op: 'append', path: 'by', value: '{{ run.initiator }}' }],
    next: ['send'],
  });

  it.each([
    ['retry', ['/first', '/send', '/send'], ['ann']],
    ['restart', ['/first', '/send', '/first', '/send'], ['bob']],
  ])('by %s sends %j, on the definitions that the run pinned', async (action, paths, by) => {
    const run = await begin([COUNTED, send()], ['ok', 'fail']).then(after(ended));
    await lens.apply(deploy());
    await control(run, action, {}, 'bob');
    expect(await ended(run)).toMatchObject({ uuid: run, status: 'Completed', attempt: 2 });
    expect([service.paths, await storeOf(run)]).toEqual([paths, { by }]);
    const earlier = await lens.get(run, { attempt: 1 });
    expect([earlier.status, JSON.stringify(earlier.next).includes('control_process_run')]).toEqual(['Failed', false]);
  });

  it('needs the credentials of whoever starts it', async () => {
    await lens.apply({ ...service.action('send'), credentials: [{ secret: 'deployer' }] });
    await lens.call('set_secret', { name: 'deployer', body: { value: 'hunter2-hunter2' } }, 'ann');
    const run = await begin([send()], ['fail']).then(after(ended));
    expect((await refusalOf(control(run, 'retry', {}, 'bob'))).code).toBe('CREDENTIAL_MISSING');
  });

  it('is refused once the process no longer runs on that resource', async () => {
    const run = await begin([send()], ['fail']).then(after(ended));
    await lens.apply(deploy({ resources: ['vaults'] }));
    expect((await refusalOf(control(run, 'retry'))).code).toBe('PROCESS_NOT_BOUND');
  });
});

describe('settling', () => {
  it.each([
    ['applied', 'Completed', 1],
    ['notApplied', 'Completed', 2],
    ['failed', 'Failed', 1],
  ])('as %s ends the run %s, after %d requests', async (outcome, status, requests) => {
    const run = await inDoubt();
    await control(run, 'settle', { outcome });
    expect([(await ended(run)).status, service.paths.length]).toEqual([status, requests]);
  });

  it('as applied asks for the response that a rule reads', async () => {
    const run = await inDoubt({ store: [{ path: 'id', value: '{{ response.body.id }}' }] });
    expect(await refusalOf(control(run, 'settle', { outcome: 'applied' }))).toMatchObject({
      status: 400,
      hint: expect.stringContaining('body.response'),
    });
    await control(run, 'settle', { outcome: 'applied', response: { body: { id: 7 } } });
    expect(await storeOf(run)).toEqual({ id: 7 });
  });

  it('needs the element where several are in doubt', async () => {
    const fork = { id: 'fork', type: 'parallel', next: ['first', 'send'] };
    const run = await begin([fork, task('first', { action: 'first' }), send()], ['drop', 'drop']);
    await eventually(async () => (await lens.get(run)).waitingOn.length === 2);
    expect((await refusalOf(control(run, 'settle', { outcome: 'applied' }))).hint).toMatch(/first.*send|send.*first/);
    expect((await control(run, 'settle', { outcome: 'applied', element: 'SEND' })).waitingOn).toMatchObject([
      { element: 'first' },
    ]);
  });

  it.each([
    ['settle', {}],
    ['settle', { outcome: 'notApplied', response: {} }],
    ['pause', { element: 'send' }],
    ['paws', {}],
  ])('ignores no argument: %s with %j is refused', async (action, body) => {
    expect(await refusalOf(control(await inDoubt(), action, body))).toMatchObject({
      status: 400,
      code: 'INVALID_ARGUMENT',
    });
  });
});

describe('runs of other systems', () => {
  const AT = '2026-05-25T11:00:00Z';

  it.each(['report', 'github'])('cannot be controlled, where the source is %s', async (source) => {
    await lens.apply(deploy());
    await work();
    const { runs } = await lens.report([
      { run: 'a', type: 'RunStarted', at: AT, process: 'deploy', entity: 'ledger', source },
      { run: 'a', type: 'ApprovalRequested', at: AT, step: 'ship', plan: 'a'.repeat(24) },
    ]);
    const head = await lens.storedCount();
    const calls = [
      ...CONTROLS.map((action) => () => control(runs.a, action, action === 'settle' ? { outcome: 'failed' } : {})),
      () => lens.call('decide_approval', { run_uuid: runs.a, body: { decision: 'approve' } }),
    ];
    for (const call of calls) expect(await refusalOf(call())).toMatchObject({ status: 409, code: 'EXTERNAL_PROCESS' });
    expect(await lens.storedCount()).toBe(head);
    expect((await lens.get(runs.a)).next.map(({ tool }: any) => tool)).toEqual(['get_run_events']);
  });

  it('cannot pass for executed ones', async () => {
    for (const claim of [{ source: ' Runlens' }, { plan: 'a'.repeat(24) }])
      expect(
        (await refusalOf(lens.report([{ run: 'a', type: 'RunStarted', at: AT, process: 'p', ...claim }]))).status,
      ).toBe(400);
  });

  it('do not reach an executed run by its UUID or its key', async () => {
    await lens.apply(deploy());
    const run = await start({ idempotencyKey: 'k' }, 'admin');
    const { runs } = await lens.report(
      [run, 'k'].map((key) => ({ run: key, type: 'RunFinished', at: AT, status: 'Failed' })),
    );
    expect(Object.values(runs)).not.toContain(run);
    expect((await lens.list({ source: 'runlens' })).items).toMatchObject([{ uuid: run, status: 'Wait' }]);
    expect((await lens.get(run)).uuid).toBe(run);
  });
});
