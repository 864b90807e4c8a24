import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { diagnoseRun, replayRun } from '#testing/testing';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { failedRun } from './fixtures.js';
import { CATALOG, HOLD, deploy, openService, task, toolsOf } from './starts-fixtures.js';
import type { Service } from './starts-fixtures.js';

let lens: Lens;
let service: Service;
beforeEach(async () => {
  [lens, service] = [await openInstance(), await openService()];
  await lens.apply(...CATALOG, service.action('send'));
  await work();
});
afterEach(() => Promise.all([lens.close(), service.close()]));
const { start, ended, wait, work, decide } = toolsOf(() => lens);

async function fileOf(run: string): Promise<string> {
  const path = join(lens.folder, `${run}.ndjson`);
  writeFileSync(path, await lens.call('export_run', { run_uuid: run }));
  return path;
}

async function record(process: object, selectedProperties?: object): Promise<string> {
  await lens.apply(deploy(process));
  const run = await start({ selectedProperties });
  await wait(run, { timeoutSeconds: 2 });
  return fileOf(run);
}

const send = (id: string, next: string[] = [], fields: object = {}) => task(id, { action: 'send', next, ...fields });
const against = (file: string, elements: object[], ...others: object[]) =>
  replayRun(file, { against: [deploy({ elements }), ...others] as any });
const posting = (body: unknown, path = 'post') => ({
  ...service.action(path),
  slug: 'post',
  request: { ...service.action(path).request, body },
});
const gate = (when: string) => [
  { id: 'gate', type: 'exclusive', cases: [{ when, next: 'ship' }], next: ['refuse'] },
  send('ship'),
  { id: 'refuse', type: 'error' },
];
const REGION = { parameters: { region: { type: 'string' }, key: { type: 'secret' } } };

