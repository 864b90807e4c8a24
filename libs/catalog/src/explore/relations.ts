import type { CatalogSight } from '../catalog-sight.js';
import type { Entity } from './entity-rows.js';

export interface Edge {
  type: string;
  /** `outgoing` where the entity itself declares the relation. */
  direction: 'outgoing' | 'incoming';
  entity: Entity;
}

/** The entity's relations with other visible entities: its own first, as it lists them, and then theirs by key. */
export function* edgesOf(
  entity: Entity,
  sight: CatalogSight,
  direction: Edge['direction'] | 'both' = 'both',
): Generator<Edge> {
  for (const { type, to } of direction === 'incoming' ? [] : (entity.relations ?? [])) {
    const other = sight.catalog.of('Entity').withKey(to, sight.sees);
    if (other) yield { type, direction: 'outgoing', entity: other };
  }
  for (const [type, other] of direction === 'outgoing' ? [] : sight.catalog.relationsTo(entity)) {
    if (sight.sees(other)) yield { type, direction: 'incoming', entity: other };
  }
}
