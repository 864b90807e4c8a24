import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { failedRun, rest } from '../support/http.js';
import { Cli, newFolder, runlens, until } from '../support/runlens.js';
import { stdioSession } from '../support/stdio-session.js';

const WAITS_FOR_INPUT = [
  'exec',
  '--process',
  'build',
  '--',
  'sh',
  '-c',
  'echo ready; read x; echo "Error: $x"; exit 4',
];

describe('one data folder', () => {
  it.each(['exits', 'is killed'])(
    'serves two stdio clients and an exec, and goes on when its owner %s',
    async (how) => {
      const cli = new Cli();
      const owner = stdioSession(cli);
      expect(await owner.countRuns()).toBe(0);
      const other = stdioSession(cli);
      const exec = cli.start(WAITS_FOR_INPUT);
      await until(async () => (await other.countRuns()) === 1);
      expect(await owner.countRuns()).toBe(1);

      await (how === 'exits' ? owner.leave() : owner.stop('SIGKILL'));
      expect(await other.countRuns()).toBe(1);
      exec.child.stdin.end('no space left\n');
      expect(await exec.ended).toMatchObject({ code: 4, stderr: '' });
      expect((await cli.json(['why'])).failureReason.logTail).toEqual(['ready', 'Error: no space left']);
      expect(await other.leave()).toMatchObject({ code: 0, stderr: '' });
    },
  );

  it('passes from a stdio client to a server, and back when the server stops', async () => {
    const cli = new Cli();
    const client = stdioSession(cli);
    expect(await client.countRuns()).toBe(0);
    let starting = true;
    const asking = (async () => {
      while (starting) expect(await client.countRuns()).toBe(0);
    })();
    const server = await cli.serve();
    starting = false;
    await asking;
    await rest(server, 'POST /run-events', failedRun('served'));
    expect(await client.countRuns()).toBe(1);
    await server.stop();
    expect(await client.countRuns()).toBe(1);
  });

  it('is made once when many commands start together, and each takes effect once', async () => {
    const cli = new Cli(join(newFolder(), 'new'));
    const times = (count: number, args: string[]) => Array.from({ length: count }, () => cli.run(args));
    const results = await Promise.all([
      ...times(10, ['token', 'create', '--user', 'admin']),
      ...times(4, ['exec', '--process', 'noop', '--', 'true']),
    ]);
    expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(results.map(() => [0, '']));
    expect((await cli.json(['token', 'list'])).total).toBe(10);
    expect((await cli.json(['runs', '--status', 'Completed'])).total).toBe(4);
  });

  it('may have a path that is too long for a socket', async () => {
    const cli = new Cli(join(newFolder(), 'длинный путь '.repeat(8), 'x'.repeat(120)));
    const owner = stdioSession(cli);
    expect(await owner.countRuns()).toBe(0);
    expect(await cli.run(['exec', '--process', 'noop', '--', 'true'])).toMatchObject({ code: 0, stderr: '' });
    expect(await owner.countRuns()).toBe(1);
  });
});

describe('runlens mcp', () => {
  const report = { body: failedRun('written') };

  it('is read-only', async () => {
    const client = stdioSession(new Cli());
    expect(await client.tools()).not.toContain('report_run_events');
    const { isError, content } = await client.call('report_run_events', report);
    expect([isError, content[0].text]).toEqual([true, expect.stringContaining('--allow-write')]);
    expect(await client.countRuns()).toBe(0);
  });

  it('operates with --allow-write, but never administers', async () => {
    const client = stdioSession(new Cli(), '--allow-write');
    await client.call('report_run_events', report);
    expect(await client.countRuns()).toBe(1);
    expect(await client.tools()).not.toContain('create_token');
    expect((await client.call('create_token', { body: { user: 'admin' } })).isError).toBe(true);
  });

  it('stays read-only in front of a server', async () => {
    const { url, token } = await new Cli().serve();
    const input = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'report_run_events', arguments: report },
    });
    const { stdout } = await runlens(['mcp', '--url', url, '--token', token], { input });
    expect(JSON.parse(stdout).result.isError).toBe(true);
  });

  it('answers every line of its input before it ends, and prints nothing else', async () => {
    const hello = { protocolVersion: '2024-11-05', capabilities: {}, clientInfo: { name: 'e2e', version: '1' } };
    const requests = [
      { id: 1, method: 'initialize', params: hello },
      { method: 'notifications/initialized' },
      { id: 2, method: 'tools/call', params: { name: 'describe_me' } },
      { id: 3, method: 'runs/fly' },
    ].map((message) => JSON.stringify({ jsonrpc: '2.0', ...message }));
    const { code, stdout } = await new Cli().run(['mcp'], { input: [...requests, '{oops', '{"id":4}'].join('\r\n') });
    const answers = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(code).toBe(0);
    expect(answers.map(({ id, error }) => `${id} ${error?.code ?? 'ok'}`).toSorted()).toEqual([
      '1 ok',
      '2 ok',
      '3 -32601',
      '4 -32600',
      'null -32700',
    ]);
  });
});
