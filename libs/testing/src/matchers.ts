import { isObject, matchWord } from '#operations/json';
import { quote } from '#operations/refusal';
import { ENDED_RUN_STATUSES } from '#runs/statuses';
import { differenceOf } from './divergence.js';
import { divergenceLines, endingText, pathLines } from './standing.js';
import type { ReplayResult, Request, RunlensMatchers, Standing } from './types.js';

const SHOWN_STEPS = 40;

interface Verdict {
  pass: boolean;
  message(): string;
}

type Signatures = RunlensMatchers<void>;
type Matchers = { [Name in keyof Signatures]: (run: unknown, ...args: Parameters<Signatures[Name]>) => Verdict };

function standing(run: unknown): Standing {
  if (isObject(run) && Array.isArray(run.path)) return run as unknown as Standing;
  throw new TypeError('This matcher takes what given() or replayRun() returns.');
}

/** `wanted` completes "Expected the run …". */
function verdict(run: Standing, pass: boolean, wanted: string, details: string[] = []): Verdict {
  const path = pathLines(run, SHOWN_STEPS).map((line) => `  ${line}`);
  const lines = [`Expected the run ${pass ? 'not ' : ''}${wanted}.`, '', ...details, endingText(run), ...path];
  return { pass, message: () => lines.join('\n') };
}

const isCalled = (step: string | null, wanted: string): boolean =>
  step === wanted || step?.replace(/\[.*/, '') === wanted;

/** For `expect.extend`. */
export const matchers: Matchers = {
  toReplay(run) {
    const { divergence } = standing(run) as Partial<ReplayResult>;
    if (divergence === undefined) throw new TypeError('toReplay takes what replayRun() returns.');
    return verdict(
      standing(run),
      !divergence,
      'to replay as it was recorded',
      divergence ? [...divergenceLines(divergence), ''] : [],
    );
  },
  toEndAs(run, word: string) {
    const status = matchWord(ENDED_RUN_STATUSES, word);
    if (!status) throw new TypeError(`A run ends as one of ${ENDED_RUN_STATUSES.join(', ')}, not ${quote(word)}.`);
    return verdict(standing(run), standing(run).status === status, `to end as ${status}`);
  },
  toFailAt: (run, step: string) => verdict(standing(run), isCalled(standing(run).failedAt, step), `to fail at ${step}`),
  toHaveRun(run, ...steps: string[]) {
    const begun = standing(run).path.filter(({ status }) => status !== 'Skipped');
    const found = begun.reduce((count, { step }) => count + Number(isCalled(step, steps[count] ?? '')), 0);
    return verdict(standing(run), found === steps.length, `to have run ${steps.join(', then ')}`);
  },
  toHaveSent(run, step: string, wanted: Request) {
    const differences = standing(run).path.flatMap(({ step: own, request }) => {
      const sent = Object.entries(request ?? {}).filter(([field]) => field in wanted);
      return request && isCalled(own, step) ? [differenceOf(wanted, Object.fromEntries(sent), 'request')] : [];
    });
    const details = differences.flatMap((found) =>
      found ? [`${found[0]} is ${quote(found[2])}, not ${quote(found[1])}.`, ''] : [],
    );
    return verdict(
      standing(run),
      differences.includes(undefined),
      `to have sent ${quote(wanted)} at ${step}`,
      details.slice(0, 2),
    );
  },
  toWaitOn(run, step: string) {
    const waits = standing(run).path.some(
      (own) => isCalled(own.step, step) && /^(?:Running|Waiting)$/.test(own.status),
    );
    return verdict(standing(run), waits, `to wait on ${step}`);
  },
};
