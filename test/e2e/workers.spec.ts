import { beforeEach, describe, expect, it } from '@jest/globals';
import { until } from '../support/runlens.js';
import type { Started } from '../support/runlens.js';
import { folderWithWork } from '../support/workers.js';
import type { Folder } from '../support/workers.js';

let folder: Folder;
beforeEach(async () => {
  folder = await folderWithWork();
});

const CLEAN = { code: 0, stderr: '' };
const COMMANDS = {
  serve: () => folder.cli.serve([], { env: { RUNLENS_LOG_LEVEL: 'error' } }),
  worker: () => folder.mcp('--allow-write'),
  reader: () => folder.mcp(),
};

/** Starts `serve`, and resolves once it says that it has to wait for the folder. */
async function waitingServer(): Promise<Started> {
  const server = folder.cli.start(['serve', '--port', '0']);
  let said = '';
  server.child.stderr.on('data', (bytes: Buffer) => (said += bytes.toString()));
  await until(() => said.includes('waiting for another runlens process'));
  return server;
}

describe('workers on one folder', () => {
  it.each<(keyof typeof COMMANDS)[]>([
    ['serve', 'worker', 'reader'],
    ['serve', 'reader', 'worker'],
    ['worker', 'serve', 'reader'],
    ['worker', 'reader', 'serve'],
    ['reader', 'serve', 'worker'],
    ['reader', 'worker', 'serve'],
  ])('send each effect once when %s, %s and %s come and go in that order', async (one, two, three) => {
    const follow = (entity: string) => folder.cli.run(['run', 'deploy', entity, '--follow']);
    const started: Started[] = [];
    const follows = [];
    for (const [name, entity] of [[one, 'a'] as const, [two, 'b'] as const, [three, 'c'] as const]) {
      follows.push(follow(entity));
      started.push(await COMMANDS[name]());
    }
    expect(await Promise.all(follows)).toMatchObject([CLEAN, CLEAN, CLEAN]);
    for (const command of started)
      expect(await Promise.all([command.stop(), follow('a')])).toMatchObject([CLEAN, CLEAN]);
    const counts = ['/a/first', '/a/second', '/b/first', '/b/second', '/c/first', '/c/second'].map(
      (path) => folder.receiver.effectsOn(path).length,
    );
    expect(counts).toEqual([4, 4, 1, 1, 1, 1]);
  });

  it('get it from a read-only owner, which sends nothing and goes on answering', async () => {
    const reader = await folder.mcp();
    const run = await folder.start('deploy');
    expect(await reader.call('wait_process_run', { run_uuid: run, timeoutSeconds: 1 })).toMatchObject({
      status: 'Created',
      waitingOn: [{ kind: 'worker' }],
    });
    const worker = await folder.mcp('--allow-write');
    await until(async () => (await reader.call('wait_process_run', { run_uuid: run })).status === 'Completed');
    expect(await worker.leave()).toMatchObject(CLEAN);
    expect([await reader.countRuns(), await reader.leave()]).toMatchObject([1, CLEAN]);
  });

  it('give it to a server once the effect under way has its answer', async () => {
    const worker = await folder.mcp('--allow-write');
    folder.receiver.hold();
    const run = await folder.start('deploy');
    await folder.arrived('/a/first');
    const server = await waitingServer();
    expect((await worker.call('get_process_run', { run_uuid: run })).activeElements).toEqual(['first']);
    folder.receiver.release();
    await server.printed(/listening on/);
    await folder.outcome(run);
    const { status, steps } = await worker.call('get_process_run', { run_uuid: run });
    expect([status, steps[0].attempts, folder.paths()]).toEqual(['Completed', 1, ['/a/first', '/a/second']]);
  });

  it('go back to work when the server that they were making way for gives up', async () => {
    await folder.mcp('--allow-write');
    folder.receiver.hold();
    await folder.start('deploy');
    await folder.arrived('/a/first');
    await (await waitingServer()).stop();
    expect((await folder.outcome(await folder.start('deploy', 'b'))).status).toBe('Completed');
  });

  it.each<[keyof typeof COMMANDS, NodeJS.Signals]>([
    ['serve', 'SIGTERM'],
    ['serve', 'SIGKILL'],
    ['worker', 'SIGTERM'],
    ['worker', 'SIGKILL'],
  ])('take over unasked when the %s that has it gets %s', async (name, signal) => {
    const owner = await COMMANDS[name]();
    const other = await folder.mcp('--allow-write');
    await other.call('curated_run_process', { process: 'later', entity: 'a' });
    await owner.stop(signal);
    await folder.arrived('/a/second');
    expect([await other.leave(), folder.paths()]).toMatchObject([CLEAN, ['/a/second']]);
  });
});

describe('run --follow', () => {
  it('takes over from a server that is killed, and tells of the step in doubt', async () => {
    const server = await folder.cli.serve();
    folder.receiver.hold();
    const follower = folder.cli.start(['run', 'deploy', 'a', '--follow']);
    await follower.printed(/first +started/);
    await folder.arrived('/a/first');
    await server.stop('SIGKILL');
    const [, run] = await follower.printed(/first +is in doubt.*runlens control (\w+) settle/);
    await folder.cli.text(['control', run!, 'settle', 'applied']);
    expect([await follower.ended, folder.paths()]).toMatchObject([CLEAN, ['/a/first', '/a/second']]);
  });

  it("says why it stays while another run's effect is under way, and then exits", async () => {
    folder.receiver.hold();
    const other = await folder.start('deploy', 'b');
    const follower = folder.cli.start(['run', 'later', 'a', '--follow']);
    let said = '';
    follower.child.stderr.on('data', (bytes: Buffer) => (said += bytes.toString()));
    await until(() => said.includes('Waiting for the effects'));
    folder.receiver.release();
    expect((await follower.ended).code).toBe(0);
    expect(await folder.cli.json(['why', other])).toMatchObject({ status: 'Wait', steps: [{ status: 'Success' }] });
  });

  it('exits with 1 and starts nothing when the start is refused', async () => {
    const { code, stderr } = await folder.cli.run(['run', 'deplyo', 'a', '--follow']);
    expect([code, stderr, folder.paths()]).toEqual([1, expect.stringContaining('deploy'), []]);
  });
});
