import { DateTime } from 'luxon';
import { DURATION_FORM, parseDuration } from '#operations/duration';
import { Optional, Required, listOf, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';

export const VALUE_TYPES = ['string', 'number', 'boolean', 'enum', 'date', 'url', 'list', 'json'] as const;
/** Only a parameter can be an entity or a secret. */
export type ValueType = (typeof VALUE_TYPES)[number] | 'entity' | 'secret';

export interface Typed {
  type: ValueType;
  values?: string[];
}

function slugShape(pattern: RegExp, expected: string): Shape {
  const base = text(200);
  return {
    ...base,
    expected,
    normalise: (value) =>
      typeof value === 'string' ? value.trim().normalize().toLowerCase() : base.normalise?.(value),
    accepts: (value) => base.accepts(value) && pattern.test(String(value)),
  };
}

export const slug = slugShape(/^[^\s*\p{C}]+$/u, 'a slug: up to 200 characters, without spaces or *');
export const resourceSlug = slugShape(/^[^\s*/\p{C}]+$/u, 'a slug: up to 200 characters, without spaces, / or *');

const YEAR_MS = 366 * 86_400_000;
export const duration: Shape = {
  ...text(),
  expected: `${DURATION_FORM}, up to a year`,
  accepts: (value) => typeof value === 'string' && (parseDuration(value) ?? Infinity) <= YEAR_MS,
};

export const labelValue: Shape = {
  ...text(),
  normalise: (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
};

export class Named {
  @Optional(text(200)) name?: string;
  @Optional(text(4000)) description?: string;
}

export class Property implements Typed {
  @Required(oneOf(VALUE_TYPES)) type!: ValueType;
  @Optional(text(4000)) description?: string;
  @Optional(listOf(text())) values?: string[];
}

const isText = (value: unknown): value is string => typeof value === 'string';

const TYPES: Record<ValueType, [expected: string, holds: (value: unknown, values: string[]) => boolean]> = {
  string: ['text', isText],
  number: ['a number', Number.isFinite],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  enum: ['one of', (value, values) => values.includes(isText(value) ? value : JSON.stringify(value))],
  date: ['an ISO date or time', (value) => isText(value) && /^\d{4}-/.test(value) && DateTime.fromISO(value).isValid],
  url: ['a URL', (value) => isText(value) && URL.canParse(value)],
  list: ['a list', Array.isArray],
  json: ['any JSON', (value) => value !== null],
  entity: ['the slug or UUID of an entity', isText],
  secret: ['secret text', isText],
};

/** Completes "must be …". */
export function expectedOf({ type, values = [] }: Typed): string {
  return type === 'enum' ? `one of ${values.join(', ')}` : TYPES[type][0];
}

/** What the value should have been, if it does not have the type. */
export function misfit(value: unknown, typed: Typed): string | undefined {
  return TYPES[typed.type][1](value, typed.values ?? []) ? undefined : expectedOf(typed);
}
