import { describe, expect, it } from '@jest/globals';
import { given, task } from '../../../../test/support/simulation.js';

const note = (id: string, template: unknown, next: string[] = []) => ({ id, type: 'template', to: id, template, next });

describe('an exclusive gateway', () => {
  const bySize = (size: unknown) =>
    given([
      note('size', size, ['pick']),
      {
        id: 'pick',
        type: 'exclusive',
        cases: [
          { when: 'store.size > 100', next: 'huge' },
          { when: '{{ store.size > 10 }}', next: 'large' },
        ],
        next: 'small',
      },
      ...['huge', 'large', 'small'].map((id) => task(id, 'meet')),
      task('meet'),
    ]);

  it.each([
    [500, 'huge'],
    [50, 'large'],
    [5, 'small'],
  ])('given %d takes %s alone, and the element where the branches meet runs once', (size, taken) => {
    expect(bySize(size).finish().endings).toBe(`size Success, pick Success, ${taken} Success, meet Success`);
  });

  it('ends its branch when no case fits and it has no next', () => {
    const run = given([{ id: 'pick', type: 'exclusive', cases: { when: 'false', next: 'a' } }, task('a')]);
    expect([run.endings, run.verdict]).toEqual(['pick Success', 'Completed']);
  });

  it('fails by name when its condition reads a missing key', () => {
    const run = given([{ id: 'pick', type: 'exclusive', cases: { when: 'store.weight > 1', next: 'a' } }, task('a')]);
    expect(run.verdict).toBe('Failed at pick');
    expect(run.messageOf('pick')).toMatch(/^store.weight is missing/);
  });

  const byStatus = (status: string, facts = {}) =>
    given(
      [
        task('a', 'pick'),
        { id: 'pick', type: 'exclusive', cases: { status, next: 'fits' }, next: 'otherwise' },
        task('fits'),
        task('otherwise'),
      ],
      facts,
    );

  it('takes the case for the status of the step before it, where Failed covers Timeout', () => {
    expect(byStatus('Failed').fail('a').steps('running')).toEqual(['fits']);
    expect(byStatus('Failed').fail('a', { status: 'Timeout' }).finish().verdict).toBe('Partially Completed');
    expect(byStatus('Failed').succeed('a').steps('running')).toEqual(['otherwise']);
    expect(byStatus('Skipped', { skipped: ['a'] }).steps('running')).toEqual(['fits']);
  });

  it('does not let a failure through that it has no case for', () => {
    expect(byStatus('Timeout').fail('a').verdict).toBe('Failed at a');
  });
});

describe('a loop', () => {
  const collect = (value: unknown) => ({ action: 'noop', store: { op: 'append', path: 'seen', value } });

  it('runs its body once for each item in turn, and then its next', () => {
    const run = given([
      { id: 'each', type: 'loop', over: ['x', null], body: 'a', next: 'after' },
      task('a', [], collect(['item', 'index', 'count', 'first', 'last'].map((name) => `{{ loop.${name} }}`))),
      task('after'),
    ]);
    expect(run.steps('running')).toEqual(['a[0]']);
    expect(run.finish().endings).toBe('a[0] Success, a[1] Success, each Success, after Success');
    expect(run.state.store.seen).toEqual([
      ['x', 0, 2, true, false],
      [null, 1, 2, false, true],
    ]);
  });

  it('nests, and the inner one reads the outer one as parent', () => {
    const run = given([
      { id: 'outer', type: 'loop', over: [['a', 'b'], [], ['c']], body: 'inner' },
      { id: 'inner', type: 'loop', over: '{{ loop.item }}', body: 'a' },
      task('a', [], collect('{{ loop.parent.index }}{{ loop.item }}')),
    ]).finish();
    expect(run.state.store.seen).toEqual(['0a', '0b', '2c']);
    expect(run.of('StepFinished').at(-3)).toMatchObject({ step: 'a[2][0]', parent: 'inner[2]' });
  });

  it('keeps the list that it began with, although its body changes that list', () => {
    const run = given([
      note('seen', [1, 2], ['each']),
      { id: 'each', type: 'loop', over: '{{ store.seen }}', body: 'a' },
      task('a', [], collect('{{ loop.item }}')),
    ]);
    expect(run.finish().state.store.seen).toEqual([1, 2, 1, 2]);
  });

  it.each([
    [{ count: '{{ 10001 }}' }, 'A loop runs from 0 to 10000 times, not 10001.'],
    [{ count: '{{ 1.5 }}' }, 'A loop runs from 0 to 10000 times, not 1.5.'],
    [{ over: '{{ entity.slug }}' }, 'over must give a list, not "ledger".'],
  ])('fails before its body given %j', (fields, message) => {
    const run = given([{ id: 'each', type: 'loop', body: 'a', ...fields }, task('a')]);
    expect([run.endings, run.messageOf('each')]).toEqual(['each Failed', message]);
  });

  it('stops at a failed iteration, and the run goes on only if the loop tolerates that', () => {
    const failing = (fields = {}) =>
      given([{ id: 'each', type: 'loop', count: 3, body: 'a', next: 'after', ...fields }, task('a'), task('after')])
        .succeed('a')
        .fail('a')
        .finish();
    expect(failing().verdict).toBe('Failed at a[1]');
    expect(failing({ tolerateFailure: true }).endings).toBe('a[0] Success, a[1] Failed, each Failed, after Success');
  });

  it('leaves the run Partially Completed when a failure was tolerated in an iteration that is over', () => {
    const run = given([{ id: 'each', type: 'loop', count: 2, body: 'a' }, task('a', [], { tolerateFailure: true })]);
    expect(run.fail('a').succeed('a').verdict).toBe('Partially Completed');
  });
});

