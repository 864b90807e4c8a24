import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export type Handler = (response: ServerResponse, request: Received) => unknown;

/** What is not text is sent as JSON. */
export function reply(status: number, body: unknown = {}, headers: Record<string, string> = {}): Handler {
  return (response) => response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
}

export const neverAnswer: Handler = () => undefined;
export const hangUp: Handler = (response) => response.destroy();

/**
 * A service on the loopback address. Every request but a GET is an effect on its path, and a GET tells whether that
 * path has had one, so it serves as a probe.
 */
export async function startReceiver() {
  const script: Handler[] = [];
  const held: (() => void)[] = [];
  const server = createServer((incoming, response) => {
    const { method = '', url: path = '', headers } = incoming;
    const take = (body: string) => {
      const request = { method, path, headers, body };
      if (receiver.loses(request)) return response.destroy();
      receiver.requests.push(request);
      return (script.shift() ?? receiver.handler)(response, request);
    };
    // A sender that dies in the middle of its request has had no effect.
    text(incoming).then(take, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const usual: Handler = (response, request) =>
    reply(receiver.effectsOn(request.path).length > 0 ? 200 : 404, { id: request.path })(response, request);
  const receiver = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [] as Received[],
    usual,
    handler: usual,
    /** Whether the request is lost on its way, and so has no effect. */
    loses: (_request: Received): boolean => false,
    effectsOn: (path: string): Received[] =>
      receiver.requests.filter((request) => request.method !== 'GET' && request.path === path),
    /** These take the next requests, one each. */
    next: (...handlers: Handler[]) => void script.push(...handlers),
    /** The next request is not answered until `release`. */
    hold: () => receiver.next((response, request) => held.push(() => usual(response, request))),
    release: () => held.splice(0).forEach((answer) => answer()),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return receiver;
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;
