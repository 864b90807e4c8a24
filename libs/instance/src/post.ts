import { request } from 'node:http';
import type { RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Reply {
  status: number;
  text: string;
}

/**
 * One POST on a connection of its own. Unlike fetch, it reaches sockets and adds nothing to a command's start.
 * With `onAccepted`, the body is held back until the other side has agreed to read it.
 */
export async function post(url: URL, body: string, options: RequestOptions, onAccepted?: () => void): Promise<Reply> {
  const send = url.protocol === 'https:' ? (await import('node:https')).request : request;
  return new Promise((resolve, reject) => {
    const outgoing = send(url, { ...options, method: 'POST', agent: false }, (incoming) => {
      text(incoming).then((answer) => resolve({ status: incoming.statusCode ?? 0, text: answer }), reject);
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`No answer within ${Number(options.timeout) / 1000} s`)));
    outgoing.on('error', reject);
    if (!onAccepted) return void outgoing.end(body);
    outgoing.setHeader('expect', '100-continue').flushHeaders();
    outgoing.once('continue', () => {
      onAccepted();
      outgoing.end(body);
    });
  });
}
