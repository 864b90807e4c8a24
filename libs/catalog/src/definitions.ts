import { Optional, Required, jsonObject, listOf, mapOf, nested, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { JsonObject } from '#operations/json';

export const ROLES = ['viewer', 'operator', 'reporter', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export const PROPERTY_TYPES = ['string', 'number', 'boolean', 'enum', 'date', 'url', 'list', 'json'] as const;
export type PropertyType = (typeof PROPERTY_TYPES)[number];

/** The user that every store has, and that holds the admin role without a binding. */
export const ADMIN = 'admin';
/** The scope of a binding that covers what its subject's teams own. */
export const OWN_TEAM = 'ownteam';
/** The resource of entities that were first seen in a report, with no resource named. */
export const DISCOVERED = 'discovered';

/** The slug of a name: lower case, with a dash for white space. `*` is kept for filters. */
export function slugOf(name: string): string {
  return name
    .trim()
    .normalize()
    .toLowerCase()
    .replace(/[\s*]+/g, '-');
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

const slug = slugShape(/^[^\s*\p{C}]+$/u, 'a slug: up to 200 characters, without spaces or *');
const resourceSlug = slugShape(/^[^\s*/\p{C}]+$/u, 'a slug: up to 200 characters, without spaces, / or *');

class Named {
  @Optional(text(200)) name?: string;
  @Optional(text(4000)) description?: string;
}

export class Team extends Named {
  @Required(text()) kind!: 'Team';
  @Required(slug) slug!: string;
}

export class User extends Named {
  @Required(text()) kind!: 'User';
  @Required(slug) slug!: string;
  @Optional(listOf(text())) teams?: string[];
}

export class Property {
  @Required(oneOf(PROPERTY_TYPES)) type!: PropertyType;
  @Optional(text(4000)) description?: string;
  @Optional(listOf(text())) values?: string[];
}

export class Resource extends Named {
  @Required(text()) kind!: 'Resource';
  @Required(resourceSlug) slug!: string;
  @Optional(mapOf(nested(Property))) properties?: Record<string, Property>;
}

export class Relation {
  @Required(slug) type!: string;
  @Required(text()) to!: string;
}

export class Entity extends Named {
  @Required(text()) kind!: 'Entity';
  @Required(resourceSlug) resource!: string;
  @Required(slug) slug!: string;
  @Optional(text()) team?: string;
  @Optional(text()) owner?: string;
  @Optional(jsonObject) properties?: JsonObject;
  @Optional(listOf(nested(Relation), 10_000)) relations?: Relation[];
}

export class RoleBinding extends Named {
  @Required(text()) kind!: 'RoleBinding';
  @Required(slug) slug!: string;
  @Required(oneOf(ROLES)) role!: Role;
  @Optional(text()) user?: string;
  @Optional(text()) team?: string;
  @Optional(text()) scope?: string;
}

export class Process extends Named {
  @Required(text()) kind!: 'Process';
  @Required(slug) slug!: string;
  @Optional(listOf(text())) resources?: string[];
}

export const KINDS = { Team, User, Resource, Entity, RoleBinding, Process };
export type Kind = keyof typeof KINDS;
export type Definition<K extends Kind = Kind> = InstanceType<(typeof KINDS)[K]>;
/** A definition as the catalog holds it. Its references are keys. */
export type Defined<K extends Kind = Kind> = Definition<K> & { uuid: string };

/** What names a definition among those of its kind. */
export function keyOf(definition: Definition): string {
  return definition.kind === 'Entity' ? `${definition.resource}/${definition.slug}` : definition.slug;
}
