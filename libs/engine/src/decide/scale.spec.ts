import { expect, it } from '@jest/globals';
import { given, task } from '../../../../test/support/simulation.js';

/** Several times what each case takes, and far less than a pass that is cubic in its size would. */
const CPU_LIMIT_MS = 8000;

const times = <Item>(length: number, make: (i: number) => Item) => Array.from({ length }, (_, i) => make(i));
const mutates = ['db'];

const loop = [
  { id: 'each', type: 'loop', count: 10_000, body: 'a' },
  task('a', [], { store: { op: 'append', path: 'seen', value: '{{ loop.index }}' } }),
];
const merges = [
  { id: 'each', type: 'loop', count: 10_000, body: 'a' },
  task('a', [], {
    store: [
      { op: 'merge', path: 'seen', value: { 'k{{ loop.index }}': 1 } },
      { path: 'last', value: '{{ loop.index }}' },
    ],
  }),
];
const chain = times(1000, (i) => task(`t${i}`, i < 999 ? `t${i + 1}` : [], { mutates }));
const fork = [
  { id: 'fork', type: 'parallel', next: times(998, (i) => `t${i}`) },
  ...times(998, (i) => task(`t${i}`, 'join')),
  { id: 'join', type: 'parallel', join: 'all' },
];
const ladder = times(500, (i) => [
  { id: `g${i}`, type: 'exclusive', cases: { when: 'false', next: `t${i}` }, next: i < 499 ? `g${i + 1}` : [] },
  task(`t${i}`, [], { mutates }),
]).flat();

it.each([
  ['a loop of 10,000 iterations that append to the store', loop, 10_001],
  ['a loop of 10,000 iterations that merge a new key', merges, 10_001],
  ['a chain of 1,000 tasks', chain, 1000],
  ['a fork into 998 tasks', fork, 1000],
  ['500 alternatives that change one target', ladder, 500],
])('checks and runs %s in good time', (_, elements, steps) => {
  const before = process.cpuUsage();
  const run = given(elements).finish();
  expect([run.verdict, run.of('StepFinished').length]).toEqual(['Completed', steps]);
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(CPU_LIMIT_MS);
});

it('ends a run that passes 100,000 steps', () => {
  const run = given([
    { id: 'outer', type: 'loop', count: 10_000, body: 'inner' },
    { id: 'inner', type: 'loop', count: 10_000, body: 'a' },
    { id: 'a', type: 'end' },
  ]);
  expect(run.of('RunFinished')).toMatchObject([
    { status: 'Failed', message: 'The run passed its limit of 100000 steps.' },
  ]);
});
