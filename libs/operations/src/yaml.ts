import { getHeapStatistics } from 'node:v8';
import { CST, Composer, Lexer, Parser } from 'yaml';
import type { Document } from 'yaml';

const MAX_DEPTH = 200;
/** The library looks each alias up among all the anchors and aliases before it. */
const MAX_MARKS = 10_000;
/** A parsed token takes some hundred bytes, so a document of a few megabytes can exhaust a small heap. */
const TOKENS_PER_HEAP_MB = 1000;

export class YamlTooLarge extends Error {
  constructor(
    readonly offset: number,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

function* boundedTokens(text: string): Generator<CST.Token> {
  const maxTokens = TOKENS_PER_HEAP_MB * Math.floor(getHeapStatistics().heap_size_limit / 2 ** 20);
  const parser = new Parser();
  let [tokens, marks] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document') [tokens, marks] = [0, 0];
      yield token;
    }
    const { stack, offset } = parser;
    if (stack.length > MAX_DEPTH && stack.filter(CST.isCollection).length > MAX_DEPTH)
      throw new YamlTooLarge(offset, `It nests deeper than ${MAX_DEPTH} levels.`, 'Flatten it.');
    if (/^[&*]/.test(lexeme) && ++marks > MAX_MARKS)
      throw new YamlTooLarge(offset, `A document may hold ${MAX_MARKS} anchors and aliases.`, 'Split it with ---.');
    if (++tokens > maxTokens) {
      const hint = "Split it with ---, or raise Node's --max-old-space-size.";
      throw new YamlTooLarge(offset, `A document of over ${maxTokens} tokens does not fit in memory.`, hint);
    }
  }
  yield* parser.end();
}

/**
 * The documents one at a time, so that memory holds the syntax of no more than two. Iterating throws YamlTooLarge.
 * Repeated keys pass, since the library's check of them takes quadratic time.
 */
export function yamlDocuments(text: string): Iterable<Document.Parsed> {
  return new Composer({ merge: true, uniqueKeys: false, logLevel: 'silent' }).compose(boundedTokens(text));
}
