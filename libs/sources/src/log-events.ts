import type { ReportedEvent, StepFields } from '#runs/events';

const CHUNK_LENGTH = 256 * 1024;

export type LogPlace = StepFields & { run: string; at: string; runAttempt?: number };

/** Log text as events placed by offset, each small enough for a request. */
export function* logEvents(place: LogPlace, text: string, firstOffset = 0): Generator<ReportedEvent> {
  let offset = firstOffset;
  for (let start = 0; start < text.length;) {
    const slice = text.slice(start, start + CHUNK_LENGTH);
    const isLast = start + slice.length === text.length;
    const chunk = isLast ? slice : slice.slice(0, slice.lastIndexOf('\n') + 1) || slice.replace(/[\ud800-\udbff]$/, '');
    yield { ...place, type: 'LogAppended', text: chunk, offset };
    offset += Buffer.byteLength(chunk);
    start += chunk.length;
  }
}
