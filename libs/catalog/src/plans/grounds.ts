import { hash } from 'node:crypto';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Definitions } from '../catalog.js';
import { keyOf } from '../definitions.js';
import type { Defined } from '../definitions.js';
import type { Hashes, PlanRules } from './plan-rules.js';

type Entity = Defined<'Entity'>;

const SUPERSEDES = 'supersedes';

const digestOf = (value: unknown): string => hash('sha256', canonicalJson(value)).slice(0, 32);

function plain(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.replaceAll(/\r\n?/g, '\n').trim() : (value ?? undefined);
}

/** What an entity says. Its status, owner, team, relations and line endings are no part of that. */
export function contentOf({ slug, name = slug, description, properties = {} }: Entity): JsonObject {
  return JSON.parse(JSON.stringify({ name, description, properties }, plain)) as JsonObject;
}

export const contentHashOf = (entity: Entity): string => digestOf(contentOf(entity));

// A change replaces an entity, so after one only that entity is hashed again.
const contentHashes = new WeakMap<Entity, string>();

export const recordedOf = ({ planRecord }: Entity): Hashes | undefined => planRecord?.byRun ?? planRecord?.asWritten;

/** Changes whenever anything that the plan rests on does. */
export function digestFor(plan: Entity, hashes: Hashes): string {
  return digestOf([
    plan.uuid,
    Object.entries(hashes)
      .map(([uuid, own]) => uuid + own.hash)
      .toSorted(),
  ]);
}

/** What plans rest on, in a catalog that does not change while this is in use. */
export class Grounds {
  private readonly hashes = new Map<Entity, string>();
  private readonly rules: Map<string, PlanRules | undefined>;
  private successors: Map<string, Entity[]> | undefined;

  constructor(readonly all: Definitions) {
    const resources = all.of('Resource').all();
    this.rules = new Map(resources.flatMap(({ slug, plan }) => (plan ? [[slug, plan]] : [])));
  }

  get hasPlans(): boolean {
    return this.rules.size > 0;
  }

  /** Only a plan has any. */
  rulesOf({ resource }: Entity): PlanRules | undefined {
    return this.rules.get(resource);
  }

  entity(uuid: string): Entity {
    return this.all.of('Entity').withUuid(uuid)!;
  }

  successorsOf(entity: Entity): Entity[] {
    if (!this.successors) {
      this.successors = new Map();
      for (const from of this.all.of('Entity').all()) {
        for (const { type, to } of from.relations ?? []) {
          if (type !== SUPERSEDES || to === keyOf(from)) continue;
          if (!this.successors.get(to)?.push(from)) this.successors.set(to, [from]);
        }
      }
    }
    return this.successors.get(keyOf(entity)) ?? [];
  }

  /** The entities that this one names in the relations that the plan's rules follow. */
  namedBy({ relations = [] }: Entity, plan: Entity): Entity[] {
    const { restsOn } = this.rulesOf(plan)!;
    return relations.flatMap(({ type, to }) => (restsOn.includes(type) && this.all.of('Entity').withKey(to)) || []);
  }

  /**
   * What the plan rests on now, with successors in place of what they supersede. The walk ends at another plan, which
   * answers for its own grounds, and never enters what `sees` rejects.
   */
  of(plan: Entity, sees: (entity: Entity) => boolean = () => true): Hashes {
    const found: Hashes = {};
    const reached = new Map<Entity, string | undefined>([[plan, undefined]]);
    for (const [entity, via] of reached) {
      const isRoot = entity === plan;
      const successors = isRoot ? [] : this.successorsOf(entity).filter((one) => one.uuid !== plan.uuid && sees(one));
      if (!isRoot && successors.length === 0) found[entity.uuid] = { hash: this.hashOf(entity), ...(via && { via }) };
      const goesOn = successors.length === 0 && (isRoot || !this.rulesOf(entity));
      for (const next of goesOn ? this.namedBy(entity, plan) : successors) {
        if (!reached.has(next) && sees(next)) reached.set(next, isRoot ? undefined : entity.uuid);
      }
    }
    return found;
  }

  /** A plan's covers what it has recorded, apart from other plans, so that two that rest on each other can settle. */
  private hashOf(entity: Entity): string {
    if (!contentHashes.has(entity)) contentHashes.set(entity, contentHashOf(entity));
    const content = contentHashes.get(entity)!;
    if (!this.rulesOf(entity)) return content;
    if (!this.hashes.has(entity)) {
      const recorded = Object.entries(recordedOf(entity) ?? {});
      const own = recorded.filter(([uuid]) => !this.rulesOf(this.entity(uuid)));
      this.hashes.set(
        entity,
        own.length > 0 ? digestOf([content, digestFor(entity, Object.fromEntries(own))]) : content,
      );
    }
    return this.hashes.get(entity)!;
  }
}
