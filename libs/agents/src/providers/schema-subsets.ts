import { isObject, objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';

/** Within what one argument of a program holds, and within OpenAI's limit on the text of an enum. */
const MAX_LENGTH = 15_000;
const STRICT_DEPTH = 10;
const STRICT_ENUM_VALUES = 1000;

const STRICT = new Set(
  'type title description properties required additionalProperties items enum anyOf $defs $ref minimum maximum minItems maxItems'.split(
    ' ',
  ),
);
const DRAFT_07 = new Set([
  ...STRICT,
  ...'const default examples allOf oneOf pattern minLength maxLength exclusiveMinimum exclusiveMaximum multipleOf uniqueItems'.split(
    ' ',
  ),
]);

/** The schema and all that it holds, each with its depth. */
function partsOf(root: JsonObject): [unknown, number][] {
  const parts: [unknown, number][] = [[root, 1]];
  for (const [part, depth] of parts) {
    const { properties, $defs, items, additionalProperties: others, anyOf, allOf, oneOf } = objectAt(part);
    const named = [properties, $defs].flatMap((map) => Object.values(objectAt(map)));
    for (const inner of [named, items, anyOf, allOf, oneOf, isObject(others) ? others : undefined].flat())
      if (inner !== undefined) parts.push([inner, depth + 1]);
  }
  return parts;
}

/** Only a reference into `$defs` means the same in an answer's schema as in its result's. */
function keepsTo(keywords: Set<string>, part: unknown): part is JsonObject {
  if (!isObject(part) || !Object.keys(part).every((keyword) => keywords.has(keyword))) return false;
  return part.$ref === undefined || (/^#\/\$defs\/[\w-]+$/.test(part.$ref as string) && Object.keys(part).length === 1);
}

function isClosed({ type, anyOf, $ref, items, properties, required, additionalProperties }: JsonObject): boolean {
  const types = [type].flat();
  if (!(type ?? anyOf ?? $ref) || (types.includes('array') && !items)) return false;
  if (!types.includes('object')) return properties === undefined && required === undefined;
  if (additionalProperties !== false || !isObject(properties) || !Array.isArray(required)) return false;
  return JSON.stringify(Object.keys(properties).toSorted()) === JSON.stringify((required as string[]).toSorted());
}

/** Whether it surely means the same to a validator of draft 7, which Claude Code has. */
export function isDraft07(schema: JsonObject): boolean {
  return JSON.stringify(schema).length <= MAX_LENGTH && partsOf(schema).every(([part]) => keepsTo(DRAFT_07, part));
}

/** Whether OpenAI's strict mode surely takes it: every object closed, and every property required. */
export function isStrict(schema: JsonObject): boolean {
  if (JSON.stringify(schema).length > MAX_LENGTH) return false;
  const parts = partsOf(schema);
  return (
    parts.every(([part, depth]) => depth <= STRICT_DEPTH && keepsTo(STRICT, part) && isClosed(part)) &&
    parts.flatMap(([part]) => objectAt(part).enum ?? []).length <= STRICT_ENUM_VALUES
  );
}
