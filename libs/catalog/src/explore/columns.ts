import type { Field } from './entity-fields.js';
import type { Entity } from './entity-rows.js';

/** One field of many entities. Those with the same value share a code, so that a condition is put to each value once. */
export interface Column {
  values: unknown[];
  codes: Uint32Array;
}

// A list of entities is made anew whenever the catalog changes, which retires the entry.
const kept = new WeakMap<readonly Entity[], Map<string, Column>>();

function build(entities: readonly Entity[], { read }: Field): Column {
  const known = new Map<unknown, number>();
  const codes = new Uint32Array(entities.length);
  entities.forEach((entity, row) => {
    const value = read(entity);
    if (!known.has(value)) known.set(value, known.size);
    codes[row] = known.get(value)!;
  });
  return { values: [...known.keys()], codes };
}

export function columnOf(entities: readonly Entity[], field: Field): Column {
  if (field.outsideCatalog) return build(entities, field);
  const columns = kept.get(entities) ?? new Map<string, Column>();
  const column = columns.get(field.name) ?? build(entities, field);
  kept.set(entities, columns.set(field.name, column));
  return column;
}
