import { SETTLEMENTS } from '#engine/decide/decide';
import { nodesIn } from '#engine/decide/execution';
import { dueTimeOf } from '#engine/decide/next-events';
import type { Outcome } from '#engine/decide/tasks';
import { isSkippable } from '#engine/plan/plan';
import { Refusal } from '#operations/refusal';
import type { Watcher } from '../service/engine-watchers.js';
import { Dice, randomProcess } from './random-process.js';
import { Simulation } from './simulation.js';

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

function disturbances(run: Simulation, dice: Dice, restores: boolean): (() => unknown)[] {
  return [
    () => run.control('pause'),
    () => run.control('stop'),
    ...(restores ? [() => run.put({ type: 'restore', by: 'ann' })] : []),
    () => run.after(dice.pick(['1s', '2m', '3h'])),
    () => Object.assign(run, { dispatching: false }),
    () => run.put({ type: 'outcome', work: '1 e0 9 running', outcome: success }),
    () => run.settle('notApplied'),
    () => run.again('retry'),
  ];
}

/** Plays a random process under random outcomes and controls, and then answers whatever it still waits for. */
export function play(watcher: Watcher, shape: number[], moves: number[], restores = false): Simulation {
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
        else dice.pick(dice.oneIn(6) ? disturbances(run, dice, restores) : open)();
      });
    }
  } catch (error) {
    const history = run.events.map((event) => JSON.stringify({ ...event, at: undefined, effect: undefined }));
    throw new Error([JSON.stringify(process), ...history.slice(-60)].join('\n'), { cause: error });
  }
  return run;
}