describe('a replay', () => {
  it('of A then B against B then A fails at the first event, and sends nothing', async () => {
    const file = await record({ elements: [send('a', ['b']), send('b')] });
    expect(replayRun(file)).toMatchObject({ divergence: null, status: 'Completed' });
    expect(against(file, [send('b', ['a']), send('a')]).divergence).toEqual({
      kind: 'order',
      where: 'b',
      event: 2,
      expected: 'a starts',
      got: 'b starts',
    });
    expect(service.paths).toHaveLength(2);
  });

  it('lets parallel branches interleave otherwise, and no more than that', async () => {
    const fork = (...next: string[]) => ({ id: 'fork', type: 'parallel', next });
    const timer = (delay: string) => ({ id: 'pause', type: 'timer', delay, next: ['c'] });
    const file = await record({ elements: [fork('a', 'pause'), send('a', ['b']), send('b'), timer('0s'), send('c')] });
    expect(against(file, [fork('pause', 'a'), timer('2h'), send('c'), send('a', ['b']), send('b')])).toMatchObject({
      divergence: null,
      status: 'Completed',
    });
    expect(
      against(file, [fork('a'), send('a', ['b']), send('b', ['pause']), timer('0s'), send('c')]).divergence,
    ).toMatchObject({ where: 'pause', got: 'pause waits for b' });
    expect(
      against(file, [fork('a', 'b', 'pause'), send('a'), send('b'), timer('0s'), send('c')]).divergence,
    ).toMatchObject({ kind: 'order', got: 'b starts' });
    expect(against(file, [fork('a', 'pause'), send('a'), timer('0s'), send('c')]).divergence).toMatchObject({
      expected: 'b starts',
    });
  });

  it('names the branch that differs, and invents no outcome beyond it', async () => {
    const file = await record({ ...REGION, elements: gate('process.region == "EU"') }, { region: 'eu' });
    const mended = deploy({ ...REGION, elements: gate('process.region == "eu"') });
    expect(replayRun(file, { against: mended })).toMatchObject({
      divergence: { kind: 'branch', where: 'gate', expected: 'gate goes to refuse', got: 'gate goes to ship' },
      status: null,
      unknown: [{ step: 'ship' }],
    });
    expect(replayRun(file, { against: mended, otherwise: 'Success' })).toMatchObject({
      status: 'Completed',
      path: [{}, { assumed: true }],
    });
  });

  it('names the field of a request that differs, and lets a masked value match anything', async () => {
    await lens.apply(posting({ region: '{{ process.region }}', proof: '{{ process.key | base64_encode }}' }));
    const file = await record(
      { ...REGION, elements: [task('post', { action: 'post' })] },
      { region: 'eu', key: 'plum-orchard-77' },
    );
    const withBody = (body: object) => replayRun(file, { against: posting(body) }).divergence;
    expect([replayRun(file).divergence, withBody({ region: 'eu', proof: 'other' })]).toEqual([null, null]);
    expect(withBody({ region: '{{ process.region | upcase }}', proof: 'x' })).toMatchObject({
      kind: 'request',
      where: 'post, request.body.region',
      expected: '"eu"',
      got: '"EU"',
    });
  });

  it('follows the recording where an unchanged gateway reads a masked value, and stops where a changed one does', async () => {
    const file = await record({ ...REGION, elements: gate('process.key contains "plum"') }, { key: 'plum-orchard-77' });
    const withGate = (when: string) =>
      replayRun(file, { against: deploy({ ...REGION, description: 'new', elements: gate(when) }) });
    expect(withGate('process.key contains "plum"')).toMatchObject({ divergence: null, status: 'Completed' });
    expect(withGate('process.key contains "pear"')).toMatchObject({
      status: null,
      unknown: [{ step: 'gate', reason: expect.stringContaining('process.key') }],
    });
  });

  it('puts back the parts of a response that were kept, and knows no other', async () => {
    await lens.apply(posting('{{ store.id }}'));
    const elements = (value: string) => [
      send('make', ['post'], { store: [{ path: 'id', value }] }),
      task('post', { action: 'post' }),
    ];
    const file = await record({ elements: elements('{{ response.body.id }}') });
    expect(against(file, elements('{{ response.body.id | upcase }}')).divergence).toMatchObject({
      expected: '"r-1"',
      got: '"R-1"',
    });
    expect(against(file, elements('{{ response.body.name }}')).divergence).toMatchObject({ got: '"‹unknown›"' });
  });

  it('times a try out that took longer than its action now allows', async () => {
    let { now } = lens.clock;
    Object.defineProperty(lens.clock, 'now', { get: () => (now += 20) });
    const file = await record({ elements: [send('a')] });
    const within = (timeout: string) =>
      replayRun(file, { against: { ...service.action('send'), timeout, idempotent: true } });
    expect(within('1m').divergence).toBeNull();
    expect(within('10ms').divergence).toMatchObject({ kind: 'outcome', got: expect.stringContaining('Timeout') });
  });

  it('of an unfinished run stops where the recording does', async () => {
    await lens.apply(deploy({ elements: [HOLD] }));
    expect(replayRun(await fileOf(await start()))).toMatchObject({
      divergence: null,
      status: null,
      path: [{ status: 'Waiting' }],
    });
  });

  it('of a purged run is refused, and a dry run passes that run over', async () => {
    await record({ elements: [send('a')] });
    const [{ uuid }] = (await lens.list()).items;
    await lens.call('purge_run_logs', { run_uuid: uuid });
    const file = await fileOf(uuid);
    expect(() => replayRun(file)).toThrow('purged');
    expect(diagnoseRun(file).status).toBe('Completed');
    const body = { definitions: [deploy({ elements: [send('b')] })], dryRun: true };
    expect((await lens.call('apply_definitions', { body })).impact).toMatchObject([{ replayed: 0 }]);
  });

  it.each([
    [{ outcomes: { shipp: 'Success' } }, 'Did you mean ship'],
    [{ outcomes: { ship: 'Fine' } }, 'Success, Failed, Timeout'],
    [{ outcomes: { 'ship[3]': 'Failed' } }, 'Write it as ship.'],
    [{ parameters: { regio: 'x' } }, 'Did you mean region'],
    [{ against: { kind: 'Process', slug: 'other' } }, 'no process "deploy"'],
    [{ against: deploy({ elements: [send('a', ['nowhere'])] }) }, 'nowhere'],
  ])('is refused with %j', async (options, words) => {
    const file = await record({ ...REGION, elements: gate('true') });
    expect(() => replayRun(file, options)).toThrow(words);
  });
});

