import { expect, it, jest } from '@jest/globals';
import Database from 'better-sqlite3';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens(async (own) => void (lens = own));

const at = '2026-05-24T10:00:00Z';
const starts = (count: number) =>
  Array.from({ length: count }, (_, i) => ({ run: `run-${i}`, type: 'RunStarted', at, process: 'build' }));

it('stores nothing of a request of several commits whose last event is wrong', async () => {
  const events = starts(1600);
  const refusal = await refusalOf(lens.report([...events, { run: 'last', type: 'RunStarted', at }]));
  expect(refusal.message).toContain('line 1601');
  expect(await lens.report(events.slice(0, 5))).toMatchObject({ accepted: 5 });
});

it('stores each event once when two requests have the same runs in opposite orders', async () => {
  const events = starts(1600);
  const [one, other] = await Promise.all([lens.report(events), lens.report(events.toReversed())]);
  expect(one.accepted + other.accepted).toBe(1600);
  expect(one.runs).toEqual(other.runs);
});

it('counts the events of a run that takes several commits', async () => {
  const steps = Array.from({ length: 1600 }, (_, i) => ({ run: '__proto__', type: 'StepStarted', at, step: `s${i}` }));
  const events = [...steps, { ...steps[0], type: 'LogAppended', text: 'hello\n' }];
  const answer = await lens.report(events);
  expect([answer.accepted, Object.keys(answer.runs)]).toEqual([1601, ['__proto__']]);
  expect(await lens.report(events)).toMatchObject({ accepted: 0, duplicates: 1601 });
});

it('gives 500 runs one commit, though it pauses among them', async () => {
  await lens.report(starts(1));
  const commits = jest.spyOn(Database.prototype, 'transaction');
  await lens.report(starts(500));
  // The audit records of the two calls may have one each.
  expect(commits.mock.calls.length).toBeLessThanOrEqual(3);
  commits.mockRestore();
});
