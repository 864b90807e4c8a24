import { isObject, matchWord, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';
import { attributesOf, idAt, isoOf, listAt, microsAt, plainValue } from './values.js';
import type { Attributes } from './values.js';

const SIGNAL_FIELDS = ['resourceSpans', 'resourceLogs', 'resourceMetrics'];
const CODES = ['unset', 'ok', 'error'] as const;
/** Attributes that only a pipeline or a test run has. `vcs.*` is not one: a deployed service names its commit too. */
const CI_KEY = /^(?:(?:cicd|ci|jenkins)\.pipeline\.|github\.(?:run_id$|job\.)|test\.(?:scope$|(?:case|suite)\.name$))/;

export interface Signal {
  traceId: string;
  spanId: string;
  own: Attributes;
  resource: Attributes;
  /** Whether it, or its resource, says that it comes from CI. */
  marked: boolean;
}

export interface Span extends Signal {
  parentId?: string;
  name?: string;
  startedAt?: string;
  endedAt?: string;
  code: (typeof CODES)[number];
  statusMessage?: string;
  /** The attributes of the last exception that it recorded. */
  exception?: Attributes;
}

export interface LogRecord extends Signal {
  micros: number;
  body: unknown;
}

export interface Request {
  spans: Span[];
  records: LogRecord[];
  /** Log records that name no span, and so have no log to go to. */
  unplaced: number;
}

type Context = Pick<Signal, 'own' | 'resource' | 'marked'>;

/** The export request in a document. Jaeger's and Tempo's APIs wrap it, and Tempo's first calls its spans `batches`. */
export function requestIn(value: unknown): JsonObject | undefined {
  const { result, trace, batches } = objectAt(value);
  if (objectsAt(batches).some((batch) => batch.scopeSpans ?? batch.instrumentationLibrarySpans))
    return { resourceSpans: batches };
  return [value, result, trace].map(objectAt).find((own) => SIGNAL_FIELDS.some((field) => field in own));
}

function isMarked(attributes: Attributes): boolean {
  return [...attributes.keys()].some((key) => CI_KEY.test(key));
}

function* itemsOf(request: JsonObject, kind: 'Spans' | 'Logs', fields: string[]): Generator<[JsonObject, Context]> {
  for (const group of listAt(request, `resource${kind}`)) {
    const resource = attributesOf(objectAt(group.resource).attributes);
    const marked = isMarked(resource);
    // A sender in transition may write both spellings, with the same content.
    const scopes = listAt(group, `scope${kind}`);
    for (const scope of scopes.length > 0 ? scopes : listAt(group, `instrumentationLibrary${kind}`))
      for (const item of fields.flatMap((field) => listAt(scope, field))) {
        const own = attributesOf(item.attributes);
        yield [item, { own, resource, marked: marked || isMarked(own) }];
      }
  }
}

function codeOf({ code }: JsonObject): Span['code'] {
  const word = textAt(code ?? 0) ?? '';
  const known = /^\d$/.test(word) ? CODES[Number(word)] : matchWord(CODES, word.replace(/^STATUS_CODE_/i, ''));
  if (!known) throw new Unreadable(`A span's status code is ${quote(code)}, which is not unset, ok or error.`);
  return known;
}

function spanOf(raw: JsonObject, context: Context): Span {
  const name = textAt(raw.name);
  const [traceId, spanId] = [idAt(raw, 'traceId', 16), idAt(raw, 'spanId', 8)];
  if (!traceId || !spanId) throw new Unreadable(`The span ${quote(name)} has no ${traceId ? 'spanId' : 'traceId'}.`);
  const [start, end] = [microsAt(raw, 'startTimeUnixNano'), microsAt(raw, 'endTimeUnixNano')];
  if (start === undefined && end === undefined)
    throw new Unreadable(`The span ${quote(name)} has neither startTimeUnixNano nor endTimeUnixNano.`);
  const status = raw.status ?? {};
  if (!isObject(status)) throw new Unreadable(`The status of the span ${quote(name)} is not an object.`);
  const exception = objectsAt(raw.events).findLast((event) => event.name === 'exception');
  return {
    ...context,
    traceId,
    spanId,
    parentId: idAt(raw, 'parentSpanId', 8),
    name,
    startedAt: start ? isoOf(start) : undefined,
    endedAt: end ? isoOf(end) : undefined,
    code: codeOf(status),
    statusMessage: textAt(status.message),
    exception: exception && attributesOf(exception.attributes),
  };
}

function recordOf(raw: JsonObject, context: Context): LogRecord | undefined {
  const [traceId, spanId] = [idAt(raw, 'traceId', 16), idAt(raw, 'spanId', 8)];
  if (!traceId || !spanId) return undefined;
  const micros = microsAt(raw, 'timeUnixNano') ?? microsAt(raw, 'observedTimeUnixNano');
  if (!micros) throw new Unreadable('A log record has neither timeUnixNano nor observedTimeUnixNano.');
  return { ...context, traceId, spanId, micros, body: plainValue(raw.body) };
}

/** One export request, of traces or of logs. */
export function readRequest(request: JsonObject): Request {
  const logged = [...itemsOf(request, 'Logs', ['logRecords', 'logs'])].map((item) => recordOf(...item));
  const records = logged.filter((record) => record !== undefined);
  return {
    spans: [...itemsOf(request, 'Spans', ['spans'])].map((item) => spanOf(...item)),
    records,
    unplaced: logged.length - records.length,
  };
}
