import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { BROKEN, commit, failed, minute, ran } from './history-fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, ended, work } = toolsOf(() => lens);

const report = async (...runs: object[][]) => (await lens.report(runs.flat())).runs;
const compare = (run: string, args: object = {}, as?: string) =>
  lens.call('compare_process_runs', { run_uuid: run, ...args }, as);
const passedStep = (run: string, step: string, seconds: number, attempt = 1) => [
  { run, step, attempt, type: 'StepStarted', at: minute(0) },
  { run, step, attempt, type: 'StepFinished', at: minute(seconds / 60), status: 'Success' },
];
const wordFor = (i: number) => String(i).replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]!);

describe('compare_process_runs', () => {
  it('is offered by a failed run, and compares it with its last success', async () => {
    const uuids = await report(
      ran('a', 0, { ...commit('1'), log: 'fetched 12 files into /tmp/one\nmigrating\ndone\n' }),
      failed('b', 10, {
        ...commit('2'),
        log: `fetched 345 files into /tmp/two\nusing schema next\nmigrating\n${BROKEN}\n`,
      }),
    );
    const call = (await lens.get('b')).next.find(({ tool }: any) => tool === 'compare_process_runs');
    const head = { attempt: 1, process: 'deploy', durationMs: 30_000 };
    const facts = { attempts: 1, durationMs: 30_000 };
    expect(await lens.call(call.tool, call.arguments)).toEqual({
      run: { ...head, uuid: uuids.b, status: 'Failed' },
      baseline: { ...head, uuid: uuids.a, status: 'Completed' },
      inputs: [{ field: 'labels.commit', was: '1', now: '2' }],
      definition: [],
      steps: [{ element: 'build', was: { ...facts, status: 'Success' }, now: { ...facts, status: 'Failed' } }],
      unchangedSteps: 0,
      logElement: 'build',
      newLogLines: [
        { line: 2, text: 'using schema next' },
        { line: 4, text: BROKEN },
      ],
      unknown: [],
    });
  });

  it('lists steps by status, then those that only one has, then by time and tries', async () => {
    await report(
      ran('a', 0),
      passedStep('a', 'slow', 10),
      passedStep('a', 'steady', 10),
      passedStep('a', 'brief', 0.1),
      passedStep('a', 'gone', 1),
      passedStep('a', 'tried', 1),
      failed('b', 10),
      passedStep('b', 'slow', 20),
      passedStep('b', 'steady', 14),
      passedStep('b', 'brief', 0.9),
      passedStep('b', 'added', 1),
      passedStep('b', 'tried', 1, 2),
    );
    const { steps, unchangedSteps, newLogLines, unknown } = await compare('b');
    expect(steps.map(({ element }: any) => element)).toEqual(['build', 'added', 'gone', 'tried', 'slow']);
    expect([unchangedSteps, newLogLines, unknown[0].fact]).toEqual([2, null, 'log']);
  });

  it('takes another run or another attempt as the baseline', async () => {
    const uuids = await report(failed('a', 0), ran('a', 5, { runAttempt: 2 }), failed('b', 10, { entity: 'billing' }));
    expect((await compare('a', { baselineAttempt: 1 })).baseline).toMatchObject({ uuid: uuids.a, status: 'Failed' });
    expect((await compare('b', { baseline_run_uuid: 'a' })).baseline).toMatchObject({ uuid: uuids.a, attempt: 2 });
    expect(await refusalOf(compare('a', { baselineAttempt: 3 }))).toMatchObject({ status: 404 });
    expect(await refusalOf(compare('b'))).toMatchObject({ status: 404, code: 'NO_BASELINE' });
  });

  it('answers for a hidden baseline as for an absent one', async () => {
    await report(failed('b', 10));
    const refusal = () => refusalOf(compare('b', { baseline_run_uuid: 'a' }, 'ann'));
    const absent = await refusal();
    await report(ran('a', 0, { entity: 'index' }));
    expect(await refusal()).toEqual(absent);
  });

  it('names what changed in the definitions', async () => {
    const uuids = [];
    await work();
    for (const version of ['one', 'two']) {
      const request = { method: 'POST', url: 'http://127.0.0.1/never', body: { version } };
      await lens.apply(
        { kind: 'Action', slug: 'send', type: 'http', request },
        deploy({ elements: [task('ship', { action: 'send' })] }),
      );
      uuids.push(await start({ skippedElementUuids: ['ship'] }));
      await ended(uuids.at(-1)!);
      lens.clock.now += 1000;
    }
    expect((await compare(uuids[1]!, {}, 'vic')).definition).toEqual([
      { field: 'actions.send.request.body.version', was: 'one', now: 'two' },
    ]);
  });

  it('keeps the telling line within any budget that holds a line, and counts the rest', async () => {
    const lines = Array.from({ length: 500 }, (_, i) =>
      i === 100 ? BROKEN : `copied ${wordFor(i)} ${'z'.repeat(400)}`,
    );
    await report(ran('a', 0, { log: 'done\n' }), failed('b', 10, { log: `${lines.join('\n')}\n` }));
    for (const maxBytes of [700, 1200, 4000, 24_000, 500_000]) {
      const { content } = await lens.tool('compare_process_runs', { run_uuid: 'b', maxBytes });
      expect(Buffer.byteLength(content[0]!.text)).toBeLessThanOrEqual(maxBytes);
      const { newLogLines, omitted } = await compare('b', { maxBytes });
      expect(newLogLines.length + (omitted?.newLogLines ?? 0)).toBe(500);
      if (maxBytes > 700) expect(newLogLines).toContainEqual({ line: 101, text: BROKEN });
    }
  });
});
