import { jsonObject } from '#operations/fields';
import type { Schema } from '#operations/fields';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Budgeted, DEFAULT_MAX_BYTES } from '#operations/paging';
import { InputFault, decodeJsonText, parseInput } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { invalid, messageOf } from '#operations/refusal';
import { checkSchema, misfitOf } from '../json-schema.js';
import { membersOf, plainSchemaOf } from './plain-schema.js';

/** As with built-in tools, an unknown argument is refused, unless the schema itself speaks of others. */
const closed = (schema: JsonObject): JsonObject => ({ unevaluatedProperties: false, ...schema });

export function checkToolSchema(schema: JsonObject, at: Path, strict: boolean): void {
  const fault = (why: string): InputFault =>
    new InputFault(at, `The schema ${why}.`, 'Write {type: object, properties: {…}}.');
  if (schema.type !== 'object') throw fault('is not of the type object');
  if (!jsonObject.accepts(schema)) throw fault('is nested too deeply');
  // Ajv would answer with a promise, which passes for a yes.
  if ('$async' in schema) throw fault('has $async');
  checkSchema(closed(schema), at, strict);
  try {
    misfitOf(closed(schema), {}, 'arguments');
  } catch (error) {
    throw fault(`cannot be applied: ${messageOf(error)}`);
  }
}

/** The arguments of a tool that has a JSON Schema. It also takes `maxBytes`, unless it has one of its own. */
export class ToolArguments {
  private plain: Schema | undefined;

  constructor(readonly schema: JsonObject) {}

  /** Those that the schema marks as secret. */
  get unshown(): string[] {
    return Object.entries(membersOf(this.schema.properties))
      .filter(([, field]) => isObject(field) && (field.writeOnly === true || field.format === 'password'))
      .map(([name]) => name);
  }

  advertised(): Schema {
    const own = this.own();
    return { ...own, properties: { maxBytes: { type: 'integer' }, ...own.properties } };
  }

  takes(name: string): boolean {
    const { additionalProperties, patternProperties, unevaluatedProperties } = this.schema;
    return (
      [additionalProperties, patternProperties, unevaluatedProperties].some(Boolean) ||
      Object.hasOwn(this.advertised().properties!, name)
    );
  }

  parse(given: unknown): JsonObject {
    if (!isObject(given) || !jsonObject.accepts(given))
      throw invalid(`The arguments must be ${jsonObject.expected}.`, 'Send a JSON object.');
    const { properties = {} } = this.own();
    const input = Object.fromEntries(
      Object.entries(given).map(([name, value]) => {
        const schema = properties[name];
        return [
          name,
          schema?.type === 'object' || schema?.type === 'array' ? decodeJsonText(value, { schema }) : value,
        ];
      }),
    );
    const misfit = jsonObject.accepts(input)
      ? misfitOf(closed(this.schema), this.split(input).args, 'arguments')
      : 'The arguments are nested too deeply.';
    if (misfit)
      throw invalid(
        misfit,
        `Its arguments are: ${Object.keys(properties).join(', ').slice(0, 1000) || 'none'}. list_tools gives the whole schema.`,
      );
    return input;
  }

  split(input: JsonObject): { args: JsonObject; maxBytes: number } {
    if (this.own().properties!.maxBytes) return { args: input, maxBytes: DEFAULT_MAX_BYTES };
    const { maxBytes, ...args } = input;
    return { args, maxBytes: parseInput(Budgeted, { maxBytes }).maxBytes };
  }

  private own(): Schema {
    return (this.plain ??= plainSchemaOf(this.schema));
  }
}
