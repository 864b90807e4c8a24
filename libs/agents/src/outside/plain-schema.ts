import { shorten } from '#evidence/clean';
import { anyJson } from '#operations/fields';
import type { Schema } from '#operations/fields';
import { isObject, stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';

const TYPES = ['string', 'integer', 'number', 'boolean', 'object', 'array'] as const;
const MAX_DEPTH = 6;
/** References can make a small schema stand for a huge one. */
const MAX_NODES = 1000;
const ANY: Schema = { anyOf: [...anyJson.schema.anyOf!, { type: 'array', items: anyJson.schema }] };

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const membersOf = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** The part of a schema that every client takes, with references unrolled. The whole one is still enforced. */
export function plainSchemaOf(root: JsonObject): Schema {
  let left = MAX_NODES;

  const targetOf = (reference: unknown): unknown[] =>
    typeof reference === 'string' && /^#(?:\/|$)/.test(reference)
      ? [
          reference
            .split('/')
            .slice(1)
            .reduce<unknown>((at, key) => membersOf(at)[key.replaceAll('~1', '/').replaceAll('~0', '~')], root),
        ]
      : [];

  /** With what its `$ref` and `allOf` add. */
  const merged = (given: unknown, depth: number): JsonObject => {
    const own = membersOf(given);
    if (depth > MAX_DEPTH || left-- <= 0) return own;
    const parts = [...targetOf(own.$ref), ...listIn(own.allOf)].map((part) => merged(part, depth + 1));
    return parts.reduce(
      (all, part) => ({
        ...part,
        ...all,
        properties: { ...membersOf(part.properties), ...membersOf(all.properties) },
        required: [...listIn(part.required), ...listIn(all.required)],
      }),
      own,
    );
  };

  const typed = (type: Schema['type'], own: JsonObject, depth: number): Schema => {
    if (type === 'array') return { type, items: plain(own.items, depth + 1) };
    const words = 'const' in own ? [own.const] : listIn(own.enum).filter((word) => word !== null);
    if (type === 'string' && words.length > 0) return { type, enum: words.map(stringOf) };
    const fields = Object.entries(membersOf(own.properties));
    if (type !== 'object' || (depth > 0 && (fields.length === 0 || depth >= MAX_DEPTH || left <= 0))) return { type };
    const properties = Object.fromEntries(fields.map(([name, field]) => [name, plain(field, depth + 1)]));
    const required = [...new Set(listIn(own.required).map(stringOf))].filter((name) => Object.hasOwn(properties, name));
    return { type, properties, ...(required.length > 0 && { required }) };
  };

  const plain = (given: unknown, depth: number): Schema => {
    if (depth > MAX_DEPTH) return ANY;
    const own = merged(given, 0);
    const implied = [...listIn(own.enum), own.const].map((value) => (value === null ? 'null' : typeof value));
    const named = [
      own.type ?? (own.items ? 'array' : own.properties && !own.anyOf && !own.oneOf && !own.enum ? 'object' : implied),
    ].flat();
    const types = TYPES.filter((type) => named.includes(type)).map((type) => typed(type, own, depth));
    const choices = left > 0 ? listIn(own.anyOf ?? own.oneOf).filter((one) => membersOf(one).type !== 'null') : [];
    const forms = types.length > 0 ? types : choices.map((one) => plain(one, depth + 1));
    return {
      ...(forms.length > 1 ? { anyOf: forms } : (forms[0] ?? ANY)),
      ...(typeof own.description === 'string' && { description: shorten(own.description, 1000) }),
      ...((own.default ?? null) !== null && { default: own.default }),
    };
  };

  // No client takes a choice at the root, so the fields of all its forms are shown, as optional ones.
  const top = merged(root, 0);
  const forms = [...listIn(top.anyOf ?? top.oneOf).map((one) => merged(one, 0)), top];
  const properties = Object.fromEntries(forms.flatMap((form) => Object.entries(membersOf(form.properties))));
  return typed('object', { ...top, properties }, 0);
}
