import { matchWord, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

const OOM_KILLED = /\bOOMKilled\b/;
/** The kubelet's words for an eviction, few of which use the word. */
const EVICTION =
  /node was low on resource|node had condition|ephemeral (?:local )?storage (?:usage exceeds|limit)|usage of EmptyDir volume/i;

export interface Condition {
  status: 'True' | 'False' | 'Unknown' | undefined;
  reason: string | undefined;
  message: string | undefined;
  changedAt: string | undefined;
}

/** A field that holds one of a few words, or nothing. */
export function wordAt<Word extends string>(
  holder: JsonObject,
  field: string,
  words: readonly Word[],
): Word | undefined {
  const value = holder[field] ?? '';
  if (value === '') return undefined;
  // YAML reads True and False without their quotes as booleans.
  const text = typeof value === 'boolean' ? String(value) : textAt(value);
  const word = matchWord(words, text ?? '');
  if (word) return word;
  throw new Unreadable(`${field} is ${text ? quote(text) : 'not a word'}, and must be one of ${words.join(', ')}.`);
}

export function conditionOf(status: JsonObject, type: string): Condition {
  const condition = objectsAt(status.conditions).find((own) => matchWord([type], textAt(own.type) ?? type)) ?? {};
  return {
    status: wordAt(condition, 'status', ['True', 'False', 'Unknown']),
    reason: textAt(condition.reason)?.trim(),
    message: textAt(condition.message)?.trim().replaceAll('\u00a0', ' '),
    changedAt: timeAt(condition, 'lastTransitionTime'),
  };
}

export function exitCodeOf(value: unknown): number | undefined {
  const text = textAt(value)?.trim() ?? '';
  return /^-?\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/** A pod's message, worded so that an OOM kill or an eviction reads as a cause. */
export function podMessage(message: string | undefined, evicted = false): string | undefined {
  if (message === undefined) return evicted ? 'The pod was evicted' : undefined;
  if (evicted || EVICTION.test(message)) return /\bevicted\b/i.test(message) ? message : `Evicted: ${message}`;
  return OOM_KILLED.test(message) ? `Out of memory: ${message}` : message;
}
