import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as HttpV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { BIN, environment, run, stores } from './runlens.js';
import type { Server } from './runlens.js';

export interface McpClient {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(params: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
  close(): Promise<void>;
}

const INFO = { name: 'e2e', version: '1.0.0' };
const MODERN = { versionNegotiation: { mode: { pin: '2026-07-28' } } };

const endpoint = ({ url }: Server) => new URL(`${url}/api/v2/mcp`);
const bearer = ({ token }: Server) => ({ requestInit: { headers: { authorization: `Bearer ${token}` } } });
const command = (data: string) => ({
  command: process.execPath,
  args: [BIN, 'mcp', '--data', data],
  env: environment(stores.settingsOf(data)),
});

async function connected<Transport>(
  client: McpClient & { connect(transport: Transport): Promise<void> },
  transport: Transport,
): Promise<McpClient> {
  await client.connect(transport);
  return client;
}

function curl(server: Server): McpClient {
  const ask = async (method: string, params?: object) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
    const headers = ['-H', 'Accept:', '-H', `Authorization: Bearer ${server.token}`];
    return JSON.parse((await run('curl', ['-sS', ...headers, '-d', body, endpoint(server).href])).stdout).result;
  };
  return { listTools: () => ask('tools/list'), callTool: (params) => ask('tools/call', params), close: async () => {} };
}

export const HTTP_CLIENTS: Record<string, (server: Server) => Promise<McpClient>> = {
  'client 2.x in legacy mode': (server) =>
    connected(new Client(INFO), new StreamableHTTPClientTransport(endpoint(server), bearer(server))),
  'client 2.x at 2026-07-28': (server) =>
    connected(new Client(INFO, MODERN), new StreamableHTTPClientTransport(endpoint(server), bearer(server))),
  'sdk 1.x': (server) => connected(new ClientV1(INFO), new HttpV1(endpoint(server), bearer(server))),
  'bare curl': async (server) => curl(server),
};

export const STDIO_CLIENTS: Record<string, (data: string) => Promise<McpClient>> = {
  'client 2.x in legacy mode': (data) => connected(new Client(INFO), new StdioClientTransport(command(data))),
  'client 2.x at 2026-07-28': (data) => connected(new Client(INFO, MODERN), new StdioClientTransport(command(data))),
  'sdk 1.x': (data) => connected(new ClientV1(INFO), new StdioV1(command(data))),
};

/** The response inside a tool's envelope. A refusal is thrown. */
export function responseOf(result: any): any {
  if (result.isError) throw new Error(result.content[0].text);
  return JSON.parse(result.content[0].text).body.response;
}

/** What an agent does: finds the tools, lists the failed runs, and asks why each failed. Gives reasons by source. */
export async function failuresSeenBy(client: McpClient): Promise<Record<string, any>> {
  const call = async (name: string, args: Record<string, unknown>) => {
    if (!tools.some((tool) => tool.name === name)) throw new Error(`${name} is not listed.`);
    return responseOf(await client.callTool({ name, arguments: args }));
  };
  const { tools } = await client.listTools();
  try {
    const reasons: Record<string, any> = {};
    for (const { uuid, source } of (await call('list_process_runs', { body: { status: 'Failed' } })).items)
      reasons[source] = (await call('get_process_run', { run_uuid: uuid })).failureReason;
    return reasons;
  } finally {
    await client.close();
  }
}
