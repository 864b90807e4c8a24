import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, noop, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));
const { start, control, decide, wait, ended, storeOf, work } = toolsOf(() => lens);

async function begin(...elements: object[]) {
  await lens.apply(deploy({ elements }));
  await work();
  return start();
}
const awaiting = (approval: object = {}) => begin(task('ship', { approval }));
const answersFor = async (run: string, as: string) =>
  (await lens.get(run, {}, as)).next.filter(({ tool }: any) => tool === 'decide_approval');

describe('an approval', () => {
  it('holds its task until enough different people approve, across a restart', async () => {
    const run = await awaiting({ users: ['admin'], teams: ['leads'], required: 2 });
    expect((await decide(run, 'approve', 'bob')).waitingOn).toMatchObject([
      {
        kind: 'approval',
        element: 'ship',
        from: { users: ['admin'], teams: ['leads'], required: 2 },
        approvedBy: ['bob'],
      },
    ]);
    await lens.restart();
    await work();
    for (const decision of ['approve', 'reject'])
      expect(await refusalOf(decide(run, decision, 'bob'))).toMatchObject({ status: 409, code: 'ALREADY_DECIDED' });
    expect(await answersFor(run, 'bob')).toEqual([]);
    await decide(run, 'Approve', 'admin');
    expect((await ended(run)).status).toBe('Completed');
  });

  it('counts simultaneous answers of one person once', async () => {
    const run = await awaiting({ required: 2 });
    await Promise.allSettled([decide(run, 'approve', 'bob'), decide(run, 'approve', 'bob')]);
    expect((await wait(run)).waitingOn[0].approvedBy).toEqual(['bob']);
  });

  it.each([
    ['the initiator', {}, 'ann', 'started this run'],
    ['an initiator who is named', { users: ['ann', 'bob'] }, 'ann', 'started this run'],
    ['someone who is not named', { users: ['cat'] }, 'bob', 'not among'],
    ['an admin who is not named', { teams: ['leads'] }, 'admin', 'not among'],
    ['someone named who may only look', { users: ['vic'] }, 'vic', 'control:processes'],
  ])('is neither offered to nor taken from %s', async (_, approval, as, words) => {
    const run = await awaiting(approval);
    expect(await answersFor(run, as)).toEqual([]);
    expect(await refusalOf(decide(run, 'approve', as))).toMatchObject({
      status: 403,
      message: expect.stringContaining(words),
    });
  });

  it('is taken from the initiator where the definition allows it, also on the action', async () => {
    await lens.apply(noop('guarded', { approval: { allowInitiator: true } }));
    const run = await begin(task('ship', { action: 'guarded' }));
    await decide(run, 'approve', 'ann');
    expect((await ended(run)).status).toBe('Completed');
  });

  it('goes by the teams that a person is in now', async () => {
    const run = await awaiting({ teams: ['leads'] });
    await lens.apply({ kind: 'User', slug: 'bob', teams: ['payments'] });
    expect((await refusalOf(decide(run, 'approve', 'bob'))).hint).toBe('Ask someone else, from: the team leads.');
  });

  it.each([
    [0, 'Completed'],
    [1, 'Failed'],
  ])('is answered by call %d of next, as sent', async (index, status) => {
    const run = await awaiting();
    const { tool, arguments: args } = (await answersFor(run, 'bob'))[index];
    await lens.call(tool, args, 'bob');
    expect((await ended(run)).status).toBe(status);
  });

  it('fails its step at one rejection, whoever approved before', async () => {
    const run = await awaiting({ required: 2 });
    await decide(run, 'approve', 'bob');
    const { status, failureReason } = await decide(run, 'reject', 'cat', { comment: 'Not on a Friday' });
    expect([status, failureReason.element, failureReason.message]).toEqual([
      'Failed',
      'ship',
      'Rejected by cat: Not on a Friday',
    ]);
    expect(await refusalOf(decide(run, 'approve', 'admin'))).toMatchObject({ status: 409, code: 'NOT_WAITING' });
  });

  it('is asked anew by a retry, of nobody who started an attempt', async () => {
    const run = await awaiting({ required: 2 });
    await decide(run, 'approve', 'cat');
    await control(run, 'stop');
    expect((await control(run, 'retry', {}, 'bob')).waitingOn[0].approvedBy).toEqual([]);
    for (const as of ['ann', 'bob']) expect((await refusalOf(decide(run, 'approve', as))).status).toBe(403);
  });

  it('of a retry is not given by a call that was offered for the attempt before', async () => {
    const run = await awaiting();
    const [old] = await answersFor(run, 'admin');
    await decide(run, 'reject', 'bob');
    lens.clock.now += 1;
    await control(run, 'retry');
    expect(await refusalOf(lens.call(old.tool, old.arguments))).toMatchObject({ status: 409, code: 'NOT_WAITING' });
    await lens.call(old.tool, (await answersFor(run, 'admin'))[0].arguments);
    expect((await ended(run)).status).toBe('Completed');
  });

  it('ends its step as Timeout when its time is up', async () => {
    const run = await awaiting({ timeout: '4h' });
    expect((await wait(run)).waitingOn[0].until).toBe('2026-05-25T16:00:00.000Z');
    lens.clock.now += 4 * 3_600_000;
    await work();
    expect((await ended(run)).failureReason.message).toBe('It was not approved within 4h.');
    expect((await lens.get(run)).steps).toMatchObject([{ element: 'ship', status: 'Timeout' }]);
  });

  it('that lapsed with no worker is refused, and then no longer asked for', async () => {
    await lens.apply(deploy({ elements: [task('ship', { approval: { timeout: '4h' } })] }));
    const run = await start();
    lens.clock.now += 4 * 3_600_000;
    expect((await refusalOf(decide(run, 'approve', 'bob'))).code).toBe('NOT_WAITING');
    expect(await lens.get(run)).toMatchObject({ status: 'Failed', waitingOn: [] });
  });

  it('may be given while the run is paused, and its task then waits', async () => {
    const run = await awaiting();
    await control(run, 'pause');
    expect((await decide(run, 'approve', 'bob')).status).toBe('Paused');
    await control(run, 'resume');
    expect((await ended(run)).status).toBe('Completed');
  });

  it('in a loop is asked for each item, and a repeated call does not answer the next', async () => {
    const run = await begin({ id: 'each', type: 'loop', count: 2, body: 'ship' }, task('ship', { approval: {} }));
    const [{ tool, arguments: args }] = await answersFor(run, 'bob');
    await lens.call(tool, args, 'bob');
    expect((await wait(run)).waitingOn[0].element).toBe('ship[1]');
    expect((await refusalOf(lens.call(tool, args, 'bob'))).hint).toContain('ship[1]');
  });

  it('needs the element where several wait', async () => {
    const fork = { id: 'fork', type: 'parallel', next: ['eu', 'us'] };
    const run = await begin(fork, task('eu', { approval: {}, name: 'Europe' }), task('us', { approval: {} }));
    expect(await refusalOf(decide(run, 'approve', 'bob'))).toMatchObject({
      status: 400,
      hint: 'Set element to one of: eu, us.',
    });
    for (const { element } of (await wait(run)).waitingOn) await decide(run, 'approve', 'bob', { element });
    expect((await ended(run)).status).toBe('Completed');
  });
});

