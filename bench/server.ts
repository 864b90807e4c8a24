import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json, text as textOf } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

export const RUNLENS = join(import.meta.dirname, '../../bin/runlens.js');

export interface Server {
  url: string;
  /** Where it was started with `--grpc-port`. */
  grpcAddress: string | undefined;
  adminToken: string;
  residentMb(): number;
  /** The `response` of a REST call. A body that is text is sent as it is. */
  rest<Answer>(path: string, body?: unknown, token?: string): Promise<Answer>;
  stop(): Promise<void>;
}

export function restTo({ url, adminToken }: Pick<Server, 'url' | 'adminToken'>): Server['rest'] {
  return async <Answer>(path: string, body?: unknown, token = adminToken): Promise<Answer> => {
    // The client shares two cores with the server, and fetch would take more of them than the server does.
    const outgoing = request(`${url}/api/v2${path}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${token}` },
    });
    outgoing.end(typeof body === 'string' ? body : JSON.stringify(body));
    const [reply] = (await once(outgoing, 'response')) as [IncomingMessage];
    if (!reply.headers['content-type']?.startsWith('application/json')) return (await textOf(reply)) as Answer;
    const { response, error } = (await json(reply)) as { response: Answer; error: unknown };
    if (error) throw new Error(JSON.stringify(error));
    return response;
  };
}

export async function startServer(folder: string, flags: string[] = [], env: object = {}): Promise<Server> {
  const child = spawn(process.execPath, [RUNLENS, 'serve', '--port', '0', '--data', folder, ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...process.env, RUNLENS_LOG_LEVEL: 'warn', ...env },
  });
  const lines: string[] = [];
  for await (const line of createInterface(child.stdout)) if (lines.push(line) === 2) break;
  const url = lines[0]!.replace('listening on ', '');
  const adminToken = flags.includes('worker') ? '' : readFileSync(join(folder, 'admin.token'), 'utf8').trim();
  return {
    url,
    grpcAddress: /^gRPC on (\S+)/.exec(lines[1]!)?.[1],
    adminToken,
    residentMb: () => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(child.pid)])) / 1024,
    rest: restTo({ url, adminToken }),
    async stop() {
      if (child.kill()) await once(child, 'exit');
    },
  };
}

export async function connectMcp({ url }: Server, token: string): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/api/v2/mcp`), { requestInit }));
  return client;
}

export async function connectStdio(folder: string, user: string): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  const args = [RUNLENS, 'mcp', '--data', folder, '--as', user];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  return client;
}

export async function callTool<Answer>(client: Client, name: string, args: Record<string, unknown>): Promise<Answer> {
  const { content, isError } = await client.callTool({ name, arguments: args });
  const { text } = content[0] as { text: string };
  if (isError) throw new Error(text);
  const answer = JSON.parse(text) as Answer & { body?: { response: Answer } };
  return answer.body?.response ?? answer;
}
