import { expect, it } from '@jest/globals';
import { asFlags, startBody } from './start-flags.js';

it('words a list of the context as the flag that gives a list', () => {
  expect(asFlags('Merge into body: {"context":{"regions":["VALUE"]}}')).toBe(`Add: --context 'regions:=["VALUE"]'`);
  expect(startBody({ context: ['regions:=["VALUE"]'] }, undefined).context).toEqual({ regions: ['VALUE'] });
});

it.each([
  ['curated_run_process with {"process":"replan","entity":"plans/refunds"}', 'runlens run replan plans/refunds'],
  ['get_plan with {"entity_uuid":"plans/refunds"}', `runlens call get_plan '{"entity_uuid":"plans/refunds"}'`],
])("words a stale plan's call of %s as a command", (call, command) => {
  expect(asFlags(`Plan it again. Call ${call}`)).toBe(`Plan it again. Run: ${command}`);
});
