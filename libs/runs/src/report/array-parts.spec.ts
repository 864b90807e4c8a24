import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { arrayParts } from './array-parts.js';
import { readBatch } from './read-batch.js';

const event = { run: 'a', type: 'LogAppended', at: '2026-05-24T10:00:00Z', step: 'build', text: 'x'.repeat(70_000) };
const long = JSON.stringify(event);

it('gives the values of the whole array, whatever its strings hold', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '},{', ']', '[', ' ') });
  const item = fc.record({ text, pad: fc.constantFrom('', event.text), nested: fc.array(fc.record({ text })) });
  fc.assert(
    fc.property(fc.array(item), fc.constantFrom(0, 2), (items, indent) => {
      const parts = [...arrayParts(JSON.stringify(items, null, indent))];
      expect(parts.flatMap(({ json }) => JSON.parse(json) as unknown[])).toEqual(items);
    }),
    { seed: 11, numRuns: 50 },
  );
  expect([...arrayParts(`[${long},${long},${long}]`)]).toHaveLength(3);
});

it.each([`[${long},]`, `[${long},,${long}]`, `[${long},${long}`, `[${long}],[${long},${long}]`])(
  'refuses long array %# as it would the whole',
  (body) => expect(() => [...readBatch(body, 'ann')]).toThrow('Not valid JSON'),
);

it('counts a position and an event from the start of the body', () => {
  const start = `[${long},${long},{"a":1 `;
  expect(() => [...readBatch(`${start}2}]`, 'ann')]).toThrow(`at position ${start.length}.`);
  expect(() => [...readBatch(`[${long},${long},{}]`, 'ann')]).toThrow('Event on line 3');
});
