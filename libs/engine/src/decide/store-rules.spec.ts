import { expect, it } from '@jest/globals';
import type { StoreRule } from '#catalog/process-definitions';
import { jsonBytes } from '#operations/json';
import { StepFault } from '../templates.js';
import { applyRules } from './store-rules.js';

const apply = (store: object, ...rules: Partial<StoreRule>[]) =>
  applyRules(
    rules.map((rule) => ({ op: 'set', path: 'a', ...rule })),
    { store, response: { body: { id: 7 } } },
    jsonBytes(store),
  );

it.each<[string, object, Partial<StoreRule>, object]>([
  [
    'set makes the objects on its path',
    { a: { z: 1 } },
    { path: 'a.b.c', value: '{{ response.body.id }}' },
    { a: { z: 1, b: { c: 7 } } },
  ],
  ['append begins a list', {}, { op: 'append', value: 1 }, { a: [1] }],
  ['append adds a list as one item', { a: [1] }, { op: 'append', value: [2] }, { a: [1, [2]] }],
  [
    'merge goes one level deep',
    { a: { x: 1, y: { old: 1 } } },
    { op: 'merge', value: { y: { new: 2 } } },
    { a: { x: 1, y: { new: 2 } } },
  ],
  ['delete removes one key', { a: { x: 1, y: 2 } }, { op: 'delete', path: 'a.x' }, { a: { y: 2 } }],
  ['delete of what is absent changes nothing', {}, { op: 'delete', path: 'a.b' }, {}],
  ['a rule whose condition fails is not rendered', {}, { value: '{{ store.none }}', when: 'response.body.id > 7' }, {}],
])('%s, and the store that was given stays as it is', (_, store, rule, expected) => {
  const before = JSON.stringify(store);
  expect(apply(store, rule).store).toEqual(expected);
  expect(JSON.stringify(store)).toBe(before);
});

it('lets each rule see what those before it did', () => {
  const { store } = apply({}, { value: 1 }, { path: 'b', value: '{{ store.a | plus: 1 }}', when: 'store.a == 1' });
  expect(store).toEqual({ a: 1, b: 2 });
});

it.each<[object, Partial<StoreRule>, string]>([
  [{ a: 'text' }, { op: 'append', value: 1 }, 'store.a is not a list, so nothing can be appended to it.'],
  [{ a: [] }, { op: 'merge', value: {} }, 'Only an object can be merged, and only into one: store.a.'],
  [{}, { op: 'merge', value: [1] }, 'Only an object can be merged, and only into one: store.a.'],
  [{ a: [1] }, { path: 'a.0', value: 1 }, 'store.a.0 cannot be changed, because store.a is not an object.'],
  [{ a: 'x'.repeat(600_000) }, { path: 'b', value: '{{ store.a }}' }, 'The store would grow past its limit of 1 MB.'],
])('refuses a rule that does not suit the store (%#)', (store, rule, message) => {
  expect(() => apply(store, rule)).toThrow(new StepFault(message));
});

it('counts a replaced value once against the limit', () => {
  expect(apply({ a: 'x'.repeat(600_000) }, { value: '{{ store.a }}' }).update.storeBytes).toBe(600_008);
});

it('refuses a value that wraps itself deeper and deeper', () => {
  const wrap = { value: ['{{ store.a }}'] };
  expect(() => apply({ a: 1 }, ...Array.from({ length: 33 }, () => wrap))).toThrow('nests deeper than 32 levels');
});

it('treats __proto__ and constructor as keys like any other', () => {
  const { store } = apply(
    {},
    { path: '__proto__.polluted', value: 1 },
    { op: 'append', path: 'constructor', value: 2 },
  );
  expect(JSON.stringify(store)).toBe('{"__proto__":{"polluted":1},"constructor":[2]}');
  expect('polluted' in {}).toBe(false);
});

it('reports as secrets the values that are marked, or stand under a secret-looking name', () => {
  const { update } = apply(
    {},
    { value: { pin: 'first' }, secret: true },
    { path: 'db.password', value: 'second' },
    { path: 'c', value: 'open' },
  );
  expect(update.secrets).toEqual(['first', 'second']);
});
