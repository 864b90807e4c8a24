import { shorten } from './clean.js';
import { FEATURES } from './features.js';
import type { Candidate } from './features.js';
import { WEIGHTS } from './weights.js';

export const EVIDENCE_BYTES = 4096;
const LINE_LENGTH = 400;
/** A line is first given room for about this many letters, and the rest of it only if there is room left. */
const BRIEF_LETTERS = 104;
const BRIEF_FILLER = 60;
/** What it costs to open a passage, in units of the best line's value. It keeps evidence from falling into shreds. */
const PASSAGE_COST = 0.2;
/** A line's value is e to this power of its score. */
const SHARPNESS = 0.55;
/** Lines worth less than this for each byte are left out even if there is room. */
const MIN_DENSITY = 0.0001;
const USUAL_LINE_BYTES = 60;
const LENGTH_POWER = 0.2;
const SPAN_LINES = 6;

export interface Passage {
  startLine: number;
  lines: string[];
}

export function scoreOf({ kind, features }: Candidate, weights: Record<string, number> = WEIGHTS): number {
  let score = weights[kind] ?? 0;
  for (const name of FEATURES) score += features[name] * (weights[name] ?? 0);
  return score;
}

function briefOf({ text, kind }: Candidate): string {
  if (kind === 'filler') return shorten(text, BRIEF_FILLER);
  if (text.length <= BRIEF_LETTERS) return text;
  const letters = /\p{L}/gu;
  for (let count = 0; count < BRIEF_LETTERS; count++) if (!letters.test(text)) return shorten(text, LINE_LENGTH);
  return shorten(text, Math.min(LINE_LENGTH, letters.lastIndex + 1));
}

interface Span {
  from: number;
  to: number;
  density: number;
}

/** The few lines in a row that add the most value for their size, counting the passages that they open or join. */
function bestSpan(follows: Uint8Array, values: number[], costs: number[], taken: Uint8Array, bytesLeft: number): Span {
  const best = { from: 0, to: -1, density: MIN_DENSITY };
  for (let from = 0; from < values.length; from++) {
    let value = follows[from] && taken[from - 1] ? 0 : -PASSAGE_COST;
    let cost = 0;
    for (let to = from; to < from + SPAN_LINES && !taken[to] && (to === from || follows[to]); to++) {
      if ((cost += costs[to]!) > bytesLeft) break;
      value += values[to]!;
      const gain = value + (follows[to + 1]! & taken[to + 1]!) * PASSAGE_COST;
      if (gain > best.density * cost) [best.from, best.to, best.density] = [from, to, gain / cost];
    }
  }
  return best;
}

/** The best lines that fit, as passages in the order of the log. `first` are taken before any other. */
export function passagesOf(lines: Candidate[], scores: number[], first: Candidate[]): Passage[] {
  const top = Math.max(...scores);
  const texts = lines.map(briefOf);
  const costs = texts.map((text) => Buffer.byteLength(text) + 1);
  // A longer line says more, though not in proportion.
  const values = costs.map((cost, i) =>
    cost === 1 ? 0 : Math.exp(SHARPNESS * (scores[i]! - top)) * (cost / USUAL_LINE_BYTES) ** LENGTH_POWER,
  );
  // One more than the lines, so that the last has a neighbour to look at.
  const [taken, follows] = [new Uint8Array(lines.length + 1), new Uint8Array(lines.length + 1)];
  lines.forEach(({ line }, i) => (follows[i] = Number(lines[i - 1]?.line === line - 1)));
  let bytesLeft = EVIDENCE_BYTES;
  const take = (i: number): void => {
    if (!taken[i] && costs[i]! <= bytesLeft) [taken[i], bytesLeft] = [1, bytesLeft - costs[i]!];
  };
  const lengthen = (i: number): void => {
    const text = shorten(lines[i]!.text, LINE_LENGTH);
    const more = Buffer.byteLength(text) + 1 - costs[i]!;
    if (taken[i] && more > 0 && more <= bytesLeft)
      [texts[i], costs[i], bytesLeft] = [text, costs[i]! + more, bytesLeft - more];
  };

  const firsts = first.map((line) => lines.indexOf(line));
  firsts.forEach(take);
  firsts.slice(0, 1).forEach(lengthen);
  for (let span; (span = bestSpan(follows, values, costs, taken, bytesLeft)).to >= 0;) {
    for (let i = span.from; i <= span.to; i++) take(i);
  }
  for (const i of [...lines.keys()].filter((own) => taken[own]).toSorted((a, b) => scores[b]! - scores[a]!)) {
    if (lines[i]!.kind !== 'filler') lengthen(i);
  }

  const passages: Passage[] = [];
  lines.forEach(({ line }, i) => {
    const last = passages.at(-1);
    if (!taken[i]) return;
    if (last && last.startLine + last.lines.length === line) last.lines.push(texts[i]!);
    else passages.push({ startLine: line, lines: [texts[i]!] });
  });
  return passages;
}
