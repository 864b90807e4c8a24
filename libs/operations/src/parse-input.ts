import { refuseCrowdedJson } from './crowded-json.js';
import { fieldsOf, validator } from './fields.js';
import type { Dto, Shape } from './fields.js';
import { isObject } from './json.js';
import type { JsonObject } from './json.js';
import { Refusal, quote } from './refusal.js';
import { suggest } from './suggest.js';

export type Path = readonly (string | number)[];

/** A refusal that knows where in the input the fault is. */
export class InputFault extends Refusal {
  constructor(
    readonly path: Path,
    message: string,
    hint: string,
  ) {
    super(400, 'INVALID_ARGUMENT', message, hint);
  }
}

function nameOf(path: Path): string {
  return path.filter((part) => typeof part === 'string').join('.') || 'the input';
}

/** Builds a checked DTO from a caller's JSON. Null and "" count as left out; an unknown field is refused. */
export function parseInput<Input extends object>(dto: Dto<Input>, raw: unknown, path: Path = []): Input {
  if (!isObject(raw)) throw new InputFault(path, `${nameOf(path)} must be an object.`, 'Send a JSON object.');
  const fields = fieldsOf(dto);
  for (const name of Object.keys(raw)) {
    if (!fields.has(name)) {
      const at = [...path, name];
      throw new InputFault(at, `Unknown field ${quote(nameOf(at))}.`, hintForUnknown(dto, name));
    }
  }
  const input = new dto();
  const values = input as JsonObject;
  for (const [name, spec] of fields) {
    const given = (raw[name] === '' ? undefined : raw[name]) ?? spec.default;
    if (given !== undefined) values[name] = prepare(spec.shape, given, [...path, name]);
  }
  const [error] = validator.validateSync(input, { forbidUnknownValues: false });
  if (error) throw mismatch(fields.get(error.property)!.shape, error.value, [...path, error.property]);
  return input;
}

function hintForUnknown(dto: Dto, name: string): string {
  const fields = fieldsOf(dto);
  const body = fields.get('body')?.shape.dto;
  if (body && fieldsOf(body).has(name)) return `Put it inside body: {"body": {"${name}": …}}.`;
  return fields.size === 0 ? 'Send no arguments.' : suggest(name, fields.keys());
}

function prepare(shape: Shape, given: unknown, path: Path): unknown {
  const decoded = decodeJsonText(given, shape);
  const value = shape.normalise ? shape.normalise(decoded) : decoded;
  if (!shape.accepts(value)) return value;
  const { dto, item, values } = shape;
  if (dto && isObject(value)) return parseInput(dto, value, path);
  if (item && Array.isArray(value)) return value.map((entry, i) => prepareChecked(item, entry, [...path, i]));
  if (values && isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, prepareChecked(values, v, [...path, k])]));
  }
  return value;
}

function prepareChecked(shape: Shape, given: unknown, path: Path): unknown {
  const value = prepare(shape, given, path);
  if (!shape.accepts(value)) throw mismatch(shape, value, path);
  return value;
}

/** Some MCP clients send an object or a list as a string of JSON. */
export function decodeJsonText(value: unknown, shape: Partial<Shape>): unknown {
  if (shape.schema?.type === 'string' || shape.literal) return value;
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  refuseCrowdedJson(value);
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

function mismatch(shape: Shape, value: unknown, path: Path): InputFault {
  const name = nameOf(path);
  const hint = shape.hint?.(value) ?? `Set ${name} to ${shape.expected}.`;
  if (value === undefined) return new InputFault(path, `${name} is required.`, hint);
  const got = typeof value === 'object' && value !== null ? '' : `, not ${quote(value)}`;
  return new InputFault(path, `${name} must be ${shape.expected}${got}.`, hint);
}
