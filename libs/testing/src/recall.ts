import type { StoreRule } from '#catalog/process-definitions';
import type { Event } from '#engine/decide/execution';
import type { Uses } from '#engine/decide/tasks';
import type { Node } from '#engine/plan/graph';
import { actionOf } from '#engine/plan/plan';
import type { Plan } from '#engine/plan/plan';
import { readsOf } from '#engine/plan/template-reads';
import { conditionTemplate } from '#engine/templates';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { EntityChange } from '#runs/engine-events';
import { applyChange } from '#runs/state/store-changes';
import type { StoreChange } from '#runs/state/store-changes';

/** Stands for a value that would have come from a response. It matches nothing, and no branch is taken on it. */
export const UNKNOWN = '‹unknown›';

export const same = (a: unknown, b: unknown): boolean => a === b || canonicalJson(a) === canonicalJson(b);

function responseReads(template: unknown): { path: string; dynamic: boolean }[] {
  if (typeof template === 'object' && template !== null) return Object.entries(template).flat().flatMap(responseReads);
  const reads = typeof template === 'string' ? readsOf(template).filter(({ path }) => path[0] === 'response') : [];
  return reads.map(({ path, dynamic }) => ({ path: path.slice(1).join('.'), dynamic }));
}

/** Each pinned rule with the change that it made. One with a condition may have made none. */
function aligned(rules: StoreRule[], changes: StoreChange[]): [StoreRule, StoreChange | undefined][] {
  let next = 0;
  return rules.map((rule) => [
    rule,
    changes[next]?.op === rule.op && changes[next]?.path === rule.path ? changes[next++] : undefined,
  ]);
}

/**
 * A response is not recorded, only what the definitions made of it. So the parts that they copied are put back, a
 * rule that reads more gives what it gave if it is unchanged, and any other gives a value that is not known.
 * With `exact`, nothing that the rules read has changed, and all give what they gave.
 */
export function recall(
  plan: Plan,
  node: Node,
  pinned: Plan | undefined,
  result: Event | undefined,
  exact: boolean,
): { response: JsonObject; uses: Uses } {
  const old = pinned?.nodes.get(node.id);
  const { store: changes = [], update } = (result ?? {}) as { store?: StoreChange[]; update?: EntityChange };
  const made = old && result ? aligned(old.element.store ?? [], changes) : [];
  const [wanted, had] = [actionOf(plan, node)?.updateEntity, update && old && actionOf(pinned!, old)?.updateEntity];
  const copies = [
    ...made.flatMap(([rule, change]) => (change && !rule.secret ? [[rule.value, change.value]] : [])),
    ...Object.entries(had?.properties ?? {}).map(([name, template]) => [template, update!.properties[name]]),
    [had?.status, update?.status],
  ];
  let response: JsonObject = {};
  const known: string[] = [];
  for (const [template, value] of copies) {
    const path =
      typeof template === 'string' &&
      /^\{\{\s*response\.[\w.[\]-]+\s*\}\}$/.test(template) &&
      responseReads(template)[0];
    if (!path || path.dynamic) continue;
    response = applyChange(response, { op: 'set', path: path.path, value });
    known.push(`${path.path}.`);
  }

  const recorded: unknown[] = [];
  const literal = (value: unknown): string => `{{ response.recorded[${recorded.push(value) - 1}] }}`;
  const isKnown = (template: unknown): boolean =>
    !(exact && result) && responseReads(template).every(({ path }) => known.some((one) => `${path}.`.startsWith(one)));
  const valueOf = <Template>(template: Template, before: unknown, value: unknown): Template | string =>
    isKnown(template) ? template : literal(same(template, before) ? value : UNKNOWN);

  const store = (node.element.store ?? []).flatMap((rule): StoreRule[] => {
    const { op, path, secret, when, value } = rule;
    const twin = made.findIndex(([before]) => same(before, rule));
    const [, change] = twin < 0 ? [] : made.splice(twin, 1)[0]!;
    if (isKnown([value, when && conditionTemplate(when)])) return [rule];
    if (twin >= 0) return change ? [{ op, path, secret, value: literal(change.value) }] : [];
    return [{ op: op === 'append' && when === undefined ? op : 'set', path, value: literal(UNKNOWN) }];
  });
  const properties = Object.entries(wanted?.properties ?? {}).map(([name, template]) => [
    name,
    valueOf(template, had?.properties?.[name], update?.properties[name]),
  ]);
  const updateEntity = wanted && {
    status: wanted.status && valueOf(wanted.status, had?.status, update?.status),
    properties: Object.fromEntries(properties) as JsonObject,
  };
  return { response: { ...response, recorded }, uses: { store, updateEntity } };
}