describe('a timer', () => {
  it('fires at its time and no sooner', () => {
    const run = given([{ id: 'wait', type: 'timer', delay: '{{ 15 | times: 2 }}s' }]);
    expect(run.of('TimerSet')[0]!.facts.until).toBe('2026-05-25T12:00:30.000Z');
    expect(run.after('29999ms').tick().verdict).toBeUndefined();
    expect(run.after('1ms').tick().verdict).toBe('Completed');
  });

  it('fails when its template gives no duration', () => {
    const run = given([{ id: 'wait', type: 'timer', delay: '{{ entity.slug }}' }]);
    expect(run.messageOf('wait')).toMatch(/^The delay "ledger" is not a number with s, m, h/);
  });
});

describe('a decision', () => {
  const asking = (fields = {}) =>
    given([{ id: 'ask', type: 'decision', question: 'Ship {{ entity.slug }}?', answers: ['Ship', 'hold'], ...fields }]);

  it('stores one answer, spelled as in the definition, under its id or at to', () => {
    expect(asking().of('DecisionRequested')[0]!.facts.question).toBe('Ship ledger?');
    expect(asking().answer('SHIP', 'ann').state.store).toEqual({ ask: 'Ship' });
    expect(asking({ to: 'release.choice' }).answer('hold').state.store).toEqual({ release: { choice: 'hold' } });
  });

  it('makes no secret of its answer under a secret-looking name', () => {
    const { store, secrets } = asking({ to: 'token' }).answer('hold').state;
    expect([store, secrets]).toEqual([{ token: 'hold' }, []]);
  });

  it('refuses another word, another person and a second answer', () => {
    const run = asking({ deciders: { teams: 'ops' } });
    expect(() => run.answer('shop', 'cat')).toThrow('decision must be one of Ship, hold, not "shop".');
    expect(() => run.answer('hold', 'bob')).toThrow('bob is not among those who decide this step.');
    run.answer('hold', 'cat');
    expect(() => run.answer('Ship', 'cat')).toThrow('No step of this run is waiting');
  });

  it('is not answered once a timer has won the race against it, even if no worker noticed', () => {
    const run = given([
      { id: 'fork', type: 'parallel', next: ['ask', 'limit'] },
      { id: 'ask', type: 'decision', answers: ['yes', 'no'], next: 'first' },
      { id: 'limit', type: 'timer', delay: '1h', next: 'first' },
      { id: 'first', type: 'parallel', join: 'any' },
    ]);
    expect(() => run.after('1h').answer('yes')).toThrow('is waiting for an approval or a decision');
  });
});

it('a template element stores its value with its types', () => {
  const run = given([note('doc', { '{{ entity.slug }}': ['{{ 1 | plus: 1 }}', 'no. {{ run.attempt }}'] })]);
  expect(run.state.store).toEqual({ doc: { ledger: [2, 'no. 1'] } });
});

it('an error element fails the run with its message, and an end element ends only its own branch', () => {
  const ending = (last: object) =>
    given([
      { id: 'fork', type: 'parallel', next: ['a', 'last'] },
      task('a', 'b'),
      task('b'),
      { id: 'last', ...last },
    ]).finish();
  const failed = ending({ type: 'error', message: '{{ entity.slug }} is frozen.' });
  expect([failed.verdict, failed.messageOf('last')]).toEqual(['Failed at last', 'ledger is frozen.']);
  expect(failed.endings).toBe('fork Success, last Failed, a Success');
  expect(ending({ type: 'end' }).endings).toBe('fork Success, last Success, a Success, b Success');
});
