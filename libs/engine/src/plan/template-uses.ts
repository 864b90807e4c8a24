import type { Action, Element } from '#catalog/process-definitions';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { StepFault, conditionTemplate, isCondition } from '../templates.js';
import { actionOf, nodesLeft } from './plan.js';
import type { Plan } from './plan.js';
import { readsOf } from './template-reads.js';
import type { Read } from './template-reads.js';

/** A read, with where its template stands in the definition. */
export interface Use extends Read {
  at: Path;
  template: string;
  /** A loop runs over the very value. */
  isList?: boolean;
}

const ELEMENT_FIELDS = ['with', 'store', 'cases', 'count', 'over', 'template', 'delay', 'question', 'message'] as const;
const ACTION_FIELDS = ['request', 'probe', 'command', 'env', 'prompt', 'updateEntity'] as const;

export function usesAt(value: unknown, at: Path): Use[] {
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).flatMap(([key, item]) => {
      const path = [...at, Array.isArray(value) ? Number(key) : key];
      return [...usesAt(key, path.slice(0, -1)), ...usesAt(item, path)];
    });
  }
  if (typeof value !== 'string') return [];
  const isWhen = at.length === 3 && at[2] === 'when' && (at[0] === 'store' || at[0] === 'cases');
  if (isWhen && !isCondition(value))
    throw new InputFault(
      at,
      'A condition is one expression.',
      'Write it as: store.count > 3 and process.region == "eu"',
    );
  const isList = at.length === 1 && at[0] === 'over' && /^\{\{\s*[\w.-]+\s*\}\}$/.test(value);
  const template = isWhen ? conditionTemplate(value) : value;
  try {
    return readsOf(template).map((read) => ({ ...read, at, template, isList }));
  } catch (error) {
    if (!(error instanceof StepFault)) throw error;
    throw new InputFault(
      at,
      error.message,
      'Templates are Liquid, as in {{ process.version }}. Conditions use ==, !=, <, >, contains, and, or, not and brackets.',
    );
  }
}

const known = new WeakMap<object, Use[]>();

function usesOf<Holder extends object>(holder: Holder, fields: readonly (keyof Holder & string)[]): Use[] {
  const uses = known.get(holder) ?? fields.flatMap((field) => usesAt(holder[field], [field]));
  known.set(holder, uses);
  return uses;
}

/** These throw an InputFault for a template that is not well formed. */
export const elementUses = (element: Element): Use[] => usesOf(element, ELEMENT_FIELDS);
export const actionUses = (action: Action): Use[] => usesOf(action, ACTION_FIELDS);

/** What the plan's elements read, and unless `actions` is false their actions too. */
export function usesIn(
  plan: Plan,
  { skipped = [], actions = true }: { skipped?: string[]; actions?: boolean } = {},
): Use[] {
  return nodesLeft(plan, skipped).flatMap((node) => {
    const action = actions && actionOf(plan, node);
    return [...elementUses(node.element), ...(action ? actionUses(action) : [])];
  });
}

export interface ContextRead {
  /** The keys joined by dots. */
  name: string;
  keys: string[];
  isList: boolean;
}

/** What these read of the start's context, without the paths that a longer one implies. */
export function contextReads(uses: Use[]): ContextRead[] {
  const reads = new Map<string, ContextRead>();
  for (const { path, isList } of uses.filter((use) => use.path[0] === 'context' && use.path.length > 1)) {
    const end = path.findIndex((key, i) => i > 1 && /^(?:size|first|last)$/.test(key));
    const keys = path.slice(1, end < 0 ? undefined : end);
    const name = keys.map((key) => (key.includes('.') ? JSON.stringify(key) : key)).join('.');
    reads.set(name, { name, keys, isList: isList || end >= 0 || (reads.get(name)?.isList ?? false) });
  }
  const names = [...reads.keys()].toSorted();
  return names.filter((name) => !names.some((other) => other.startsWith(`${name}.`))).map((name) => reads.get(name)!);
}

export function contextPaths(uses: Use[]): string[] {
  return contextReads(uses).map(({ name }) => name);
}
