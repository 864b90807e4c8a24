import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { UseQueryResult } from '@tanstack/react-query';
import type { LogAnswer } from '#runs/logs/get-run-log';
import { rest } from '../../../api.js';
import type { Request } from '../../../api.js';

export const BLOCK = 250;
/** The server cuts a line at an eighth of this. */
const BLOCK_BYTES = 262_144;
/** A block that is dragged past in less time is never asked for. */
const DWELL_MS = 40;
const KEPT_MS = 30_000;

/** One try's log, as far as it has been written. */
export interface LogSource {
  request: Request;
  totalLines: number;
  /** It may still grow. */
  lastLine: string;
  /** They tell of missing text, whose arrival moves the lines after it. */
  hints: string[];
}

export function readLog({ path, query }: Request, more: Request['query'], signal: AbortSignal): Promise<LogAnswer> {
  return rest({ path, query: { ...query, ...more }, signal });
}

async function readLines(request: Request, first: number, endLine: number, signal: AbortSignal): Promise<string[]> {
  await new Promise((resolve) => setTimeout(resolve, DWELL_MS));
  const lines: string[] = [];
  for (let startLine: number | null = first; startLine !== null && startLine <= endLine;) {
    const answer = await readLog(request, { startLine, endLine, maxBytes: BLOCK_BYTES }, signal);
    lines.push(...answer.passages.flatMap((passage) => passage.lines));
    startLine = answer.nextStartLine;
  }
  return lines;
}

/** The lines of one block. Those that it had stay while the last block of a live log is read again. */
export function useBlock({ request, totalLines, lastLine, hints }: LogSource, block: number): UseQueryResult<string[]> {
  const endLine = Math.min((block + 1) * BLOCK, totalLines);
  return useQuery({
    queryKey: ['log', request, block, endLine, endLine === totalLines && lastLine, hints],
    queryFn: ({ signal }) => readLines(request, block * BLOCK + 1, endLine, signal),
    placeholderData: keepPreviousData,
    staleTime: KEPT_MS,
    gcTime: KEPT_MS,
  });
}
