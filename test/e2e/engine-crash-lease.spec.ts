import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { folderWithWork } from '../support/workers.js';

const LEASE_SECONDS = 8;

/** A run whose first effect the receiver has, and does not answer. A read-only command looks at it. */
async function midStep(env: Record<string, string> = { RUNLENS_LEASE_SECONDS: String(LEASE_SECONDS) }) {
  const folder = await folderWithWork(env);
  const worker = await folder.mcp('--allow-write');
  const reader = await folder.mcp();
  folder.receiver.hold();
  const run = await folder.start('deploy');
  await folder.arrived('/a/first');
  return {
    ...folder,
    worker,
    run,
    get: () => reader.call('get_process_run', { run_uuid: run }),
    events: async () => (await reader.call('get_run_events', { run_uuid: run })).items,
    countLost: async () => (await reader.call('list_process_runs', { body: { condition: 'lost' } })).total,
  };
}

it('leases a step for 30 seconds unless it is told otherwise', async () => {
  const { events } = await midStep({});
  expect(await events()).toContainEqual(expect.objectContaining({ type: 'StepStarted', leaseSeconds: 30 }));
});

it("calls a run lost once its dead worker's lease lapses, and never one whose step is only long", async () => {
  const live = await midStep();
  const dead = await midStep();
  await dead.worker.stop('SIGKILL');
  let lost = await dead.get();
  expect([lost.conditions, lost.unknown, await dead.countLost()]).toEqual([undefined, [], 0]);

  // The live step began first, so it is older than a lease by the time that the other's has lapsed.
  for (; !lost.conditions; lost = await dead.get()) {
    expect([(await live.get()).conditions, await live.countLost()]).toEqual([undefined, 0]);
    await sleep(500);
  }
  expect(lost).toMatchObject({ status: 'Running', conditions: ['lost'], failureReason: null });
  expect(lost.unknown).toMatchObject([{ fact: 'outcome' }, { fact: 'stepOutcome', element: 'first' }]);
  expect(Date.now() - Date.parse(lost.lastHeartbeatAt)).toBeGreaterThanOrEqual(LEASE_SECONDS * 1000);
  expect([lost.summary, await dead.countLost()]).toEqual([expect.stringContaining(lost.lastHeartbeatAt), 1]);
  expect(await live.get()).toMatchObject({ status: 'Running', unknown: [] });
  live.receiver.release();
  expect((await live.outcome(live.run)).status).toBe('Completed');

  await dead.mcp('--allow-write');
  while ((await dead.get()).status === 'Running') await sleep(50);
  expect([(await dead.get()).conditions, await dead.countLost()]).toEqual([['inDoubt'], 0]);
  await dead.cli.text(['control', dead.run, 'settle', 'applied']);
  expect([(await dead.outcome(dead.run)).status, dead.paths()]).toEqual(['Completed', ['/a/first', '/a/second']]);
}, 120_000);
