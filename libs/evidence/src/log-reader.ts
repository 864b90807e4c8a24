import { categoryOf } from './category.js';
import type { Category } from './category.js';
import { MESSAGE_LENGTH, causesOf, quoteOf } from './cause.js';
import { shorten } from './clean.js';
import { Excerpts } from './excerpts.js';
import { describeLines, verdictsOf } from './features.js';
import { failedNodeTest } from './node-test.js';
import { passagesOf, scoreOf } from './passages.js';
import type { Passage } from './passages.js';

const TAIL_LINES = 20;
const TAIL_LINE_LENGTH = 200;
const CATEGORY_LINES = 4;
/** What a line loses for having been in a passing run too. */
const FAMILIAR_PENALTY = 2.5;

export interface Reading {
  /** The line that a person would quote, if any names a cause. */
  message: string | null;
  category: Category;
  evidence: Passage[];
  tail: string[];
  totalLines: number;
}

export interface ReadingOptions {
  /** Masks secrets in whole lines, where the log was not redacted before. Only the lines that may be shown pass it. */
  redact?(this: void, text: string): string;
  /** The shapes of a passing run's lines. They bear on the evidence alone. */
  familiar?: ReadonlySet<string>;
}

/** Finds the evidence in a log. It takes the log piece by piece, and keeps a bounded amount of it. */
export class LogReader {
  constructor(private readonly excerpts: Excerpts = new Excerpts()) {}

  /** `text` is whole lines, but for the log's last. */
  push(text: string): this {
    this.excerpts.push(text);
    return this;
  }

  copy(): LogReader {
    return new LogReader(this.excerpts.copy());
  }

  /** The shapes of the lines that could pass for a cause. */
  shapes(): Set<string> {
    const kept = describeLines(this.excerpts, (text) => text).map(({ shape }) => shape);
    return new Set([...this.excerpts.shapes.keys(), ...kept]);
  }

  result({ redact = (text): string => text, familiar }: ReadingOptions = {}): Reading {
    const lines = describeLines(this.excerpts, redact);
    const scores = lines.map((line) => scoreOf(line));
    const causes = causesOf(lines, scores);
    const verdicts = verdictsOf(lines);
    const test = failedNodeTest(lines, causes[0]);
    const message = test ? shorten(test.message, MESSAGE_LENGTH) : causes[0] ? quoteOf(causes[0], lines) : null;
    const tests = lines.filter(({ kind, features }) => kind === 'failedTest' && features.inFailedCommand).slice(0, 2);
    const signs = [
      message ?? '',
      ...[...causes.slice(0, CATEGORY_LINES), ...verdicts, ...tests].map(({ text }) => text),
    ];
    const shown = scores.map(
      (score, i) => score - (lines[i]!.kind !== 'frame' && familiar?.has(lines[i]!.shape) ? FAMILIAR_PENALTY : 0),
    );
    return {
      message,
      category: signs.map(categoryOf).find((category) => category !== 'unknown') ?? 'unknown',
      evidence: passagesOf(lines, shown, [...causes.slice(0, 1), ...(test ? [test.head] : []), ...verdicts]),
      tail: lines.slice(-TAIL_LINES).map(({ text }) => shorten(text, TAIL_LINE_LENGTH)),
      totalLines: this.excerpts.totalLines,
    };
  }
}
