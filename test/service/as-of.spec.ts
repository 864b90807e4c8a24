import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { FAILURE, facts, logs } from '../support/random-reports.js';
import { eachWithLens } from './fixtures.js';
import { BROKEN, failed, minute, ran } from './history-fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, control, decide, ended, wait, work } = toolsOf(() => lens);

const told = ({ history: _history, rerun: _rerun, next: _next, ...rest }: any) => rest;

async function note(run: string, live: Map<number, object>) {
  live.set((await lens.call('get_run_events', { run_uuid: run })).total, told(await lens.get(run)));
}

function askedAgain(run: string, live: Map<number, object>) {
  return Promise.all([...live.keys()].map(async (asOf) => [asOf, told(await lens.get(run, { asOf }))]));
}

describe('get_process_run with asOf', () => {
  it('tells how the run stood then, whatever the order of arrival', async () => {
    await lens.report(ran('a', 20, { runAttempt: 2 }));
    await lens.report(failed('a', 10, { error: 'exit code 1', log: `${BROKEN}\n` }));
    const at = (minutes: number) => lens.get('a', { asOf: minute(minutes) });
    expect(await at(10.25)).toMatchObject({ asOf: minute(10.25), status: 'Running', activeElements: ['build'] });
    expect(await at(10.5)).toMatchObject({
      status: 'Failed',
      attempt: 1,
      failureReason: { message: BROKEN, logTail: [BROKEN] },
      unknown: [],
    });
    expect(await at(30)).toMatchObject({ status: 'Completed', attempt: 2 });
    expect((await lens.get('a')).status).toBe('Completed');
  });

  it('masks a secret that was named only later', async () => {
    await lens.report(failed('a', 10, { error: 'Error: no login with plum-orchard' }));
    await lens.report(ran('a', 20, { runAttempt: 2, parameters: { token: 'plum-orchard' } }));
    expect(JSON.stringify(await lens.get('a', { asOf: minute(15) }))).not.toContain('plum');
  });

  it('offers no control of a run that has moved on', async () => {
    await lens.apply(deploy());
    await work();
    const run = await start();
    await wait(run, { afterEvent: 1 });
    const asOf = new Date(lens.clock.now).toISOString();
    lens.clock.now += 1000;
    await control(run, 'stop');
    expect(await lens.get(run, { asOf })).toMatchObject({
      finishedAt: null,
      next: [{ tool: 'get_process_run', arguments: { run_uuid: run } }],
    });
  });

  it('gives, for each event number of a reported run, what was answered live', async () => {
    let count = 0;
    const stories = fc.tuple(fc.array(facts, { maxLength: 8 }), logs).chain(([others, { chunks }]) => {
      const events: object[] = [...others, ...chunks, ...FAILURE];
      return fc.shuffledSubarray(events, { minLength: events.length });
    });
    const property = fc.asyncProperty(stories, async (events) => {
      const [run, live] = [`run-${++count}`, new Map<number, object>()];
      for (const own of events) {
        await lens.report([{ ...own, run, ...('process' in own && { process: run }) }]);
        await note(run, live);
      }
      expect(await askedAgain(run, live)).toEqual([...live]);
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  });

  it('does so for a run that Runlens executes, through an approval, a pause and a retry', async () => {
    const elements = [task('ship', { approval: { teams: ['leads'] }, next: ['no'] }), { id: 'no', type: 'error' }];
    await lens.apply(deploy({ elements }));
    await work();
    const [run, live] = [await start(), new Map<number, object>()];
    const moves = [
      () => undefined,
      () => control(run, 'pause'),
      () => control(run, 'resume'),
      () => decide(run, 'approve', 'bob').then(() => ended(run)),
      () => control(run, 'retry').then(() => ended(run)),
    ];
    for (const move of moves) {
      await move();
      await note(run, live);
      lens.clock.now += 1000;
    }
    expect(live.size).toBe(moves.length);
    expect(await askedAgain(run, live)).toEqual([...live]);
  });

  it.each([
    [0, 'no event 0'],
    [99, 'no event 99'],
    [minute(5), 'had not begun'],
    ['yesterday', 'not an ISO date or time'],
    ['2999-01-01', 'in the future'],
  ])('refuses %s', async (asOf, words) => {
    await lens.report(failed('a', 10));
    expect((await refusalOf(lens.get('a', { asOf }))).message).toContain(words);
  });
});
