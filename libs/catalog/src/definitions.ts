import { COLLECTIONS, PERMISSIONS } from '#operations/caller';
import type { Permission } from '#operations/caller';
import { Optional, Required, flag, jsonObject, listOf, mapOf, nested, oneOf, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import { AgentProvider } from './agent-definitions.js';
import { Named, Property, resourceSlug, slug } from './definition-parts.js';
import { CustomTool, ExternalService, ExternalTools } from './external-definitions.js';
import { Notification } from './notification-definition.js';
import { PlanRules } from './plans/plan-rules.js';
import type { PlanRecord } from './plans/plan-rules.js';
import { Action, Process } from './process-definitions.js';
import { Retention } from './retention-definition.js';
import { ServiceTemplate } from './service-template-definition.js';
import { Source } from './source-definition.js';
import { WorkspaceTemplate } from './workspace-definition.js';

/** The user that every store has, and that holds the admin role without a binding. */
export const ADMIN = 'admin';
/** The scope of a binding that covers what its subject's teams own. */
export const OWN_TEAM = 'ownteam';
/** The resource of entities that were first seen in a report, with no resource named. */
export const DISCOVERED = 'discovered';

class Team extends Named {
  @Required(text()) kind!: 'Team';
  @Required(slug) slug!: string;
  @Optional(listOf(text(), 100_000), 'Users who are in it, besides those who name it in teams.') members?: string[];
}

export class User extends Named {
  @Required(text()) kind!: 'User';
  @Required(slug) slug!: string;
  @Optional(listOf(text())) teams?: string[];
}

class Resource extends Named {
  @Required(text()) kind!: 'Resource';
  @Required(resourceSlug) slug!: string;
  @Optional(mapOf(nested(Property))) properties?: Record<string, Property>;
  @Optional(nested(PlanRules), 'Makes its entities plans.') plan?: PlanRules;
}

class Relation {
  @Required(slug) type!: string;
  @Required(text()) to!: string;
}

export class Entity extends Named {
  @Required(text()) kind!: 'Entity';
  @Required(resourceSlug) resource!: string;
  @Required(slug) slug!: string;
  @Optional(text()) team?: string;
  @Optional(text()) owner?: string;
  @Optional(text(200)) status?: string;
  @Optional(jsonObject) properties?: JsonObject;
  @Optional(listOf(nested(Relation), 10_000)) relations?: Relation[];
  /** What runs have set, which a later `apply` keeps unless it gives a value of its own. */
  declare setByRuns?: { status?: true; properties: string[] };
  declare planRecord?: PlanRecord;
}

class Role extends Named {
  @Required(text()) kind!: 'Role';
  @Required(slug) slug!: string;
  @Required(listOf(oneOf(PERMISSIONS))) permissions!: readonly Permission[];
}

export class RoleBinding extends Named {
  @Required(text()) kind!: 'RoleBinding';
  @Required(slug) slug!: string;
  @Required(text()) role!: string;
  @Optional(text()) user?: string;
  @Optional(text()) team?: string;
  @Optional(text()) scope?: string;
}

export class Collection extends Named {
  @Required(text()) kind!: 'Collection';
  @Required(slug) slug!: string;
  @Optional(listOf(text()), 'A built-in collection has its own without it.') tools?: string[];
  @Optional(listOf(nested(CustomTool)), 'Tools that each make one HTTP call.') custom?: CustomTool[];
  @Optional(listOf(nested(ExternalTools)), 'Tools of other MCP servers.') external?: ExternalTools[];
  @Optional(flag) enabled?: boolean;
  @Optional(flag, 'A person must approve each call that changes something.') confirm?: boolean;
  @Optional(listOf(text()), 'With neither users nor teams, it is for everyone.') users?: string[];
  @Optional(listOf(text())) teams?: string[];
}

export const KINDS = {
  Team,
  User,
  Resource,
  Entity,
  Role,
  RoleBinding,
  Collection,
  Action,
  Process,
  Source,
  Retention,
  Notification,
  AgentProvider,
  WorkspaceTemplate,
  ExternalService,
  ServiceTemplate,
};
export type Kind = keyof typeof KINDS;
/** They hold programs, addresses or shared credentials, so only an admin writes them. */
export const ADMIN_KINDS: readonly Kind[] = [
  'Source',
  'Retention',
  'Notification',
  'AgentProvider',
  'ServiceTemplate',
  'ExternalService',
  'WorkspaceTemplate',
];
export type Definition<K extends Kind = Kind> = InstanceType<(typeof KINDS)[K]>;
/** A definition as the catalog holds it. Its references are keys. */
export type Defined<K extends Kind = Kind> = Definition<K> & { uuid: string; deleted?: true };

/** What every store has without an `apply`. */
export const BUILT_INS: readonly Definition[] = [
  { kind: 'User', slug: ADMIN },
  { kind: 'Role', slug: 'viewer', permissions: ['read'] },
  { kind: 'Role', slug: 'operator', permissions: ['read', 'control:processes'] },
  { kind: 'Role', slug: 'reporter', permissions: ['report:runs'] },
  { kind: 'Role', slug: 'admin', permissions: PERMISSIONS },
  ...COLLECTIONS.map((name) => ({ kind: 'Collection' as const, slug: name })),
];

export function isBuiltIn(item: Definition): boolean {
  return BUILT_INS.some((own) => own.kind === item.kind && own.slug === item.slug);
}

/** What names a definition among those of its kind. */
export function keyOf(definition: Definition): string {
  return definition.kind === 'Entity' ? `${definition.resource}/${definition.slug}` : definition.slug;
}
