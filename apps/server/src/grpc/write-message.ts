import protobuf from 'protobufjs';
import type { Enum, Field, Type } from 'protobufjs';
import type { JsonObject } from '#operations/json';
import { inFlatWords } from './flat-words.js';
import { jsonNameOf, snakeCase } from './proto.js';
import { writeMap, writeStruct, writeTimestamp, writeValue } from './well-known.js';

type Write = (value: never) => unknown;

const WELL_KNOWN: Record<string, Write> = { Timestamp: writeTimestamp, Struct: writeStruct, Value: writeValue };

/** For the messages that stand for a union, or for a list that may be unknown. */
const RESHAPED: Record<string, (json: never) => JsonObject> = {
  Group: (group: JsonObject) => ({ ...group, key: [group.key].flat() }),
  KeyPart: (value: unknown) => ({ value }),
  Repeats: (values: unknown) => ({ values }),
  Omitted: ({ how, ...counts }: JsonObject) => ({ how, counts }),
};

/** The name of the enum's value for a word of an operation's. */
export function constantOf({ name }: Enum, word: string): string {
  return snakeCase(`${name} ${word}`).toUpperCase();
}

function enumWriter(type: Enum): Write {
  return (word: string) => {
    const id = type.values[constantOf(type, word)];
    if (id === undefined) throw new Error(`The enum ${type.name} has no value for ${word}.`);
    return id;
  };
}

function itemWriter({ name, resolvedType: type }: Field): Write {
  if (name === 'hint' || name === 'hints') return (hint: string) => inFlatWords(hint).toWellFormed();
  if (type instanceof protobuf.Enum) return enumWriter(type);
  if (type) return WELL_KNOWN[type.name] ?? messageWriter(type);
  // Half a surrogate pair is not UTF-8, and a client in Go or Python would reject the whole message for it.
  return (value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);
}

function fieldWriter(field: Field): Write {
  const write = itemWriter(field) as (value: unknown) => unknown;
  if (field.repeated) return (list: unknown[]) => list.map(write);
  return field.map ? (map: JsonObject) => writeMap(map, write) : write;
}

function messageWriter(type: Type): (json: never) => JsonObject {
  const fields = type.fieldsArray.map((field) => ({
    key: field.name,
    name: jsonNameOf(field),
    write: fieldWriter(field),
  }));
  const reshape = RESHAPED[type.name] ?? ((json: JsonObject) => json);
  return (given) => {
    const json = reshape(given);
    const message: JsonObject = {};
    for (const { key, name, write } of fields) {
      if (json[name] !== null && json[name] !== undefined) message[key] = write(json[name] as never);
    }
    return message;
  };
}

/** Turns an operation's answer into a message's bytes. What is null in it is absent there. */
export function writerOf(type: Type): (answer: unknown) => Buffer {
  const write = messageWriter(type);
  return (answer) => type.encode(write(answer as never)).finish() as Buffer;
}
