import { createRequire } from 'node:module';
import type * as ClassValidator from 'class-validator';
import { isObject, matchWord, nestsBeyond } from './json.js';
import { suggest } from './suggest.js';

// Importing this CommonJS package as a module makes Node parse it twice, which every local command would pay for.
export const validator = createRequire(import.meta.url)('class-validator') as typeof ClassValidator;

/** The part of JSON Schema that every MCP client accepts. */
export interface Schema {
  type?: 'string' | 'integer' | 'number' | 'boolean' | 'object' | 'array';
  description?: string;
  enum?: readonly string[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: boolean | Schema;
  anyOf?: Schema[];
}

export type Dto<Instance extends object = object> = new () => Instance;

/** What a field may hold. One shape gives the advertised schema and the check, so the two cannot drift. */
export interface Shape {
  schema: Schema;
  /** Completes "must be …". */
  expected: string;
  accepts(this: void, value: unknown): boolean;
  /** Mends harmless differences, such as letter case, before the check. */
  normalise?(this: void, value: unknown): unknown;
  hint?(this: void, value: unknown): string | undefined;
  /** Text is taken as text, even where it looks like JSON. */
  literal?: true;
  dto?: Dto;
  item?: Shape;
  values?: Shape;
}

export interface FieldSpec {
  shape: Shape;
  description: string;
  required: boolean;
  default?: unknown;
}

const MAX_JSON_DEPTH = 32;
const specs = new Map<object, Map<string, FieldSpec>>();

export function fieldsOf(dto: Dto): Map<string, FieldSpec> {
  const own = specs.get(dto) ?? [];
  const parent = Object.getPrototypeOf(dto) as Dto;
  return new Map([...own, ...(specs.has(parent) ? fieldsOf(parent) : [])]);
}

function declare(spec: FieldSpec): PropertyDecorator {
  return (target, name) => {
    const own = specs.get(target.constructor) ?? new Map<string, FieldSpec>();
    specs.set(target.constructor, own.set(String(name), spec));
    if (!spec.required) validator.IsOptional()(target, name);
    validator.ValidateBy({ name: 'shape', validator: { validate: spec.shape.accepts } })(target, name);
  };
}

export function Required(shape: Shape, description = ''): PropertyDecorator {
  return declare({ shape, description, required: true });
}

export function Optional(shape: Shape, description = '', fallback?: unknown): PropertyDecorator {
  return declare({ shape, description, required: false, default: fallback });
}

export function schemaOf(dto: Dto): Schema {
  const fields = [...fieldsOf(dto)];
  const required = fields.filter(([, spec]) => spec.required).map(([name]) => name);
  const describe = ({ shape, description, default: fallback }: FieldSpec): Schema => ({
    ...shape.schema,
    ...(description && { description }),
    ...(fallback !== undefined && { default: fallback }),
  });
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(([name, spec]) => [name, describe(spec)])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

export function text(maxLength = 500): Shape {
  return {
    schema: { type: 'string' },
    expected: `text of at most ${maxLength} characters`,
    accepts: (value) => typeof value === 'string' && value.length <= maxLength,
    normalise: (value) => (Number.isSafeInteger(value) ? String(value) : value),
  };
}

export function integer(minimum: number, maximum?: number): Shape {
  return {
    schema: { type: 'integer', ...(Number.isFinite(minimum) && { minimum }), ...(maximum && { maximum }) },
    expected: `a whole number ${maximum ? `from ${minimum} to ${maximum}` : `of ${minimum} or more`}`,
    accepts: (value) =>
      Number.isSafeInteger(value) && validator.min(value, minimum) && validator.max(value, maximum ?? Infinity),
    normalise: (value) => (typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value),
  };
}

export const flag: Shape = {
  schema: { type: 'boolean' },
  expected: 'true or false',
  accepts: validator.isBoolean,
  normalise: (value) => (typeof value === 'string' && /^(true|false)$/i.test(value) ? /^t/i.test(value) : value),
};

export function oneOf(values: readonly string[]): Shape {
  return {
    schema: { type: 'string', enum: values },
    expected: `one of ${values.join(', ')}`,
    accepts: (value) => validator.isIn(value, values),
    normalise: (value) => (typeof value === 'string' && matchWord(values, value)) || value,
    hint: (value) => (typeof value === 'string' ? suggest(value, values) : undefined),
  };
}

export const jsonObject: Shape = {
  schema: { type: 'object' },
  expected: `an object nested at most ${MAX_JSON_DEPTH} deep`,
  accepts: (value) => isObject(value) && !nestsBeyond(value, MAX_JSON_DEPTH),
};

export const anyJson: Shape = {
  schema: { anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }, { type: 'object' }] },
  expected: `a value nested at most ${MAX_JSON_DEPTH} deep`,
  accepts: (value) => value !== undefined && !nestsBeyond(value, MAX_JSON_DEPTH),
};

export function nested(dto: Dto): Shape {
  return { schema: schemaOf(dto), expected: 'an object', accepts: isObject, dto };
}

/** An object with any keys, whose values have one shape. */
export function mapOf(values: Shape): Shape {
  return {
    schema: { type: 'object', additionalProperties: values.schema },
    expected: 'an object',
    accepts: isObject,
    values,
  };
}

/** A list. A single value is taken as a list of one. */
export function listOf(item: Shape, maxItems = 500): Shape {
  return {
    schema: { type: 'array', items: item.schema },
    expected: `a list of at most ${maxItems} values`,
    accepts: (value) => validator.arrayMaxSize(value, maxItems),
    normalise: (value) => (Array.isArray(value) ? value : [value]),
    item,
  };
}

/** A list whose schema also shows that a single value will do. */
export function oneOrMore(item: Shape, maxItems?: number): Shape {
  const single = item.schema.anyOf ?? [item.schema];
  return { ...listOf(item, maxItems), schema: { anyOf: [...single, { type: 'array', items: single[0] }] } };
}

/** A plain value, or else an object of the class. */
export function either(plain: Shape, dto: Dto): Shape {
  return {
    ...plain,
    schema: { anyOf: [plain.schema, schemaOf(dto)] },
    expected: `${plain.expected}, or an object with ${[...fieldsOf(dto).keys()].join(', ')}`,
    accepts: (value) => isObject(value) || plain.accepts(value),
    dto,
  };
}
