import { Refusal } from './refusal.js';

/** An empty one is two bytes of text and some sixty in memory, so the size of a request alone is no bound. */
const MAX_CONTAINERS = 2_000_000;
const [QUOTE, BACKSLASH, BRACE, BRACKET] = Buffer.from('"\\{[');

function countOf(character: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) count++;
  return count;
}

/** Comes before a caller's JSON or NDJSON is parsed. */
export function refuseCrowdedJson(text: string): void {
  // This count takes in those within strings, and spares nearly every request the slow walk.
  if (text.length <= MAX_CONTAINERS || countOf('{', text) + countOf('[', text) <= MAX_CONTAINERS) return;
  let [containers, inString] = [0, false];
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code === BACKSLASH) i++;
    else if (code === QUOTE) inString = !inString;
    else if (!inString && (code === BRACE || code === BRACKET) && ++containers > MAX_CONTAINERS) {
      const message = `A request may hold ${MAX_CONTAINERS} objects and lists.`;
      throw new Refusal(413, 'TOO_LARGE', message, 'Send it in parts. Nothing was stored.');
    }
  }
}
