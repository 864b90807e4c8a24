import { isObject, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

export type Attributes = ReadonlyMap<string, unknown>;

const MAX_DEPTH = 16;
const FACT_LENGTH = 2000;
/** What Go's zero time, which stands for "never", becomes as unsigned nanoseconds. */
const GO_NEVER = Number('11651379494838206464');

/** An AnyValue as plain JSON. Bytes are opaque, and are left out. */
export function plainValue(raw: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) return '…';
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue } = objectAt(raw);
  if (isObject(arrayValue)) return objectsAt(arrayValue.values).map((item) => plainValue(item, depth + 1));
  if (isObject(kvlistValue)) return Object.fromEntries(attributesOf(kvlistValue.values, depth + 1));
  // 64-bit integers come as text or as numbers.
  if (textAt(intValue) && Number.isSafeInteger(Number(intValue))) return Number(intValue);
  const value = stringValue ?? boolValue ?? intValue ?? doubleValue;
  return typeof value === 'object' ? undefined : value;
}

export function attributesOf(list: unknown, depth = 0): Attributes {
  return new Map(objectsAt(list).map(({ key, value }) => [textAt(key) ?? '', plainValue(value, depth)]));
}

/** The first of these attributes that has a value, as short text. */
export function factOf(attributes: Attributes, ...keys: string[]): string | undefined {
  for (const key of keys) {
    const value = attributes.get(key);
    const text = textAt(typeof value === 'string' ? value.slice(0, FACT_LENGTH) : value);
    if (text !== undefined) return text.trim();
  }
  return undefined;
}

/** The objects of a repeated field. */
export function listAt(holder: JsonObject, field: string): JsonObject[] {
  const list = holder[field] ?? [];
  if (!Array.isArray(list) || !list.every(isObject)) throw new Unreadable(`${field} is not a list of objects.`);
  return list;
}

/** In lower-case hex. OTLP writes hex, and general protobuf tools base64. An empty id, or one of zeros, is none. */
export function idAt(holder: JsonObject, field: string, bytes: number): string | undefined {
  const id = textAt(holder[field])?.trim();
  if (id === undefined) return undefined;
  const isHex = id.length === bytes * 2 && /^[\da-f]+$/i.test(id);
  const isBase64 = typeof holder[field] === 'string' && /^[\w+/-]+={0,2}$/.test(id);
  const hex = isHex ? id.toLowerCase() : isBase64 ? Buffer.from(id, 'base64').toString('hex') : '';
  if (hex.length !== bytes * 2)
    throw new Unreadable(`${field} is ${quote(id)}, which is not ${bytes} bytes in hex or base64.`);
  return /^0+$/.test(hex) ? undefined : hex;
}

/**
 * Epoch microseconds. A JSON number has lost the last digits of its nanoseconds, so text is rounded the same way, and
 * both spellings give one time. Null where the sender says that it never happened.
 */
export function microsAt(holder: JsonObject, field: string): number | null | undefined {
  const value = holder[field] ?? 0;
  const nanos = typeof value === 'number' || typeof value === 'string' ? Number(value) : NaN;
  if (!(nanos >= 0 && nanos <= 2 ** 64))
    throw new Unreadable(`${field} is ${quote(value)}, which is not a count of nanoseconds since 1970.`);
  if (nanos === GO_NEVER) return null;
  return nanos === 0 ? undefined : Math.round(nanos / 1000);
}

export const isoOf = (micros: number): string => new Date(Math.floor(micros / 1000)).toISOString();
