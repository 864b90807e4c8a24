import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import { reply } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { eachWithWorker } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
let receiver: Receiver;
eachWithWorker((...own) => ([lens, receiver] = own));

const setStatus = (status: string) => lens.apply({ kind: 'Entity', resource: 'services', slug: 'api', status });

/** `first` marks the entity as deploying, and `step` sends a request. */
async function define(approved?: 'first' | 'step') {
  await lens.apply({ kind: 'Action', slug: 'mark', type: 'noop', updateEntity: { status: 'deploying' } });
  const elements = [
    { id: 'first', type: 'task', action: 'mark', next: ['step'] },
    { id: 'step', type: 'task', action: 'act' },
  ].map((element) => Object.assign(element, element.id === approved && { approval: {} }));
  const action = { type: 'http', request: { method: 'POST', url: `${receiver.url}/use` } };
  await lens.define(action, {}, { elements, entityStatus: ['active'] });
}

async function failedRun(): Promise<string> {
  await setStatus('active');
  await define();
  receiver.next(reply(500));
  return (await lens.outcome(await lens.start())).uuid;
}

describe('a new attempt', () => {
  it('is not retried on a status that the process forbids and the run did not set', async () => {
    const run = await failedRun();
    await setStatus('frozen');
    expect(await refusalOf(lens.control(run, 'retry'))).toMatchObject({ status: 409, code: 'ENTITY_STATUS' });
    await setStatus('deploying');
    await lens.control(run, 'retry');
    expect((await lens.outcome(run)).status).toBe('Completed');
  });

  it.each(['retry', 'restart'])('cannot %s past an approval that the process has gained', async (action) => {
    const run = await failedRun();
    await setStatus('active');
    await define('step');
    expect(await refusalOf(lens.control(run, action))).toMatchObject({
      code: 'PLAN_STALE',
      message: 'The task step now needs an approval, which the definitions of this run lack.',
    });
    expect(receiver.requests).toHaveLength(1);
  });

  it('shows the steps that a retry kept, and none after a restart', async () => {
    const elements = [
      { id: 'each', type: 'loop', count: 3, body: 'step' },
      { id: 'step', type: 'task', action: 'act' },
    ];
    await lens.define({ type: 'http', request: { method: 'POST', url: `${receiver.url}/use` } }, {}, { elements });
    for (const status of [200, 500, 200, 500, 500, 500]) receiver.next(reply(status));
    const run: string = (await lens.outcome(await lens.start())).uuid;
    const stepsAfter = async (action: string) => {
      await lens.control(run, action);
      await lens.outcome(run);
      const { steps } = await lens.call('get_process_run', { run_uuid: run });
      return steps.map(({ element, status, keptFrom = '-' }: any) => `${element} ${status} ${keptFrom}`);
    };
    const expected = ['each Failed -', 'step[0] Success 1', 'step[1] Success -', 'step[2] Failed -'];
    expect(await stepsAfter('retry')).toEqual(expected);
    const { steps } = await lens.call('compare_process_runs', { run_uuid: run, baselineAttempt: 1 });
    expect(steps.map(({ element }: any) => element)).toEqual(['step[1]', 'step[2]']);
    expect(await stepsAfter('retry')).toEqual(expected.with(2, 'step[1] Success 2'));
    expect(await stepsAfter('restart')).toEqual(['each Failed -', 'step[0] Failed -']);
  });

  it('is retried where the new approval is on a step that it keeps', async () => {
    const run = await failedRun();
    await define('first');
    await lens.control(run, 'retry');
    expect((await lens.outcome(run)).status).toBe('Completed');
  });
});

describe.each([
  ['a probe', () => ({ probe: { url: `${receiver.url}/use` } }), ['POST', 'GET']],
  ['a key', () => ({ idempotent: true }), ['POST', 'POST']],
])('a retry of an unknown effect that has %s', (_, fields, cleared) => {
  const methods = () => receiver.requests.map(({ method }) => method);
  const retry = async (run: string, as: string) => {
    await lens.call('control_process_run', { run_uuid: run, body: { action: 'retry' } }, as);
    return lens.outcome(run);
  };

  async function sentByAnn(personal?: boolean): Promise<string> {
    for (const user of ['ann', 'bob']) {
      await lens.apply({ kind: 'User', slug: user }, { kind: 'RoleBinding', slug: user, role: 'operator', user });
      await lens.setSecret('key', `key-of-${user}`, user);
    }
    const request = { method: 'POST', url: `${receiver.url}/use` };
    await lens.define({ type: 'http', request, credentials: [{ secret: 'key', personal }], ...fields() });
    receiver.next(reply(502));
    return (await lens.outcome(await lens.start({}, 'ann'))).uuid;
  }

  it.each([true, undefined])("is in doubt with another user's credential (personal: %s)", async (personal) => {
    const run = await sentByAnn(personal);
    expect([(await retry(run, 'bob')).conditions, methods()]).toEqual([expect.arrayContaining(['inDoubt']), ['POST']]);
    await lens.control(run, 'settle', { outcome: 'notApplied' });
    expect([(await lens.outcome(run)).status, methods()]).toEqual(['Completed', ['POST', 'POST']]);
    expect(receiver.requests[1]!.headers.authorization).toBe('Bearer key-of-bob');
  });

  it('remembers its sender across attempts', async () => {
    const run = await sentByAnn(true);
    for (let attempts = 0; attempts < 2; attempts++) {
      expect((await retry(run, 'bob')).conditions).toContain('inDoubt');
      await lens.control(run, 'stop');
    }
    expect([(await retry(run, 'ann')).status, methods()]).toEqual(['Completed', cleared]);
  });

  it('goes ahead for anyone with a shared credential', async () => {
    await lens.setSecret('key', 'key-of-all');
    expect([(await retry(await sentByAnn(), 'bob')).status, methods()]).toEqual(['Completed', cleared]);
  });
});
