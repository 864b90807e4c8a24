import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';

export interface StoreChange {
  op: 'set' | 'append' | 'merge' | 'delete';
  /** Keys joined by dots. */
  path: string;
  value?: unknown;
  secret?: boolean;
}

/** `value` laid over `into`. Without `into`, `value` is the whole result. */
interface Merge {
  value: JsonObject;
  into?: Merge;
}

/**
 * The keys of an object whose merges are done only when they are read. Earlier stores must stay as they are, and a copy
 * at each merge would make a loop that adds keys quadratic.
 */
const waiting = new WeakMap<JsonObject, Map<string, Merge>>();

function childOf(holder: unknown, key: string): unknown {
  return isObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined;
}

export function valueAt(store: JsonObject, path: string): unknown {
  return path.split('.').reduce<unknown>(childOf, store);
}

/** Whether there is an object at the path. Unlike `valueAt`, it leaves waiting merges undone. */
export function isObjectAt(store: JsonObject, path: string): boolean {
  const keys = path.split('.');
  const key = keys.pop()!;
  const holder = keys.reduce<unknown>(childOf, store);
  return mergesIn(holder)?.has(key) === true || isObject(childOf(holder, key));
}

function mergesIn(holder: unknown): Map<string, Merge> | undefined {
  return isObject(holder) ? waiting.get(holder) : undefined;
}

function resultOf(merge: Merge): JsonObject {
  if (!merge.into) return merge.value;
  const layers: JsonObject[] = [];
  for (let at: Merge | undefined = merge; at; at = at.into) layers.push(at.value);
  merge.value = Object.fromEntries(layers.toReversed().flatMap((layer) => Object.entries(layer)));
  merge.into = undefined;
  return merge.value;
}

function put(holder: JsonObject, key: string, how: PropertyDescriptor): void {
  Object.defineProperty(holder, key, { ...how, enumerable: true, configurable: true });
}

function putValue(holder: JsonObject, key: string, value: unknown): void {
  waiting.get(holder)?.delete(key);
  put(holder, key, { value, writable: true });
}

function putMerge(holder: JsonObject, key: string, merge: Merge): void {
  waiting.set(holder, (waiting.get(holder) ?? new Map<string, Merge>()).set(key, merge));
  put(holder, key, { get: () => resultOf(merge) });
}

/** A spread would read every key, and so do the merges. */
function copyOf(holder: unknown): JsonObject {
  if (!isObject(holder)) return {};
  const merges = waiting.get(holder);
  if (!merges?.size) return { ...holder };
  const copy: JsonObject = {};
  for (const key of Object.keys(holder)) {
    const merge = merges.get(key);
    if (merge) putMerge(copy, key, merge);
    else putValue(copy, key, holder[key]);
  }
  return copy;
}

function change(holder: JsonObject, key: string, { op, value }: StoreChange): void {
  if (op === 'delete') {
    waiting.get(holder)?.delete(key);
    delete holder[key];
  } else if (op === 'append') {
    const old = childOf(holder, key);
    putValue(holder, key, [...(Array.isArray(old) ? (old as unknown[]) : []), value]);
  } else if (op === 'merge' && isObject(value) && isObjectAt(holder, key)) {
    putMerge(holder, key, { value, into: mergesIn(holder)?.get(key) ?? { value: holder[key] as JsonObject } });
  } else {
    putValue(holder, key, value);
  }
}

/** A new store. It takes any shapes, because readers apply changes whose secret values are masked. */
export function applyChange(store: JsonObject, given: StoreChange): JsonObject {
  if (given.op === 'delete' && valueAt(store, given.path) === undefined) return store;
  const within = (holder: unknown, [key = '', ...rest]: string[]): JsonObject => {
    const next = copyOf(holder);
    if (rest.length > 0) putValue(next, key, within(childOf(holder, key), rest));
    else change(next, key, given);
    return next;
  };
  return within(store, given.path.split('.'));
}
