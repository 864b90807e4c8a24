import type { StoreRule } from '#catalog/process-definitions';
import { secretsIn } from '#evidence/redactor';
import { isObject, jsonBytes, nestsBeyond } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { StoreUpdate } from '#runs/engine-events';
import { applyChange, isObjectAt, valueAt } from '#runs/state/store-changes';
import type { StoreChange } from '#runs/state/store-changes';
import { StepFault, holds, renderValue } from '../templates.js';
import type { Variables } from '../templates.js';

const MAX_STORE_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;

function textsIn(value: unknown): string[] {
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [String(value)];
}

function takesKeys(store: JsonObject, path: string): boolean {
  return isObjectAt(store, path) || (valueAt(store, path) ?? null) === null;
}

function check(store: JsonObject, { op, path, value }: StoreChange): void {
  const parts = path.split('.');
  const blocked = parts.map((_, i) => parts.slice(0, i).join('.')).find((outer) => outer && !takesKeys(store, outer));
  if (blocked) throw new StepFault(`store.${path} cannot be changed, because store.${blocked} is not an object.`);
  if (op === 'append' && !Array.isArray(valueAt(store, path) ?? []))
    throw new StepFault(`store.${path} is not a list, so nothing can be appended to it.`);
  if (op === 'merge' && !(takesKeys(store, path) && isObject(value)))
    throw new StepFault(`Only an object can be merged, and only into one: store.${path}.`);
  if (nestsBeyond(value, MAX_DEPTH))
    throw new StepFault(`The value for store.${path} nests deeper than ${MAX_DEPTH} levels.`);
}

/** What the rules change, each seeing the store as those before it left it. It throws a StepFault if one cannot apply. */
export function applyRules(
  rules: StoreRule[],
  variables: Variables,
  storeBytes: number,
): { update: StoreUpdate; store: JsonObject } {
  let store = variables.store as JsonObject;
  const changes: StoreChange[] = [];
  const secrets: string[] = [];
  for (const { op, path, value: template, when, secret } of rules) {
    if (when !== undefined && !holds(when, { ...variables, store })) continue;
    const value = op === 'delete' ? undefined : renderValue(template, { ...variables, store });
    const change = { op, path, value, ...(secret && { secret }) };
    check(store, change);
    store = applyChange(store, change);
    changes.push(change);
    secrets.push(...(secret ? textsIn(value) : secretsIn(value, path.split('.').at(-1))));
  }
  // The whole store is measured only when its bound passes the limit, or a long loop would measure it every time.
  let bytes = storeBytes + jsonBytes(changes);
  if (bytes > MAX_STORE_BYTES && (bytes = jsonBytes(store)) > MAX_STORE_BYTES) {
    throw new StepFault(`The store would grow past its limit of ${MAX_STORE_BYTES / 2 ** 20} MB.`);
  }
  return {
    store,
    update: {
      ...(changes.length > 0 && { store: changes, storeBytes: bytes }),
      ...(secrets.length > 0 && { secrets }),
    },
  };
}
