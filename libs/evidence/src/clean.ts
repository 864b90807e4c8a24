/* oxlint-disable no-control-regex -- control characters are this file's subject */
const ANSI =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|_bk;[^\x07\n]{0,100}\x07|[()][0-9A-Za-z]|[=>78M])/g;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const ODD = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]/;
const TIMESTAMP = /^(?:\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6,9}Z(?: \d\d[OE][ +]| )?|\[\d{4}-\d\d-\d\dT[\d:.]{12}Z\] )/;
const SECTION_MARK = /(?:travis_(?:fold|time):|section_(?:start|end):\d)[^\s]{0,300}/g;

export function stripAnsi(text: string): string {
  return text.includes('\x1b') ? text.replace(ANSI, '') : text;
}

/** A log line as a terminal would leave it on screen, without the timestamp and section marks of a CI system. */
export function cleanLine(raw: string): string {
  // Some tools, such as `gh run view`, spell the escape character out.
  const line = raw.trimEnd().replace(/\^\[\[[\d;]*m/g, '');
  if (!ODD.test(line)) return line.replace(TIMESTAMP, '').replace(SECTION_MARK, '');
  const parts = stripAnsi(line)
    .replace(/^\ufeff/, '')
    .replace(TIMESTAMP, '')
    .replace(SECTION_MARK, '')
    .split('\r');
  return (parts.findLast((part) => part.trim()) ?? '').replace(CONTROL, '\ufffd').trimEnd();
}

/** Text that is safe to store and to print: no escape sequences, control characters or lone surrogates. */
export function readable(text: string): string {
  const whole = text.toWellFormed();
  return ODD.test(whole) ? stripAnsi(whole).replace(/\r\n?/g, '\n').replace(CONTROL, '\ufffd') : whole;
}

/** At most `length` characters, the last an ellipsis if any were cut. Redact first: half a secret is not found. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** The lines of a text. Only LF ends one, and a last LF starts none. */
export function linesOf(text: string): string[] {
  const lines = text.split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}
