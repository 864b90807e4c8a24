import { shorten } from './clean.js';
import type { Candidate } from './features.js';
import { PREFIX, saysNothing } from './line-kinds.js';
import type { Kind } from './line-kinds.js';
import { namedTestIn } from './node-test.js';
import type { Passage } from './passages.js';

export const MESSAGE_LENGTH = 400;
/** A line this far below the best one is about something else. */
const MAX_SHORTFALL = 2.5;

/** How well each kind of line serves as a quote. The others never do. */
const QUOTABLE: Partial<Record<Kind, number>> = {
  diagnostic: 3.5,
  crash: 3.5,
  exception: 3,
  error: 2.2,
  trouble: 2.2,
  failedTest: 1.8,
  assertion: 1.5,
  finding: 0.5,
  mention: 0.3,
};
/** Within one passage the first error is the cause, and the others follow from it or repeat it. */
const FOLLOWER_PENALTY = 1;
const FOLLOWS_WITHIN_LINES = 40;
/** An error that another wraps. Node lists those of an AggregateError under `[errors]`. */
const DEEPER = /^\W*(?:Caused by|\[cause\]): /;
/** These are the same for many failures: one side of a comparison, and the file that a failed test is in. */
const TOO_LITTLE =
  /^\W{0,20}(?:expected|received|actual|got|want|left|right) ?: *\S*$|^\s*FAIL\s+\S+(?:\s+\(?[\d.]+ ?s\)?)?$/i;

/** The lines that could be quoted as the cause, best first. */
export function causesOf(lines: Candidate[], scores: number[]): Candidate[] {
  const latest = new Map<Kind, number>();
  const ranked = lines
    .flatMap((line, i) => {
      const { kind, text, features } = line;
      const quotable = QUOTABLE[kind];
      // A file and line alone are a finding only where nothing else explains why the command failed.
      if (quotable === undefined || (kind === 'finding' && !(features.inFailedCommand && features.nearTheEnd > 0.1)))
        return [];
      if (kind === 'mention' && !features.inFailedCommand) return [];
      const deeper = DEEPER.test(text) || lines[i - 1]?.text.trim() === '[errors]: [';
      const follows = !deeper && line.line - (latest.get(kind) ?? -Infinity) < FOLLOWS_WITHIN_LINES;
      if (saysNothing(text.slice(0, MESSAGE_LENGTH))) return [];
      const slight = TOO_LITTLE.test(text.slice(0, MESSAGE_LENGTH));
      if (!slight) latest.set(kind, line.line);
      const outside = features.inFailedCommand ? 0 : 2;
      return [
        {
          line,
          worth:
            scores[i]! / 2 +
            quotable -
            (slight ? 2 * FOLLOWER_PENALTY : follows ? FOLLOWER_PENALTY : 0) +
            (deeper ? 1 : 0) -
            outside,
        },
      ];
    })
    .toSorted((a, b) => b.worth - a.worth || a.line.line - b.line.line);
  return ranked
    .filter(({ line, worth }) => worth > ranked[0]!.worth - MAX_SHORTFALL && !line.features.inPassedCommand)
    .map(({ line }) => line);
}

/** The line without what the log put before it. One that ends in a colon goes on with the next. */
export function quoteOf(cause: Candidate, lines: Candidate[]): string {
  const bare = (text: string): string =>
    text
      .replace(PREFIX, '')
      .replace(/^##\[error\]|^E {2,}|^│ |^\s*\[cause\]: |^# (?=\w*Error\b)/, '')
      .trim();
  const at = lines.indexOf(cause);
  // A bare assertion does not say which test it is from, and pytest's summary does.
  const summary =
    /^E +assert /.test(cause.text) && lines.slice(at).find(({ text }) => /^FAILED \S+::\S+ - assert /.test(text));
  if (summary) return shorten(summary.text, MESSAGE_LENGTH);
  const next = lines.slice(at + 1, at + 3).find(({ text, line }) => text !== '' && line <= cause.line + 2);
  const goesOn = next && next.kind !== 'frame' && cause.kind !== 'finding' && cause.text.endsWith(':');
  return shorten(goesOn ? `${bare(cause.text)} ${bare(next.text)}` : bare(cause.text), MESSAGE_LENGTH);
}

/** Whether the message was quoted from this line, which may have been cut. */
export function isQuoted(line: string, message: string | null | undefined): boolean {
  const test = namedTestIn(message ?? '');
  if (test) return /✖ |not ok /.test(line) && line.replaceAll('\\#', '#').includes(test.name.slice(0, 60));
  const start = message?.split(': ', 3).join(': ').slice(0, 60);
  return Boolean(start) && (line.includes(start!) || (line.endsWith(':') && message!.startsWith(line.trim())));
}

/** The number of the line that the message was quoted from. A command that prints it goes on after it, and so comes second. */
export function quotedLine(evidence: Passage[], message: string | null): number | undefined {
  const quoted = evidence
    .flatMap(({ startLine, lines }) => lines.map((text, i) => ({ number: startLine + i, text })))
    .filter(({ text }) => isQuoted(text, message));
  const whole = quoted.filter(({ text }) => text.includes(message!));
  return (whole.find(({ text }) => text.endsWith(message!)) ?? whole[0] ?? quoted[0])?.number;
}
