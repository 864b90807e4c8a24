import type { CatalogSight } from '../catalog-sight.js';
import type { Entity } from './entity-rows.js';

export interface Edge {
  type: string;
  /** `outgoing` where the relation leads from the entity to the other. */
  direction: 'outgoing' | 'incoming';
  entity: Entity;
}

/** "A is a dependency of B" says that B depends on A, and is walked as that. */
function edgeTo(entity: Entity, type: string, declares: boolean): Edge {
  const reversed = type === 'dependency_of';
  return { type: reversed ? 'depends_on' : type, direction: declares === reversed ? 'incoming' : 'outgoing', entity };
}

/** The entity's relations with other visible entities: its own first, as it lists them, and then theirs by key. */
export function* edgesOf(entity: Entity, sight: CatalogSight): Generator<Edge> {
  for (const { type, to } of entity.relations ?? []) {
    const other = sight.catalog.of('Entity').withKey(to, sight.sees);
    if (other) yield edgeTo(other, type, true);
  }
  for (const [type, other] of sight.catalog.relationsTo(entity))
    if (sight.sees(other)) yield edgeTo(other, type, false);
}

/** Of the relations between visible entities. */
export function relationTypesOf(entities: readonly Entity[], { catalog, sees }: CatalogSight): string[] {
  const types = new Map<string, string>();
  for (const { relations = [] } of entities) {
    for (const { type, to } of relations) {
      const other = types.has(type) ? undefined : catalog.of('Entity').withKey(to, sees);
      if (other) types.set(type, edgeTo(other, type, true).type);
    }
  }
  return [...new Set(types.values())].toSorted();
}

/** How many relations of each type there are between visible entities, the commonest first. */
export function relationCountsOf({ catalog, entities, sees }: CatalogSight): { type: string; count: number }[] {
  const counts = new Map<string, number>();
  for (const { type: declared, to } of entities.flatMap(({ relations = [] }) => relations)) {
    const other = catalog.of('Entity').withKey(to, sees);
    const type = other && edgeTo(other, declared, true).type;
    if (type) counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts]
    .map(([type, count]) => ({ type, count }))
    .toSorted((a, b) => b.count - a.count || (a.type < b.type ? -1 : 1));
}
