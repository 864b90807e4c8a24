import type { ValueType } from '#catalog/definition-parts';

export const ANY_VALUE = '<value>';
export const REPLACE_IT = 'Put a real value in place of <…>.';

/** What a hint shows where only the caller knows the value. None is accepted, so a hint pasted unread starts nothing. */
export const PLACEHOLDERS: Partial<Record<ValueType, unknown>> = {
  string: '<text>',
  number: '<number>',
  boolean: '<true or false>',
  date: '<date>',
  url: '<url>',
  list: [ANY_VALUE],
  json: ANY_VALUE,
  secret: '<secret>',
};

/** Whether the value is this placeholder, or a list that still holds it. */
export function holdsPlaceholder(value: unknown, placeholder: unknown): boolean {
  const [mark] = [placeholder].flat();
  return mark !== undefined && [value].flat().includes(mark);
}