describe('a decision', () => {
  const PICK = {
    id: 'pick',
    type: 'decision',
    question: 'Where does {{ entity.slug }} go?',
    answers: ['Go ahead', 'wait'],
    to: 'choice.how',
  };

  it('is made once, by the initiator too, and lands in the store', async () => {
    const run = await begin(PICK);
    expect((await wait(run)).waitingOn).toMatchObject([
      { kind: 'decision', question: 'Where does ledger go?', answers: PICK.answers },
    ]);
    const outcomes = await Promise.allSettled([decide(run, 'go-ahead', 'ann'), decide(run, 'wait', 'bob')]);
    expect(outcomes).toMatchObject([{ value: { status: 'Completed' } }, { reason: { code: 'NOT_WAITING' } }]);
    expect(await storeOf(run)).toEqual({ choice: { how: 'Go ahead' } });
  });

  it('refuses another answer with those that it takes', async () => {
    expect(await refusalOf(decide(await begin(PICK), 'approve', 'bob'))).toMatchObject({
      status: 400,
      message: expect.stringContaining('Go ahead, wait'),
    });
  });

  it('is offered to, and taken from, its deciders alone', async () => {
    const run = await begin({ ...PICK, deciders: { teams: ['leads'] } });
    expect([await answersFor(run, 'ann'), (await refusalOf(decide(run, 'wait', 'ann'))).status]).toEqual([[], 403]);
    const [, { tool, arguments: args }] = await answersFor(run, 'cat');
    await lens.call(tool, args, 'cat');
    expect(await storeOf(run)).toEqual({ choice: { how: 'wait' } });
  });
});
