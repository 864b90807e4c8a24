import { describe, expect, it } from '@jest/globals';
import { given, httpAction, task } from '../../../../test/support/simulation.js';

const calling = (action: object, fields: object = {}) =>
  given([task('a', [], { action: 'own', ...fields })], { definitions: [httpAction('own', action)] });
const absent = { kind: 'absent', message: 'Its probe found no effect.' } as const;

describe('a task', () => {
  it('renders its effect once, from the defaults, its own values and those of the start', () => {
    const parameters = {
      a: { type: 'number', default: 1 },
      b: { type: 'string' },
      c: { type: 'list' },
      d: { type: 'url' },
    };
    const request = { method: 'PUT', url: 'http://127.0.0.1:1/{{ action.b }}', body: '{{ action }}' };
    const run = given([task('a', [], { action: 'own', with: { b: '{{ entity.slug }}/x' } })], {
      definitions: [httpAction('own', { parameters, request, retry: { retries: 1 } })],
      actions: { a: { c: [1] } },
    });
    run.fail('a').after('1s').tick();
    expect(run.of('StepStarted').map(({ effect }) => effect)).toEqual([
      { method: 'PUT', url: 'http://127.0.0.1:1/ledger%2Fx', body: { a: 1, b: 'ledger/x', c: [1], d: null } },
      undefined,
    ]);
  });

  it('fails without sending anything when a value has the wrong type', () => {
    const run = calling({ parameters: { n: { type: 'number' } } }, { with: { n: '{{ entity.slug }}' } });
    expect(run.messageOf('a')).toBe('The parameter n of the action must be a number.');
  });

  it('writes no intent until a worker is there', () => {
    const run = given([task('a', 'b'), task('b')]);
    run.dispatching = false;
    expect(run.succeed('a').steps('running')).toEqual([]);
    run.dispatching = true;
    expect(run.tick().steps('running')).toEqual(['b']);
  });

  it('is retried under one key with a doubling wait, which Retry-After lengthens up to maxDelay', () => {
    const run = calling({ retry: { retries: 4, baseDelay: '2s', maxDelay: '1m' } });
    const key = run.keyOf('a');
    for (const retryAfterMs of [undefined, 1000, 30_000, 600_000]) run.fail('a', { retryAfterMs }).after('1m').tick();
    expect(run.of('RetryScheduled').map(({ at, nextAt }) => Date.parse(nextAt) - at)).toEqual([
      2000, 4000, 30_000, 60_000,
    ]);
    expect(run.keyOf('a')).toBe(key);
    expect(run.fail('a').verdict).toBe('Failed at a');
  });

  it('ignores the late outcome of an earlier try', () => {
    const run = calling({ idempotent: true }).lose('a', true);
    run.put({ type: 'outcome', work: '1 a 1 running', outcome: { kind: 'success', response: null } });
    expect(run.steps('running')).toEqual(['a']);
  });

  it('updates the entity after its effect, and later templates see that', () => {
    const run = given(
      [task('a', 'b', { action: 'own' }), { id: 'b', type: 'template', to: 'seen', template: '{{ entity.status }}' }],
      { definitions: [httpAction('own', { updateEntity: { status: '{{ response.body }}' } })] },
    );
    expect(run.succeed('a', 'live').steps('updating')).toEqual(['a']);
    expect(run.finish().state.store).toEqual({ seen: 'live' });
  });

  it('does not put a secret into the entity', () => {
    const run = calling(
      { updateEntity: { status: '{{ store.k }}' } },
      { store: { path: 'k', value: '{{ response.body }}', secret: true } },
    );
    expect(run.succeed('a', 'hunter2-hunter2').messageOf('a')).toMatch('would put a secret into the entity');
  });

  it('is not in doubt, and keeps its store changes single, when only the update broke off', () => {
    const run = calling({ updateEntity: { status: 'live' } }, { store: { op: 'append', path: 'ids', value: 1 } });
    expect(run.succeed('a').lose('a').verdict).toBe('Failed at a');
    expect(run.again('retry').steps('updating')).toEqual(['a']);
    expect(run.finish().state.store).toEqual({ ids: [1] });
  });
});

