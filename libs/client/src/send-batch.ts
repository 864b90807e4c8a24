import { request as http } from 'node:http';
import type { IncomingMessage } from 'node:http';
import { request as https } from 'node:https';
import { text } from 'node:stream/consumers';
import { messageOf } from '#operations/refusal';

const TIMEOUT_MS = 30_000;
const MAX_RETRY_AFTER_MS = 3_600_000;

export interface Target {
  url: URL;
  token: string;
}

export type Verdict =
  | { kind: 'stored' }
  | { kind: 'later'; reason: string; afterMs: number }
  /** With `line`, only that event is at fault. */
  | { kind: 'refused' | 'tooLarge'; reason: string; line?: number };

interface Answer {
  response?: { accepted?: number } | null;
  error?: { message?: string; hint?: string } | null;
}

/** Where to send, or why nothing can be. */
export function targetOf(address = '', token = ''): Target | string {
  if (!address.trim()) return 'No address is set. Set RUNLENS_URL, or the option url.';
  const url = URL.parse(`${address.trim().replace(/\/+$/, '')}/api/v2/run-events`);
  if (!url || !/^https?:$/.test(url.protocol)) return 'The address is not an http or https URL.';
  if (!token.trim()) return 'No token is set. Set RUNLENS_TOKEN, or the option token.';
  return { url, token: token.trim() };
}

/** Unlike fetch, this lets the program exit while a server does not answer. */
function post({ url, token }: Target, body: string, signal: AbortSignal): Promise<[IncomingMessage, string]> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/x-ndjson' };
  const send = url.protocol === 'https:' ? https : http;
  return new Promise((resolve, reject) => {
    const outgoing = send(url, { method: 'POST', headers, signal, timeout: TIMEOUT_MS }, (incoming) => {
      text(incoming).then((answer) => resolve([incoming, answer]), reject);
    });
    outgoing.on('socket', (socket) => socket.unref());
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)));
    outgoing.on('error', reject).end(body);
  });
}

/** A proxy may answer in HTML. */
function answerOf(body: string): Answer {
  try {
    return (JSON.parse(body) as Answer | null) ?? {};
  } catch {
    return {};
  }
}

/** The header holds seconds or a date. */
function retryAfterMs(header = ''): number {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : 0;
}

function verdictOf({ statusCode: status = 0, headers }: IncomingMessage, body: string, origin: string): Verdict {
  const { response, error } = answerOf(body);
  if (status < 300 && response?.accepted !== undefined) return { kind: 'stored' };
  const [, line, message = error?.message] = /^Event on line (\d+): (.*)/s.exec(error?.message ?? '') ?? [];
  const said = message ? `: ${message} ${error?.hint ?? ''}`.trimEnd() : ', and not as Runlens does.';
  const reason = `${origin} answered ${status}${said}`;
  if (status >= 500 || status === 429 || status === 408)
    return { kind: 'later', reason, afterMs: retryAfterMs(headers['retry-after']) };
  return { kind: status === 413 ? 'tooLarge' : 'refused', reason, line: line ? Number(line) : undefined };
}

/** Sends NDJSON, and never rejects. */
export async function sendBatch(target: Target, body: string, signal: AbortSignal): Promise<Verdict> {
  const { origin } = target.url;
  try {
    return verdictOf(...(await post(target, body, signal)), origin);
  } catch (error) {
    // Where every address of a host fails, the error has a code and no message.
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    return { kind: 'later', reason: `${origin} could not be reached: ${cause}.`, afterMs: 0 };
  }
}
