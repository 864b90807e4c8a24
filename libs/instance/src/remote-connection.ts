import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, messageOf } from '#operations/refusal';
import { COLLECTIONS_HEADER } from '#operations/toolbox';
import type { Outcome, Tool, ToolResult, Toolbox } from '#operations/toolbox';
import type { Credentials } from './credentials.js';
import { codeOf } from './data-folder.js';
import { post } from './post.js';

const TIMEOUT_MS = 300_000;
const RETRY_EVERY_MS = 200;
const CHECK_URL = 'Check --url, and that runlens serve is running there.';
/** What a proxy answers for a server that is away, and the server itself while it stops. */
const AWAY_STATUSES = [502, 503, 504];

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

/** A failure that a restart of the server would explain. */
class Outage extends Refusal {}

function interrupted(origin: string, cause: string): Outage {
  const hint = 'If the call was a write, check whether it took effect before you send it again.';
  return new Outage(503, 'INTERRUPTED', `${origin} did not finish its answer: ${cause}.`, hint);
}

function refusalFor(origin: string, error: unknown): Refusal {
  // A name with several addresses fails once for each.
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  if (['ECONNRESET', 'EPIPE'].includes(codeOf(cause) ?? '')) return interrupted(origin, messageOf(cause));
  const unconnected = ['connect', 'getaddrinfo'].includes((cause as NodeJS.ErrnoException).syscall ?? '');
  const message = `Cannot reach ${origin}: ${messageOf(cause)}.`;
  return new (unconnected ? Outage : Refusal)(503, 'UNREACHABLE', message, CHECK_URL);
}

/** The MCP endpoint of a server, whether its address is given with that path or without. */
export function mcpEndpoint(address: string): URL {
  const url = new URL(address);
  url.pathname = url.pathname.replace(/(?:\/api\/v2(?:\/mcp)?)?\/?$/, '/api/v2/mcp');
  return url;
}

/**
 * The tools of a server, through its MCP endpoint. Each call stands alone, so the server may restart between two.
 * A read that meets an outage is sent again for up to `waitMs`. Anything else is sent once.
 */
export function remoteConnection(address: string, { token, collections }: Credentials, waitMs = 0): Connection {
  const url = mcpEndpoint(address);
  const headers = {
    'content-type': 'application/json',
    ...(token && { authorization: `Bearer ${token}` }),
    ...(collections && { [COLLECTIONS_HEADER]: collections.join() }),
  };
  const readOnly = new Map<string, boolean>();

  const hangUp = new AbortController();
  setMaxListeners(0, hangUp.signal);

  async function send(method: string, params: unknown): Promise<unknown> {
    const reply = await post(url, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {
      headers,
      timeout: TIMEOUT_MS,
      signal: hangUp.signal,
    }).catch((error: unknown) => {
      throw refusalFor(url.origin, error);
    });
    const { result, error } = parse(reply.text);
    if (result !== undefined) return result;
    if (error?.hint) throw Refusal.from({ status: reply.status, ...error });
    if (AWAY_STATUSES.includes(reply.status)) throw interrupted(url.origin, `HTTP ${reply.status}`);
    const status = reply.status >= 400 ? reply.status : 400;
    throw new Refusal(
      status,
      'BAD_ANSWER',
      error?.message ?? `${url.origin} answered HTTP ${reply.status}, not as Runlens does.`,
      CHECK_URL,
    );
  }

  /** The wait starts at the first failure, since a long call may be cut near its end. */
  async function sendPatiently(method: string, params: unknown, isRead: () => Promise<boolean>): Promise<unknown> {
    for (let deadline: number | undefined; ; await sleep(RETRY_EVERY_MS)) {
      try {
        return await send(method, params);
      } catch (error) {
        deadline ??= performance.now() + waitMs;
        if (!(error instanceof Outage && performance.now() < deadline && (await isRead()))) throw error;
      }
    }
  }

  async function list(): Promise<Tool[]> {
    const { tools } = (await sendPatiently('tools/list', {}, async () => true)) as { tools: Tool[] };
    for (const { name, annotations } of tools) readOnly.set(name, annotations.readOnlyHint);
    return tools;
  }

  /** Only the server's word makes a tool a read. If it cannot be had, the call's own failure is the one to tell. */
  async function reads(name: string): Promise<boolean> {
    if (!readOnly.has(name)) await list().catch(() => undefined);
    return readOnly.get(name) === true;
  }

  return {
    list,
    call: async (name, args) =>
      (await sendPatiently('tools/call', { name, arguments: args }, () => reads(name))) as ToolResult,
    close: async () => hangUp.abort(),
  };
}
