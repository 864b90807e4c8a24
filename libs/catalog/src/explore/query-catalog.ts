import { Optional, flag, listOf, nested, text } from '#operations/fields';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, Paged, fitRows, fits } from '#operations/paging';
import type { Page } from '#operations/paging';
import { invalid } from '#operations/refusal';
import { CatalogSight } from '../catalog-sight.js';
import type { Catalog } from '../catalog.js';
import { keyOf } from '../definitions.js';
import type { EntityChecks } from '../entity-checks.js';
import { fieldNamed } from './entity-fields.js';
import type { Field } from './entity-fields.js';
import { brief, entityRow } from './entity-rows.js';
import type { Entity } from './entity-rows.js';
import { matching, whereShape } from './where.js';

const ROW_PROPERTIES = 12;
const VALUE_LENGTH = 100;

class QueryBody extends Paged {
  @Optional(text(), 'Needed for properties.NAME.') resource?: string;
  @Optional(
    whereShape,
    'On uuid, slug, name, team, owner, status, failedChecks (a list) or properties.NAME. Up to 4 levels and 20 conditions.',
  )
  where?: JsonObject;
  @Optional(listOf(text(), 100), 'Give just these, unshortened.') fields?: string[];
  @Optional(text(), 'A field.') groupBy?: string;
  @Optional(flag, '', false) countOnly!: boolean;
  @Optional(text(2000), 'The nextCursor of the page before, with the same query.') cursor?: string;
}

class QueryInput {
  @Optional(nested(QueryBody), '', {}) body!: QueryBody;
}

interface Group {
  key: unknown;
  count: number;
}

/** Largest first. An entity counts under each item of a list. */
function groupsOf(entities: readonly Entity[], { read, type }: Field): Group[] {
  const groups = new Map<unknown, Group>();
  const add = (key: unknown): void => {
    const identity = typeof key === 'object' && key !== null ? `\0${canonicalJson(key)}` : key;
    const group = groups.get(identity);
    if (group) group.count++;
    else groups.set(identity, { key, count: 1 });
  };
  for (const entity of entities) {
    const value = read(entity);
    if (type !== 'list' || !Array.isArray(value)) add(value);
    else for (const item of value.length > 0 ? new Set<unknown>(value) : [null]) add(item);
  }
  // The sort is stable, and the entities come in the order of their keys.
  return [...groups.values()].toSorted((a, b) => b.count - a.count);
}

function chosenRow(entity: Entity, fields: Field[], length: number): JsonObject {
  const row: JsonObject = { uuid: entity.uuid, slug: entity.slug };
  for (const { name, read } of fields) {
    const value = brief(read(entity), length);
    if (name.startsWith('properties.'))
      row.properties = { ...(row.properties as object), [name.slice('properties.'.length)]: value };
    else row[name] = value;
  }
  return row;
}

/** A cursor holds the last key given, so that entities that come or go do not shift the pages. */
function startOf(matches: readonly Entity[], { cursor, offset }: QueryBody): number {
  if (cursor === undefined) return offset;
  const last = Buffer.from(cursor, 'base64url').toString();
  if (!last.includes('/') || offset > 0)
    throw invalid(
      'cursor is not one that this list gave, or comes with offset.',
      'Send nextCursor unchanged, without offset.',
    );
  const start = matches.findIndex((entity) => keyOf(entity) > last);
  return start < 0 ? matches.length : start;
}

function rowsPage(matches: readonly Entity[], fields: Field[] | undefined, body: QueryBody): Page<JsonObject> {
  const start = startOf(matches, body);
  const page = matches.slice(start, start + (body.limit ?? DEFAULT_LIMIT));
  const answer = (length: number, hints: string[]): Page<JsonObject> => {
    const items = page.map((entity) =>
      fields ? chosenRow(entity, fields, length) : entityRow(entity, ROW_PROPERTIES, VALUE_LENGTH),
    );
    return fitRows(items.length, body.maxBytes, (returned) => {
      const hasMore = start + returned < matches.length;
      const nextCursor = hasMore ? Buffer.from(keyOf(page[returned - 1]!)).toString('base64url') : null;
      return { items: items.slice(0, returned), total: matches.length, returned, hasMore, nextCursor, hints };
    });
  };
  const whole = answer(Infinity, []);
  if (!fields || fits(whole, body.maxBytes)) return whole;
  return answer(Math.max(20, body.maxBytes / 8 / fields.length), [
    'One entity alone is too large, so values are shortened. Raise maxBytes.',
  ]);
}

function groupsPage(
  matches: readonly Entity[],
  field: Field,
  { cursor, offset, limit = DEFAULT_LIMIT, maxBytes }: QueryBody,
): JsonObject {
  const start = cursor === undefined ? offset : Number(cursor);
  if (!Number.isSafeInteger(start) || start < 0)
    throw invalid('cursor is not one that this list gave.', 'Send nextCursor unchanged.');
  const all = groupsOf(matches, field);
  const groups = all.slice(start, start + limit).map(({ key, count }) => ({ key: brief(key, 500), count }));
  return fitRows(groups.length, maxBytes, (returned) => {
    const hasMore = start + returned < all.length;
    return {
      groups: groups.slice(0, returned),
      total: all.length,
      entities: matches.length,
      returned,
      hasMore,
      nextCursor: hasMore ? String(start + returned) : null,
      hints: [],
    };
  });
}

export const queryCatalog: Operation<QueryInput, { catalog: Catalog; checks: EntityChecks }> = {
  name: 'query_catalog',
  description:
    'List, count or group entities. My teams\' Go services: {"body":{"resource":"services","where":{"and":[{"field":"team","op":"in","value":{"context":"myTeams"}},{"field":"properties.language","op":"eq","value":"go"}]}}}',
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/catalog/query' },
  input: QueryInput,
  handle({ body }, caller, { catalog, checks }) {
    if (body.countOnly && body.groupBy)
      throw invalid('countOnly and groupBy cannot be combined.', 'Leave countOnly out: groups come with their counts.');
    const sight = CatalogSight.of(caller, catalog);
    const resource = body.resource === undefined ? undefined : sight.resource(body.resource);
    const source = { resource, checks };
    const fields = body.fields?.length ? body.fields.map((name) => fieldNamed(name, source)) : undefined;
    const grouped = body.groupBy === undefined ? undefined : fieldNamed(body.groupBy, source);
    const within = resource ? sight.entitiesOf(resource.slug) : sight.entities;
    const matches =
      body.where && Object.keys(body.where).length > 0 ? matching(within, body.where, sight, source) : within;
    if (body.countOnly) return { total: matches.length };
    return grouped ? groupsPage(matches, grouped, body) : rowsPage(matches, fields, body);
  },
};
