import { describe, expect, it } from '@jest/globals';
import { hangUp, neverAnswer, reply } from '../support/receiver.js';
import type { Handler, Receiver } from '../support/receiver.js';
import { until } from '../support/runlens.js';
import { KEEPS_RESPONSE, eachWithWorker, factsOf } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
let receiver: Receiver;
eachWithWorker((...own) => ([lens, receiver] = own));

const post = (more: object = {}) => ({
  type: 'http',
  request: { method: 'POST', url: `${receiver.url}/releases` },
  retry: { retries: 2, baseDelay: '1ms' },
  ...more,
});
const probed = () => post({ probe: { url: `${receiver.url}/releases` } });
const methods = () => receiver.requests.map(({ method }) => method);
const keys = () => new Set(receiver.requests.map(({ headers }) => headers['idempotency-key']));
const arrived = (count: number) => until(() => receiver.requests.length >= count);

const breakOff: Handler = (response) => response.writeHead(200).write('{"id":', () => response.destroy());
const SILENCES: [string, Handler, object][] = [
  ['the connection breaks', hangUp, {}],
  ['the answer breaks off', breakOff, {}],
  ['the answer is no HTTP', (response) => response.socket!.end('hello\r\n\r\n'), {}],
  ['the service changes protocol', reply(101, '', { connection: 'upgrade', upgrade: 'websocket' }), {}],
  ['it times out', neverAnswer, { timeout: '1500ms' }],
];

describe.each(SILENCES)('where a request was sent and %s', (_, silence, fields) => {
  it('a plain action is in doubt, and is not repeated', async () => {
    receiver.next(silence);
    const run = await lens.perform(post(fields));
    expect([run.status, run.conditions, factsOf(run)[0], methods()]).toEqual([
      'Wait',
      ['inDoubt'],
      'sideEffect',
      ['POST'],
    ]);
  });

  it('an idempotent action is sent again under the same key', async () => {
    receiver.next(silence);
    const run = await lens.perform(post({ ...fields, idempotent: true }));
    expect([run.status, methods(), keys().size]).toEqual(['Completed', ['POST', 'POST'], 1]);
  });
});

describe('an unanswered request', () => {
  it('that was refused a connection is retried, and leaves no doubt', async () => {
    await receiver.close();
    const run = await lens.perform(post());
    expect([run.status, run.steps[0].attempts, run.unknown]).toEqual(['Failed', 3, []]);
    expect(run.failure).toMatch(/The request was not sent: .*connect ECONNREFUSED/);
  });

  it('with no retries left ends its step as Timeout', async () => {
    receiver.handler = neverAnswer;
    const run = await lens.perform(post({ idempotent: true, timeout: '200ms', retry: undefined }));
    expect([run.steps[0].status, run.failureReason.category]).toEqual(['Timeout', 'timeout']);
  });

  it('may have a timeout of months', async () => {
    receiver.next((response, request) => setTimeout(receiver.usual, 50, response, request));
    expect((await lens.perform(post({ timeout: '90d' }))).status).toBe('Completed');
  });

  it.each([502, 504])('behind a %i fails with its effect unknown, and is not repeated', async (status) => {
    receiver.next(reply(status, '<html>Bad gateway</html>'));
    const run = await lens.perform(post());
    expect([run.status, factsOf(run), methods()]).toEqual(['Failed', ['sideEffect'], ['POST']]);
  });

  it.each([
    ['applied', 'Completed', 1],
    ['notApplied', 'Completed', 2],
    ['failed', 'Failed', 1],
  ])('that is settled as %s ends %s', async (outcome, status, requests) => {
    receiver.next(hangUp);
    const { uuid } = await lens.perform(post());
    await lens.control(uuid, 'settle', { outcome });
    expect([(await lens.outcome(uuid)).status, methods().length, keys().size]).toEqual([status, requests, 1]);
  });

  it('is cut off by a stop, and is in doubt when the run is retried', async () => {
    receiver.hold();
    await lens.define(post());
    const run = await lens.start();
    await arrived(1);
    await lens.control(run, 'stop');
    const stopped = await lens.outcome(run);
    expect([stopped.status, factsOf(stopped)]).toEqual(['Cancelled', ['sideEffect']]);
    await lens.control(run, 'retry');
    expect([(await lens.outcome(run)).conditions, methods()]).toEqual([expect.arrayContaining(['inDoubt']), ['POST']]);
  });
});

