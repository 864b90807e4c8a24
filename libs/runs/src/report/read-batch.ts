import { refuseCrowdedJson } from '#operations/crowded-json';
import { Refusal, invalid } from '#operations/refusal';
import { arrayParts } from './array-parts.js';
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

function parseJson(text: string, shift = 0): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's message quotes the text, which may hold a secret.
    const place = /position (\d+)/.exec(String(error))?.[1];
    throw invalid(
      `Not valid JSON${place ? ` at position ${Number(place) + shift}` : ''}.`,
      'Send one JSON object a line, or a JSON array.',
    );
  }
}

/** NDJSON's lines, the blank ones too. */
function* linesIn(text: string): Generator<string> {
  for (let start = 0; start < text.length;) {
    const end = text.indexOf('\n', start) + 1 || text.length + 1;
    yield text.slice(start, end - 1);
    start = end;
  }
}

/** The checked events of a request, one by one: NDJSON text, JSON text, or an array that is already parsed. */
export function* readBatch(body: string | unknown[], sender: string): Generator<Line> {
  let number = 0;
  const check = (value: () => unknown): Line => atLine(number, () => ({ number, event: checkEvent(value(), sender) }));
  function* checkAll(values: unknown[]): Generator<Line> {
    for (const value of values) {
      number++;
      yield check(() => value);
    }
  }
  if (Array.isArray(body)) return yield* checkAll(body);
  refuseCrowdedJson(body);
  const text = body.replace(/^\ufeff/, '');
  if (/^\s*\{[ \t]*\r?\n/.test(text)) return yield* checkAll([parseJson(text)]);
  if (/^\s*\[/.test(text)) {
    for (const { json, shift } of arrayParts(text)) yield* checkAll(parseJson(json, shift) as unknown[]);
    return;
  }
  for (const line of linesIn(text)) {
    number++;
    if (line.trim()) yield check(() => parseJson(line));
  }
}
