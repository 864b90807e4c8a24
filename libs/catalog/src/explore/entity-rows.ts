import { shorten } from '#evidence/clean';
import type { JsonObject } from '#operations/json';
import type { Defined } from '../definitions.js';

export type Entity = Defined<'Entity'>;

export type EntityRow = Record<'uuid' | 'resource' | 'slug' | 'name', string> &
  Record<'team' | 'owner' | 'status', string | null> & { properties: JsonObject; omittedProperties?: number };

/** The value, or the start of its text if that is longer than `length`. */
export function brief(value: unknown, length: number): unknown {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  return text.length > length ? shorten(text, length) : value;
}

/** As lists show it: up to `count` properties, each shortened to `length`. */
export function entityRow(entity: Entity, count: number, length: number): EntityRow {
  const { uuid, resource, slug, name = slug, team = null, owner = null, status = null } = entity;
  const all = Object.entries(entity.properties ?? {});
  const properties = Object.fromEntries(all.slice(0, count).map(([key, value]) => [key, brief(value, length)]));
  return {
    uuid,
    resource,
    slug,
    name,
    team,
    owner,
    status,
    properties,
    ...(all.length > count && { omittedProperties: all.length - count }),
  };
}
