import { beforeAll, describe, expect, it } from '@jest/globals';
import { failedRun, ndjson, rest, rpc } from '../support/http.js';
import { HTTP_CLIENTS, STDIO_CLIENTS, responseOf } from '../support/mcp-clients.js';
import type { McpClient } from '../support/mcp-clients.js';
import { Cli, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';
import { deepSeekHarness, inspector } from './foreign.js';

const cli = new Cli();
let server: Server;
let expected: string[];

beforeAll(async () => {
  const asAdmin = await cli.serve();
  await rest(asAdmin, 'POST /run-events', ndjson(failedRun('r1')));
  const token = await cli.text(['token', 'create', '--user', 'admin', '--collection', 'diagnose,explore']);
  server = { ...asAdmin, token: token.trim() };
  expected = namesOf((await rpc(server, 'tools/list')).json.result);
});

const namesOf = ({ tools }: { tools: { name: string }[] }) => tools.map(({ name }) => name).toSorted();

const TRANSPORTS = {
  stdio: { official: STDIO_CLIENTS, target: () => cli.data, flags: () => ['--data', cli.data] },
  HTTP: { official: HTTP_CLIENTS, target: () => server, flags: () => ['--url', server.url] },
};

describe.each(Object.entries(TRANSPORTS))('over %s', (_transport, { official, target, flags }) => {
  const printed = async (client: string) => (await runlens(['connect', client, ...flags()])).stdout;

  it.each<[string, () => Promise<McpClient>]>([
    ...Object.entries(official).map(([name, open]): [string, () => Promise<McpClient>] => [name, () => open(target())]),
    ['the Inspector in legacy mode', async () => inspector(await printed('claude-code'), server.token, 'legacy')],
    ['the Inspector at 2026-07-28', async () => inspector(await printed('claude-code'), server.token, 'modern')],
    ['DeepSeek Harness', async () => deepSeekHarness(await printed('deepseek-harness'), server.token)],
  ])('%s lists every tool, learns why a run failed, and is shown how to mend a bad call', async (_name, open) => {
    const client = await open();
    const call = (name: string, args: Record<string, unknown>) => client.callTool({ name, arguments: args });
    try {
      expect(namesOf(await client.listTools())).toEqual(expected);
      const { items } = responseOf(await call('list_process_runs', { body: { status: 'Failed' } }));
      const { failureReason } = responseOf(await call('get_process_run', { run_uuid: items[0].uuid }));
      expect(failureReason.message).toBe('ERROR: relation "orders" does not exist');
      expect(await call('list_process_runs', { body: { staus: 'Failed' } })).toMatchObject({
        isError: true,
        content: [{ type: 'text', text: expect.stringMatching(/staus.*"hint":.*status/) }],
      });
    } finally {
      await client.close();
    }
  });
});
