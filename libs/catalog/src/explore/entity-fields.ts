import { invalid, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { ValueType } from '../definition-parts.js';
import type { Defined } from '../definitions.js';
import type { EntityChecks } from '../entity-checks.js';
import type { Entity } from './entity-rows.js';

export interface Field {
  name: string;
  /** A reference holds the key of something in the catalog. */
  type: ValueType | 'reference';
  values?: string[];
  /** It can change while the catalog stays the same. */
  outsideCatalog?: true;
  /** Null where the entity has none. */
  read(this: void, entity: Entity): unknown;
}

const OWN: Field[] = [
  { name: 'uuid', type: 'reference', read: ({ uuid }) => uuid },
  { name: 'slug', type: 'string', read: ({ slug }) => slug },
  { name: 'name', type: 'string', read: ({ name, slug }) => name ?? slug },
  { name: 'description', type: 'string', read: ({ description }) => description ?? null },
  { name: 'resource', type: 'reference', read: ({ resource }) => resource },
  { name: 'team', type: 'reference', read: ({ team }) => team ?? null },
  { name: 'owner', type: 'reference', read: ({ owner }) => owner ?? null },
  { name: 'status', type: 'string', read: ({ status }) => status ?? null },
];

export const FIELD_NAMES = [...OWN.map(({ name }) => name), 'failedChecks'];

/** What a query's fields are read from, besides the entity. */
export interface FieldSource {
  resource: Defined<'Resource'> | undefined;
  checks: EntityChecks;
}

export function fieldNamed(given: string, { resource, checks }: FieldSource): Field {
  const lower = given.toLowerCase();
  const own = OWN.find(({ name }) => name === lower);
  if (own) return own;
  if (lower === 'failedchecks') {
    const failed = checks.failed();
    return { name: 'failedChecks', type: 'list', outsideCatalog: true, read: ({ uuid }) => failed.get(uuid) ?? null };
  }
  if (lower.startsWith('properties.') && !resource) {
    throw invalid(
      `${quote(given)} needs a resource, which declares its properties.`,
      'Set body.resource. get_catalog_schema lists them.',
    );
  }
  const declared = Object.entries(resource?.properties ?? {});
  const [name, property] =
    declared.find(([key]) => `properties.${key}` === given) ??
    declared.find(([key]) => `properties.${key.toLowerCase()}` === lower) ??
    [];
  if (name === undefined || !property) {
    throw invalid(
      `There is no field ${quote(given)}.`,
      suggest(given, [...FIELD_NAMES, ...declared.map(([key]) => `properties.${key}`)]),
    );
  }
  return {
    name: `properties.${name}`,
    type: property.type,
    values: property.values,
    read: ({ properties }) => (properties && Object.hasOwn(properties, name) ? (properties[name] ?? null) : null),
  };
}
