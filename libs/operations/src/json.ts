export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const objectsAt = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** Whether objects and lists nest deeper than `levels`. It looks no further down than that. */
export function nestsBeyond(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsBeyond(inner, levels - 1));
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? 'null';
  let text = '';
  for (const key of Object.keys(value).toSorted()) {
    if (value[key] !== undefined) text += `${text && ','}${JSON.stringify(key)}:${canonicalJson(value[key])}`;
  }
  return `{${text}}`;
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Finds the spelling in `values` of a word written in any letter case, with or without separators. */
export function matchWord<Word extends string>(values: readonly Word[], word: string): Word | undefined {
  const fold = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');
  return values.find((value) => value === word) ?? values.find((value) => fold(value) === fold(word));
}

/** For a value of unchecked type. `String` and `Number` throw on an object that has a field named toString. */
export function stringOf(value: unknown): string {
  if (Array.isArray(value)) return '[…]';
  return isObject(value) ? '{…}' : String(value);
}
