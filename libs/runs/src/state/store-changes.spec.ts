import { expect, it } from '@jest/globals';
import type { JsonObject } from '#operations/json';
import { applyChange } from './store-changes.js';
import type { StoreChange } from './store-changes.js';

const STEPS: [StoreChange, string][] = [
  [{ op: 'merge', path: 'm', value: { a: 1 } }, '{"m":{"a":1}}'],
  [{ op: 'merge', path: 'm', value: { b: 2 } }, '{"m":{"a":1,"b":2}}'],
  [{ op: 'set', path: 'n', value: 1 }, '{"m":{"a":1,"b":2},"n":1}'],
  [{ op: 'merge', path: 'm', value: { a: 3 } }, '{"m":{"a":3,"b":2},"n":1}'],
  [{ op: 'delete', path: 'm.b' }, '{"m":{"a":3},"n":1}'],
  [{ op: 'merge', path: 'm', value: JSON.parse('{"__proto__":4}') }, '{"m":{"a":3,"__proto__":4},"n":1}'],
  [{ op: 'set', path: 'm', value: { c: 5 } }, '{"m":{"c":5},"n":1}'],
  [{ op: 'merge', path: 'm', value: { d: 6 } }, '{"m":{"c":5,"d":6},"n":1}'],
  [{ op: 'delete', path: 'm' }, '{"n":1}'],
  [{ op: 'merge', path: 'm', value: { e: 7 } }, '{"n":1,"m":{"e":7}}'],
];

it.each(['oldest', 'newest'])('leaves every earlier store as it was, read from the %s on', (first) => {
  let store: JsonObject = {};
  const stores = STEPS.map(([change, json]) => [(store = applyChange(store, change)), json] as const);
  for (const [one, json] of first === 'oldest' ? stores : stores.toReversed()) expect(JSON.stringify(one)).toBe(json);
});