describe('a what-if', () => {
  it('shows the path with another parameter, outcome or answer', async () => {
    const elements = [
      send('build', ['ask']),
      { id: 'ask', type: 'decision', answers: ['yes', 'no'], next: ['gate'] },
      ...gate('store.ask == "yes" and process.region == "eu"'),
    ];
    await lens.apply(deploy({ ...REGION, elements }));
    const run = await start({ selectedProperties: { region: 'eu' } });
    await wait(run);
    await decide(run, 'yes', 'bob');
    await ended(run);
    const file = await fileOf(run);
    const endings = [
      { parameters: { region: 'us' } },
      { outcomes: { ask: 'no' } },
      { outcomes: { build: 'timeout' } },
    ].map((whatIf) => replayRun(file, whatIf).failedAt);
    expect(endings).toEqual(['refuse', 'refuse', 'build']);
  });

  it('does not reuse what a rule made of a response and a value that has changed', async () => {
    const store = [{ path: 'mine', value: '{{ response.body.id == process.region }}' }];
    const elements = [send('make', ['gate'], { store }), ...gate('store.mine')];
    const file = await record({ ...REGION, elements }, { region: 'r-1' });
    expect(replayRun(file, { parameters: { key: 'other' } }).status).toBe('Completed');
    expect(replayRun(file, { parameters: { region: 'us' } })).toMatchObject({
      status: null,
      unknown: [{ step: 'gate' }],
    });
  });

  const ID = { path: 'id', value: '{{ response.body.id }}' };
  const SIZE = { path: 'n', value: '{{ store.id | size }}' };
  it.each([
    ['a template', [ID], { type: 'template', template: SIZE.value, to: 'n' }],
    ['a later rule', [ID, SIZE], { type: 'timer', delay: '0s' }],
    ["a later task's rule", [ID], { type: 'task', action: 'send', store: [SIZE] }],
    [
      'an append',
      [{ ...ID, path: 'n', op: 'append', when: 'response.body.id' }],
      { type: 'task', action: 'send', store: [{ path: 'n', op: 'append', value: 1 }] },
    ],
  ])('takes no branch on what %s works out from an unknown value', async (_, store, then) => {
    const elements = [send('make', ['then'], { store }), { id: 'then', next: ['gate'], ...then }, ...gate('store.n')];
    const file = await record({ elements });
    expect(replayRun(file, { outcomes: { make: 'Success' } })).toMatchObject({
      status: null,
      unknown: [{ step: 'gate' }],
    });
  });

  it('leaves unknown what comes after a failure that is taken away', async () => {
    service.script.push('fail');
    const file = await record({ elements: [send('a', ['b']), send('b')] });
    expect(replayRun(file, { outcomes: { a: 'Success' } })).toMatchObject({ status: null, unknown: [{ step: 'b' }] });
  });
});

it('a reported run is diagnosed from its file as it is in the store, and cannot be replayed', async () => {
  await lens.report(failedRun('a', { log: 'compiling\nerror: no space left on device\n' }));
  const { status, failureReason } = await lens.get('a');
  const { element, message, category, fingerprint } = failureReason;
  const file = await fileOf('a');
  expect(diagnoseRun(file)).toEqual({ status, element, message, category, fingerprint });
  expect(() => replayRun(file)).toThrow('Another system ran it');
});

describe('a dry run of apply', () => {
  const dry = async (...definitions: object[]) =>
    (await lens.call('apply_definitions', { body: { definitions, dryRun: true } })).impact;

  it('says which recent runs would have gone another way', async () => {
    await record({ ...REGION, elements: gate('process.region == "us"') }, { region: 'us' });
    await ended(await start({ selectedProperties: { region: 'ap' } }));
    const run = await start({ selectedProperties: { region: 'eu' } });
    await ended(run);
    const before = [await lens.storedCount(), service.paths.length];
    expect(await dry(deploy({ ...REGION, elements: gate('process.region != "ap"') }))).toEqual([
      {
        process: 'deploy',
        because: ['It changes in elements.gate.cases.'],
        activeRuns: 0,
        replayed: 3,
        changed: 1,
        changedRuns: [
          {
            uuid: run,
            entity: 'ledger',
            status: 'Failed',
            would: null,
            difference: 'At gate: expected gate goes to refuse, got gate goes to ship',
          },
        ],
      },
    ]);
    expect([await lens.storedCount(), service.paths.length]).toEqual(before);
  });

  it('sees a change that lies beyond an earlier one', async () => {
    await lens.apply(posting(1), { ...posting(1), slug: 'last' });
    await record({ elements: [task('a', { action: 'post', next: ['b'] }), task('b', { action: 'last' })] });
    await lens.apply(posting(2));
    expect(await dry({ ...posting(3), slug: 'last' })).toMatchObject([
      { changedRuns: [{ difference: 'At b.request.body: today 1, then 3' }] },
    ]);
  });

  it('names the processes that an action or a resource touches, and holds no earlier change against it', async () => {
    await lens.apply(posting('{{ entity.properties.version | default: 1 }}'));
    await record({ elements: [send('a')] });
    await lens.apply(deploy({ elements: [task('new', { action: 'post', next: ['a'] }), send('a')] }), {
      ...deploy(),
      slug: 'other',
    });
    expect(await dry({ ...service.action('send'), timeout: '1m' })).toMatchObject([
      { because: ['Its action send changes in timeout.'], replayed: 1, changed: 0 },
    ]);
    const resource = { kind: 'Resource', slug: 'services', properties: { version: { type: 'number' } } };
    expect(await dry(resource)).toMatchObject([
      { process: 'deploy', because: [expect.stringContaining('reads version')] },
    ]);
  });
});
