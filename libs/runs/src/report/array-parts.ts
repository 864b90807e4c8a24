const PART_LENGTH = 65_536;
const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Where the string that opens at `start` closes, or else the end of the text. */
function closingQuote(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let escapes = 0;
    while (text.charCodeAt(end - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return end;
  }
  return text.length;
}

/**
 * Cuts a long JSON array into short ones, since `JSON.parse` cannot be paused. All of them are valid just if the whole
 * is. A position in a part, plus its `shift`, is that position in the whole.
 */
export function* arrayParts(text: string): Generator<{ json: string; shift: number }> {
  let [start, depth] = [0, 0];
  const partTo = (end: number, closing: string): { json: string; shift: number } =>
    start === 0
      ? { json: text.slice(0, end) + closing, shift: 0 }
      : { json: `[${text.slice(start, end)}${closing}`, shift: start - 1 };
  for (let i = 0; i < text.length && text.length - start > PART_LENGTH; i++) {
    const code = text.charCodeAt(i);
    if (code === QUOTE) i = closingQuote(text, i);
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) depth++;
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) depth--;
    else if (code === COMMA && depth === 1 && i - start > PART_LENGTH && isBetweenObjects(text, i)) {
      yield partTo(i, ']');
      start = i + 1;
    }
  }
  yield partTo(text.length, '');
}

/** A cut at a stray comma would leave an empty array, which is valid. */
function isBetweenObjects(text: string, comma: number): boolean {
  return /\}\s*$/.test(text.slice(comma - 40, comma)) && /^\s*\{/.test(text.slice(comma + 1, comma + 40));
}
