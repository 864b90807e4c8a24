import type { Category } from '#evidence/category';
import type { SentEffect } from '../state/executed.js';
import { inputsOf } from '../state/inputs.js';
import { triesOf } from '../state/progress.js';
import type { Step } from '../state/run-state.js';
import type { Side } from './differences.js';
import type { RunMark } from './history.js';
import type { Lineage } from './lineage.js';

type Answer = 'yes' | 'no' | 'unknown';
type Verdict = [answer: Answer, reason: string];

const TRANSIENT: readonly Category[] = ['network', 'timeout', 'evicted', 'quota'];
/** A transient cause that has come this often in a row may not be one. */
const PERSISTENT_STREAK = 3;

export interface Repeat {
  element: string;
  /** `retry` if going on from the failed step sends it again; a restart sends every one again. */
  on: 'retry' | 'restart';
  idempotent: boolean;
  /** Null where it is not known whether it took place. */
  tookPlace: true | null;
  /** A command that started and failed, and so may have done part of its work. */
  partly?: true;
}

export interface Rerun {
  /** Of a retry from the failed step, where the run allows one. */
  safe: Answer;
  safeFromStart: Answer;
  worthwhile: Answer;
  reasons: { safe: string; worthwhile: string };
  /** Null for a run whose steps' effects are not known. */
  repeats: Repeat[] | null;
  supersededBy: RunMark | null;
}

/** `done` marks an effect whose step has only its update of the entity left, which is all that a retry does of it. */
type Sent = SentEffect & Pick<Repeat, 'partly'> & { done?: boolean };

/** A service that refuses a request has not acted on it. A command's exit code makes no such promise. */
function sentBy(step: Step, effect: SentEffect | undefined): Sent | undefined {
  if (effect?.tookPlace !== false || effect.idempotent) return effect;
  const hasRun = triesOf(step).some(({ finish }) => finish?.exitCode !== undefined);
  return hasRun ? { ...effect, tookPlace: null, partly: true } : effect;
}

/** The effects that have or may have taken place, in this attempt or one before. */
function effectsOf({ run, attempt: { number: last } }: Side): Map<string, Sent> {
  const sent = new Map<string, Sent>();
  for (let number = 1; number <= last; number++) {
    const attempt = run.attempts.get(number)!;
    const isRetry = inputsOf(run, attempt).start?.redo !== undefined;
    if (!isRetry) for (const effect of sent.values()) effect.done = false;
    for (const [id, step] of attempt.steps) {
      const [before, own] = [sent.get(id), sentBy(step, attempt.executed?.effects.get(id))];
      const passed = step.latest.finish?.status === 'Success';
      // A step that was settled as applied passes without sending anything.
      if (!own && before && passed) sent.set(id, { ...before, tookPlace: true, partly: undefined, done: false });
      if (!own) continue;
      // A retry sends an effect in doubt again only once that is cleared up. A restart leaves it open, and
      // nothing clears up what a failed command did.
      const staysOpen = !isRetry || before?.partly === true;
      const earlier = before?.tookPlace === true || (before?.tookPlace === null && staysOpen && !own.tookPlace);
      sent.set(id, { ...(earlier ? before : own), done: own.tookPlace === true && !passed });
    }
  }
  return sent;
}

function repeatsOf(side: Side): Repeat[] | null {
  if (!side.attempt.executed) return null;
  const redo = new Set(side.attempt.finish?.redo);
  return [...effectsOf(side)].flatMap(([element, { idempotent, tookPlace, partly, done }]) => {
    const again = !done && (redo.has(element) || redo.has(element.replace(/\[.*/, '')));
    return tookPlace === false
      ? []
      : [{ element, on: again ? 'retry' : 'restart', idempotent, tookPlace, ...(partly && { partly }) }];
  });
}

function safetyOf(all: Repeat[] | null, superseded: boolean, fromStart: boolean): Verdict {
  if (superseded) return ['no', 'It has succeeded since, and this attempt could undo that.'];
  if (!all) return ['unknown', 'Another system ran it, so what its steps change is not known.'];
  const repeats = all.filter(({ on }) => fromStart || on === 'retry');
  const risky = repeats.filter(({ idempotent }) => !idempotent);
  if (risky.some(({ tookPlace }) => tookPlace))
    return ['no', 'An effect that took place, and is not idempotent, would be sent again.'];
  if (risky.some(({ partly }) => partly))
    return ['unknown', 'A command that is not idempotent started and failed, and may have done part of its work.'];
  if (risky.length > 0) return ['unknown', 'An effect that is not idempotent may have taken place.'];
  // `idempotent` is a promise about one key, and only a retry of a step with no known outcome keeps its key.
  if (repeats.some(({ tookPlace }) => fromStart || tookPlace))
    return ['unknown', 'An idempotent effect would be sent again, but under a new key.'];
  return [
    'yes',
    repeats.length > 0
      ? 'Only idempotent effects would be sent again, under the same key.'
      : 'No effect that took place would be sent again.',
  ];
}

function worthOf({ twin, streak, laterSuccess }: Lineage, category: Category | undefined): Verdict {
  if (laterSuccess !== undefined) return ['no', 'It has succeeded since.'];
  if (category === undefined) return ['unknown', 'It was cancelled, and did not fail.'];
  const again = `It has failed this way ${streak + 1} times in a row with nothing changed`;
  if (TRANSIENT.includes(category)) {
    return streak < PERSISTENT_STREAK
      ? ['yes', `A failure of the kind ${category} often passes by itself.`]
      : ['unknown', `${again}, although that kind often passes.`];
  }
  if (streak > 0) return ['no', `${again}.`];
  return twin === undefined
    ? ['unknown', 'No attempt with the same inputs is known to have passed, or to have just failed this way.']
    : ['yes', 'It has also passed with the same inputs.'];
}

/** `category` is the failure's, and undefined for a cancelled run. */
export function rerunOf(
  side: Side,
  lineage: Lineage,
  supersededBy: RunMark | null,
  category: Category | undefined,
): Rerun {
  const repeats = repeatsOf(side);
  const canRetry = side.attempt.finish?.status !== 'Partially Completed';
  const [safe, whySafe] = safetyOf(repeats, supersededBy !== null, !canRetry);
  const [worthwhile, whyWorthwhile] = worthOf(lineage, category);
  return {
    safe,
    safeFromStart: safetyOf(repeats, supersededBy !== null, true)[0],
    worthwhile,
    reasons: { safe: whySafe, worthwhile: whyWorthwhile },
    repeats:
      repeats &&
      repeats.toSorted(
        (a, b) =>
          Number(a.on === 'restart') - Number(b.on === 'restart') || Number(a.idempotent) - Number(b.idempotent),
      ),
    supersededBy,
  };
}
