import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Server as OldServer } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { Server, createMcpHandler } from '@modelcontextprotocol/server';

async function listen(path: string, handle: (request: IncomingMessage, response: ServerResponse) => Promise<unknown>) {
  const server = createServer((request, response) => void handle(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** It answers with what it was sent, except on the paths in `routes`. */
export async function httpService() {
  const seen: any[] = [];
  const routes: Record<string, (response: ServerResponse, request: any) => unknown> = {};
  const server = await listen('/api', async (request, response) => {
    const { method, url = '', headers } = request;
    const own = { method, url, headers, body: JSON.parse((await text(request)) || 'null') };
    seen.push(own);
    if (routes[url]) return routes[url](response, own);
    return response.setHeader('content-type', 'application/json').end(JSON.stringify(own));
  });
  return { ...server, seen, routes };
}

/** An MCP server on the official SDK, or on its version 1 with a session, that lists two tools to a page. */
export async function upstreamServer(version: 1 | 2 = 2) {
  const state = {
    tools: [
      {
        name: 'searchPages',
        description: 'Find pages.',
        inputSchema: {
          type: 'object',
          properties: { words: { type: 'string', pattern: '^[a-z ]+$' } },
          required: ['words'],
        },
        annotations: { readOnlyHint: true },
      },
      { name: 'delete-page', description: 'Delete one.', inputSchema: { type: 'object' } },
      { name: 'ping', inputSchema: { type: 'object' } },
    ] as any[],
    calls: [] as any[],
    authorization: undefined as string | undefined,
    answer: (call: any): any => ({ content: [{ type: 'text', text: `Did ${call.name} with ${call.authorization}` }] }),
  };
  const list = ({ params }: any) => {
    const at = Number(params?.cursor ?? 0);
    return { tools: state.tools.slice(at, at + 2), ...(at + 2 < state.tools.length && { nextCursor: String(at + 2) }) };
  };
  const call = ({ params }: any) => {
    state.calls.push({ name: params.name, arguments: params.arguments, authorization: state.authorization });
    return state.answer(state.calls.at(-1));
  };
  const about = [{ name: 'wiki', version: '1.0.0' }, { capabilities: { tools: {} } }] as const;
  const modern = createMcpHandler(() => {
    const server = new Server(...about);
    server.setRequestHandler('tools/list', list);
    server.setRequestHandler('tools/call', call);
    return server;
  });
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const newSession = async () => {
    const server = new OldServer(...about);
    server.setRequestHandler(ListToolsRequestSchema, list);
    server.setRequestHandler(CallToolRequestSchema, call);
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await server.connect(transport);
    return transport;
  };
  const server = await listen('/mcp', async (request, response) => {
    const { method, headers } = request;
    state.authorization = headers.authorization;
    if (version === 1)
      return (sessions.get(headers['mcp-session-id']) ?? (await newSession())).handleRequest(request, response);
    const body = (await text(request)) || undefined;
    const reply = await modern.fetch(new Request(server.url, { method, headers: headers as any, body }));
    return response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  return Object.assign(state, server, { sessions });
}

export const PEOPLE = [
  { kind: 'Resource', slug: 'services' },
  { kind: 'Entity', resource: 'services', slug: 'api' },
  ...['olga', 'scoped', 'vera'].map((slug) => ({ kind: 'User', slug })),
  { kind: 'RoleBinding', slug: 'olga', role: 'operator', user: 'olga' },
  { kind: 'RoleBinding', slug: 'scoped', role: 'operator', user: 'scoped', scope: 'services/api' },
  { kind: 'RoleBinding', slug: 'vera', role: 'viewer', user: 'vera' },
];

export const TICKET_TOOLS = [
  {
    name: 'get_ticket',
    description: 'One ticket.',
    service: 'tickets',
    path: '/tickets/{id}',
    query: { view: 'full' },
    inputSchema: {
      type: 'object',
      properties: { id: { type: 'string' }, view: { type: 'string' }, lang: { type: 'string' } },
      required: ['id'],
    },
  },
  {
    name: 'open_ticket',
    description: 'Open a ticket.',
    service: 'tickets',
    method: 'POST',
    path: '/tickets',
    body: { fields: { title: 'Runlens: {title}', labels: '{labels}' } },
    inputSchema: {
      type: 'object',
      properties: {
        title: { type: 'string', maxLength: 40 },
        labels: { $ref: '#/$defs/words' },
        pin: { type: 'string', writeOnly: true },
      },
      required: ['title'],
      $defs: { words: { type: 'array', items: { type: ['string', 'null'] } } },
    },
  },
];
