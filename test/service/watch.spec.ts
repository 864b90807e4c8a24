import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, started } from './fixtures.js';
import { CATALOG, deploy, subject } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own).apply(...CATALOG, deploy()));

const watch = (body: object = {}, as = 'ann') =>
  lens.call('watch_process_runs', { body: { timeoutSeconds: 0, ...body } }, as);

it('waits past hidden and unwanted changes for the first that matches, and gives list rows', async () => {
  const { position } = await watch();
  const waiting = watch({ position, timeoutSeconds: 45, status: 'failed' });
  await lens.report(failedRun('hidden', { entity: 'index' }));
  await lens.call('run_process', subject(), 'ann');
  await sleep(20);
  await lens.report(failedRun('a', { entity: 'billing', message: 'Error: no' }));
  expect((await waiting).items).toEqual((await lens.list({ status: 'Failed' }, 'ann')).items);
  expect((await watch({ position })).items.map(({ source }: any) => source)).toEqual(['runlens', 'report']);
});

it('gives the latest attempt, and keeps within maxBytes', async () => {
  const { position } = await watch();
  await lens.report([...failedRun('a', { entity: 'ledger' }), started('a', { runAttempt: 2 })]);
  await lens.report(['b', 'c', 'd', 'e'].map((run) => started(run, { entity: 'ledger' })));
  const { content } = await lens.tool('watch_process_runs', { body: { position, maxBytes: 1000 } }, 'ann');
  expect(content[0].text.length).toBeLessThanOrEqual(1000);
  expect(JSON.parse(content[0].text).body.response).toMatchObject({ items: [{ attempt: 2 }, {}], hasMore: true });
  expect((await watch({ position, maxBytes: 1 })).items).toHaveLength(1);
});

it('shows nothing that a right lost during the wait would have', async () => {
  const waiting = watch({ timeoutSeconds: 45 });
  await lens.apply({ kind: 'User', slug: 'ann', teams: ['search'] });
  await lens.report([started('a', { entity: 'ledger' })]);
  await lens.report([started('b', { entity: 'index' })]);
  expect((await waiting).items.map(({ entity }: any) => entity)).toEqual(['index']);
});

it('gives positions of one length that never repeat', async () => {
  const positions = [(await watch()).position, (await watch()).position];
  await lens.report(Array.from({ length: 200 }, (_, i) => started(`hidden-${i}`, { entity: 'index' })));
  const after = await watch({ position: positions[0], limit: 1 });
  positions.push(after.position);
  expect([after.items, after.hasMore]).toEqual([[], false]);
  expect([new Set(positions).size, new Set(positions.map(({ length }) => length)).size]).toEqual([3, 1]);
});

it('refuses a position that is changed, or is of another store with the same key', async () => {
  const key = Buffer.alloc(32, 1).toString('base64');
  const [one, other] = [await openInstance(undefined, key), await openInstance(undefined, key)];
  const { position } = await one.call('watch_process_runs', { body: { timeoutSeconds: 0 } });
  for (const [store, given] of [
    [other, position],
    [one, position.slice(4)],
    [one, '12'],
  ]) {
    const refusal = await refusalOf(store.call('watch_process_runs', { body: { position: given } }));
    expect(refusal.message).toBe('position is not one that this store gave.');
  }
  await Promise.all([one.close(), other.close()]);
});

it('ends with every visible run as it stands, however reports, pages and restarts interleave', async () => {
  const change = fc.record({
    run: fc.nat(7),
    status: fc.constantFrom('Completed', 'Failed'),
    runAttempt: fc.integer({ min: 1, max: 4 }),
  });
  const turn = fc.record({
    changes: fc.array(change, { maxLength: 8 }),
    limit: fc.integer({ min: 1, max: 4 }),
    restart: fc.nat(9),
  });
  let world = 0;
  const property = fc.asyncProperty(fc.array(turn, { minLength: 3, maxLength: 6 }), async (turns) => {
    const labels = { world: String(++world) };
    const seen = new Map<string, object>();
    let { position } = await watch();
    const read = async (limit: number) => {
      const answer = await watch({ position, limit });
      for (const row of answer.items) seen.set(row.uuid, row);
      position = answer.position;
      return answer.hasMore;
    };
    for (const { changes, limit, restart } of turns) {
      const events = changes.flatMap(({ run, ...fields }) => [
        started(`${world}-${run}`, { entity: run % 3 ? 'ledger' : 'index', labels }),
        event(`${world}-${run}`, 'RunFinished', fields),
      ]);
      await Promise.all([lens.report(events), read(limit)]);
      if (restart === 0) await lens.restart();
    }
    while (await read(2));
    const { items } = await lens.list({ labels }, 'ann');
    expect(seen).toEqual(new Map(items.map((row: any) => [row.uuid, row])));
  });
  await fc.assert(property, { seed: 1, numRuns: 15, endOnFailure: true });
});
