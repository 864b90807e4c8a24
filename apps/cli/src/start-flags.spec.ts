import { expect, it } from '@jest/globals';
import { asFlags, startBody } from './start-flags.js';

it('words a list of the context as the flag that gives a list', () => {
  expect(asFlags('Merge into body: {"context":{"regions":["VALUE"]}}')).toBe(`Add: --context 'regions:=["VALUE"]'`);
  expect(startBody({ context: ['regions:=["VALUE"]'] }, undefined).context).toEqual({ regions: ['VALUE'] });
});
