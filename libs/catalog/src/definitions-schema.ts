import { schemaOf } from '#operations/fields';
import type { Schema } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import { KINDS } from './definitions.js';

/** A file may give a single value where a list is asked for. */
function asWritten({ items, properties, additionalProperties, ...rest }: Schema): Schema {
  if (items) {
    const { type, ...notes } = rest;
    return { ...notes, anyOf: [{ type, items: asWritten(items) }, asWritten(items)] };
  }
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, asWritten(field)]);
  return {
    ...rest,
    ...(properties && { properties: Object.fromEntries(fields) }),
    additionalProperties:
      typeof additionalProperties === 'object' ? asWritten(additionalProperties) : additionalProperties,
  };
}

/** The JSON Schema of one document of a definitions file, for editors. `apply` checks more than a schema can. */
export function definitionsSchema(): JsonObject {
  const kinds = Object.keys(KINDS);
  const definition = { $ref: '#/definitions/definition' };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Runlens definitions',
    if: { type: 'array' },
    // oxlint-disable-next-line no-thenable -- a JSON Schema keyword
    then: { type: 'array', items: definition },
    else: definition,
    definitions: {
      definition: {
        type: 'object',
        required: ['kind'],
        properties: { kind: { enum: kinds } },
        anyOf: kinds.map((kind) => ({
          properties: { kind: { const: kind } },
          allOf: [{ $ref: `#/definitions/${kind}` }],
        })),
      },
      ...Object.fromEntries(Object.entries(KINDS).map(([kind, dto]) => [kind, asWritten(schemaOf(dto))])),
    },
  };
}
