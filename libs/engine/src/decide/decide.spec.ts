import { describe, expect, it } from '@jest/globals';
import { given, task } from '../../../../test/support/simulation.js';
import { dueTimeOf } from './next-events.js';

const timer = { id: 'wait', type: 'timer', delay: '1m', next: 'b' };
const remember = (value: unknown) => ({ store: { op: 'append', path: 'seen', value } });

describe('control', () => {
  it('pause lets the effect under way finish, and resume fires what fell due', () => {
    const run = given([
      { id: 'fork', type: 'parallel', next: ['a', 'wait'] },
      task('a', 'c'),
      timer,
      task('b'),
      task('c'),
    ]);
    expect(run.control('pause').succeed('a').after('1h').tick().steps('running')).toEqual([]);
    expect(run.control('resume').steps('running')).toEqual(['c', 'b']);
  });

  it('stop cancels what waits, and ends the run once no effect is under way', () => {
    const run = given([{ id: 'fork', type: 'parallel', next: ['a', 'wait'] }, task('a'), timer, task('b')]).control(
      'stop',
    );
    expect([run.endings, run.verdict]).toEqual(['fork Success, wait Cancelled', undefined]);
    expect(run.lose('a').verdict).toBe('Cancelled');
    expect(run.of('StepFinished').at(-1)).toMatchObject({ step: 'a', status: 'Cancelled', effectUnknown: true });
  });

  it('refuses an illegal transition with what is allowed', () => {
    const run = given([task('a')]);
    const allowed = (controls: string) => expect.objectContaining({ hint: `Allowed now: ${controls}.` });
    expect(() => run.control('resume')).toThrow(allowed('pause, stop'));
    expect(() => run.settle('applied')).toThrow('no step is in doubt');
    expect(() => run.finish().again('retry')).toThrow(allowed('restart'));
  });

  it.each([false, true])("the run's timeout ends it, paused or not (%s)", (paused) => {
    const run = given([task('a', [], { approval: {} })], { fields: { timeout: '1h' } });
    if (paused) run.control('pause');
    expect(dueTimeOf(run.state) - run.now).toBe(3_600_000);
    expect([run.after('1h').tick().verdict, run.endings]).toEqual(['Timeout', 'a Cancelled']);
  });

  it('restart begins again with an empty store and new keys', () => {
    const run = given([task('a', [], remember('{{ run.attempt }}'))]);
    const key = run.keyOf('a');
    expect(run.finish().again('restart').keyOf('a')).not.toBe(key);
    expect(run.finish().state.store).toEqual({ seen: [2] });
  });
});

describe('a retry', () => {
  it('goes on from the failed step with the store, and sends it under a new key', () => {
    const run = given([task('a', 'b', remember('a')), task('b', 'c', remember('b')), task('c')]).succeed('a');
    const key = run.keyOf('b');
    expect(run.fail('b').again('retry').keyOf('b')).not.toBe(key);
    expect([run.finish().endings, run.verdict]).toEqual(['b Success, c Success', 'Completed']);
    expect(run.state.store).toEqual({ seen: ['a', 'b'] });
  });

  it('goes on in the iteration that failed, in nested loops too, as often as it takes', () => {
    const run = given([
      { id: 'outer', type: 'loop', over: ['x', 'y'], body: 'inner' },
      { id: 'inner', type: 'loop', count: 2, body: 'a' },
      task('a', 'b', remember('{{ loop.parent.item }}{{ loop.item }}')),
      task('b'),
    ]);
    for (let done = 0; done < 2; done++) run.succeed('a').succeed('b');
    expect(run.succeed('a').fail('b').verdict).toBe('Failed at b[1][0]');
    expect(run.again('retry').fail('b').again('retry').finish().endings).toBe(
      'b[1][0] Success, a[1][1] Success, b[1][1] Success, inner[1] Success, outer Success',
    );
    expect([run.verdict, run.state.store.seen]).toEqual(['Completed', ['x0', 'x1', 'y0', 'y1']]);
  });

  const withRollback = () =>
    given([
      task('build', 'ship'),
      task('ship', 'shipped'),
      { id: 'shipped', type: 'exclusive', cases: { status: 'Failed', next: 'undo' }, next: 'announce' },
      task('announce'),
      task('undo', 'error'),
      { id: 'error', type: 'error' },
    ])
      .succeed('build')
      .fail('ship');

  it('after a rollback path goes back to the step that called for it, and can roll back again', () => {
    const run = withRollback().finish();
    expect(run.again('retry').fail('ship').finish().endings).toBe(
      'ship Failed, shipped Success, undo Success, error Failed',
    );
    expect(run.again('retry').finish().endings).toBe('ship Success, shipped Success, announce Success');
    expect(run.verdict).toBe('Completed');
  });

  it('finishes a rollback that failed before it tries anything else', () => {
    const run = withRollback().fail('undo');
    expect(run.again('retry').finish().endings).toBe('undo Success, error Failed');
    expect(run.again('retry').steps('running')).toEqual(['ship']);
  });

  it('does not repeat the steps after a failure that the run had recovered from', () => {
    const run = given([
      task('cache', 'cached'),
      { id: 'cached', type: 'exclusive', cases: { status: 'Failed', next: 'charge' }, next: 'charge' },
      task('charge', 'ship'),
      task('ship', 'shipped'),
      { id: 'shipped', type: 'exclusive', cases: { status: 'Failed', next: 'error' } },
      { id: 'error', type: 'error' },
    ]);
    expect(run.fail('cache').succeed('charge').fail('ship').again('retry').steps('running')).toEqual(['ship']);
    expect(run.finish().of('RunFinished')[0]).toMatchObject({
      status: 'Partially Completed',
      message: 'It went on from a step that failed in an earlier attempt.',
    });
  });

  it('asks for an approval again, and not of anyone who started an attempt', () => {
    const run = given([task('a', [], { approval: {} })])
      .answer('approve')
      .fail('a')
      .again('retry', 'bob');
    for (const user of ['ann', 'bob']) expect(() => run.answer('approve', user)).toThrow('started this run');
    expect(run.answer('approve', 'cat').steps('running')).toEqual(['a']);
  });

  it('puts a step in doubt that was cut off, met a 502, or took effect before its store rule failed', () => {
    const sent = () => given([task('a', [], { store: { path: 'id', value: '{{ response.body.id }}' } })]);
    const ended = [
      sent().control('stop').lose('a'),
      sent().fail('a', { effectUnknown: true }),
      sent().succeed('a', {}),
    ];
    expect(ended.map((run) => run.again('retry').steps('inDoubt'))).toEqual([['a'], ['a'], ['a']]);
  });

  it('remembers a doubt across an attempt whose approval was rejected', () => {
    const run = given([task('a', [], { approval: {} })])
      .answer('approve')
      .lose('a')
      .control('stop');
    expect(run.again('retry').answer('reject').again('retry').answer('approve').steps('inDoubt')).toEqual(['a']);
  });

  it('keeps the key of an idempotent effect for as long as any try of it is unanswered', () => {
    const run = given([task('a', [], { action: 'safe' })]);
    const key = run.keyOf('a');
    run.lose('a', true).fail('a').again('retry').fail('a').again('retry');
    expect(run.keyOf('a')).toBe(key);
  });
});
