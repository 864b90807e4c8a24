import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { keyOf } from './definitions.js';
import { Directory } from './directory.js';

it('keeps its order of keys through any changes, however often it is asked', () => {
  const change = fc.record({
    id: fc.nat(12),
    resource: fc.constantFrom('a', 'b'),
    deleted: fc.boolean(),
    asks: fc.boolean(),
  });
  const property = fc.property(fc.array(change, { maxLength: 60 }), (changes) => {
    const directory = new Directory('Entity');
    for (const { id, resource, deleted, asks } of changes) {
      directory.put({ kind: 'Entity', uuid: `u${id}`, resource, slug: `e${id}`, ...(deleted && { deleted }) });
      if (!asks) continue;
      expect(directory.sorted()).toEqual(directory.all().toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)));
    }
  });
  fc.assert(property, { seed: 1 });
});
