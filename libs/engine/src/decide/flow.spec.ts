import { describe, expect, it } from '@jest/globals';
import { given, task } from '../../../../test/support/simulation.js';

const fork = (...next: string[]) => ({ id: 'fork', type: 'parallel', next });

/** build, then a beside b and b2, then the join and ship. */
const diamond = (join: string, on?: string) =>
  given([
    task('build', 'fork'),
    fork('a', 'b'),
    task('a', 'join'),
    task('b', 'b2'),
    task('b2', 'join'),
    { id: 'join', type: 'parallel', join, on, next: 'ship' },
    task('ship'),
  ]);

describe('a join on all', () => {
  it('waits for every branch', () => {
    const run = diamond('all').succeed('build').succeed('a').succeed('b');
    expect(run.steps('running')).toEqual(['b2']);
    expect(run.succeed('b2').steps('running')).toEqual(['ship']);
  });

  it('is not reached after a failure: the effect under way finishes, and nothing new starts', () => {
    const run = diamond('all').succeed('build').fail('a');
    expect(run.verdict).toBeUndefined();
    expect(run.succeed('b').endings).toBe('build Success, fork Success, a Failed, b Success');
    expect(run.verdict).toBe('Failed at a');
  });

  it('goes on after failed branches when it joins on ending', () => {
    const run = diamond('all', 'ending').succeed('build').fail('b').succeed('a').finish();
    expect(run.endings).toBe('build Success, fork Success, b Failed, a Success, join Success, ship Success');
    expect(run.verdict).toBe('Partially Completed');
  });

  it('is skipped, with all after it, when a gateway led one of its branches elsewhere', () => {
    const run = given([
      fork('a', 'pick'),
      task('a', 'join'),
      { id: 'pick', type: 'exclusive', cases: { when: 'false', next: 'join' } },
      { id: 'join', type: 'parallel', join: 'all', next: 'ship' },
      task('ship'),
    ]).finish();
    expect([run.endings, run.verdict]).toEqual(['fork Success, pick Success, a Success, join Skipped', 'Completed']);
  });
});

describe('a join on any', () => {
  it('goes on with the first success, once, while the other branches finish their effect and stop', () => {
    const run = diamond('any').succeed('build').succeed('a').succeed('ship');
    expect(run.verdict).toBeUndefined();
    expect(run.succeed('b').endings).toBe(
      'build Success, fork Success, a Success, join Success, ship Success, b Success',
    );
    expect(run.verdict).toBe('Completed');
  });

  it('waits past a failure for a success, and fails with the earliest failure if there is none', () => {
    expect(diamond('any').succeed('build').fail('a').finish().verdict).toBe('Partially Completed');
    expect(diamond('any').succeed('build').fail('b').fail('a').verdict).toBe('Failed at b');
  });

  it('goes on with the first failure when it joins on ending', () => {
    expect(diamond('any', 'ending').succeed('build').fail('a').steps('running')).toEqual(['b', 'ship']);
  });
});

describe('a failure', () => {
  it.each(['all', 'any'])('before the fork is not forgiven by a join on the ending of %s', (join) => {
    const run = diamond(join, 'ending').fail('build');
    expect([run.endings, run.verdict]).toEqual(['build Failed', 'Failed at build']);
  });

  it('before an inner fork passes its join, and is forgiven by the outer one', () => {
    const run = given([
      fork('build', 'other'),
      task('build', ['a', 'b']),
      task('a', 'inner'),
      task('b', 'inner'),
      { id: 'inner', type: 'parallel', join: 'all', on: 'ending', next: 'ship' },
      task('ship', 'outer'),
      task('other', 'outer'),
      { id: 'outer', type: 'parallel', join: 'all', on: 'ending' },
    ]);
    expect(run.fail('build').finish().endings).toBe('fork Success, build Failed, other Success, outer Success');
  });

  it('inside a loop halts the branches outside it, even while the loop waits for another effect', () => {
    const run = given([
      task('start', ['each', 'c']),
      { id: 'each', type: 'loop', count: 2, body: 'fork' },
      fork('a', 'b'),
      task('a'),
      task('b'),
      task('c', 'd'),
      task('d'),
    ]);
    expect(run.succeed('start').fail('a').succeed('c').steps('running')).toEqual(['b[0]']);
    expect(run.finish().verdict).toBe('Failed at a[0]');
  });

  it('is blamed on the branch that failed first, wherever it stands in the definition', () => {
    expect(diamond('all').succeed('build').fail('b').fail('a').verdict).toBe('Failed at b');
  });

  const guarded = (id: string, failed: string, next?: string) => [
    task(id, `${id}-ok`),
    { id: `${id}-ok`, type: 'exclusive', cases: { status: 'Failed', next: failed }, next },
  ];
  const error = { id: 'error', type: 'error' };

  it('that the run recovered from is not blamed for a later one', () => {
    const run = given([
      ...guarded('cache', 'rebuild', 'ship'),
      task('rebuild', 'ship'),
      ...guarded('ship', 'error'),
      error,
    ]);
    expect(run.fail('cache').succeed('rebuild').fail('ship').verdict).toBe('Failed at ship');
  });

  it('of the clearing up is not blamed in place of the one that called for it', () => {
    const run = given([...guarded('ship', 'undo'), ...guarded('undo', 'page', 'error'), task('page', 'error'), error]);
    expect(run.fail('ship').fail('undo').finish().verdict).toBe('Failed at ship');
  });

  it('on the losing branch of a race is not blamed for an error after the join', () => {
    const run = given([
      fork('a', 'b'),
      task('a', 'join'),
      task('b', 'join'),
      { id: 'join', type: 'parallel', join: 'any', next: 'error' },
      error,
    ]);
    expect(run.fail('a').succeed('b').verdict).toBe('Failed at error');
  });
});
