import { Redactor } from '#evidence/redactor';
import type { JsonObject } from '#operations/json';
import type { ReportedEvent } from '#runs/events';
import { digest } from '#runs/report/stored-form';
import { condensed } from '../condensed.js';
import { logEvents } from '../log-events.js';
import { descriptionOf } from './description.js';
import { exceptionText } from './outcome.js';
import { readingOf } from './readings.js';
import { readRequest } from './requests.js';
import type { LogRecord, Span } from './requests.js';
import { taskTryOf, withRetries } from './retries.js';
import type { TaskTry } from './retries.js';
import { runKeyOf, spanEvents } from './span-events.js';
import { isoOf } from './values.js';

/** A span or a log record, as the events that it gives if its trace is a run. */
export interface Part {
  traceId: string;
  /** It says itself that its trace is a run. */
  marked: boolean;
  /** Orders log records more finely than events' times do. */
  micros: number;
  events: ReportedEvent[];
  taskTry?: TaskTry;
}

const redactor = new Redactor();

function textOf({ body, own }: LogRecord): string {
  const lines = [typeof body === 'string' ? body : JSON.stringify(body), exceptionText(own)];
  return lines.flatMap((line) => (line === undefined ? [] : line.endsWith('\n') ? line : `${line}\n`)).join('');
}

/**
 * A record has no id, and no offset in its log. It is known again by its time, its text, and how many equal ones came
 * before it in the request. The text is masked first, so that the id is no help in guessing a secret.
 */
function* recordEvents(record: LogRecord, seen: Map<string, number>): Generator<ReportedEvent> {
  const place = { run: runKeyOf(record.traceId), at: isoOf(record.micros) };
  const text = textOf(record);
  const content = `${record.traceId} ${record.spanId} ${record.micros} ${digest(redactor.text(text))}`;
  const count = (seen.get(content) ?? 0) + 1;
  seen.set(content, count);
  if (record.marked) yield { ...place, type: 'RunDescribed', ...descriptionOf(record) };
  let chunks = 0;
  for (const chunk of logEvents({ ...place, step: record.spanId }, text))
    yield { ...chunk, offset: undefined, id: `${content} ${count} ${chunks++}` } as ReportedEvent;
}

function spanPart(span: Span): Part {
  const { traceId, marked } = span;
  const reading = readingOf(span);
  return { traceId, marked, micros: 0, events: [...spanEvents(span, reading)], taskTry: taskTryOf(span, reading) };
}

export function partsOf(request: JsonObject): { parts: Part[]; unplaced: number } {
  const { spans, records, unplaced } = readRequest(request);
  const seen = new Map<string, number>();
  const parts = [
    ...spans.map(spanPart),
    ...records.map((record) => {
      const { traceId, marked, micros } = record;
      return { traceId, marked, micros, events: [...recordEvents(record, seen)] };
    }),
  ];
  return { parts, unplaced };
}

export function markedTraces(parts: Part[]): Set<string> {
  return new Set(parts.filter(({ marked }) => marked).map(({ traceId }) => traceId));
}

export function eventsOf(parts: Part[]): Iterable<ReportedEvent> {
  return condensed(
    withRetries(parts)
      .toSorted((a, b) => a.micros - b.micros)
      .flatMap(({ events }) => events),
  );
}
