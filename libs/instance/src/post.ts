import { request } from 'node:http';
import type { RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Reply {
  status: number;
  text: string;
}

/** One POST on a connection of its own. Unlike fetch, it reaches sockets and adds nothing to a command's start. */
export async function post(url: URL, body: string, options: RequestOptions): Promise<Reply> {
  const send = url.protocol === 'https:' ? (await import('node:https')).request : request;
  return new Promise((resolve, reject) => {
    const outgoing = send(url, { ...options, method: 'POST', agent: false }, (incoming) => {
      text(incoming).then((answer) => resolve({ status: incoming.statusCode ?? 0, text: answer }), reject);
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`No answer within ${Number(options.timeout) / 1000} s`)));
    outgoing.on('error', reject).end(body);
  });
}
