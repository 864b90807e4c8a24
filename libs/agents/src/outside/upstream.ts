import type {
  CallToolResult,
  Client,
  ContentBlock,
  FetchLike,
  RequestOptions,
  Tool,
} from '@modelcontextprotocol/client';
import type { SyncedTool } from '#catalog/external-definitions';
import { shorten } from '#evidence/clean';
import { nestsBeyond } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { fitRows, fits } from '#operations/paging';
import { Relayed } from '#operations/toolbox';
import { VERSION } from '#operations/version';
import type { Line } from './line.js';

const MAX_PAGES = 500;
const MAX_DEPTH = 100;
const NOTE_BYTES = 200;

/** The SDK's requests take the way that all others do: to one address, within the limits, and known to be sent or not. */
function fetchOver(line: Line, beforeSend: () => void): FetchLike {
  return async (_url, { method = 'GET', headers, body } = {}) => {
    // Nothing here listens for a server's own messages.
    if (method === 'GET') return new Response(null, { status: 405 });
    const own = Object.fromEntries(new Headers(headers));
    const reply = await line.send({
      method,
      url: line.service.url,
      headers: own,
      body: body as string | undefined,
      beforeSend,
    });
    if (reply.text === undefined)
      throw new Error(`The answer is over the service's maxResponseBytes (${line.maxBytes})`);
    if (reply.status >= 300 && reply.status < 400) throw new Error('The server redirects, which is not followed');
    if (reply.status === 401 || reply.status === 403)
      throw new Error(`The server did not accept the credential (HTTP ${reply.status})`);
    const answered = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
    return new Response(reply.text || null, { status: reply.status, headers: answered });
  };
}

/** Each call has a session of its own, so that no caller's state or credential reaches another. */
async function inSession<Result>(
  line: Line,
  work: (client: Client, options: RequestOptions) => Promise<Result>,
): Promise<Result> {
  const sdk = await import('@modelcontextprotocol/client');
  let [connected, sent] = [false, false];
  const fetch = fetchOver(line, () => (sent ||= connected));
  const transport = new sdk.StreamableHTTPClientTransport(new URL(line.service.url), { fetch });
  const client = new sdk.Client(
    { name: 'runlens', version: VERSION },
    { versionNegotiation: { mode: 'auto' }, listMaxPages: MAX_PAGES },
  );
  const options = { signal: line.signal, timeout: line.timeoutMs * 2 };
  try {
    await client.connect(transport, options);
    connected = true;
    const result = await work(client, options);
    if (nestsBeyond(result, MAX_DEPTH)) throw new Error('The answer is nested too deeply');
    return result;
  } catch (error) {
    throw line.failure(error, sent);
  } finally {
    // How the session ends changes nothing about the call.
    await Promise.allSettled([transport.terminateSession()]);
    await client.close();
  }
}

/** The SDK walks all pages. */
export function listUpstream(line: Line): Promise<Tool[]> {
  return inSession(line, async (client, options) => (await client.listTools(undefined, options)).tools);
}

/** Masking would break encoded bytes, so a block of them that holds a credential is left out. */
function masked(block: ContentBlock, { redactor }: Line): ContentBlock | undefined {
  const bytes =
    'data' in block ? block.data : block.type === 'resource' && 'blob' in block.resource ? block.resource.blob : '';
  return redactor.known(bytes) === bytes ? redactor.knownIn(block) : undefined;
}

function relayed(
  { content, structuredContent, isError = false }: CallToolResult,
  line: Line,
  maxBytes: number,
): Relayed {
  const blocks = content.map((block) => masked(block, line));
  if (structuredContent !== undefined && !content.some(({ type }) => type === 'text'))
    blocks.unshift({ type: 'text', text: JSON.stringify(line.redactor.knownIn(structuredContent)) });
  if (!blocks.includes(undefined) && fits(blocks, maxBytes)) return new Relayed(blocks as ContentBlock[], isError);

  const kept: ContentBlock[] = [];
  let [room, whole] = [maxBytes - NOTE_BYTES, 0];
  for (const block of blocks.filter((one) => one !== undefined)) {
    const part =
      block.type === 'text' && room > 0
        ? fitRows(Math.min(block.text.length, room), room, (length) => ({
            ...block,
            text: shorten(block.text, length),
          }))
        : block;
    if (!fits(part, room)) continue;
    if (fits(block, room)) whole++;
    kept.push(part);
    room -= Buffer.byteLength(JSON.stringify(part)) + 1;
  }
  const text = `Runlens cut or left out ${blocks.length - whole} of ${blocks.length} blocks, which were over maxBytes (${maxBytes}) or held a credential. A call with more maxBytes runs the tool again.`;
  return new Relayed([...kept, { type: 'text', text }], isError);
}

export async function callUpstream(
  line: Line,
  { upstream: name, inputSchema }: SyncedTool,
  args: JsonObject,
  maxBytes: number,
): Promise<Relayed> {
  // With the stored definition, the SDK neither asks for the server's present one nor sends the call again.
  const toolDefinition = { name, inputSchema } as Tool;
  const result = await inSession(line, (client, options) =>
    client.callTool({ name, arguments: args }, { ...options, toolDefinition }),
  );
  return relayed(result, line, maxBytes);
}
