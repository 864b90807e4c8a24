import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { IncomingHttpHeaders, RequestListener, Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';

const open: Server[] = [];

afterAll(() => {
  for (const server of open) server.close().closeAllConnections();
});

/** A server on a free loopback port, until the spec ends. Gives its address. */
export async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  open.push(server);
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export interface Passing {
  /** These two may be changed before they are passed on. */
  headers: IncomingHttpHeaders;
  message: any;
  response: ServerResponse;
  /** Sends the request on, and gives the server's answer instead of passing it back. */
  ask(): Promise<any>;
}

/** A proxy before `upstream`. It passes on every request that `meddle` has neither answered nor cut. */
export function proxyTo(upstream: string, meddle: (passing: Passing) => unknown): Promise<string> {
  return listen((incoming, response) => {
    const pass = async () => {
      const body = await text(incoming);
      const message = body ? JSON.parse(body) : {};
      const { 'content-length': _length, ...headers } = incoming.headers;
      const send = async () => {
        const outgoing = request(upstream + incoming.url!, { method: incoming.method, headers, agent: false });
        return (await once(outgoing.end(body && JSON.stringify(message)), 'response'))[0];
      };
      await meddle({ headers, message, response, ask: async () => JSON.parse(await text(await send())) });
      if (response.writableEnded || response.destroyed) return;
      const answer = await send();
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      response.on('close', () => answer.destroy());
    };
    pass().catch(() => response.writeHead(502).end());
  });
}
