import { schemaOf } from './fields.js';
import type { Dto, Schema } from './fields.js';

/** One of a field's forms, which is spelled out only the first time that the tool has it. */
function once(form: Schema, seen: Set<string>): Schema {
  if (form.items) return { ...form, items: once(form.items, seen) };
  const text = JSON.stringify(form);
  if (form.type && seen.has(text)) return { type: form.type };
  seen.add(text);
  return form;
}

/**
 * Every byte of a tool list is read by a model in every conversation, so bounds and the obvious are left to OpenAPI.
 * The server checks them all the same, and its refusal names them.
 */
function compact({ minimum: _minimum, maximum: _maximum, ...schema }: Schema, seen: Set<string>, name = ''): Schema {
  const { properties, items, anyOf } = schema;
  delete schema.additionalProperties;
  if (name === 'maxBytes' || name === 'limit') return { type: 'integer' };
  if (schema.default === false || schema.default === 0 || name === 'body') delete schema.default;
  if (properties)
    schema.properties = Object.fromEntries(
      Object.entries(properties).map(([key, own]) => [key, compact(own, seen, key)]),
    );
  if (items) schema.items = compact(items, seen);
  if (anyOf) schema.anyOf = anyOf.map((own) => once(compact(own, seen), seen));
  return schema;
}

export function toolSchemaOf(input: Dto): Schema {
  return { ...compact(schemaOf(input), new Set()), additionalProperties: false };
}
