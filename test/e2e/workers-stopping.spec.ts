import { connect } from 'node:net';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { rest } from '../support/http.js';
import { BIN, launch, until } from '../support/runlens.js';
import type { Started } from '../support/runlens.js';
import { folderWithWork } from '../support/workers.js';
import type { Folder } from '../support/workers.js';

let folder: Folder;
beforeEach(async () => {
  folder = await folderWithWork();
  const elements = [{ id: 'sleep', type: 'timer', delay: '1h' }];
  const input = JSON.stringify({ kind: 'Process', slug: 'idle', resources: ['services'], elements });
  await folder.cli.text(['apply', '-f', '-'], { input });
});

/** Well under the 10 seconds that a worker gives effects, and a server its connections. */
const PROMPT_MS = 7000;
const LONG = { timeoutSeconds: 45, until: 'end' };

async function stopsPromptly(command: Started) {
  const asked = performance.now();
  const { code } = await command.stop();
  return { code, prompt: performance.now() - asked < PROMPT_MS };
}

const WORKERS: [string, () => Promise<Started>, number][] = [
  ['serve', () => folder.cli.serve(), 0],
  ['mcp --allow-write', () => folder.mcp('--allow-write'), 0],
  ['run --follow', async () => folder.cli.start(['run', 'idle', 'c', '--follow']), 1],
];

describe.each(WORKERS)('%s, on SIGTERM,', (_, begin, code) => {
  it('lets the effect under way finish, starts no other, and exits', async () => {
    const run = await folder.start('deploy');
    folder.receiver.hold();
    const worker = await begin();
    await folder.arrived('/a/first');
    worker.child.kill('SIGTERM');
    // A start is told when no worker will take it up.
    await until(async () => {
      const { instanceUUID, hints } = await folder.cli.json(['run', 'idle', 'b']);
      if (hints?.length) return true;
      await folder.cli.text(['control', instanceUUID, 'stop']);
      return false;
    });
    folder.receiver.release();
    expect((await worker.ended).code).toBe(code);
    expect(await folder.cli.json(['why', run])).toMatchObject({
      steps: [{ status: 'Success' }],
      waitingOn: [{ kind: 'worker' }],
    });
    expect(folder.paths()).toEqual(['/a/first']);
  });

  it("exits promptly although a timer is set and another command's wait is open", async () => {
    const run = await folder.start('later');
    const worker = await begin();
    await folder.arrived('/a/second');
    await folder.outcome(run);
    const reader = await folder.mcp();
    const wait = reader.call('wait_process_run', { run_uuid: await folder.start('idle', 'b'), ...LONG });
    await reader.countRuns();
    expect(await stopsPromptly(worker)).toEqual({ code, prompt: true });
    expect(await wait).toMatchObject({ status: 'Wait', timedOut: true });
  });
});

describe('a command that is asked to stop', () => {
  it('cuts off an effect that takes too long, and leaves its step in doubt', async () => {
    const worker = await folder.mcp('--allow-write');
    folder.receiver.hold();
    const run = await folder.start('deploy');
    await folder.arrived('/a/first');
    expect(await worker.stop()).toMatchObject({ code: 0, stderr: '' });
    expect((await folder.cli.json(['why', run])).conditions).toEqual(['inDoubt']);
  });

  it('as a server answers a wait on a kept-alive connection, and exits promptly', async () => {
    const server = await folder.cli.serve();
    const run = await folder.start('idle');
    const { host, hostname, port } = new URL(server.url);
    const socket = connect(Number(port), hostname);
    let answer = '';
    socket.on('data', (bytes) => (answer += bytes.toString()));
    const request = `GET /api/v2/process-runs/${run}/wait HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${server.token}\r\n\r\n`;
    await new Promise((resolve) => socket.write(request, resolve));
    await rest(server, `GET /process-runs/${run}`);
    expect(await stopsPromptly(server)).toEqual({ code: 0, prompt: true });
    await until(() => socket.destroyed);
    expect(answer).toContain('"timedOut":true');
  });

  it.each(['has the folder', 'is the client of a server'])(
    'as an MCP server that %s exits promptly with a wait of its own open',
    async (how) => {
      if (how !== 'has the folder') await folder.cli.serve();
      const worker = await folder.mcp('--allow-write');
      worker.call('wait_process_run', { run_uuid: await folder.start('idle'), ...LONG }).catch(() => undefined);
      await worker.countRuns();
      expect(await stopsPromptly(worker)).toEqual({ code: 0, prompt: true });
    },
  );

  it('as the follower of a server exits promptly, and leaves the run going', async () => {
    const { url, token } = await folder.cli.serve();
    const follower = launch(process.execPath, [BIN, 'run', 'idle', 'a', '--follow', '--url', url, '--token', token]);
    const [, run] = await follower.printed(/^Run (\S+)[^]*waits until/);
    expect(await stopsPromptly(follower)).toEqual({ code: 1, prompt: true });
    expect((await folder.cli.json(['why', run!])).status).toBe('Wait');
  });
});
