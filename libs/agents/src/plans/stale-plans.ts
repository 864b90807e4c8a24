import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import { recordedOf } from '#catalog/plans/grounds';
import type { Grounds } from '#catalog/plans/grounds';
import type { StalePlan } from '#engine/project/stale-things';
import type { Caller } from '#operations/caller';
import { callable } from '#runs/diagnosis/next-calls';
import type { NextCall } from '#runs/diagnosis/next-calls';
import { Staleness } from './staleness.js';
import type { Change, Entity } from './staleness.js';

const NAMED_CHANGES = 3;
/** The same whatever has happened to however many hidden entities. */
const UNNAMED_CAUSE = 'What it rests on has changed.';

const PHRASES: Record<Change['kind'], string> = {
  changed: 'has changed',
  deleted: 'was deleted',
  superseded: 'was superseded',
  dropped: 'is no longer among what it rests on',
  added: 'is new among what it rests on',
  stale: 'is a stale plan',
};

/** Those that the caller comes to from the plan without passing anything hidden. */
function nameable(plan: Entity, changes: Change[], grounds: Grounds, { rights }: Caller): Change[] {
  if (rights.can('read')) return changes;
  const sees = (entity: Entity): boolean => rights.can('read', entity);
  const [then, now] = [recordedOf(plan)!, grounds.of(plan, sees)];
  const ledTo = new Map<string | undefined, string[]>();
  for (const [uuid, { via }] of Object.entries(then))
    if (sees(grounds.entity(uuid)) && !ledTo.get(via)?.push(uuid)) ledTo.set(via, [uuid]);
  const reached = new Set([undefined, ...Object.keys(now)]);
  for (const uuid of reached) for (const next of ledTo.get(uuid) ?? []) reached.add(next);
  return changes
    .filter(({ ground }) => reached.has(ground.uuid))
    .filter(({ kind, ground }) => kind !== 'superseded' || grounds.successorsOf(ground).some(sees));
}

function nextFor(plan: Entity, grounds: Grounds, caller: Caller): NextCall | null {
  const [entity, process] = [keyOf(plan), grounds.all.of('Process').withKey(grounds.rulesOf(plan)!.process ?? '')];
  const mayPlan = process?.resources?.includes(plan.resource) && caller.rights.can('control:processes', plan);
  const why = `Plan ${entity} again.`;
  const calls: NextCall[] = [
    ...(mayPlan ? [{ tool: 'curated_run_process', arguments: { process: process!.slug, entity }, why }] : []),
    { tool: 'get_plan', arguments: { entity_uuid: entity }, why: 'See what it rests on, and have it written again.' },
  ];
  return callable(calls, caller)[0] ?? null;
}

/** Those that the caller may see, as they may be told. */
function described(stale: Map<Entity, Change[]>, grounds: Grounds, caller: Caller): Map<Entity, StalePlan> {
  const sees = (entity: Entity): boolean => caller.rights.can('read', entity);
  const rows = new Map<Entity, StalePlan>();
  for (const [plan, changes] of stale) {
    if (!sees(plan)) continue;
    const known = nameable(plan, changes, grounds, caller);
    const named = known.slice(0, NAMED_CHANGES).map(({ kind, ground }) => {
      const by = kind === 'superseded' ? ` by ${keyOf(grounds.successorsOf(ground).find(sees)!)}` : '';
      return `${keyOf(ground)} ${PHRASES[kind]}${by}`;
    });
    if (known.length > named.length) named.push(`and ${known.length - named.length} more`);
    const cause = named.length > 0 ? `${named.join('; ')}.` : UNNAMED_CAUSE;
    const next = known[0]?.kind === 'stale' ? rows.get(known[0].ground)!.next : nextFor(plan, grounds, caller);
    rows.set(plan, { plan: keyOf(plan), cause, next });
  }
  return rows;
}

/** In the order of their keys. */
export function stalePlans(caller: Caller, catalog: Catalog): StalePlan[] {
  const staleness = Staleness.of(catalog);
  return [...described(staleness.all(), staleness.grounds, caller).values()].toSorted((a, b) =>
    a.plan < b.plan ? -1 : 1,
  );
}

/** Null where the plan is stale and the caller may not see it. */
export function stalenessOf(plan: Entity, caller: Caller, catalog: Catalog): StalePlan | null | undefined {
  const staleness = Staleness.of(catalog);
  const stale = staleness.among([plan]);
  return stale.has(plan) ? (described(stale, staleness.grounds, caller).get(plan) ?? null) : undefined;
}
