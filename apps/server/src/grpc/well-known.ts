import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid } from '#operations/refusal';

/** The seconds of the years 1 and 9999, which bound a Timestamp. */
const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800, 253_402_300_799];

export interface Int64 {
  toNumber(): number;
}

export interface Timestamp {
  seconds: Int64;
  nanos: number;
}

export interface Struct {
  fields: Record<string, Value | null>;
}

export interface Value {
  /** The name of the member that is set. */
  kind?: 'nullValue' | 'numberValue' | 'stringValue' | 'boolValue' | 'structValue' | 'listValue';
  nullValue?: 0;
  numberValue?: number;
  stringValue?: string;
  boolValue?: boolean;
  structValue?: Struct;
  listValue?: { values: Value[] };
}

export function readTimestamp({ seconds, nanos }: Timestamp): string {
  const whole = seconds.toNumber();
  if (whole >= FIRST_SECOND && whole <= LAST_SECOND && nanos >= 0 && nanos < 1e9)
    return new Date(whole * 1000 + Math.floor(nanos / 1e6)).toISOString();
  throw invalid(
    `A Timestamp of ${whole} seconds and ${nanos} nanos is out of range.`,
    'Give seconds since 1970, not milliseconds, and nanos from 0 to 999999999.',
  );
}

/** Undefined for a time that a Timestamp cannot hold, which would make the whole answer unreadable to some clients. */
export function writeTimestamp(iso: string): object | undefined {
  const ms = Date.parse(iso);
  const seconds = Math.floor(ms / 1000);
  return seconds >= FIRST_SECOND && seconds <= LAST_SECOND
    ? { seconds, nanos: (ms - seconds * 1000) * 1e6 }
    : undefined;
}

// The decoder bounds how deep a message nests, and with that these recursions.
export function readStruct({ fields }: Struct): JsonObject {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, readValue(value)]));
}

function readValue(value: Value | null): unknown {
  const kind = value?.kind;
  if (!value || !kind || (kind === 'numberValue' && !Number.isFinite(value.numberValue)))
    throw invalid('A value in a Struct has no kind, or is not a finite number.', 'Send only what JSON can hold.');
  if (kind === 'structValue') return readStruct(value.structValue!);
  if (kind === 'listValue') return value.listValue!.values.map(readValue);
  return kind === 'nullValue' ? null : value[kind];
}

export function writeMap<Item>(object: JsonObject, write: (value: unknown) => Item): Record<string, Item> {
  const given = Object.entries(object).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name.toWellFormed(), write(value)]));
}

export function writeStruct(object: JsonObject): Struct {
  return { fields: writeMap(object, writeValue) };
}

export function writeValue(value: unknown): Value {
  if (typeof value === 'string') return { stringValue: value.toWellFormed() };
  if (typeof value === 'number' && Number.isFinite(value)) return { numberValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (Array.isArray(value)) return { listValue: { values: value.map(writeValue) } };
  return isObject(value) ? { structValue: writeStruct(value) } : { nullValue: 0 };
}