describe('an effect that got no answer', () => {
  it('waits in doubt, whatever its retries, until it is settled', () => {
    const lost = () =>
      calling({ retry: { retries: 3 } })
        .lose('a')
        .after('1d')
        .tick();
    expect(lost().steps('inDoubt')).toEqual(['a']);
    expect(lost().settle('applied').verdict).toBe('Completed');
    expect(lost().settle('failed').verdict).toBe('Failed at a');
    expect(lost().settle('notApplied').steps('running')).toEqual(['a']);
  });

  it('is settled as applied only with the response that its store rules read', () => {
    const run = calling({}, { store: { path: 'id', value: '{{ response.body.id }}' } }).lose('a');
    expect(() => run.settle('applied')).toThrow('response.body is missing');
    expect(run.settle('applied', { body: { id: 7 } }).state.store).toEqual({ id: 7 });
  });

  it('is sent again if idempotent: after a crash always, and otherwise within its retries', () => {
    expect(calling({ idempotent: true }).lose('a', true).steps('running')).toEqual(['a']);
    expect(calling({ idempotent: true }).lose('a').verdict).toBe('Failed at a');
  });

  it('goes by its probe', () => {
    const probing = () => given([task('a', [], { action: 'probed' })]).lose('a');
    expect(probing().succeed('a').verdict).toBe('Completed');
    expect(probing().outcome('a', absent).steps('running')).toEqual(['a']);
    expect(probing().lose('a').steps('inDoubt')).toEqual(['a']);
  });

  it('is not sent for ever to a service that drops each request', () => {
    const run = given([task('a', [], { action: 'probed' })]);
    expect(run.lose('a').outcome('a', absent).steps('running')).toEqual(['a']);
    run.lose('a').outcome('a', absent);
    expect([run.verdict, run.messageOf('a')]).toEqual(['Failed at a', 'Its probe found no effect.']);
  });
});

describe('an approval', () => {
  it('holds the task until enough different people, other than the initiator, approve', () => {
    const run = calling({ approval: { required: 2 } });
    expect(() => run.answer('approve', 'ann')).toThrow('ann started this run');
    expect(() => run.answer('approve', 'bob').answer('approve', 'bob')).toThrow('bob has already approved');
    expect(run.steps('running')).toEqual([]);
    expect(run.answer('Approve', 'cat').steps('running')).toEqual(['a']);
  });

  it('fails the step at one rejection, and ends it as Timeout when nobody answers', () => {
    const asking = () => calling({}, { approval: { required: 2, timeout: '1h' } });
    expect(asking().answer('approve').answer('reject', 'cat').messageOf('a')).toBe('Rejected by cat.');
    expect(asking().after('1h').tick().endings).toBe('a Timeout');
  });

  it('cannot be given after its time, even while the run is paused', () => {
    const run = calling({ approval: { timeout: '1h' } })
      .control('pause')
      .after('1h');
    expect(() => run.answer('approve')).toThrow('The time to approve a ran out at 2026-05-25T13:00:00.000Z.');
  });

  it('that comes too late does not count for the next step that asks', () => {
    const run = given([
      task('a', 'b', { approval: { timeout: '1h' }, tolerateFailure: true }),
      task('b', [], { approval: {} }),
    ]);
    expect(() => run.after('2h').answer('approve')).toThrow('No step "a" of this run is waiting');
  });

  it('needs the element where two steps ask, and is asked anew in each iteration', () => {
    const run = given([
      { id: 'each', type: 'loop', count: 2, body: 'fork' },
      { id: 'fork', type: 'parallel', next: ['a', 'b'] },
      ...['a', 'b'].map((id) => task(id, [], { approval: {} })),
    ]);
    expect(() => run.answer('approve')).toThrow(
      expect.objectContaining({ hint: expect.stringContaining('a[0], b[0]') }),
    );
    run.answer('approve', 'bob', 'A').answer('approve', 'bob', 'b[0]').finish();
    expect(run.steps('approving')).toEqual(['a[1]', 'b[1]']);
  });
});

it("store rules read the action's parameters as they were sent", () => {
  const definitions = [httpAction('named', { parameters: { name: { type: 'string' } } })];
  const fields = {
    action: 'named',
    with: { name: '{{ store.name | default: "first" }}' },
    store: [{ path: 'sent', value: '{{ action.name }}' }],
  };
  const rename = { id: 'rename', type: 'template', template: 'second', to: 'name' };
  const run = given([{ id: 'fork', type: 'parallel', next: ['a', 'rename'] }, task('a', [], fields), rename], {
    definitions,
  });
  expect(run.succeed('a').state.store).toEqual({ name: 'second', sent: 'first' });
});
