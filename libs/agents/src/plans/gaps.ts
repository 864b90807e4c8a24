import type { Grounds } from '#catalog/plans/grounds';
import { statusAllowed } from '#engine/plan/plan';
import type { Entity } from './staleness.js';

export interface Gap {
  entity: Entity;
  /** It comes from the rules alone, and so names no entity. */
  problem: string;
}

/** What keeps the plan from being complete. A step for a requirement does not cover the one that supersedes it. */
export function gapsOf(plan: Entity, grounds: Grounds): Gap[] {
  const { covered = {}, settled = {} } = grounds.rulesOf(plan)!.complete ?? {};
  const entities = Object.keys(grounds.of(plan)).map((uuid) => grounds.entity(uuid));
  const of = (resource: string): Entity[] => entities.filter((entity) => entity.resource === resource);
  return [
    ...Object.entries(covered).flatMap(([resource, by]) => {
      const named = new Set(of(by).flatMap((entity) => grounds.namedBy(entity, plan)));
      const problem = `not every one of its ${resource} has one of its ${by}`;
      return of(resource).flatMap((entity) => (named.has(entity) ? [] : { entity, problem }));
    }),
    ...Object.entries(settled).flatMap(([resource, statuses]) => {
      const problem = `not every one of its ${resource} is ${statuses.join(' or ')}`;
      return of(resource).flatMap((entity) => (statusAllowed(statuses, entity.status) ? [] : { entity, problem }));
    }),
  ];
}
