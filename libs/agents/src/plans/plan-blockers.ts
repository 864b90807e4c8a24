import type { Catalog } from '#catalog/catalog';
import type { Parameter } from '#catalog/process-definitions';
import type { Intended } from '#engine/extensions';
import { tasksOf } from '#engine/plan/plan';
import type { Blocker } from '#engine/start/start-request';
import type { JsonObject } from '#operations/json';
import { stalenessOf } from './stale-plans.js';
import type { Entity } from './staleness.js';

const ASK = 'Have someone with more access plan it again.';

/** One for each stale plan that the run is on, or is given as a parameter. */
export function planBlockers(
  { plan, values, entity, caller, spelling, done = [] }: Intended,
  catalog: Catalog,
): Blocker[] {
  const tasks = tasksOf(plan, [...values.skipped, ...done]);
  const named = (form: Record<string, Parameter> = {}, given: JsonObject = {}): [Entity, string][] =>
    Object.entries(given).flatMap(([name, key]) => {
      const own = form[name]?.type === 'entity' && typeof key === 'string' && catalog.of('Entity').withKey(key);
      // A new attempt keeps what another may have given. For a start, a hidden entity is one that does not exist.
      return own && (!spelling || caller.rights.can('read', own)) ? [[own, name]] : [];
    });
  const subjects = new Map<Entity, string | undefined>([
    [entity, undefined],
    ...named(plan.process.parameters, values.parameters),
    ...tasks.flatMap(({ node, action }) => named(action.parameters, values.actions[node.id])),
  ]);
  if (tasks.some(({ action }) => action.plan === 'record')) subjects.delete(entity);
  return [...subjects].flatMap(([subject, field]): Blocker[] => {
    const stale = stalenessOf(subject, caller, catalog);
    if (stale === undefined) return [];
    const message = stale ? `The plan ${stale.plan} is stale: ${stale.cause}` : `The plan given as ${field} is stale.`;
    const next = stale?.next;
    const hint = next ? `${next.why} Call ${next.tool} with ${JSON.stringify(next.arguments)}` : ASK;
    return [{ code: 'PLAN_STALE', message, hint, field }];
  });
}
