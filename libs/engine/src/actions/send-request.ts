import { request as httpRequest } from 'node:http';
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { isSecretName } from '#evidence/secret-patterns';

const MAX_REDIRECTS = 5;

export interface Call {
  method: string;
  url: string;
  headers: OutgoingHttpHeaders;
  /** Sent with the first request only, never after a redirect. */
  credentials: OutgoingHttpHeaders;
  body?: string;
  maxBytes: number;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Undefined where it passed the limit. */
  text: string | undefined;
}

/** No whole answer came. Unless `sent`, the service cannot have seen the request. */
export class NoAnswer extends Error {
  constructor(
    cause: unknown,
    readonly sent: boolean,
  ) {
    super(cause instanceof Error ? cause.message || (cause as NodeJS.ErrnoException).code : String(cause));
  }
}

/**
 * Each request has a connection of its own. On a reused one, a service that closed it while idle could not be told
 * from one that took the request and then died, and every such case would need an operator.
 */
function sendOnce({ method, url, headers, credentials, body, maxBytes, signal }: Call): Promise<Reply> {
  let sent = false;
  return new Promise<Reply>((resolve, reject) => {
    const target = new URL(url);
    const secure = target.protocol === 'https:';
    const outgoing = (secure ? httpsRequest : httpRequest)(target, {
      method,
      headers: { ...headers, ...credentials },
      agent: false,
      signal,
    });
    outgoing.on('socket', (socket) => socket.once(secure ? 'secureConnect' : 'connect', () => (sent = true)));
    outgoing.on('response', (incoming) => {
      const head = { status: incoming.statusCode ?? 0, headers: incoming.headers };
      const chunks: Buffer[] = [];
      let size = 0;
      incoming.on('data', (chunk: Buffer) => {
        if ((size += chunk.length) <= maxBytes) return void chunks.push(chunk);
        resolve({ ...head, text: undefined });
        outgoing.destroy();
      });
      incoming
        .on('end', () => resolve({ ...head, text: new TextDecoder().decode(Buffer.concat(chunks)) }))
        .on('error', reject);
    });
    outgoing.on('error', reject).end(body);
  }).catch((error: unknown) => {
    throw new NoAnswer(error, sent);
  });
}

/** Follows redirects, taking no credential along, and no body or header of the caller's to another origin. */
export async function sendRequest(first: Call): Promise<Reply> {
  let call = first;
  let reply = await sendOnce(call);
  for (let hops = 0; hops < MAX_REDIRECTS; hops++) {
    const {
      status,
      headers: { location },
    } = reply;
    if (![301, 302, 303, 307, 308].includes(status) || !location || !URL.canParse(location, call.url)) break;
    const target = new URL(location, call.url);
    const sameOrigin = target.origin === new URL(call.url).origin;
    const reads = call.method === 'GET' || call.method === 'HEAD' || status === 303;
    // After a 301 or 302, a browser turns a POST into a GET, whose 200 would pass for an effect that never took place.
    if (!reads && !(sameOrigin && status >= 307)) break;
    const kept = Object.entries(call.headers).filter(
      ([name]) => sameOrigin && !isSecretName(name) && !(reads && name === 'content-type'),
    );
    call = {
      ...call,
      url: target.href,
      headers: Object.fromEntries(kept),
      credentials: {},
      ...(reads && { method: call.method === 'HEAD' ? 'HEAD' : 'GET', body: undefined }),
    };
    reply = await sendOnce(call).catch((error: unknown) => {
      throw status === 303 ? new NoAnswer(error, true) : error;
    });
  }
  return reply;
}
