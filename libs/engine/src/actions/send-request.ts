import { request as httpRequest } from 'node:http';
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { isSecretName } from '#evidence/secret-patterns';

export interface Call {
  method: string;
  url: string;
  headers: OutgoingHttpHeaders;
  /** Sent with the first request only, never after a redirect. */
  credentials: OutgoingHttpHeaders;
  body?: string;
  maxBytes: number;
  maxRedirects: number;
  signal: AbortSignal;
  /** Called once the connection stands. An abort there still keeps the request in. */
  beforeSend?(this: void): void;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Undefined where it passed the limit. */
  text: string | undefined;
  /** There was a redirect of the kind that services send once they have done the work. */
  mayHaveActed?: boolean;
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

const onlyReads = ({ method }: Call): boolean => method === 'GET' || method === 'HEAD';

/**
 * Each request has a connection of its own. On a reused one, a service that closed it while idle could not be told
 * from one that took the request and then died, and every such case would need an operator.
 */
function sendOnce({ method, url, headers, credentials, body, maxBytes, signal, beforeSend }: Call): Promise<Reply> {
  let sent = false;
  return new Promise<Reply>((resolve, reject) => {
    const target = new URL(url);
    const secure = target.protocol === 'https:';
    const outgoing = (secure ? httpsRequest : httpRequest)(target, {
      method,
      // Node frames no body of a DELETE by itself.
      headers: { ...headers, ...credentials, ...(body !== undefined && { 'content-length': Buffer.byteLength(body) }) },
      agent: false,
      signal,
    });
    outgoing.on('socket', (socket) =>
      socket.once(secure ? 'secureConnect' : 'connect', () => {
        sent = true;
        beforeSend?.();
      }),
    );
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
    // Unheard, this ends the request with neither a response nor an error.
    outgoing.on('upgrade', (_, socket) => {
      socket.destroy();
      reject(new Error('The service switched to another protocol'));
    });
    outgoing.on('error', reject).end(body);
  }).catch((error: unknown) => {
    throw new NoAnswer(error, sent);
  });
}

/** The call that a redirect asks for: with no credential, and no body or header of the caller's for another origin. */
function redirected(call: Call, { status, headers: { location } }: Reply): Call | undefined {
  if (![301, 302, 303, 307, 308].includes(status) || !location || !URL.canParse(location, call.url)) return undefined;
  const target = Object.assign(new URL(location, call.url), { username: '', password: '' });
  const sameOrigin = target.origin === new URL(call.url).origin;
  const reads = onlyReads(call) || status === 303;
  // After a 301 or 302, a browser turns a POST into a GET, whose 200 would pass for an effect that never took place.
  if (!reads && !(sameOrigin && status >= 307)) return undefined;
  const kept = Object.entries(call.headers).filter(
    ([name]) => sameOrigin && !isSecretName(name) && !(reads && name === 'content-type'),
  );
  return {
    ...call,
    url: target.href,
    headers: Object.fromEntries(kept),
    credentials: {},
    ...(reads && { method: call.method === 'HEAD' ? 'HEAD' : 'GET', body: undefined }),
  };
}

export async function sendRequest(first: Call): Promise<Reply> {
  let mayHaveActed = false;
  for (let call = first, hops = 0; ; hops++) {
    const reply = await sendOnce(call).catch((error: unknown) => {
      throw mayHaveActed ? new NoAnswer(error, true) : error;
    });
    mayHaveActed ||= reply.status === 303 || (reply.status === 302 && !onlyReads(call));
    const next = hops < first.maxRedirects && redirected(call, reply);
    if (!next) return { ...reply, mayHaveActed };
    call = next;
  }
}
