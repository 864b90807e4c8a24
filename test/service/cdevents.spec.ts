import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { MIGRATION_ERROR, RELEASE_EVENTS, cdEvent, inCloudEvent } from '../support/cdevents-files.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { statusesOf, telling, unknownOf } from '../support/telling.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const load = (body: unknown) => lens.call('import_runs', { body: JSON.stringify(body) });
const imported = async (body: unknown) => lens.get(Object.values<string>((await load(body)).runs)[0]!);
const PACKAGED = cdEvent('artifact.packaged', 'pkg:oci/shop', 5);

describe('CDEvents', () => {
  it('give a run that blames the failed task, past events about other things', async () => {
    await load([PACKAGED, ...RELEASE_EVENTS]);
    const run = await lens.get('release-41');
    expect(run).toMatchObject({
      status: 'Failed',
      source: 'cdevents',
      process: 'release',
      url: 'https://ci.example.com/runs/41',
      durationMs: 9000,
      failureReason: { element: 'migrate', message: MIGRATION_ERROR },
    });
    expect([statusesOf(run), unknownOf(run)]).toEqual([{ migrate: 'Failed', smoke: 'Cancelled' }, ['log']]);
  });

  it('give one run in its latest state, one at a time in any order', async () => {
    const expected = telling(await imported(RELEASE_EVENTS));
    let count = 0;
    await fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(RELEASE_EVENTS, { minLength: RELEASE_EVENTS.length }), async (order) => {
        const id = `again-${++count}`;
        for (const body of JSON.parse(JSON.stringify([...order, order[0]]).replaceAll('release-41', id)))
          await lens.call('receive_cloudevents', { body });
        expect(telling(await lens.get(id))).toEqual(expected);
      }),
      { seed: 6, numRuns: 15 },
    );
  });

  it('follow the run as it goes', async () => {
    const statuses = [];
    for (const event of RELEASE_EVENTS) statuses.push((await imported(event)).status);
    expect(statuses).toEqual(['Created', ...Array(5).fill('Running'), 'Failed']);
  });

  const wrapped = RELEASE_EVENTS.map(inCloudEvent);
  const base64 = (data: object) => Buffer.from(JSON.stringify(data)).toString('base64');
  it.each([
    ['a batch of CloudEvents', wrapped],
    ['data_base64', wrapped.map(({ data, ...rest }) => ({ ...rest, data_base64: base64(data) }))],
    ['data as text', wrapped.map((event) => ({ ...event, data: JSON.stringify(event.data) }))],
    [
      'the fields of 0.3 and 0.4',
      JSON.parse(JSON.stringify(RELEASE_EVENTS).replaceAll('"uri"', '"url"').replaceAll('specversion', 'version')),
    ],
  ])('are the same events as %s', async (_name, body) => {
    const { runs } = await load(RELEASE_EVENTS);
    expect(await load(body)).toMatchObject({ runs, accepted: 0 });
  });

  it("give a run for a pipeline's tasks alone, and for a task outside any pipeline", async () => {
    const part = await imported(RELEASE_EVENTS.slice(2, 6));
    expect([part.status, unknownOf(part)]).toEqual(['Failed', ['startedAt', 'process', 'outcome', 'log']]);
    const alone = await imported([
      cdEvent('taskrun.started', 'b1', 0, { taskName: 'backup' }),
      cdEvent('taskrun.finished', 'b1', 4, { taskName: 'backup', outcome: 'error', errors: 'OOMKilled' }),
    ]);
    expect(alone).toMatchObject({ process: 'backup', durationMs: 4000, failureReason: { category: 'out of memory' } });
  });

  it("keep sources apart, and follow a task's reference into another", async () => {
    const started = (source: string) => cdEvent('pipelinerun.started', '7', 0, { pipelineName: 'ci' }, source);
    const task = cdEvent('taskrun.started', 't', 1, { taskName: 'lint', pipelineRun: { id: '7', source: '/a' } }, '/c');
    expect(Object.keys((await load([started('/a'), started('/b'), task])).runs)).toHaveLength(2);
  });

  const finished = (content: object) => cdEvent('pipelinerun.finished', 'r', 0, content);
  it.each([
    [PACKAGED, /holds no run.*artifact\.packaged/],
    [finished({}), /no subject\.content\.outcome/],
    [finished({ outcome: 'meh' }), /"meh", not success/],
    [{ ...finished({}), subject: {} }, /no subject\.id/],
    [{ ...wrapped[0], data: '{"cut' }, /not valid JSON/],
  ])('are refused with the reason (%#)', async (body, reason) => {
    expect((await refusalOf(load(body))).message).toMatch(reason);
  });
});
