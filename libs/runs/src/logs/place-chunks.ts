import { eachPaced, pacer } from '#event-log/pace';
import { endOf, insertPiece, pieceAfter, uncovered } from './step-log.js';
import type { Piece, StepLog, StoredPiece } from './step-log.js';

const LF = 0x0a;
const PIECE_BYTES = 256 * 1024;

export interface Chunk {
  bytes: Buffer;
  offset?: number;
  /** Only where there is no offset to tell a repeat by. */
  identity?: string;
  at: number;
}

/** Text to store, not yet redacted. */
export interface Cut {
  from: number;
  bytes: Buffer;
  /** Whether it starts at a line's start and ends with LF. */
  whole: boolean;
  at: number;
}

export interface Placement {
  accepted: number;
  identities: string[];
  cuts: Cut[];
}

type Fresh = Piece & { bytes: Buffer };
type Part = StoredPiece | Fresh;

/** Works out what the chunks add to a log, and which lines they complete. `open` gives a sealed piece's bytes. */
export async function placeChunks(
  log: StepLog,
  chunks: Chunk[],
  open: (piece: StoredPiece) => Promise<Buffer>,
): Promise<Placement> {
  const parts: Part[] = [...log.pieces];
  const identities = new Set<string>();
  let accepted = 0;
  const pace = pacer();
  await eachPaced(chunks, pace, ({ bytes, offset = endOf(parts), identity, at }) => {
    if (identity !== undefined && (log.identities.has(identity) || identities.has(identity))) return;
    const ranges = uncovered(parts, offset, offset + bytes.length);
    for (const [from, to] of ranges)
      insertPiece(parts, { from, to, lines: 0, at, bytes: bytes.subarray(from - offset, to - offset) });
    if (ranges.length > 0) accepted++;
    if (identity !== undefined) identities.add(identity);
  });

  const cuts: Cut[] = [];
  for (const run of unsettledRuns(parts)) {
    const fresh = run.filter((part) => 'bytes' in part);
    if (fresh.length === 0) continue;
    const from = run[0]!.from;
    const atLineStart = from === 0 || parts[pieceAfter(parts, from - 1)]?.to === from;
    // Onto the end of a stored part of a line, text without LF completes nothing, and nothing need be unsealed.
    const onlyExtends =
      atLineStart && run.at(-fresh.length) === fresh[0] && !fresh.some(({ bytes }) => bytes.includes(LF));
    let [first, last] = [from, from];
    if (!onlyExtends) {
      const text = await textOf(run, open);
      const start = atLineStart ? 0 : text.indexOf(LF) + 1;
      const end = Math.max(start, text.lastIndexOf(LF) + 1);
      const at = fresh.reduce((latest, part) => Math.max(latest, part.at), 0);
      cuts.push(...wholeCuts(text.subarray(start, end), from + start, at));
      [first, last] = [from + start, from + end];
    }
    for (const { from: partFrom, to, bytes, at } of fresh) {
      if (partFrom < first) cuts.push({ from: partFrom, bytes: bytes.subarray(0, first - partFrom), whole: false, at });
      const rest = Math.max(partFrom, last);
      if (to > rest) cuts.push({ from: rest, bytes: bytes.subarray(rest - partFrom), whole: false, at });
    }
  }
  return { accepted, identities: [...identities], cuts };
}

async function textOf(run: Part[], open: (piece: StoredPiece) => Promise<Buffer>): Promise<Buffer> {
  const sealed = run.filter((part): part is StoredPiece => !('bytes' in part));
  const opened = new Map(await Promise.all(sealed.map(async (piece) => [piece, await open(piece)] as const)));
  const buffers = run.map((part) => ('bytes' in part ? part.bytes : opened.get(part)!));
  return buffers.length === 1 ? buffers[0]! : Buffer.concat(buffers);
}

/** Runs of adjoining parts that are not whole lines yet. */
export function unsettledRuns<P extends Piece>(parts: readonly P[]): P[][] {
  const runs: P[][] = [];
  for (const part of parts) {
    if (part.lines > 0) continue;
    const run = runs.at(-1);
    if (run?.at(-1)?.to === part.from) run.push(part);
    else runs.push([part]);
  }
  return runs;
}

function* wholeCuts(text: Buffer, from: number, at: number): Generator<Cut> {
  for (let start = 0; start < text.length;) {
    const end = text.indexOf(LF, start + PIECE_BYTES) + 1 || text.length;
    yield { from: from + start, bytes: text.subarray(start, end), whole: true, at };
    start = end;
  }
}
