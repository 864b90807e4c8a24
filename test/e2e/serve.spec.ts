import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { failedRun, ndjson, rest, send } from '../support/http.js';
import { Cli, folderWith, newFolder, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const newKey = () => ({ env: { RUNLENS_ENCRYPTION_KEY: randomBytes(32).toString('base64') } });
const list = (server: Server, body: object) => rest(server, 'POST /process-runs/query', body);

describe('runlens serve', () => {
  it('says how to connect, keeps its files private, logs JSON, and keeps its token over a restart', async () => {
    const cli = new Cli(join(newFolder(), 'new'));
    const server = await cli.serve([], { env: { RUNLENS_LOG_LEVEL: 'debug' } });
    await rest(server, 'GET /me');
    const files = readdirSync(cli.data).filter((name) => statSync(join(cli.data, name)).isFile());
    expect(files).toContain('admin.token');
    expect(files.filter((name) => (statSync(join(cli.data, name)).mode & 0o777) !== 0o600)).toEqual([]);

    const { code, stdout, stderr } = await server.stop();
    expect(code).toBe(0);
    expect(stdout).toMatch(/^listening on http:\/\/127\.0\.0\.1:[1-9]\d*\n/);
    const [stdio, http] = stdout.match(/\{"mcpServers".*/g)!.map((line) => JSON.parse(line).mcpServers.runlens);
    expect(stdio.args.slice(1)).toEqual(['mcp', '--data', cli.data]);
    expect(http.url).toBe(`${server.url}/api/v2/mcp`);
    const logs = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(logs).toContainEqual(expect.objectContaining({ level: 'debug', route: '/api/v2/me', status: 200 }));
    expect(stdout + stderr).not.toContain(server.token);
    expect((await cli.serve()).token).toBe(server.token);
  });

  it('finishes a request that is under way at SIGTERM', async () => {
    const cli = new Cli();
    const server = await cli.serve();
    const headers = { authorization: `Bearer ${server.token}`, expect: '100-continue' };
    const upload = request(`${server.url}/api/v2/run-events`, { method: 'POST', headers, agent: false });
    await once(upload, 'continue');
    const stopped = server.stop();
    await until(() =>
      send(server, 'GET /readyz').then(
        ({ status }) => status !== 200,
        () => true,
      ),
    );
    const [response] = await once(upload.end(ndjson(failedRun('late'))), 'response');
    expect(response.resume().statusCode).toBe(200);
    expect((await stopped).code).toBe(0);
    expect((await cli.json(['why', 'late'])).status).toBe('Failed');
  });

  it.each<[string[], Record<string, string>, number, string]>([
    [['--port', '70000'], {}, 2, '--port'],
    [[], { RUNLENS_PORT: 'http' }, 2, 'RUNLENS_PORT'],
    [['--port', '0', '--public-url', 'runs.example.test'], {}, 2, '--public-url'],
    [['--port', '0'], { RUNLENS_LOG_LEVEL: 'loud' }, 2, 'RUNLENS_LOG_LEVEL'],
    [['--port', '0'], { RUNLENS_ENCRYPTION_KEY: 'c2hvcnQ=' }, 1, '32 bytes'],
  ])('refuses %j with %j, exits with %d and names %s', async (args, env, code, name) => {
    const stderr = expect.stringContaining(name);
    expect(await new Cli().run(['serve', ...args], { env })).toMatchObject({ code, stdout: '', stderr });
  });

  it('refuses a data folder that is a file', async () => {
    const { code, stderr } = await new Cli(join(folderWith({ file: '' }), 'file')).run(['serve', '--port', '0']);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^runlens: .*file/)]);
  });

  it('refuses a folder or a port that another server has, and leaves that server running', async () => {
    const cli = new Cli();
    const server = await cli.serve();
    const [sameFolder, samePort] = await Promise.all([
      cli.run(['serve', '--port', '0']),
      new Cli().run(['serve', '--port', new URL(server.url).port]),
    ]);
    expect(sameFolder).toMatchObject({ code: 1, stderr: expect.stringContaining('A server already has') });
    expect(samePort).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });
    expect((await list(server, {})).total).toBe(0);
  });

  it('refuses a wrong or missing encryption key, and still opens with the right one', async () => {
    const [cli, key] = [new Cli(), newKey()];
    await cli.text(['import', '-'], { ...key, input: ndjson(failedRun('sealed')) });
    const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
    expect(await cli.run(['serve', '--port', '0'], newKey())).toMatchObject(refusal('is not the key'));
    expect(await cli.run(['serve', '--port', '0'])).toMatchObject(refusal('key is missing'));
    expect(existsSync(join(cli.data, 'encryption.key'))).toBe(false);
    expect((await cli.json(['runs'], key)).total).toBe(1);
  });

  it('keeps the demo apart from real data, and starts it again without doubling it', async () => {
    const cli = new Cli();
    await cli.text(['import', '-'], { input: ndjson(failedRun('real')) });
    const yesterday = {
      since: new Date(Date.now() - 2 * 86_400_000).toISOString(),
      until: new Date(Date.now() - 86_400_000).toISOString(),
    };
    const first = await cli.serve(['--demo']);
    const before = await list(first, yesterday);
    expect(before.total).toBeGreaterThan(20);
    expect((await list(first, { groupBy: 'source' })).groups.map(({ key }: any) => key)).toEqual(['demo', 'runlens']);
    await until(
      async () =>
        (await list(first, { process: 'release', status: ['Completed', 'Failed', 'Wait'], groupBy: 'status' }))
          .total === 3,
    );
    const [{ uuid }] = (await list(first, { condition: 'awaitingApproval' })).items;
    await new Cli(`${cli.data}/demo`).text(['--as', 'approver', 'decide', uuid, 'approve']);
    expect((await cli.json(['runs'])).total).toBe(1);
    expect((await first.stop()).stdout).toContain('DEMO');
    const second = await cli.serve(['--demo']);
    const after = await list(second, yesterday);
    expect((await list(second, { process: 'release' })).total).toBe(3);
    expect([after.total, after.items]).toEqual([before.total, before.items]);
  });
});
