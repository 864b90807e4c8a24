import { schemaOf } from './fields.js';
import type { Schema } from './fields.js';
import type { JsonObject } from './json.js';
import type { Operation, Route } from './operation.js';
import { VERSION } from './version.js';

export const API_PREFIX = '/api/v2';

const ANSWER = {
  type: 'object',
  required: ['response', 'error'],
  properties: {
    response: { description: 'Null for a refusal.' },
    error: {
      type: ['object', 'null'],
      required: ['code', 'message', 'hint'],
      properties: { code: { type: 'string' }, message: { type: 'string' }, hint: { type: 'string' } },
    },
  },
};

function describe({ name, description, collection, input }: Operation, route: Route): JsonObject {
  const { properties: { body, ...parameters } = {}, required = [] } = schemaOf(input);
  const content = { 'application/json': { schema: { $ref: '#/components/schemas/Answer' } } };
  const media = (schema: Schema): JsonObject => ({
    'application/json': { schema },
    ...(route.textBody && { 'application/x-ndjson': { schema: schema.items } }),
  });
  return {
    operationId: name,
    description,
    tags: [collection],
    parameters: Object.entries(parameters).map(([field, schema]) => ({
      name: field,
      in: route.path.includes(`:${field}`) ? 'path' : 'query',
      required: required.includes(field),
      schema,
    })),
    ...(body && { requestBody: { required: required.includes('body'), content: media(body) } }),
    responses: {
      200: { description: 'The answer.', content: route.answers ? { [route.answers]: {} } : content },
      default: { description: 'A refusal.', content },
    },
  };
}

export function openApiDocument(operations: readonly Operation[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const operation of operations) {
    const { route } = operation;
    if (!route) continue;
    const path = API_PREFIX + route.path.replace(/:(\w+)/g, '{$1}');
    (paths[path] ??= {})[route.method.toLowerCase()] = describe(operation, route);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Runlens', version: VERSION, license: { name: 'MIT', identifier: 'MIT' } },
    paths,
    security: [{ token: [] }],
    components: { schemas: { Answer: ANSWER }, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}
