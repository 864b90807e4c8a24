import { shorten } from './clean.js';
import type { Candidate } from './features.js';
import { PREFIX } from './line-kinds.js';

const NAME_LENGTH = 200;
const SPEC_HEAD = /^ *✖ (.+) \([\d.]+ms\)$/;
const TAP_HEAD = /^ *not ok \d+ - (.+)$/;
const RUNNER_LINE = /^ *(?:✖ .+ \([\d.]+ms\)|not ok \d+ - |[#ℹ] duration_ms )/;
/** A suite or a file fails with these words, and the reason is elsewhere. */
const SECOND_HAND = /^(?:test failed|\d+ subtests? failed|test did not finish before its parent.*)$/;
const NAMED = /^Test "(.*?)" failed: (.*)$/;

export interface FailedTest {
  /** The same under the TAP and spec reporters. */
  message: string;
  /** The line that names the test. */
  head: Candidate;
}

interface Report {
  name: string;
  /** The lines of the error's message, without its class: TAP does not always give that. */
  error: string[];
  asserted: boolean;
}

const indentOf = (text: string): number => text.search(/\S|$/);
const unquoted = (text: string): string => /^(['"`])(.*)\1$/.exec(text)?.[2]?.replace(/\\(['\\])/g, '$1') ?? text;

function specReport(head: string, body: string[]): Report | undefined {
  const name = SPEC_HEAD.exec(head)?.[1];
  const [first, ...rest] = body.map((text) => text.trim());
  if (name === undefined || !first || /^[✔✖▶ℹ﹣]/.test(first)) return undefined;
  const message = unquoted(first).replace(/^\w*(?:Error|Exception)(?: \[\w+\])?: /, '');
  return { name, error: [message, ...rest], asserted: first.startsWith('AssertionError') };
}

function tapReport(head: string, body: string[]): Report | undefined {
  const name = TAP_HEAD.exec(head)?.[1];
  const fields = body.map((text) => text.trim());
  const at = fields.findIndex((text) => text.startsWith('error: '));
  // A name's own # is escaped, so a bare one marks a test that is allowed to fail.
  if (name === undefined || name.includes(' # ') || at < 0 || !fields.some((text) => text.startsWith('failureType: ')))
    return undefined;
  const value = fields[at]!.slice('error: '.length);
  return {
    name: name.replace(/\\([#\\])/g, '$1'),
    error: value === '|-' ? fields.slice(at + 1) : [unquoted(value)],
    asserted: fields.includes("name: 'AssertionError'"),
  };
}

/** The lines that hang from the one at `at`. */
function bodyOf(texts: string[], lines: Candidate[], at: number): string[] {
  const body: string[] = [];
  for (let i = at + 1; lines[i]?.line === lines[at]!.line + i - at; i++) {
    if (texts[i] !== '' && indentOf(texts[i]!) <= indentOf(texts[at]!)) break;
    body.push(texts[i]!);
  }
  return body;
}

/** The first test that failed under Node's test runner, unless the likeliest cause came after the runner had ended. */
export function failedNodeTest(lines: Candidate[], cause: Candidate | undefined): FailedTest | undefined {
  const texts = lines.map(({ text }) => text.replace(PREFIX, ''));
  const last = texts.findLastIndex((text) => RUNNER_LINE.test(text));
  if (last < 0 || (cause && cause.line > lines[last]!.line + bodyOf(texts, lines, last).length)) return undefined;
  for (const [at, head] of lines.entries()) {
    if (!head.features.inFailedCommand || !RUNNER_LINE.test(texts[at]!)) continue;
    const body = bodyOf(texts, lines, at);
    const report = specReport(texts[at]!, body) ?? tapReport(texts[at]!, body);
    const [first, next] = report?.error.filter(Boolean) ?? [];
    if (!report || !first || SECOND_HAND.test(first)) continue;
    const error = first.endsWith(':') && next && !next.startsWith('at ') ? `${first} ${next}` : first;
    const name = shorten(report.name, NAME_LENGTH);
    return { head, message: `Test "${name}" failed: ${report.asserted ? 'AssertionError: ' : ''}${error}` };
  }
  return undefined;
}

/** The parts of a message that `failedNodeTest` gave. */
export function namedTestIn(message: string): { name: string; error: string } | undefined {
  const [, name, error] = NAMED.exec(message) ?? [];
  return name === undefined ? undefined : { name, error: error! };
}
