import {
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
  createMcpHandler,
  isLegacyRequest,
} from '@modelcontextprotocol/server';
import type { AuthInfo, McpHttpHandler } from '@modelcontextprotocol/server';
import { All, Controller, Inject, Req, Res } from '@nestjs/common';
import type { OnModuleDestroy } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Instance } from '#instance/instance';
import { isObject } from '#operations/json';
import { createMcpServer } from '#operations/mcp-server';
import { API_PREFIX } from '#operations/openapi';
import type { Toolbox } from '#operations/toolbox';
import { Gate } from './gate.js';
import { parseBody } from './rest.controller.js';

function rpcError(code: number, message: string): object {
  return { jsonrpc: '2.0', id: null, error: { code, message } };
}

/** The request as the SDK wants it. Bare curl sends neither of the two headers that it insists on. */
function toWebRequest({ headers }: FastifyRequest): Request {
  const own = Object.entries(headers).flatMap(([name, value]): [string, string][] =>
    name.startsWith('mcp-') ? [[name, String(value)]] : [],
  );
  return new Request('http://runlens/', {
    method: 'POST',
    headers: [...own, ['accept', 'application/json, text/event-stream'], ['content-type', 'application/json']],
  });
}

/** A tool call before 2026-07-28 with nothing in it for the SDK to act on, which would only add a millisecond to it. */
function plainCallOf(
  { headers }: FastifyRequest,
  message: unknown,
): { id: unknown; name: string; args: unknown } | undefined {
  if (!isObject(message) || !isObject(message.params)) return undefined;
  const { jsonrpc, id, method, params: _params, ...others } = message;
  const { name, arguments: args = {}, ...more } = message.params;
  const version = headers['mcp-protocol-version'];
  const isPlain =
    jsonrpc === '2.0' &&
    method === 'tools/call' &&
    (typeof id === 'string' || Number.isSafeInteger(id)) &&
    Object.keys({ ...others, ...more }).length === 0 &&
    (version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(String(version)));
  return isPlain && typeof name === 'string' && isObject(args) ? { id, name, args } : undefined;
}

/** MCP over HTTP. It keeps no sessions: every request stands alone and is answered as plain JSON. */
@Controller(`${API_PREFIX}/mcp`)
export class McpController implements OnModuleDestroy {
  private readonly modern: McpHttpHandler = createMcpHandler(
    ({ authInfo }) => createMcpServer(authInfo?.extra?.toolbox as Toolbox),
    {
      legacy: 'reject',
    },
  );

  constructor(
    @Inject(Instance) private readonly instance: Instance,
    @Inject(Gate) private readonly gate: Gate,
  ) {}

  @All()
  async handle(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    if (request.method !== 'POST') return reply.code(405).header('allow', 'POST').send(rpcError(-32000, 'Use POST.'));
    const parsedBody = parseBody(request.body);
    if (parsedBody === undefined)
      return reply.code(400).send(rpcError(-32700, 'Parse error: the body is not valid JSON.'));

    const caller = this.gate.callerOf(request, Array.isArray(parsedBody) ? parsedBody.length : 1);
    const toolbox = this.instance.registry.toolboxOf(caller);
    const plain = plainCallOf(request, parsedBody);
    if (plain) return reply.send({ jsonrpc: '2.0', id: plain.id, result: await toolbox.call(plain.name, plain.args) });
    const web = toWebRequest(request);
    const authInfo: AuthInfo = { token: '', clientId: caller.user, scopes: [], extra: { toolbox } };
    const response = (await isLegacyRequest(web, parsedBody))
      ? await this.legacy(web, parsedBody, toolbox)
      : await this.modern.fetch(web, { parsedBody, authInfo });
    if (response.headers.get('content-type') !== 'application/json') return reply.send(response);
    return reply
      .code(response.status)
      .type('application/json')
      .send(await response.text());
  }

  async onModuleDestroy(): Promise<void> {
    await this.modern.close();
  }

  /** The SDK's own handler would answer revisions before 2026-07-28 as an event stream. */
  private async legacy(request: Request, parsedBody: unknown, toolbox: Toolbox): Promise<Response> {
    const server = createMcpServer(toolbox);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: undefined,
      enableJsonResponse: true,
    });
    await server.connect(transport);
    return transport.handleRequest(request, { parsedBody }).finally(() => server.close());
  }
}
