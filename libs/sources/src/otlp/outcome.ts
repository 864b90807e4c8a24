import { saysNothing } from '#evidence/line-kinds';
import type { EndedStepStatus } from '#runs/statuses';
import { textAt } from '../fields.js';
import type { Span } from './requests.js';
import { factOf } from './values.js';
import type { Attributes } from './values.js';

/** `Unstable` is Jenkins's word for having gone on after a failure. */
export type Verdict = EndedStepStatus | 'Unstable';

const WORDS: [Verdict, string[]][] = [
  ['Success', ['success', 'succeeded', 'neutral', 'pass']],
  ['Failed', ['failure', 'failed', 'fail', 'error', 'startup_failure']],
  ['Timeout', ['timeout', 'timed_out']],
  ['Cancelled', ['cancellation', 'cancelled', 'canceled', 'aborted', 'stale']],
  ['Skipped', ['skip', 'skipped', 'not_built', 'not_executed']],
  ['Unstable', ['unstable']],
];
const VERDICTS = new Map(WORDS.flatMap(([verdict, words]) => words.map((word) => [word, verdict] as const)));

export const verdictNamed = (word: string | undefined): Verdict | undefined => VERDICTS.get(word?.toLowerCase() ?? '');

/** A stated result outranks the span's status, which has no word for a cancellation or a skip. */
export function verdictOf({ code, own }: Span, result: string | undefined): Verdict {
  const errorType = factOf(own, 'error.type');
  const failed = code === 'error' || (code === 'unset' && errorType !== undefined);
  const otherwise = result === undefined ? 'Success' : 'Unknown';
  return verdictNamed(result) ?? (failed ? (verdictNamed(errorType) === 'Timeout' ? 'Timeout' : 'Failed') : otherwise);
}

/** An exception with its stack trace, as a program would print it. */
export function exceptionText(attributes: Attributes): string | undefined {
  const [type, message, stack] = ['type', 'message', 'stacktrace'].map((part) =>
    textAt(attributes.get(`exception.${part}`)),
  );
  // A class name would make "script returned exit code 1" look like a cause, and hide the one in the log.
  if (message && saysNothing(message)) return message;
  if (stack?.includes(message ?? type ?? '')) return stack;
  return [[type, message].filter(Boolean).join(': '), stack].filter(Boolean).join('\n') || undefined;
}

/** Why it failed. Some exporters put only a result in the status message, and not always the span's own. */
export function reasonOf({ exception, statusMessage, own }: Span): string | undefined {
  const errorType = factOf(own, 'error.type');
  const reasons = [
    exception && exceptionText(exception),
    verdictNamed(statusMessage) ? undefined : statusMessage,
    textAt(own.get('error.message')),
    exceptionText(own),
  ].filter((reason) => reason !== undefined);
  return (
    reasons.find((reason) => !saysNothing(reason)) ?? reasons[0] ?? (errorType === '_OTHER' ? undefined : errorType)
  );
}

export function exitCodeOf({ own }: Span, reason: string | undefined): number | undefined {
  const code = factOf(own, 'process.exit.code', 'process.exit_code') ?? /\bexit code (\d+)/.exec(reason ?? '')?.[1];
  return code !== undefined && /^-?\d{1,9}$/.test(code) ? Number(code) : undefined;
}
