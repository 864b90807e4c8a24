import { createHash } from 'node:crypto';

/**
 * One event of a log's stream: the bytes from `from` up to `to` of the text as it was sent. Whole lines are stored
 * redacted and compressed. Part of a line may hold part of a secret, which no pattern can find, so it is stored sealed
 * until a piece of whole lines covers it.
 */
export interface Piece {
  from: number;
  to: number;
  /** How many lines it holds; 0 for a sealed part of a line. */
  lines: number;
  at: number;
  /** How many events its run had once it was stored. */
  after?: number;
  /** The identities of the events that brought it, where they had no offset. */
  identities?: string[];
}

export interface StoredPiece extends Piece {
  revision: number;
}

/** Where the text of one try's log lies. */
export interface StepLog {
  stream: string;
  revision: number;
  /** In the order of the text, without overlaps. */
  pieces: StoredPiece[];
  identities: Set<string>;
}

export function logStreamOf(runUuid: string, runAttempt: number, step: string, attempt: number): string {
  return `log-${runUuid}-${runAttempt}-${createHash('sha256').update(step).digest('hex').slice(0, 16)}-${attempt}`;
}

/** The run's UUID in the name of a log's stream, or in a key that starts with one. */
export function runOfLog(stream: string): string {
  return stream.slice(4, 40);
}

/** The index of the first piece that ends after `offset`. */
export function pieceAfter(pieces: readonly Piece[], offset: number): number {
  let [low, high] = [0, pieces.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (pieces[middle]!.to > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Adds a piece in place of those that it covers. */
export function insertPiece<P extends Piece>(pieces: P[], piece: P): void {
  const first = pieceAfter(pieces, piece.from);
  pieces.splice(first, pieceAfter(pieces, piece.to) - first, piece);
}

/** The parts of a range that no piece covers. */
export function uncovered(pieces: readonly Piece[], from: number, to: number): [from: number, to: number][] {
  const ranges: [number, number][] = [];
  let next = from;
  for (let i = pieceAfter(pieces, from); i < pieces.length && pieces[i]!.from < to; i++) {
    if (pieces[i]!.from > next) ranges.push([next, pieces[i]!.from]);
    next = pieces[i]!.to;
  }
  return next < to ? [...ranges, [next, to]] : ranges;
}

export function endOf(pieces: readonly Piece[]): number {
  return pieces.at(-1)?.to ?? 0;
}

export function missingBytes({ pieces }: StepLog): number {
  return uncovered(pieces, 0, endOf(pieces)).reduce((sum, [from, to]) => sum + to - from, 0);
}

export function countLines(text: string): number {
  let lines = 0;
  for (let i = text.indexOf('\n'); i >= 0; i = text.indexOf('\n', i + 1)) lines++;
  return lines;
}
