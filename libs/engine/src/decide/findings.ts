import { fingerprintOf } from '#evidence/fingerprint';
import { canonicalJson, isObject } from '#operations/json';

export const REPAIR_ROUNDS = 3;

export const STOP_REASONS = {
  passed: 'the review found nothing',
  regression: 'a finding that had been fixed is back',
  repeated_findings: 'the review found just what it found the round before',
  no_progress: 'the findings have changed, and are no fewer',
  cap: `findings are left after ${REPAIR_ROUNDS} rounds`,
} as const;
export type StopReason = keyof typeof STOP_REASONS;

/** A reviewer numbers, places and rates its findings anew each round, so even its own `id` or `fingerprint` proves nothing. */
const INCIDENTAL =
  /^(?:(?:finding)?(?:id|uuid|number|index)|fingerprint|(?:start|end)?(?:lines?|col|column|offset)(?:number|no|start|end|range)?|start|end|range|region|position|round|severity|priority|confidence|suggestion)$/;
const POSITION = /(?::\d+){1,2}(?:-\d+)?(?![\w.])|#L\d+(?:-L?\d+)?|\blines? \d+(?: ?[-–] ?\d+)?/gi;
const NUMBERING = /^\d+[.)] /;

function essenceOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => canonicalJson(essenceOf(item))).toSorted();
  if (isObject(value)) {
    const telling = Object.entries(value).filter(
      ([key, item]) => item !== null && !INCIDENTAL.test(key.toLowerCase().replaceAll(/[_-]/g, '')),
    );
    return Object.fromEntries(telling.map(([key, item]) => [key, essenceOf(item)]));
  }
  if (typeof value !== 'string') return value;
  const text = value.trim().replace(NUMBERING, '').replace(POSITION, '');
  // One word is the name of a file or a rule, and its digits tell it from others.
  return /\s/.test(text) ? fingerprintOf(text) : text;
}

/** The same for a finding that comes again at another line or under another id. */
function identityOf(finding: unknown): string {
  const essence = canonicalJson(essenceOf(finding));
  return essence === '{}' ? canonicalJson(finding) : essence;
}

/** Why the loop stops after the last of these reviews, if it does. The first reason that fits is the one. */
export function stopReasonOf(reviews: unknown[][]): StopReason | undefined {
  if (reviews.at(-1)!.length === 0) return 'passed';
  const [now = [], before, ...earlier] = reviews.map((review) => review.map(identityOf).toSorted()).toReversed();
  if (!before) return undefined;
  const [open, seen] = [new Set(before), new Set(earlier.flat())];
  if (now.some((finding) => seen.has(finding) && !open.has(finding))) return 'regression';
  if (now.length === before.length && now.every((finding, i) => finding === before[i])) return 'repeated_findings';
  if (now.length >= before.length) return 'no_progress';
  return reviews.length >= REPAIR_ROUNDS ? 'cap' : undefined;
}
