import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import { statusOf, timestamp } from '../support/grpc.js';
import { event, started } from './fixtures.js';
import { at, eachWithGrpc, start } from './grpc-fixtures.js';
import { eventually } from './starts-fixtures.js';

const own = eachWithGrpc();
const entitiesIn = ({ items = [] }: any) => items.map(({ entity }: any) => entity);

/** Holds every append to a run until it is released. */
function holdAppends() {
  const { log } = own.lens.instance.services;
  const append = log.append.bind(log);
  const hold = { waiting: 0, release: () => {} };
  const released = new Promise<void>((resolve) => (hold.release = resolve));
  log.append = async (stream, ...rest) => {
    if (stream.startsWith('run-') && ++hold.waiting) await released;
    return append(stream, ...rest);
  };
  return hold;
}

describe('reporting', () => {
  it('gives every type of event the identity that it has over REST', async () => {
    const later = '2026-05-24T10:05:00.250Z';
    const step = { step: 'build', attempt: 2, title: 'Build' };
    const facts = [{ facts: { until: later } }, { facts: { fields: { until: { stringValue: later } } } }] as const;
    const pairs: [type: string, rest: object, grpc?: object][] = [
      ['RunStarted', { process: 'build', entity: 'ledger', labels: { branch: 'main' } }],
      ['RunDescribed', { parameters: { n: 1 } }, { parameters: { fields: { n: { numberValue: 1 } } } }],
      ['StepQueued', step],
      ['StepStarted', step, { ...step, uncounted: false, parent: '' }],
      ['LogAppended', { ...step, text: 'é\n', offset: 0 }],
      ['LogAppended', { ...step, text: '', id: 'e' }, step],
      [
        'StepFinished',
        { ...step, status: 'Success', exitCode: 0 },
        { ...step, status: 'STEP_STATUS_SUCCESS', exitCode: 0 },
      ],
      ['RetryScheduled', { ...step, nextAt: later }, { ...step, nextAt: timestamp(later) }],
      ...['ApprovalRequested', 'ApprovalDecided', 'TimerSet', 'TimerFired'].map((type): [string, object, object] => [
        type,
        { ...step, ...facts[0] },
        { ...step, ...facts[1] },
      ]),
      ['Heartbeat', { ttlSeconds: 1.5 }],
      ['RunFinished', { status: 'Partially Completed' }, { status: 'RUN_STATUS_PARTIALLY_COMPLETED' }],
    ];
    const { runs } = await own.lens.report(pairs.map(([type, fields]) => event('a', type, fields)));
    const stored = await own.lens.storedCount();
    const events = pairs.map(([type, rest, grpc = rest]) => ({
      run: 'a',
      at,
      id: (rest as any).id,
      [type[0]!.toLowerCase() + type.slice(1)]: grpc,
    }));
    const admin = await own.as('admin');
    expect(await admin.report().send(events)).toEqual({ runs, accepted: 0, duplicates: pairs.length });
    expect(await own.lens.storedCount()).toBe(stored + 1);
  });

  it('answers batches in order, and stores nothing from a refused one on', async () => {
    const { stream, next } = (await own.as('admin')).report();
    const answers: string[][] = [];
    for (const events of [[start('a')], [start('b'), start('c')], [start('d'), { run: 'd', at }], [start('e')]])
      stream.write({ events });
    const reading = async () => {
      for (;;) answers.push(Object.keys((await next()).runs));
    };
    expect((await statusOf(reading())).message).toContain('Event on line 2: type is required.');
    expect([answers, (await own.lens.list()).total]).toEqual([[['a'], ['b', 'c']], 3]);
  });

  it('answers nothing before it is durable, and holds a fast sender back meanwhile', async () => {
    const { stream, next } = (await own.as('admin')).report();
    const hold = holdAppends();
    let [sent, answered] = [0, 0];
    for (let i = 0; i < 100; i++) stream.write({ events: [start('a', { url: 'x '.repeat(30_000) })] }, () => sent++);
    stream.end();
    const reading = (async () => {
      while (await next()) answered++;
    })();
    await eventually(() => hold.waiting);
    await sleep(200);
    // The server reads 16 batches ahead, and the client's retry buffer takes about as many.
    expect([answered, sent < 50]).toEqual([0, true]);
    hold.release();
    await reading;
    expect(answered).toBe(100);
  });

  it('ends a stream for a batch above 16 MB, and carries on after a client has gone', async () => {
    const admin = await own.as('admin');
    const large = await statusOf(admin.report().send([start('a', { url: 'x'.repeat(2 ** 24) })]));
    expect(large.status).toBe('RESOURCE_EXHAUSTED');
    const [gone, watch, hold] = [admin.report(), admin.watch(), holdAppends()];
    await watch.next();
    gone.stream.write({ events: [start('b')] });
    await eventually(() => hold.waiting);
    for (const { stream } of [gone, watch]) stream.cancel();
    await admin.health();
    hold.release();
    expect(await admin.report().send([start('b')])).toMatchObject({ accepted: 0, duplicates: 1 });
  });

  it('answers the batch under way before the server stops', async () => {
    const report = (await own.as('admin')).report();
    const hold = holdAppends();
    const answer = report.send([start('a')]);
    await eventually(() => hold.waiting);
    const closing = own.server.close();
    hold.release();
    expect((await answer).accepted).toBe(1);
    expect(await statusOf(report.next())).toMatchObject({ status: 'UNAVAILABLE', code: 'STOPPING' });
    await closing;
  });
});

describe('watching', () => {
  it('gives a position at once, then what the caller sees, and resumes after a restart', async () => {
    await own.lens.report([started('old', { entity: 'ledger' })]);
    const ann = await own.as('ann');
    const watch = ann.watch();
    expect(entitiesIn(await watch.next())).toEqual([]);
    await own.lens.report([started('hidden', { entity: 'index' })]);
    await own.lens.report([started('a', { entity: 'ledger' })]);
    const seen = await watch.next();
    expect(entitiesIn(seen)).toEqual(['ledger']);

    const ending = statusOf(watch.next());
    await own.restart();
    expect((await ending).status).toBe('UNAVAILABLE');
    await own.lens.report([started('b', { entity: 'billing' }), event('old', 'RunFinished', { status: 'Failed' })]);
    const resumed = own.connect(ann.token).watch({ position: seen.position, limit: 1 });
    expect(await resumed.next()).toMatchObject({ items: [{ entity: 'billing' }], hasMore: true });
    expect(await resumed.next()).toMatchObject({ items: [{ status: 'RUN_STATUS_FAILED' }], hasMore: false });
  });
});

it.each([
  ['revoked', (id: string) => own.lens.call('revoke_token', { token_id: id })],
  ['expired', async () => void (own.lens.clock.now += 100 * 86_400_000)],
])('ends the idle streams of a token that is %s', async (state, end) => {
  const admin = await own.as('admin');
  const [watch, report] = [admin.watch(), admin.report()];
  await Promise.all([watch.next(), report.send([])]);
  const endings = Promise.all([statusOf(watch.next()), statusOf(report.next())]);
  await end(admin.id);
  const ending = { status: 'UNAUTHENTICATED', message: expect.stringContaining(state) };
  expect(await endings).toMatchObject([ending, ending]);
});
