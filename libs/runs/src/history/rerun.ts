import type { Category } from '#evidence/category';
import type { SentEffect } from '../state/executed.js';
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

/** The effects that have or may have taken place, in this attempt or one before. */
function repeatsOf({ run, attempt }: Side): Repeat[] | null {
  if (!attempt.executed) return null;
  const sent = new Map<string, SentEffect>();
  for (let number = 1; number <= attempt.number; number++) {
    for (const [step, effect] of run.attempts.get(number)?.executed?.effects ?? []) {
      if (!sent.get(step)?.tookPlace || effect.tookPlace) sent.set(step, effect);
    }
  }
  const { redo, status } = attempt.finish ?? {};
  return [...sent].flatMap(([element, { idempotent, tookPlace }]) =>
    tookPlace === false
      ? []
      : [
          {
            element,
            on:
              status !== 'Partially Completed' &&
              (redo?.includes(element) || redo?.includes(element.replace(/\[.*/, '')))
                ? 'retry'
                : 'restart',
            idempotent,
            tookPlace,
          },
        ],
  );
}

function safetyOf(repeats: Repeat[] | null, superseded: boolean): Verdict {
  if (superseded) return ['no', 'It has succeeded since, and this attempt could undo that.'];
  if (!repeats) return ['unknown', 'Another system ran it, so what its steps change is not known.'];
  const risky = repeats.filter(({ idempotent }) => !idempotent);
  if (risky.some(({ tookPlace }) => tookPlace))
    return ['no', 'An effect that took place, and is not idempotent, would be sent again.'];
  if (risky.length > 0) return ['unknown', 'An effect that is not idempotent may have taken place.'];
  return [
    'yes',
    repeats.length > 0 ? 'Only idempotent effects would be sent again.' : 'No effect would be sent again.',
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
    ? ['unknown', 'No other attempt with the same inputs is known.']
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
  const [safe, whySafe] = safetyOf(
    repeats && repeats.filter(({ on }) => on === 'retry' || !canRetry),
    supersededBy !== null,
  );
  const [worthwhile, whyWorthwhile] = worthOf(lineage, category);
  return {
    safe,
    safeFromStart: safetyOf(repeats, supersededBy !== null)[0],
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
