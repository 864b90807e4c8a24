import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { FAILURE, facts, logs } from '../support/random-reports.js';
import { AT, eachWithLens, event, linesIn, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const pick = fc.constantFrom;
const stories = fc
  .tuple(fc.array(facts, { maxLength: 10 }), logs, pick([], FAILURE, FAILURE))
  .chain(([others, log, ending]) => {
    const events: object[] = [...others, ...log.chunks, ...ending];
    const shuffled = fc
      .subarray(events)
      .chain((again) => fc.shuffledSubarray([...events, ...again], { minLength: events.length + again.length }));
    return fc.record({
      events: fc.constant(events),
      text: fc.constant(log.text),
      shuffled,
      size: fc.integer({ min: 1, max: 5 }),
    });
  });

/** Each telling has a store to itself, because a run's history counts the others. */
async function outcomeOf(batches: object[][], repeat: object[]) {
  const own = await openInstance();
  const report = (events: object[]) => own.report(events.map((one) => ({ ...one, run: 'a' })));
  for (const batch of batches) await report(batch);
  const outcome = {
    rows: (await own.list({ anyAttempt: true })).items,
    latest: await own.get('a'),
    first: await own.get('a', { attempt: 1 }),
    log: await own.call('get_run_log', { run_uuid: 'a', attempt: 1, element: 'build', stepAttempt: 1 }),
    repeated: await report(repeat),
  };
  await own.close();
  return outcome;
}

it('comes to one outcome however events are shuffled, repeated and batched', async () => {
  const property = fc.asyncProperty(stories, async ({ events, text, shuffled, size }) => {
    const batches = Array.from({ length: Math.ceil(shuffled.length / size) }, (_, i) =>
      shuffled.slice(i * size, (i + 1) * size),
    );
    const expected = await outcomeOf([events], events);
    expect(await outcomeOf(batches, events)).toEqual(expected);
    const lines = text.replaceAll('hunter2xyz', '***').replaceAll('\r', '').replace(/\n$/, '').split('\n');
    expect(linesIn(expected.log.passages)).toEqual(lines);
    for (const row of expected.rows.filter(({ attempt }: any) => attempt === 1))
      expect(expected.first).toMatchObject(row);
    expect(expected.repeated).toMatchObject({ accepted: 0, duplicates: events.length });
  });
  await fc.assert(property, { seed: 3, numRuns: 80, endOnFailure: true });
});

it.each(['012', '021', '102', '120', '201', '210'])(
  'takes the earliest of two starts, in the order %s',
  async (order) => {
    const events = [
      started('a'),
      started('a', { at: '2026-05-24T10:02Z' }),
      event('a', 'RunFinished', { at: '2026-05-24T10:05Z', status: 'completed' }),
    ];
    for (const i of order) await lens.report([events[Number(i)]]);
    expect((await lens.list()).items.map((row: any) => [row.status, row.durationMs])).toEqual([['Completed', 300_000]]);
  },
);

it('gives a finish alone no duration, and says that its start is unknown', async () => {
  await lens.report([event('a', 'RunFinished', { status: 'Completed' })]);
  const run = await lens.get('a');
  expect([run.startedAt, run.durationMs, run.failureReason]).toEqual([null, null, null]);
  expect(run.unknown.map(({ fact }: any) => fact)).toContain('startedAt');
  expect((await lens.list({ since: AT })).total).toBe(1);
});

it('appends text without an offset, and knows a request that is sent again', async () => {
  const lines = ['same\n', 'same\n', 'last\n'].map((text) => event('a', 'LogAppended', { step: 'build', text }));
  await Promise.all([lens.report(lines), lens.report(lines)]);
  expect(linesIn((await lens.call('get_run_log', { run_uuid: 'a' })).passages)).toEqual(['same', 'same', 'last']);
});
