import { ENDED_RUN_STATUSES, isStepFailure } from '../statuses.js';
import { finalOf } from './final-of.js';
import { breaksOf, secondOf } from './run-state.js';
import type { EventOf, Resumptions, RunState, Step, Try } from './run-state.js';

type Finish = EventOf<'RunFinished'>;

function stepUntil(step: Step, until: number): Step[] {
  const tries = new Map<number, Try>();
  for (const own of step.tries.values()) {
    const { number, firstAt, startedAt = firstAt, skipped } = own;
    if (secondOf(firstAt) > until) continue;
    // One that started only later had been skipped then. A document from after the break no longer says so.
    const finish: Try['finish'] = skipped ?? { type: 'StepFinished', step: step.id, at: firstAt, status: 'Skipped' };
    tries.set(number, secondOf(startedAt) <= until ? own : { number, firstAt, finish });
  }
  return tries.size > 0 ? [{ ...step, tries, latest: tries.get(Math.max(...tries.keys()))! }] : [];
}

/**
 * An inferred ending with no `cause` is of the whole run, and holds until something begins after it. One with a `cause`
 * is what that step suggests, while it has not been tried again and nothing says that the run goes on.
 */
function inferredEnding({ whole, endings }: Resumptions): Finish | undefined {
  const ofWhole = endings.filter(
    ({ inferred, cause, at }) => inferred && !cause && secondOf(at) >= secondOf(whole.activeAt),
  );
  const latest = ofWhole.reduce((most, { at }) => Math.max(most, at), 0);
  if (ofWhole.length > 0) return bestOf(ofWhole.filter(({ at }) => at === latest));
  if (whole.startStated || whole.open.size > 0) return undefined;
  const holds = ({ cause, at }: Finish): boolean => (whole.steps.get(cause ?? '')?.latest.finish?.at ?? at) <= at;
  return bestOf(endings.filter((ending) => ending.inferred && ending.cause && holds(ending)));
}

function bestOf(endings: Finish[]): Finish | undefined {
  return endings.reduce<Finish | undefined>((best, own) => finalOf(best, own, ENDED_RUN_STATUSES), undefined);
}

/** Makes an attempt of each stretch between two breaks. It holds the steps of the earlier ones too, which still count. */
export function splitAttempts(run: RunState): void {
  const { resumptions } = run;
  if (!resumptions) return;
  const { whole, endings, arrivals } = resumptions;
  const breaks = breaksOf(resumptions);
  const statedAt = (second: number): Finish | undefined =>
    bestOf(endings.filter(({ inferred, at }) => !inferred && secondOf(at) === second));
  const last = statedAt(secondOf(whole.activeAt)) ?? inferredEnding(resumptions);
  if (breaks.length === 0) {
    whole.finish = last;
    return;
  }
  const steps = [...whole.steps.values()];
  const beginnings = [
    ...run.descriptions.map(({ at }) => at),
    ...steps.flatMap(({ tries }) =>
      [...tries.values()].flatMap(({ firstAt, startedAt }) => [firstAt, startedAt ?? firstAt]),
    ),
  ].toSorted((a, b) => a - b);
  [...breaks, Infinity].forEach((until, i) => {
    const own = steps.flatMap((step) => stepUntil(step, until));
    const finish = i < breaks.length ? statedAt(until) : last;
    const after = breaks[i - 1];
    const resumedAt = beginnings.find((at) => secondOf(at) > after! && secondOf(at) <= until);
    const startedAt = after === undefined ? whole.startedAt : resumedAt;
    run.attempts.set(i + 1, {
      ...whole,
      number: i + 1,
      logsOf: whole.number,
      firstAt: after === undefined ? whole.firstAt : (resumedAt ?? finish?.at ?? whole.activeAt),
      arrivedAt: arrivals[i - 1] ?? whole.arrivedAt,
      startedAt: secondOf(startedAt ?? 0) <= until ? startedAt : undefined,
      finish,
      steps: new Map(own.map((step) => [step.id, step])),
      open: new Set(own.filter(({ latest }) => !latest.finish)),
      troubled: new Set(
        own.filter(({ tries }) => [...tries.values()].some((one) => isStepFailure(one.finish?.status))),
      ),
    });
  });
  run.latestAttempt = Math.max(run.latestAttempt, breaks.length + 1);
}
