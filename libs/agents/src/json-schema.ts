import { createRequire } from 'node:module';
import type { Ajv2020, FuncKeywordDefinition, ValidateFunction } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { messageOf } from '#operations/refusal';

const NAMED_FAULTS = 5;
const compiled = new LRUCache<string, ValidateFunction>({ max: 500 });

/** A pattern is a user's, and so must take linear time. */
const regExp = Object.assign(
  (pattern: string) => {
    const own = RE2JS.compile(RE2JS.translateRegExp(pattern));
    return { test: (text: string) => own.matcher(text).find(), toString: () => pattern };
  },
  { code: 'RE2JS' },
);

/** Ajv's own compares every pair of items. */
const UNIQUE_ITEMS: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  schemaType: 'boolean',
  errors: false,
  error: { message: 'must NOT have duplicate items' },
  validate: (wanted: boolean, items: unknown[]) => !wanted || new Set(items.map(canonicalJson)).size === items.length,
};

/**
 * Ajv is loaded only once a schema is met. Each gets an instance of its own, so that no `$id` can reach another. With
 * `$async`, the verdict would be a promise, which passes for true.
 */
function validatorOf({ $schema: _dialect, $async: _later, ...schema }: JsonObject, strict: boolean): ValidateFunction {
  const key = JSON.stringify([schema, strict]);
  if (!compiled.has(key)) {
    const { Ajv2020: Ajv } = createRequire(import.meta.url)('ajv/dist/2020.js') as { Ajv2020: typeof Ajv2020 };
    const options = {
      strict: false,
      strictSchema: strict,
      strictNumbers: true,
      allErrors: true,
      validateFormats: false,
      ownProperties: true,
    };
    const ajv = new Ajv({ ...options, code: { regExp } }).removeKeyword('uniqueItems').addKeyword(UNIQUE_ITEMS);
    compiled.set(key, ajv.compile(schema));
  }
  return compiled.get(key)!;
}

/** Refuses what is no JSON Schema (2020-12). With `strict`, an unknown keyword counts as a slip. */
export function checkSchema(schema: JsonObject, at: Path, strict = true): void {
  try {
    validatorOf(schema, strict);
  } catch (error) {
    throw new InputFault(at, `That is not a JSON Schema: ${messageOf(error)}.`, 'Write it in the dialect 2020-12.');
  }
}

/** Why the value does not fit, if it does not. `name` is what the message calls it. */
export function misfitOf(schema: JsonObject, value: unknown, name: string): string | undefined {
  const validate = validatorOf(schema, false);
  if (validate(value)) return undefined;
  const faults = validate.errors!.map(({ instancePath, message, params }) => {
    const detail: unknown = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
    return `${name}${instancePath.replaceAll('/', '.')} ${message}${detail ? `: ${JSON.stringify(detail)}` : ''}`;
  });
  return `${faults.slice(0, NAMED_FAULTS).join('; ')}${faults.length > NAMED_FAULTS ? `; and ${faults.length - NAMED_FAULTS} more` : ''}.`;
}