describe('a probe', () => {
  it('that finds the effect gives the step its response', async () => {
    receiver.next(hangUp);
    const { uuid, status } = await lens.perform(probed(), KEEPS_RESPONSE);
    expect([status, methods()]).toEqual(['Completed', ['POST', 'GET']]);
    expect((await lens.store(uuid)).response.body).toEqual({ id: '/releases' });
  });

  it('that finds none has the request sent again', async () => {
    receiver.next(hangUp, reply(404));
    expect([(await lens.perform(probed())).status, methods(), keys().size]).toEqual([
      'Completed',
      ['POST', 'GET', 'POST'],
      1,
    ]);
  });

  it.each<[string, Handler[]]>([
    ['fails', [reply(500)]],
    ['gets no answer', [hangUp]],
    ['is sent on to a login page', [reply(302, '', { location: '/login' }), reply(200, 'Sign in')]],
    ['is sent on to a page that hides from strangers', [reply(301, '', { location: '/releases/' }), reply(404)]],
  ])('that %s leaves the step in doubt', async (_, answers) => {
    receiver.next(hangUp, ...answers);
    expect([(await lens.perform(probed())).conditions, methods()]).toEqual([['inDoubt'], ['POST', 'GET']]);
  });

  it('that a shutdown cuts off is asked again by the next worker', async () => {
    receiver.next(hangUp, neverAnswer);
    await lens.define(probed());
    const run = await lens.start();
    await arrived(2);
    await lens.instance.windDown(0);
    await lens.restart();
    await lens.work();
    expect([(await lens.outcome(run)).status, methods()]).toEqual(['Completed', ['POST', 'GET', 'GET']]);
  });
});

describe('a worker', () => {
  it('that runs out of patience leaves an idempotent request to the next, whatever its retries', async () => {
    receiver.hold();
    await lens.define(post({ idempotent: true, retry: undefined }));
    const run = await lens.start();
    await arrived(1);
    await lens.instance.windDown(0);
    await lens.restart();
    await lens.work();
    expect([(await lens.outcome(run)).status, methods(), keys().size]).toEqual(['Completed', ['POST', 'POST'], 1]);
  });

  it.each(['on its way to', 'just on'])('takes up a run whose start is %s the disk as it begins', async (where) => {
    await lens.define(post());
    await lens.restart();
    const { log } = lens.instance.services;
    const append = log.append.bind(log);
    log.append = async (...args) => {
      if (args[2][0]?.type !== 'RunStarted') return append(...args);
      if (where === 'on its way to') await lens.work();
      const appended = await append(...args);
      if (where === 'just on') setImmediate(() => void lens.work());
      return appended;
    };
    const run = await lens.start();
    expect((await lens.call('wait_process_run', { run_uuid: run, timeoutSeconds: 20 })).status).toBe('Completed');
  });

  it('stores an outcome once the disk takes it again, without repeating the effect', async () => {
    const { log, dispatcher } = lens.instance.services;
    const append = log.append.bind(log);
    const faults: unknown[] = [];
    Object.assign((dispatcher as any).services, { onFault: (error: unknown) => faults.push(error) });
    log.append = (...args) =>
      args[2][0]?.type === 'StepFinished' && faults.length === 0 ? Promise.reject(new Error('full')) : append(...args);
    expect([(await lens.perform(post())).status, methods(), faults.length]).toEqual(['Completed', ['POST'], 1]);
  });
});
