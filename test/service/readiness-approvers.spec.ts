import { expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, task, toolsOf } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));
const { check, start } = toolsOf(() => lens);
const needing = (approval: object) => lens.apply(deploy({ elements: [task('ship', { approval, skippable: true })] }));

it.each([
  [{ users: ['ann'] }, 'that nobody may give. ann cannot approve'],
  [{ users: ['ann', 'bob'], required: 2 }, 'of 2 people that too few may give. ann cannot approve'],
  [{ teams: ['leads'], required: 3 }, 'too few may give. Have an admin'],
  [{ required: 6 }, 'too few may give. ann cannot approve'],
])('readiness warns of the approval %j, and the start is accepted', async (approval, words) => {
  await needing(approval);
  expect(await check()).toMatchObject({
    ready: true,
    hints: [expect.stringContaining(words), expect.stringContaining('Call run_process')],
  });
  expect((await check({ skippedElementUuids: ['ship'] })).hints).toHaveLength(1);
  await start();
});

it.each([{}, { users: ['bob'] }, { users: ['ann'], allowInitiator: true }, { teams: ['payments'], required: 2 }])(
  'readiness does not warn of the approval %j',
  async (approval) => {
    await needing(approval);
    expect((await check()).hints).toEqual([expect.stringContaining('Call run_process')]);
  },
);
