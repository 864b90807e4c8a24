import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { play } from '../support/random-play.js';
import { propertyRuns, rolls } from '../support/random-process.js';
import {
  agreesWithReaders,
  honoursApprovals,
  keepsTheOrder,
  neverRepeatsBlindly,
  survivesRestarts,
  waitsForANamedThing,
} from './engine-watchers.js';
import type { Watcher } from './engine-watchers.js';

const PROMISES: [string, Watcher][] = [
  ['ends or waits for a named thing, and ends once everything is answered', waitsForANamedThing],
  ['has the same state and goes on in the same way after a restart at any append', survivesRestarts],
  ['sends an effect of unknown outcome again only if it is idempotent, probed or settled', neverRepeatsBlindly],
  ['begins no step before those that lead to it have ended', keepsTheOrder],
  ['sends no effect without its approval, in any attempt', honoursApprovals],
  ['looks the same to those who read its events', agreesWithReaders],
];

it.each(PROMISES)('a run of any process %s', (_, watcher) => {
  fc.assert(
    fc.property(rolls(400), rolls(300), (shape, moves) => {
      expect(play(watcher, shape, moves).state.status).toBeDefined();
    }),
    propertyRuns(100),
  );
});

it('the random runs reach every kind of element, event and ending', () => {
  const seen = new Set<string>();
  for (const [shape, moves] of fc.sample(fc.tuple(rolls(400), rolls(300)), { seed: 1, numRuns: 100 })) {
    const { plan, events } = play(() => () => undefined, shape, moves);
    for (const { element, loop } of plan.nodes.values())
      seen
        .add(element.join ? `${element.join} ${element.on ?? 'success'}` : element.type)
        .add(loop?.loop ? 'nested' : '');
    for (const event of events) seen.add(event.type === 'RunFinished' ? event.status : event.type);
  }
  const expected = [
    'task,exclusive,parallel,loop,nested,template,timer,decision,error,end,all success,all ending,any success,any ending',
    'Completed,Partially Completed,Failed,Timeout,Cancelled,RunPaused,RunResumed,RetryScheduled,TimerFired',
    'ApprovalDecided,DecisionMade,StepInterrupted,StepInDoubt,StepSettled,EntityUpdateDue',
  ].flatMap((line) => line.split(','));
  expect(expected.filter((name) => !seen.has(name))).toEqual([]);
});
