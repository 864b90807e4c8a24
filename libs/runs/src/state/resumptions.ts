import { ENDED_RUN_STATUSES, isStepFailure } from '../statuses.js';
import { finalOf } from './final-of.js';
import { breaksOf, secondOf } from './run-state.js';
import type { EventOf, Resumptions, RunState, Step } from './run-state.js';

type Finish = EventOf<'RunFinished'>;

function stepUntil(step: Step, until: number): Step[] {
  const tries = new Map([...step.tries].filter(([, own]) => secondOf(own.firstAt) <= until));
  return tries.size > 0 ? [{ ...step, tries, latest: tries.get(Math.max(...tries.keys()))! }] : [];
}

/** What one job suggests of its run holds only until that job is tried again. */
function inferredEnding({ whole, endings }: Resumptions): Finish | undefined {
  if (whole.startStated || whole.open.size > 0) return undefined;
  const holds = ({ cause, at }: Finish): boolean => (whole.steps.get(cause ?? '')?.latest.finish?.at ?? at) <= at;
  return bestOf(endings.filter((ending) => ending.inferred && holds(ending)));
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
    ...steps.flatMap(({ tries }) => [...tries.values()].map(({ firstAt }) => firstAt)),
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
