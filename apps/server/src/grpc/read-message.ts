import protobuf from 'protobufjs';
import type { Enum, Field, Type } from 'protobufjs';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, messageOf } from '#operations/refusal';
import { jsonNameOf } from './proto.js';
import { readStruct, readTimestamp } from './well-known.js';
import type { Int64 } from './well-known.js';

type Read = (value: never) => unknown;

const WELL_KNOWN: Record<string, Read> = { Timestamp: readTimestamp, Struct: readStruct };

/** For the messages that stand for a union, or for a list where protobuf allows none. */
const RESHAPED: Record<string, (json: JsonObject) => unknown> = {
  Party: (json) => json.name ?? json,
  LabelValues: ({ values = [] }) => values,
  // With a stray offset it stays an object, which the operation refuses.
  TimeBound: (json) => (json.offset === undefined && (json.time ?? json.local)) || json,
  // An empty text is not on the wire, and is no missing text.
  LogAppended: (json) => ({ text: '', ...json }),
};

/** Operations take words in any letter case. A number that is no value here is left for them to refuse. */
function enumReader({ valuesById }: Enum): Read {
  const prefix = valuesById[0]!.replace('UNSPECIFIED', '');
  const words = new Map(Object.entries(valuesById).map(([id, name]) => [Number(id), name.slice(prefix.length)]));
  return (id: number) => words.get(id) ?? id;
}

function itemReader({ resolvedType: type, long }: Field): Read {
  if (type instanceof protobuf.Enum) return enumReader(type);
  if (type) return WELL_KNOWN[type.name] ?? messageReader(type);
  return long ? (value: Int64) => value.toNumber() : (value) => value;
}

/** It gives undefined for what protobuf cannot tell from absent: an empty list or map, and a plain field's zero. */
function fieldReader(field: Field): Read {
  const read = itemReader(field) as (value: unknown) => unknown;
  if (field.repeated) return (list: unknown[]) => (list.length > 0 ? list.map(read) : undefined);
  if (field.map) {
    return (map: JsonObject) => {
      const entries = Object.entries(map).map(([key, value]) => [key, value === null ? null : read(value)]);
      return entries.length > 0 ? Object.fromEntries(entries) : undefined;
    };
  }
  if (field.partOf) return read;
  return (value: unknown) => (value && read(value)) || undefined;
}

/** The members of a oneof called `type` give their name as `type`, and their fields beside it. */
function messageReader(type: Type): Read {
  const fields = new Map(
    type.fieldsArray.map((field) => {
      const name = jsonNameOf(field);
      const tag = field.partOf?.name === 'type' ? protobuf.util.ucFirst(name) : undefined;
      return [field.name, { name, tag, read: fieldReader(field) }];
    }),
  );
  const reshape = RESHAPED[type.name];
  return (message: Record<string, never>) => {
    const json: JsonObject = {};
    for (const key of Object.keys(message)) {
      const { name, tag, read } = fields.get(key)!;
      const value = read(message[key]!);
      if (tag && isObject(value)) Object.assign(json, value).type = tag;
      else if (value !== undefined) json[name] = value;
    }
    return reshape ? reshape(json) : json;
  };
}

function decode(type: Type, bytes: Uint8Array): unknown {
  try {
    return type.decode(bytes);
  } catch (error) {
    throw invalid(
      `The message is not a ${type.name}: ${messageOf(error)}.`,
      'Generate the client from proto/runlens/v1.',
    );
  }
}

/** Turns a message's bytes into the JSON that an operation takes. */
export function readerOf(type: Type): (bytes: Uint8Array) => JsonObject {
  const read = messageReader(type) as (message: unknown) => JsonObject;
  return (bytes) => read(decode(type, bytes));
}
