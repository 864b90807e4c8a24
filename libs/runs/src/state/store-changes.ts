import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';

export interface StoreChange {
  op: 'set' | 'append' | 'merge' | 'delete';
  /** Keys joined by dots. */
  path: string;
  value?: unknown;
  secret?: boolean;
}

function childOf(holder: unknown, key: string): unknown {
  return isObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined;
}

export function valueAt(store: JsonObject, path: string): unknown {
  return path.split('.').reduce<unknown>(childOf, store);
}

function changed(old: unknown, { op, value }: StoreChange): unknown {
  if (op === 'append') return [...(Array.isArray(old) ? (old as unknown[]) : []), value];
  return op === 'merge' && isObject(old) && isObject(value) ? { ...old, ...value } : value;
}

/** A new store. It takes any shapes, because readers apply changes whose secret values are masked. */
export function applyChange(store: JsonObject, change: StoreChange): JsonObject {
  if (change.op === 'delete' && valueAt(store, change.path) === undefined) return store;
  const within = (holder: unknown, [key = '', ...rest]: string[]): JsonObject => {
    const old = childOf(holder, key);
    const next = { ...(isObject(holder) && holder), [key]: rest.length > 0 ? within(old, rest) : changed(old, change) };
    if (rest.length === 0 && change.op === 'delete') delete next[key];
    return next;
  };
  return within(store, change.path.split('.'));
}
