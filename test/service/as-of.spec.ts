import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { BROKEN, failed, minute, ran } from './history-fixtures.js';
import { CATALOG, deploy, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG));
const { start, control, wait, work } = toolsOf(() => lens);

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
      history: null,
      rerun: null,
      unknown: [{ fact: 'history' }, { fact: 'rerun' }],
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

  it.each([
    [minute(5), 'had not begun'],
    ['yesterday', 'not an ISO date or time'],
    ['2999-01-01', 'in the future'],
  ])('refuses %s', async (asOf, words) => {
    await lens.report(failed('a', 10));
    expect((await refusalOf(lens.get('a', { asOf }))).message).toContain(words);
  });
});
