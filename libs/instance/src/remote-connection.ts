import { setMaxListeners } from 'node:events';
import { Refusal, messageOf } from '#operations/refusal';
import { COLLECTIONS_HEADER } from '#operations/toolbox';
import type { Outcome, Tool, ToolResult, Toolbox } from '#operations/toolbox';
import type { Credentials } from './credentials.js';
import { post } from './post.js';

const TIMEOUT_MS = 300_000;

export interface Connection extends Toolbox {
  /** `patienceMs` is how long effects that this process has under way may take to finish. */
  close(patienceMs?: number): Promise<void>;
}

type Answer = Partial<Outcome['body']> & { result?: unknown };

function parse(text: string): Answer {
  try {
    return (JSON.parse(text) as Answer | null) ?? {};
  } catch {
    return {};
  }
}

/** The tools of a server, through its MCP endpoint. Each call stands alone, so the server may restart between two. */
export function remoteConnection(address: string, { token, collections }: Credentials): Connection {
  const url = new URL(address);
  url.pathname = url.pathname.replace(/(?:\/api\/v2(?:\/mcp)?)?\/?$/, '/api/v2/mcp');
  const headers = {
    'content-type': 'application/json',
    ...(token && { authorization: `Bearer ${token}` }),
    ...(collections && { [COLLECTIONS_HEADER]: collections.join() }),
  };

  const hangUp = new AbortController();
  setMaxListeners(0, hangUp.signal);

  async function send(method: string, params: unknown): Promise<unknown> {
    const hint = 'Check --url, and that runlens serve is running there.';
    const reply = await post(url, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {
      headers,
      timeout: TIMEOUT_MS,
      signal: hangUp.signal,
    }).catch((error: unknown) => {
      throw new Refusal(503, 'UNREACHABLE', `Cannot reach ${url.origin}: ${messageOf(error) || String(error)}.`, hint);
    });
    const { result, error } = parse(reply.text);
    if (result !== undefined) return result;
    if (error?.hint) throw new Refusal(reply.status, error.code, error.message, error.hint);
    const status = reply.status >= 400 ? reply.status : 400;
    throw new Refusal(
      status,
      'BAD_ANSWER',
      error?.message ?? `${url.origin} answered HTTP ${reply.status}, not as Runlens does.`,
      hint,
    );
  }

  return {
    list: async () => ((await send('tools/list', {})) as { tools: Tool[] }).tools,
    call: async (name, args) => (await send('tools/call', { name, arguments: args })) as ToolResult,
    close: async () => hangUp.abort(),
  };
}
