import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { failedRun, ndjson, rpc } from '../support/http.js';
import { responseOf } from '../support/mcp-clients.js';
import { proxyTo } from '../support/proxy.js';
import type { Passing } from '../support/proxy.js';
import { BIN, Cli, environment } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const READ = { name: 'list_process_runs', arguments: {} };
const write = (run: string) => ({ name: 'report_run_events', arguments: { body: ndjson(failedRun(run)) } });
const errorOf = (result: any) => JSON.parse(result.content[0].text).body.error;

async function withBridge({ url, token }: { url: string; token: string }, work: (client: Client) => Promise<void>) {
  const client = new Client({ name: 'e2e', version: '1' });
  const args = [BIN, 'mcp', '--url', url, '--allow-write'];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: environment({ RUNLENS_TOKEN: token }) }),
  );
  await work(client).finally(() => client.close());
}

describe('runlens mcp --url, when the server restarts', () => {
  it.each(['SIGTERM', 'SIGKILL'] as const)('holds reads over a %s, refuses a write, and carries on', async (signal) => {
    const cli = new Cli();
    const server = await cli.serve();
    await withBridge(server, async (client) => {
      await client.listTools();
      responseOf(await client.callTool(write('before')));
      await server.stop(signal);

      const [read, list] = [client.callTool(READ), client.listTools()];
      expect(errorOf(await client.callTool(write('during'))).code).toBe('UNREACHABLE');
      await cli.serve(['--port', new URL(server.url).port]);
      expect(responseOf(await read).total).toBe(1);
      expect((await list).tools).toContainEqual(expect.objectContaining({ name: READ.name }));

      responseOf(await client.callTool(write('after')));
      expect(responseOf(await client.callTool(READ)).total).toBe(2);
    });
  });

  it('starts while the server is down, gives up on a read after a while, and still carries on', async () => {
    const cli = new Cli();
    const server = await cli.serve();
    await server.stop();
    await withBridge(server, async (client) => {
      expect(errorOf(await client.callTool(READ))).toMatchObject({ code: 'UNREACHABLE', hint: expect.any(String) });
      const read = client.callTool(READ);
      await sleep(300);
      await cli.serve(['--port', new URL(server.url).port]);
      expect(responseOf(await read).total).toBe(0);
    });
  });
});

describe('runlens mcp --url, when an answer is lost', () => {
  let server: Server;
  beforeAll(async () => {
    server = await new Cli().serve();
  });

  /** Lets the first call reach the server, and then answers it in its own way. */
  async function losing(lose: (passing: Passing) => unknown) {
    const calls: string[] = [];
    const url = await proxyTo(server.url, async (passing) => {
      if (passing.message.method !== 'tools/call' || calls.push(passing.message.params.name) > 1) return;
      await passing.ask();
      lose(passing);
    });
    return { url, token: server.token, calls };
  }

  describe.each<[string, (passing: Passing) => unknown]>([
    ['a cut connection', ({ response }) => response.destroy()],
    ['half an answer', ({ response }) => response.writeHead(200, { 'content-length': 99 }).end('{"result":')],
    ["a proxy's 502", ({ response }) => response.writeHead(502).end('Bad Gateway')],
  ])('to %s', (name, lose) => {
    it('sends a read again', async () => {
      const proxy = await losing(lose);
      await withBridge(proxy, async (client) => void responseOf(await client.callTool(READ)));
      expect(proxy.calls).toEqual([READ.name, READ.name]);
    });

    it('sends a write once, and says that it may have taken effect', async () => {
      const proxy = await losing(lose);
      const { total } = responseOf((await rpc(server, 'tools/call', READ)).json.result);
      await withBridge(proxy, async (client) => {
        const error = errorOf(await client.callTool(write(name)));
        expect(error).toMatchObject({ code: 'INTERRUPTED', hint: expect.stringContaining('took effect') });
        expect(responseOf(await client.callTool(READ)).total).toBe(total + 1);
      });
      expect(proxy.calls).toEqual(['report_run_events', READ.name]);
    });
  });

  it("passes on the server's own refusal at once", async () => {
    const error = { code: 'RATE_LIMITED', message: 'Too many calls.', hint: 'Wait 1 s.' };
    const proxy = await losing(({ response }) => response.writeHead(429).end(JSON.stringify({ error })));
    await withBridge(proxy, async (client) => expect(errorOf(await client.callTool(READ))).toEqual(error));
    expect(proxy.calls).toEqual([READ.name]);
  });
});
