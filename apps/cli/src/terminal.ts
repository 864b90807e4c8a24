import { styleText } from 'node:util';
import { isQuoted } from '#evidence/cause';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

export function print(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined));
}

/** JSON in which no character is invisible or acts on the terminal. */
export function plainJson(value: unknown, indent?: number): string {
  return JSON.stringify(value ?? null, null, indent).replace(
    /(?!\n)\p{C}/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)!.toString(16)}}`,
  );
}

/** For what is not the command's result, so that it stays out of a pipe. */
export function note(...lines: string[]): void {
  for (const line of lines) process.stderr.write(`${line}\n`);
}

export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export function paintStatus(status: string): string {
  if (/^(?:Failed|Timeout|Partially)/.test(status)) return paint('red', status);
  if (/^(?:Completed|Success)/.test(status)) return paint('green', status);
  return paint(/^(?:Cancelled|Skipped)/.test(status) ? 'dim' : 'yellow', status);
}

export function localZone(): string {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  if (timeZone && !/^(?:Etc\/Unknown|(?:GMT)?[+-]\d)/.test(timeZone)) return timeZone;
  // A TZ such as JST-9 has no IANA name, but a whole number of hours has one.
  const hoursWest = new Date().getTimezoneOffset() / 60;
  return hoursWest !== 0 && Number.isInteger(hoursWest) ? `Etc/GMT${hoursWest > 0 ? '+' : ''}${hoursWest}` : 'UTC';
}

/** Formats times as 2026-05-24 23:30. */
export function clock(timeZone: string): (iso: string) => string {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return (iso) => format.format(new Date(iso));
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Columns that line up. On a terminal the last one is cut to its width. */
export async function table(header: string[] | undefined, rows: string[][]): Promise<string[]> {
  const all = (header ? [header.map((title) => paint('dim', title)), ...rows] : rows).map((row) =>
    row.map((cell) => cell.replace(/[\n\t]/g, ' ')),
  );
  const plain = all.flat().every((cell) => /^[ -~]*$/.test(cell));
  const widthOf = plain ? (cell: string): number => cell.length : (await import('string-width')).default;
  const widths = (all[0] ?? [])
    .slice(0, -1)
    .map((_, column) => Math.max(...all.map((row) => widthOf(row[column] ?? ''))));
  const room = Math.max(40, (process.stdout.columns ?? Infinity) - widths.reduce((sum, width) => sum + width + 2, 0));
  return all.map((row) => {
    const last = row.at(-1) ?? '';
    const padded = widths.map((width, column) => row[column] + ' '.repeat(width + 2 - widthOf(row[column] ?? '')));
    return (padded.join('') + (widthOf(last) > room ? `${last.slice(0, room - 1).toWellFormed()}…` : last)).trimEnd();
  });
}

/** Log lines under their numbers, with the one that holds `highlight` in red. */
export function numbered(passages: { startLine: number; lines: string[] }[], highlight?: string | null): string[] {
  const last = passages.at(-1);
  const width = String(last ? last.startLine + last.lines.length : 0).length;
  return passages.flatMap(({ startLine, lines }, index) => [
    ...(index > 0 ? [paint('dim', `${' '.repeat(width)} ⋮`)] : []),
    ...lines.map((line, i) => {
      const text = isQuoted(line, highlight) ? paint('red', line) : line;
      return `${paint('dim', `${String(startLine + i).padStart(width)} │`)} ${text}`.trimEnd();
    }),
  ]);
}
