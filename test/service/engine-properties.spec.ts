import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SETTLEMENTS } from '#engine/decide/decide';
import { nodesIn } from '#engine/decide/execution';
import { dueTimeOf } from '#engine/decide/next-events';
import type { Outcome } from '#engine/decide/tasks';
import { isSkippable } from '#engine/plan/plan';
import { Refusal } from '#operations/refusal';
import { Dice, propertyRuns, randomProcess, rolls } from '../support/random-process.js';
import { Simulation } from '../support/simulation.js';
import {
  agreesWithReaders,
  honoursApprovals,
  keepsTheOrder,
  neverRepeatsBlindly,
  survivesRestarts,
  waitsForANamedThing,
} from './engine-watchers.js';
import type { Watcher } from './engine-watchers.js';

const PEOPLE = ['bob', 'cat', 'ann'];
const RESPONSE = { body: { id: 'r-1' } };
const success: Outcome = { kind: 'success', response: RESPONSE };
const failure: Outcome = { kind: 'failure', status: 'Failed', message: 'HTTP 500' };
const unknown: Outcome = { kind: 'unknown', status: 'Timeout', message: 'No answer came.' };
const absent: Outcome = { kind: 'absent', message: 'It did not take place.' };
const OUTCOMES: Record<string, Outcome[]> = {
  running: [
    ...Array.from({ length: 6 }, () => success),
    { kind: 'success', response: null },
    failure,
    failure,
    { ...failure, status: 'Timeout' },
    { ...failure, message: 'HTTP 502', effectUnknown: true },
    unknown,
    { ...unknown, blameless: true },
    absent,
  ],
  probing: [success, absent, unknown],
  updating: [success, success, { ...failure, final: true }, unknown],
};

/** What the world can do next to answer something that the run waits for. */
function answers(run: Simulation, dice: Dice): (() => unknown)[] {
  const { state } = run;
  const due = dueTimeOf(state);
  return [
    ...(due <= run.now && run.dispatching ? [() => run.tick()] : []),
    ...nodesIn(state, 'running', 'probing', 'updating').map(
      ({ id }) =>
        () =>
          run.outcome(id, dice.pick(OUTCOMES[state.steps.get(id)!.phase]!)),
    ),
    ...nodesIn(state, 'approving', 'deciding').map(({ id, element }) => () => {
      const answer = dice.pick(element.answers ?? ['approve', 'approve', 'approve', 'reject']);
      for (const user of dice.spent ? [...PEOPLE, 'dan'] : [dice.pick(PEOPLE)])
        unlessRefused(() => run.answer(answer, user, id));
    }),
    ...run.steps('inDoubt').map(
      (element) => () =>
        run.put({
          type: 'settle',
          by: 'ann',
          element,
          outcome: dice.spent ? 'failed' : dice.pick(SETTLEMENTS),
          response: RESPONSE,
        }),
    ),
    ...(due < Infinity ? [() => Object.assign(run, { now: Math.max(run.now, due) }).tick()] : []),
  ];
}

function unlessRefused(act: () => unknown): void {
  try {
    act();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}

function disturbances(run: Simulation, dice: Dice): (() => unknown)[] {
  return [
    () => run.control('pause'),
    () => run.control('stop'),
    () => run.after(dice.pick(['1s', '2m', '3h'])),
    () => Object.assign(run, { dispatching: false }),
    () => run.put({ type: 'outcome', work: '1 e0 9 running', outcome: success }),
    () => run.settle('notApplied'),
    () => run.again('retry'),
  ];
}

/** Plays a random process under random outcomes and controls, and then answers whatever it still waits for. */
function play(watcher: Watcher, shape: number[], moves: number[]): Simulation {
  const dice = new Dice(moves);
  const { process, plan } = randomProcess(new Dice(shape));
  const run = new Simulation(plan);
  run.onAppend = watcher(run);
  try {
    const skipped = [...plan.nodes.values()].filter((node) => isSkippable(plan, node) && dice.oneIn(12));
    run.start({ skipped: skipped.map(({ id }) => id) });
    for (let turns = 0; !(dice.spent && run.state.status); turns++) {
      if (turns > 5000) throw new Error('It does not end.');
      const open = answers(run, dice);
      const mend = dice.spent || open.length === 0 || dice.oneIn(4);
      unlessRefused(() => {
        if (run.state.status) run.again(dice.oneIn(6) ? 'restart' : 'retry', dice.pick(['ann', 'ann', 'bob']));
        else if (run.state.paused && mend) run.control('resume');
        else if (!run.dispatching && mend) Object.assign(run, { dispatching: true }).tick();
        else dice.pick(dice.oneIn(6) ? disturbances(run, dice) : open)();
      });
    }
  } catch (error) {
    const history = run.events.map((event) => JSON.stringify({ ...event, at: undefined, effect: undefined }));
    throw new Error([JSON.stringify(process), ...history.slice(-60)].join('\n'), { cause: error });
  }
  return run;
}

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
