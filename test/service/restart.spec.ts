import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

let lens: Lens;
beforeEach(async () => void (lens = await openInstance()));
afterEach(() => lens.close());

it('answers the same after a restart, and after its views are deleted', async () => {
  const at = '2026-05-24T10:00:00Z';
  await lens.report([
    { run: 'a', type: 'RunStarted', at, process: 'deploy', entity: 'api' },
    { run: 'a', type: 'LogAppended', at, step: 'migrate', text: 'ERROR: relation "users" does not exist\n' },
    { run: 'a', type: 'StepFinished', at, step: 'migrate', status: 'Failed' },
    { run: 'a', type: 'RunFinished', at, status: 'Failed' },
  ]);
  const before = await lens.list();
  expect(before.items[0].failure).toBe('migrate: ERROR: relation "users" does not exist');

  await lens.restart();
  expect(await lens.list()).toEqual(before);
  await lens.restart(() => rmSync(join(lens.folder, 'views.db')));
  expect(await lens.list()).toEqual(before);
});
