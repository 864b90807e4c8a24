import { schemaOf } from './fields.js';
import type { Dto, Schema } from './fields.js';

/**
 * Every byte of a tool list is read by a model in every conversation, so bounds and the obvious are left to OpenAPI.
 * The server checks them all the same, and its refusal names them.
 */
function compact({ minimum: _minimum, maximum: _maximum, ...schema }: Schema, name = ''): Schema {
  const { properties, items, anyOf, additionalProperties: others } = schema;
  if (others === false) delete schema.additionalProperties;
  if (schema.default === false || schema.default === 0 || name === 'body') delete schema.default;
  if (name === 'maxBytes') delete schema.description;
  if (properties)
    schema.properties = Object.fromEntries(Object.entries(properties).map(([key, own]) => [key, compact(own, key)]));
  if (typeof others === 'object') schema.additionalProperties = compact(others);
  if (items) schema.items = compact(items);
  if (anyOf) schema.anyOf = anyOf.map((own) => compact(own));
  return schema;
}

export function toolSchemaOf(input: Dto): Schema {
  return { ...compact(schemaOf(input)), additionalProperties: false };
}
