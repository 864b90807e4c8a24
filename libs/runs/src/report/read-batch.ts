import { refuseCrowdedJson } from '#operations/crowded-json';
import { isObject } from '#operations/json';
import { Refusal, invalid } from '#operations/refusal';
import { checkEvent } from './check-event.js';
import type { CheckedEvent } from './check-event.js';

/** An event, with the line it stood on or its number in the array. */
export interface Line {
  number: number;
  event: CheckedEvent;
}

/** Does the work, and makes any refusal name the line. */
export function atLine<Result>(number: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(
      error.status,
      error.code,
      `Event on line ${number}: ${error.message}`,
      `${error.hint} Nothing was stored.`,
    );
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's message quotes the text, which may hold a secret.
    const place = /position \d+/.exec(String(error))?.[0];
    throw invalid(`Not valid JSON${place ? ` at ${place}` : ''}.`, 'Send one JSON object a line, or a JSON array.');
  }
}

/** The checked events of a request: NDJSON text, JSON text, or an array that is already parsed. */
export function readBatch(body: string | unknown[], sender: string): Line[] {
  const check = (value: () => unknown, i: number): Line =>
    atLine(i + 1, () => ({ number: i + 1, event: checkEvent(value(), sender) }));
  if (Array.isArray(body)) return body.map((value, i) => check(() => value, i));
  refuseCrowdedJson(body);
  const text = body.replace(/^\ufeff/, '');
  if (/^\s*(?:\[|\{[ \t]*\r?\n)/.test(text)) {
    const value = parseJson(text);
    return readBatch(isObject(value) ? [value] : (value as unknown[]), sender);
  }
  return text.split('\n').flatMap((line, i) => (line.trim() ? [check(() => parseJson(line), i)] : []));
}
