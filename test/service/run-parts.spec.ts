import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { AT, eachWithLens, event, failedRun, iso, started } from './fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, wait, decide, ended, control, work } = toolsOf(() => lens);
const part = (name: string, run: string, args: object = {}, as?: string) =>
  lens.call(`get_run_${name}`, { run_uuid: run, ...args }, as);
const second = (n: number) => iso(Date.parse(AT) + n * 1000);

async function waitingRun() {
  const elements = [
    { id: 'each', type: 'loop', count: 2, body: 'note', next: ['which'] },
    task('note', { store: [{ op: 'append', path: 'notes', value: 'noted' }] }),
    { id: 'which', type: 'exclusive', cases: [{ when: 'entity.slug == "unlisted"', next: 'other' }], next: ['ship'] },
    task('other'),
    task('ship', { approval: { teams: ['leads'] } }),
  ];
  await lens.apply(deploy({ elements }));
  await work();
  const run = await start();
  await wait(run);
  return run;
}

describe('get_run_graph', () => {
  it('gives a mere viewer the pinned shape and the statuses, and no condition', async () => {
    const run = await waitingRun();
    await lens.apply(deploy());
    expect((await part('graph', run, {}, 'vic')).elements).toEqual([
      { id: 'each', type: 'loop', model: 'none', next: ['which'], body: 'note', status: 'Success' },
      { id: 'note', type: 'task', model: 'none', next: [], status: 'Success' },
      { id: 'which', type: 'exclusive', model: 'none', next: ['other', 'ship'], status: 'Success', chosen: ['ship'] },
      { id: 'other', type: 'task', model: 'none', next: [], status: null },
      { id: 'ship', type: 'task', model: 'none', next: [], status: 'Unapproved' },
    ]);
    expect((await part('graph', run, { asOf: '1' })).elements.at(-1).status).toBeNull();
    expect((await refusalOf(part('graph', run, {}, 'sam'))).status).toBe(404);
  });

  it('counts the steps that a retry kept', async () => {
    const run = await waitingRun();
    await decide(run, 'reject', 'bob');
    await ended(run);
    await control(run, 'retry');
    expect((await part('graph', run)).elements[0].status).toBe('Success');
    expect((await part('steps', run)).items[0]).toMatchObject({ element: 'each', keptFrom: 1 });
  });

  it('has none for a reported run, which has no store either', async () => {
    await lens.report(failedRun('r'));
    expect(await part('graph', 'r')).toMatchObject({
      elements: null,
      hints: [expect.stringContaining('only records')],
    });
    expect((await part('store', 'r')).store).toBeNull();
  });
});

it('get_run_store gives the store as it stands and as it stood', async () => {
  const run = await waitingRun();
  expect((await part('store', run, {}, 'vic')).store).toEqual({ notes: ['noted', 'noted'] });
  expect((await part('store', run, { asOf: '1' })).store).toEqual({});
});

describe('get_run_steps', () => {
  it('gives each try its own times, and guesses none', async () => {
    const test = { step: 'test', parent: 'job' };
    await lens.report([
      started('r'),
      event('r', 'StepStarted', { step: 'job' }),
      event('r', 'StepFinished', { ...test, status: 'Failed', at: second(2) }),
      event('r', 'StepStarted', { ...test, attempt: 2, at: second(5) }),
      event('r', 'LogAppended', { ...test, attempt: 2, text: 'again\n', at: second(5) }),
    ]);
    const { items, span } = await part('steps', 'r', { logged: true });
    expect(span).toEqual({ from: second(0), to: second(5) });
    expect(items).toMatchObject([{ element: 'test', parent: 'job', depth: 1, durationMs: null }]);
    expect(items[0].tries).toEqual([
      { attempt: 1, status: 'Failed', firstAt: second(2), startedAt: null, finishedAt: second(2), logged: false },
      { attempt: 2, status: 'Running', firstAt: second(5), startedAt: second(5), finishedAt: null, logged: true },
    ]);
  });

  it('pages and filters a large run', async () => {
    const steps = Array.from({ length: 600 }, (_, i) =>
      event('r', 'StepFinished', { step: `Shard ${i}`, status: i === 550 ? 'Failed' : 'Success' }),
    );
    await lens.report([started('r'), ...steps]);
    const names = async (args: object) => (await part('steps', 'r', args)).items.map(({ element }: any) => element);
    expect(await names({ offset: 598 })).toEqual(['Shard 598', 'Shard 599']);
    expect(await names({ status: 'failed' })).toEqual(['Shard 550']);
    expect(await names({ search: 'shard 59', limit: 2 })).toEqual(['Shard 59', 'Shard 590']);
    expect(await names({ element: 'Shard 5' })).toEqual(['Shard 5']);
  });
});

it('get_process_run names the line that it quotes, and none where it quotes the step', async () => {
  await lens.report([
    ...failedRun('a', { log: 'one\n$ check || echo "Error: the disk is full" >&2\nError: the disk is full\n' }),
    ...failedRun('b', { log: 'one\n', message: 'Error: the quota of the account is used up' }),
  ]);
  expect((await lens.get('a')).failureReason.causeLine).toBe(3);
  expect((await lens.get('b')).failureReason.causeLine).toBeUndefined();
});
