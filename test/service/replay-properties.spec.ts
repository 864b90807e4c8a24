import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Sealer } from '#event-log/sealer';
import { redactorOf } from '#engine/decide/run-secrets';
import { planOf } from '#engine/plan/plan';
import { storedForm } from '#engine/store/stored-event';
import { readRecording } from '#sources/recording/recording';
import { differenceOf } from '#testing/divergence';
import { RecordedRun } from '#testing/recorded-run';
import { replay } from '#testing/replay';
import { play } from '../support/random-play.js';
import { propertyRuns, rolls } from '../support/random-process.js';
import { UUID } from '../support/simulation.js';
import type { Simulation } from '../support/simulation.js';

const sealer = new Sealer(Buffer.alloc(32));

/** The run's first events as an export has them: redacted, and through the file's text. */
function recordingOf({ plan, events, state }: Simulation, count: number): RecordedRun {
  const { version, process, actions } = plan;
  const lines = events.slice(0, count).map((event, i) => {
    const {
      hidden: _hidden,
      sealed: _sealed,
      ...data
    } = storedForm(event, plan, redactorOf(state.secrets), sealer).data as any;
    return { event: { ...data, number: i + 1, type: event.type, at: new Date(event.at).toISOString() } };
  });
  const all = [
    { runlens: 'recording', version: 1, run: UUID },
    { definitions: { version, process, actions } },
    ...lines,
  ];
  return new RecordedRun(readRecording(all.map((line) => JSON.stringify(line)).join('\n'), true));
}

/** Plays a run, and gives it with how many events it had after each append. */
function played(shape: number[], moves: number[]): [Simulation, number[]] {
  const sizes: number[] = [];
  return [play((run) => () => void sizes.push(run.events.length), shape, moves, true), sizes];
}

it('every random run replays with no divergence, finished or not', () => {
  const property = fc.property(rolls(400), rolls(300), fc.nat(), (shape, moves, cut) => {
    const [run, sizes] = played(shape, moves);
    const { divergence, status, store } = replay(recordingOf(run, Infinity));
    expect([divergence, status, differenceOf(run.state.store, store, 'store')]).toEqual([
      null,
      run.state.status,
      undefined,
    ]);
    expect(replay(recordingOf(run, sizes[cut % sizes.length]!)).divergence).toBeNull();
  });
  fc.assert(property, propertyRuns(150));
});

it('and so it does against definitions that differ only in their description', () => {
  const property = fc.property(rolls(400), rolls(300), (shape, moves) => {
    const [run] = played(shape, moves);
    const described = planOf({ ...run.plan, process: Object.assign({}, run.plan.process, { description: 'new' }) });
    expect(replay(recordingOf(run, Infinity), described).divergence).toBeNull();
  });
  fc.assert(property, propertyRuns(150));
});
