import type { StoreRule } from '#catalog/process-definitions';
import type { Event, Execution } from '#engine/decide/execution';
import type { Uses } from '#engine/decide/tasks';
import type { Node } from '#engine/plan/graph';
import { actionOf } from '#engine/plan/plan';
import type { Plan } from '#engine/plan/plan';
import { readsOf } from '#engine/plan/template-reads';
import { conditionTemplate } from '#engine/templates';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { EntityChange } from '#runs/engine-events';
import { applyChange, isObjectAt } from '#runs/state/store-changes';
import type { StoreChange } from '#runs/state/store-changes';
import { UNKNOWN, inputsOf, kindIn, valueAlong } from './unreadable.js';

const COPY = /^\{\{\s*response\.[\w.[\]-]+\s*\}\}$/;

export const same = (a: unknown, b: unknown): boolean => a === b || canonicalJson(a) === canonicalJson(b);

/** The paths that a template reads, each ending in a dot. */
function pathsIn(template: unknown): string[] {
  if (typeof template === 'object' && template !== null) return Object.entries(template).flat().flatMap(pathsIn);
  return typeof template === 'string' ? readsOf(template).map(({ path }) => `${path.join('.')}.`) : [];
}

const templatesOf = ({ value, when }: StoreRule): unknown[] => [value, when && conditionTemplate(when)];
const inResponse = (path: string): boolean => path.startsWith('response.');
const overlap = (paths: string[], others: string[]): boolean =>
  paths.some((path) => others.some((other) => path.startsWith(other) || other.startsWith(path)));
const valueAt = (inputs: JsonObject, path: string): unknown => valueAlong(inputs, path.split('.').slice(0, -1));

const mixedPaths = new WeakMap<Node, string[]>();

/** Where a task works something out from its response and other values: those values, by path. */
export function readBeside(state: Execution, node: Node): [path: string, value: unknown][] {
  if (!mixedPaths.has(node)) {
    const { status, properties = {} } = actionOf(state.plan, node)?.updateEntity ?? {};
    const each = [...(node.element.store ?? []).map(templatesOf), status, ...Object.values(properties)].map(pathsIn);
    const mixes = each.some((paths) => paths.some(inResponse) && !paths.every(inResponse));
    mixedPaths.set(node, mixes ? each.flat().filter((path) => !inResponse(path)) : []);
  }
  return mixedPaths.get(node)!.map((path) => [path, valueAt(inputsOf(state, node), path)]);
}

/** What there is of a response: one that a person gave, or what the pinned definitions made of it. */
interface Traces {
  response?: JsonObject;
  pinned?: Plan;
  result?: Event;
  beside?: ReturnType<typeof readBeside>;
  /** Nothing that the rules read has changed, and all give what they gave. */
  exact?: boolean;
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
 * rule that reads more gives what it gave if it and its other inputs are unchanged, and any other gives a value that is
 * not known.
 */
export function recall(
  state: Execution,
  node: Node,
  { response: given, pinned, result, beside = [], exact }: Traces,
): { response: JsonObject; uses: Uses } {
  const old = pinned?.nodes.get(node.id);
  const { store: changes = [], update } = (result ?? {}) as { store?: StoreChange[]; update?: EntityChange };
  const made = old && result ? aligned(old.element.store ?? [], changes) : [];
  const [wanted, had] = [
    actionOf(state.plan, node)?.updateEntity,
    update && old && actionOf(pinned!, old)?.updateEntity,
  ];
  const copies = [
    ...made.flatMap(([rule, change]) => (change && !rule.secret ? [[rule.value, change.value]] : [])),
    ...Object.entries(had?.properties ?? {}).map(([name, template]) => [template, update!.properties[name]]),
    [had?.status, update?.status],
  ];
  let response = given ?? {};
  const known = given ? ['response.'] : [];
  for (const [template, value] of copies) {
    const [read] = typeof template === 'string' && COPY.test(template) ? readsOf(template) : [];
    if (!read || read.dynamic) continue;
    response = applyChange(response, { op: 'set', path: read.path.slice(1).join('.'), value });
    known.push(`${read.path.join('.')}.`);
  }

  const inputs = inputsOf(state, node);
  const recorded: unknown[] = [];
  const literal = (value: unknown): string => `{{ response.recorded[${recorded.push(value) - 1}] }}`;
  /** The paths that may hold another value than they did. */
  const stale = beside.flatMap(([path, value]) => (same(value, valueAt(inputs, path)) ? [] : path));
  const sourceOf = (template: unknown, unchanged: boolean): 'rendered' | 'recorded' | 'unknown' => {
    if (exact && result) return 'recorded';
    const paths = pathsIn(template);
    if (paths.some((path) => kindIn(valueAt(inputs, path)) === 'unknown')) return 'unknown';
    if (paths.filter(inResponse).every((path) => known.some((one) => path.startsWith(one)))) return 'rendered';
    return unchanged && !overlap(paths, stale) ? 'recorded' : 'unknown';
  };
  const valueOf = <Template>(template: Template, before: unknown, value: unknown): Template | string => {
    const source = sourceOf(template, same(template, before));
    return source === 'rendered' ? template : literal(source === 'recorded' ? value : UNKNOWN);
  };

  const store = (node.element.store ?? []).flatMap((rule): StoreRule[] => {
    const { op, path, secret, when } = rule;
    const twin = made.findIndex(([before]) => same(before, rule));
    const [, change] = twin < 0 ? [] : made.splice(twin, 1)[0]!;
    // What is not known stays so when something is added to it.
    const into = op === 'append' || op === 'merge' ? path : path.replace(/\.?[^.]+$/, '');
    if (into && !isObjectAt(inputs.store as JsonObject, into) && valueAt(inputs, `store.${into}.`) === UNKNOWN)
      return [];
    const source = sourceOf(templatesOf(rule), twin >= 0);
    // Later rules need to see only which values are unknown.
    const mark = { op: op === 'append' && when === undefined ? op : 'set', path } as const;
    if (source === 'unknown' || (op === 'set' && when === undefined))
      inputs.store = applyChange(inputs.store as JsonObject, { ...mark, value: source === 'unknown' ? UNKNOWN : null });
    if (source === 'recorded') return change ? [{ op, path, secret, value: literal(change.value) }] : [];
    if (twin < 0 || overlap(pathsIn(templatesOf(rule)), stale)) stale.push(`store.${path}.`);
    return [source === 'rendered' ? rule : { ...mark, value: literal(UNKNOWN) }];
  });
  const properties = Object.entries(wanted?.properties ?? {}).map(([name, template]) => [
    name,
    valueOf(template, had?.properties?.[name], update?.properties[name]),
  ]);
  const updateEntity = wanted && {
    status: wanted.status && valueOf(wanted.status, had?.status, update?.status),
    properties: Object.fromEntries(properties) as JsonObject,
  };
  return { response: { ...response, ...(recorded.length > 0 && { recorded }) }, uses: { store, updateEntity } };
}
