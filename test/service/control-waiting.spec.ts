import { describe, expect, it, jest } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { event, eachWithLens, started } from './fixtures.js';
import { CATALOG, HOLD, deploy, eventually, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) =>
  (lens = opened).apply(
    ...CATALOG,
    deploy({ elements: [{ ...HOLD, next: ['ship'] }, task('ship', { approval: {} })] }),
  ),
);
const { start, control, decide, wait, work } = toolsOf(() => lens);

/** Begins a wait, and resolves once that watches the run. */
async function waiting(run: string, args: object = {}) {
  const watch = jest.spyOn(lens.instance.services.index.watchers, 'watch');
  const answer = wait(run, { timeoutSeconds: 45, ...args }, 'admin');
  await eventually(() => watch.mock.calls.length > 0);
  watch.mockRestore();
  return { answer };
}

async function passAnHour() {
  lens.clock.now += 3_600_000;
  await work();
}

describe('wait_process_run', () => {
  it('returns when the run needs a person', async () => {
    const { answer } = await waiting(await start());
    await passAnHour();
    expect(await answer).toMatchObject({ timedOut: false, ended: false, waitingOn: [{ kind: 'approval' }] });
  });

  it('returns when the run is paused', async () => {
    const run = await start();
    const { answer } = await waiting(run);
    await control(run, 'pause');
    expect(await answer).toMatchObject({ timedOut: false, status: 'Paused' });
  });

  it('until the end sits through a pause and an approval', async () => {
    const run = await start();
    const { answer } = await waiting(run, { until: 'end' });
    await control(run, 'pause');
    await control(run, 'resume');
    await passAnHour();
    await decide(run, 'approve', 'bob');
    expect(await answer).toMatchObject({ timedOut: false, ended: true, status: 'Completed' });
  });

  it('after an event returns at any later one, and at once for a run that has ended', async () => {
    const run = await start();
    await passAnHour();
    const { lastEvent, next } = await wait(run);
    expect(next[0].arguments).toEqual({ run_uuid: run, afterEvent: lastEvent });
    expect((await wait(run, { afterEvent: lastEvent, timeoutSeconds: 0 })).timedOut).toBe(true);
    const { answer } = await waiting(run, { afterEvent: lastEvent });
    await control(run, 'pause');
    expect(await answer).toMatchObject({ timedOut: false, lastEvent: lastEvent + 1 });
    await control(run, 'stop');
    expect(await wait(run, { afterEvent: 1000 })).toMatchObject({ timedOut: false, ended: true });
  });

  it('does not take a second attempt for a need of attention', async () => {
    const run = await start();
    await control(run, 'stop');
    await control(run, 'retry');
    expect(await wait(run, { timeoutSeconds: 1 })).toMatchObject({ timedOut: true, attempt: 2, status: 'Wait' });
  });

  it('waits no longer than 45 seconds', async () => {
    expect((await refusalOf(wait(await start(), { timeoutSeconds: 46 }))).message).toContain('0 to 45');
  });

  it('ends when the store is about to close', async () => {
    const { answer } = await waiting(await start());
    await lens.instance.windDown();
    expect((await answer).timedOut).toBe(true);
  });

  it.each([
    [{}, event('a', 'ApprovalRequested', { step: 'ship' }), 'Wait'],
    [{ afterEvent: 1 }, event('a', 'StepStarted', { step: 'ship' }), 'Running'],
    [{ until: 'end' }, event('a', 'RunFinished', { status: 'Failed' }), 'Failed'],
  ])('with %j follows a reported run', async (args, news, status) => {
    await lens.report([started('a')]);
    const { answer } = await waiting('a', args);
    await lens.report([news]);
    expect(await answer).toMatchObject({ timedOut: false, status });
  });
});
