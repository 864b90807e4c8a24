import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { cleanLine } from '#evidence/clean';
import type { Passage } from '#evidence/passages';

const FOLDER = join(import.meta.dirname, '../../../shared/logs');

export interface LabelledLog {
  set: string;
  /** Logs of one group resemble each other, so they are fitted and checked together. */
  group: string;
  heldOut: boolean;
  text: string;
  /** Each alternative's lines, with the letters that a shown line must keep. */
  causes: Map<number, number>[];
}

export const textOf = (log: string): string => gunzipSync(readFileSync(join(FOLDER, log))).toString();
const lettersIn = (text = ''): number => text.replace(/\P{L}/gu, '').length;

export function labelsIn<Label>(file: string): Label[] {
  return readFileSync(join(FOLDER, file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Label);
}

/** Every fourth LogChunks repository, by name, is held out: nothing is fitted to it. */
export function labelledLogs(): LabelledLog[] {
  const labels = labelsIn<{ set: string; log: string; causes: [number, number][][] }>('labels.jsonl');
  const groupOf = (log: string): string => log.split('/')[1]!;
  const repositories = [
    ...new Set(labels.flatMap(({ set, log }) => (set === 'logchunks' ? [groupOf(log)] : []))),
  ].toSorted();
  return labels.map(({ set, log, causes }) => {
    const text = textOf(log);
    const lines = text.split('\n');
    const wanted = (ranges: [number, number][]): Map<number, number> => {
      const numbers = ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i));
      const letters = numbers.map(
        (line) => [line, lettersIn(cleanLine(lines[line - 1] ?? '').replace(/##\[\w+\]/, ''))] as const,
      );
      return new Map(letters.flatMap(([line, count]) => (count > 0 ? [[line, Math.min(100, 0.8 * count)]] : [])));
    };
    return {
      set,
      group: groupOf(log),
      heldOut: repositories.indexOf(groupOf(log)) % 4 === 1,
      text,
      causes: causes.map(wanted),
    };
  });
}

/** The share of the labelled lines that the evidence shows. */
export function shownShare({ causes }: LabelledLog, evidence: Passage[]): number {
  const shown = new Map(
    evidence.flatMap(({ startLine, lines }) => lines.map((text, i) => [startLine + i, lettersIn(text)])),
  );
  return Math.max(
    ...causes.map(
      (wanted) =>
        [...wanted].filter(([line, letters]) => (shown.get(line) ?? 0) >= letters).length / (wanted.size || 1),
    ),
  );
}

/** The count, and the percentages that are half and wholly shown. */
export function summaryOf(shares: number[]): [string, number, number] {
  const percent = (least: number): number => (100 * shares.filter((share) => share >= least).length) / shares.length;
  return [String(shares.length), percent(0.5), percent(1)];
}
