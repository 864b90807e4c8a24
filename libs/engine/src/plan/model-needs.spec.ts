import { expect, it } from '@jest/globals';
import { modelNeeds } from './model-needs.js';
import { planOf } from './plan.js';

const ACTIONS: any = [
  { slug: 'think', type: 'agent' },
  { slug: 'plain', type: 'noop' },
];
const agent = (id: string, ...next: string[]) => ({ id, type: 'task', action: 'think', next });
const plain = (id: string, ...next: string[]) => ({ id, type: 'task', action: 'plain', next });
const gate = (id: string, to: string, ...next: string[]) => ({ id, type: 'exclusive', cases: [{ next: to }], next });
const join = (id: string, rule: string, ...next: string[]) => ({ id, type: 'parallel', join: rule, next });
const loop = (id: string, body: string, fields: object) => ({ id, type: 'loop', body, ...fields });

/** Each case lists what is required and what is conditional. The rest needs none. */
it.each<[string, object[], string, string]>([
  ['a row', [plain('a', 'b'), agent('b')], 'b', ''],
  ['branches that meet again', [gate('g', 'a', 'b'), agent('a', 'c'), plain('b', 'c'), agent('c')], 'c', 'a'],
  ['a way around', [gate('g', 'a', 'b'), agent('a', 'b'), agent('b')], 'b', 'a'],
  ['a gateway without a default', [gate('g', 'a'), plain('a', 'b'), agent('b')], '', 'b'],
  ['a gate', [gate('g', 'e', 'a'), { id: 'e', type: 'error' }, agent('a')], '', 'a'],
  [
    'a join on all',
    [plain('s', 'a', 'b'), agent('a', 'j'), plain('b', 'j'), join('j', 'all', 'c'), agent('c')],
    'a c',
    '',
  ],
  ['a race', [plain('s', 'a', 'b'), agent('a', 'j'), plain('b', 'j'), join('j', 'any', 'c'), agent('c')], 'c', 'a'],
  [
    'a join that a gateway can starve',
    [plain('s', 'g', 'j'), gate('g', 'j'), join('j', 'all', 'c'), agent('c')],
    '',
    'c',
  ],
  [
    'a join within one of two branches that meet',
    [gate('g', 's', 'c'), plain('s', 'a', 'j'), agent('a', 'j'), join('j', 'all', 'c'), agent('c')],
    'c',
    'a',
  ],
  ['a counted loop', [loop('l', 'a', { count: 2 }), agent('a')], 'l a', ''],
  ['a loop over a fixed list', [loop('l', 'a', { over: [1] }), agent('a')], 'l a', ''],
  ['a repair loop', [loop('l', 'a', { repair: {} }), agent('a', 'g'), gate('g', 'b'), agent('b')], 'l a', 'b'],
  [
    'a loop that may not run',
    [loop('l', 'm', { over: '{{ x }}' }), loop('m', 'a', { count: 1 }), agent('a')],
    '',
    'l m a',
  ],
  ['a loop without agents', [loop('l', 'a', { count: 1 }), plain('a')], '', ''],
])('tells where a model is needed in %s', (_name, elements: any[], required, conditional) => {
  const needs = modelNeeds(planOf({ process: { elements } as any, actions: ACTIONS }));
  const having = (need: string) => elements.flatMap(({ id }) => (needs.get(id) === need ? id : [])).join(' ');
  expect([having('required'), having('conditional'), needs.size]).toEqual([required, conditional, elements.length]);
});
