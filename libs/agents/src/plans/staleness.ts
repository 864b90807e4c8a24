import type { Catalog } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import { Grounds, recordedOf } from '#catalog/plans/grounds';

export type Entity = Defined<'Entity'>;

export interface Change {
  kind: 'changed' | 'deleted' | 'superseded' | 'dropped' | 'added' | 'stale';
  ground: Entity;
}

/** Which plans are stale, at one revision of the catalog. Each plan is looked at when it is first asked about. */
export class Staleness {
  private static readonly latest = new WeakMap<Catalog, Staleness>();
  readonly grounds: Grounds;
  private readonly changes = new Map<Entity, Change[]>();
  private everyStale: Map<Entity, Change[]> | undefined;

  private constructor(
    catalog: Catalog,
    readonly revision: number,
  ) {
    this.grounds = new Grounds(catalog);
  }

  static of(catalog: Catalog): Staleness {
    if (this.latest.get(catalog)?.revision !== catalog.revision)
      this.latest.set(catalog, new Staleness(catalog, catalog.revision));
    return this.latest.get(catalog)!;
  }

  all(): Map<Entity, Change[]> {
    const { hasPlans, all } = this.grounds;
    return (this.everyStale ??= this.among(hasPlans ? all.of('Entity').all() : []));
  }

  /** The stale plans among these and those they rest on. One that is stale through another comes after it. */
  among(entities: Entity[]): Map<Entity, Change[]> {
    const { grounds } = this;
    const isRecorded = (one: Entity): boolean => Boolean(one.planRecord && !one.deleted && grounds.rulesOf(one));
    const plans = new Set(entities.filter(isRecorded));
    const dependants = new Map<Entity, Entity[]>();
    const stale = new Map<Entity, Change[]>();
    for (const plan of plans) {
      if (!this.changes.has(plan)) this.changes.set(plan, this.changesOf(plan));
      if (this.changes.get(plan)!.length > 0) stale.set(plan, this.changes.get(plan)!);
      for (const other of Object.keys(recordedOf(plan)!).map((uuid) => grounds.entity(uuid))) {
        if (!isRecorded(other)) continue;
        plans.add(other);
        if (!dependants.get(other)?.push(plan)) dependants.set(other, [plan]);
      }
    }
    for (const ground of stale.keys()) {
      for (const plan of dependants.get(ground) ?? [])
        if (!stale.has(plan)) stale.set(plan, [{ kind: 'stale', ground }]);
    }
    return stale;
  }

  private changesOf(plan: Entity): Change[] {
    const { grounds } = this;
    const [then, now] = [recordedOf(plan)!, grounds.of(plan)];
    return Object.keys({ ...then, ...now }).flatMap((uuid): Change[] => {
      if (then[uuid]?.hash === now[uuid]?.hash) return [];
      const ground = grounds.entity(uuid);
      if (now[uuid]) return [{ kind: then[uuid] ? 'changed' : 'added', ground }];
      const kind = ground.deleted ? 'deleted' : grounds.successorsOf(ground).length > 0 ? 'superseded' : 'dropped';
      return [{ kind, ground }];
    });
  }
}
