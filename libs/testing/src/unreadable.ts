import type { Execution } from '#engine/decide/execution';
import type { Node } from '#engine/plan/graph';
import { actionOf } from '#engine/plan/plan';
import { actionUses, elementUses } from '#engine/plan/template-uses';
import { MASK } from '#evidence/secret-patterns';
import type { JsonObject } from '#operations/json';

/** Stands for a value that would have come from a response. It matches nothing, and no branch is taken on it. */
export const UNKNOWN = '‹unknown›';

export interface Unreadable {
  path: string;
  kind: 'masked' | 'unknown';
}

export function kindIn(value: unknown): Unreadable['kind'] | undefined {
  const text = JSON.stringify(value) ?? '';
  return text.includes(UNKNOWN) ? 'unknown' : text.includes(MASK) ? 'masked' : undefined;
}

/** The value at the path, or the text that stands where the path would go on. */
export function valueAlong(value: unknown, path: string[]): unknown {
  for (const key of path) {
    if (typeof value !== 'object' || value === null || (Array.isArray(value) && /^(?:first|last)$/.test(key))) break;
    value = (value as JsonObject)[key];
  }
  return value;
}

/** What the node's templates read from. Unlike the engine's variables, these render nothing, and so cannot fail. */
export function inputsOf(state: Execution, node: Node): JsonObject {
  const loops: unknown[] = [];
  for (let loop = node.loop; loop; loop = loop.loop) {
    const { items, index = 0 } = state.steps.get(loop.id)!;
    loops.push(items?.[index]);
  }
  return {
    process: state.parameters,
    context: state.context,
    entity: state.entity,
    store: state.store,
    action: state.steps.get(node.id)?.values ?? state.actions[node.id],
    loop: loops.reduceRight<unknown>((parent, item) => ({ item, parent }), null),
  };
}

/** A value that the element reads as it begins and that the simulation does not have; an unknown one before a masked one. */
export function unreadableBy(state: Execution, node: Node): Unreadable | undefined {
  const action = actionOf(state.plan, node);
  const variables = inputsOf(state, node);
  const found = [...elementUses(node.element), ...(action ? actionUses(action) : [])]
    .filter(({ at: [field] }) => field !== 'store' && field !== 'updateEntity')
    .map(({ path }) => ({ path: path.join('.'), kind: kindIn(valueAlong(variables, path)) }));
  const given = { path: `actions.${node.id}`, kind: kindIn(variables.action) };
  return (['unknown', 'masked'] as const).flatMap((kind) => [...found, given].filter((one) => one.kind === kind))[0] as
    Unreadable | undefined;
}
