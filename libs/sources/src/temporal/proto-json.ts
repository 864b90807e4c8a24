import { isObject, objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

/** Go's own JSON encoder wraps the chosen field of a `oneof` in one of these. */
const ONEOFS = new Set(['Attributes', 'FailureInfo']);
const LAST_MS = Date.UTC(9999, 0);

const camelCase = (name: string): string =>
  name.charAt(0).toLowerCase() + name.slice(1).replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

/** A message's own fields that are set, by their camelCase names. */
export function fieldsOf(message: unknown): JsonObject {
  const entries = Object.entries(objectAt(message)).flatMap((entry) =>
    ONEOFS.has(entry[0]) ? Object.entries(objectAt(entry[1])) : [entry],
  );
  return Object.fromEntries(entries.filter(([, own]) => own !== null).map(([name, own]) => [camelCase(name), own]));
}

export const nameOf = (message: unknown): string | undefined => textAt(fieldsOf(message).name);

/** An integer as text, as a number, or as the two halves that protobuf.js keeps. */
function integerOf(value: unknown): number {
  if (!isObject(value)) return Number(textAt(value));
  return Number(textAt(value.high)) * 2 ** 32 + (Number(textAt(value.low)) >>> 0);
}

/** An event id or an attempt. Protobuf writes 0 for none. */
export function countOf(value: unknown): number | undefined {
  const count = integerOf(value);
  return Number.isSafeInteger(count) && count > 0 ? count : undefined;
}

/** The spelling that `TIMEOUT_TYPE_START_TO_CLOSE` and `StartToClose` share. */
function wordOf(name: string, prefix = ''): string {
  const word = name.replaceAll('_', '').trim().toLowerCase();
  return word.startsWith(prefix.toLowerCase()) ? word.slice(prefix.length) : word;
}

/** Reads an enum in any spelling, or by its number, as one of the given names. */
export function enumOf<Name extends string>(
  prefix: string,
  numbers: Record<Name, number>,
): (value: unknown) => Name | undefined {
  const names = new Map<string, Name>();
  for (const name of Object.keys(numbers) as Name[]) names.set(wordOf(name), name).set(String(numbers[name]), name);
  return (value) => names.get(wordOf(textAt(value) ?? '', prefix));
}

function millisecondsOf({ seconds = 0, nanos = 0 }: JsonObject): number {
  return integerOf(seconds) * 1000 + Math.floor(integerOf(nanos) / 1e6);
}

/** In milliseconds. Undefined for none, which Temporal also writes as zero. */
export function durationOf(value: unknown): number | undefined {
  const ms = isObject(value) ? millisecondsOf(value) : Number(/^([\d.]+)s$/.exec(textAt(value) ?? '')?.[1]) * 1000;
  return ms > 0 ? Math.round(ms) : undefined;
}

/** As ISO text, where it can be written so. */
export const isoOf = (ms: number): string | undefined =>
  ms >= 0 && ms < LAST_MS ? new Date(ms).toISOString() : undefined;

export function eventTimeOf(event: JsonObject): string | undefined {
  if (!isObject(event.eventTime)) return timeAt(event, 'eventTime');
  const at = event.eventTime.seconds === undefined ? undefined : isoOf(millisecondsOf(event.eventTime));
  if (at) return at;
  throw new Unreadable(`The eventTime of event ${quote(countOf(event.eventId))} has no valid seconds and nanos.`);
}

/** The value of a payload of plain JSON. Undefined for any other, such as an encrypted one. */
export function payloadValue(payload: unknown): unknown {
  // The HTTP API writes a JSON payload as its value, and some viewers decode only its data.
  if (!isObject(payload) || !('metadata' in payload)) return payload;
  if (typeof payload.data !== 'string') return payload.data;
  try {
    return JSON.parse(Buffer.from(payload.data, 'base64').toString());
  } catch {
    return undefined;
  }
}

export function firstPayloadValue(list: unknown): unknown {
  const payloads = isObject(list) ? list.payloads : list;
  return Array.isArray(payloads) ? payloadValue(payloads[0]) : undefined;
}
