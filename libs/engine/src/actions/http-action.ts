import { STATUS_CODES } from 'node:http';
import type { OutgoingHttpHeaders } from 'node:http';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { VERSION } from '#operations/version';
import type { Effect } from '#runs/engine-events';
import type { Outcome } from '../decide/tasks.js';
import { DEFAULT_RESPONSE_BYTES, cutOffOutcome, parseJson } from './job.js';
import type { Job } from './job.js';
import { NoAnswer, sendRequest } from './send-request.js';
import type { Reply } from './send-request.js';

/** A gateway says these when it lost touch with the service, which may have done the work. */
const GATEWAY_FAILURES = new Set([502, 504]);
const MAX_REDIRECTS = 5;

/** JSON may spell a secret with escapes, such as `\/`, under which it would not be masked. */
function plainly(text: string): string {
  return (text.includes('\\') && JSON.stringify(parseJson(text))) || text.trimEnd();
}

async function exchange(
  job: Job,
  { method = 'GET', url = '', headers: own = {} }: Effect,
  maxRedirects: number,
  content?: [type: string, body: string],
): Promise<Reply> {
  const headers: OutgoingHttpHeaders = {
    'user-agent': `runlens/${VERSION}`,
    accept: 'application/json, */*;q=0.8',
    'idempotency-key': job.idempotencyKey,
    ...(content && { 'content-type': content[0] }),
    ...Object.fromEntries(Object.entries(own).map(([name, value]) => [name.toLowerCase(), value])),
  };
  const credentials = Object.fromEntries(
    job.credentials.map(({ header, prefix = header ? '' : 'Bearer ', value }) => [
      header?.toLowerCase() ?? 'authorization',
      prefix + value,
    ]),
  );
  const maxBytes = job.action.maxResponseBytes ?? DEFAULT_RESPONSE_BYTES;
  void job.log.write(`${method} ${url}\n`);
  const reply = await sendRequest({
    method,
    url,
    headers,
    credentials,
    body: content?.[1],
    maxBytes,
    maxRedirects,
    signal: job.signal,
    beforeSend: job.beforeSend,
  });
  // A successful answer may hold a token that nothing marks as one, so only a failure's body is logged.
  const body = succeeded(reply) || !reply.text ? '' : `${plainly(reply.text)}\n`;
  void job.log.write(`${statusLine(reply)}\n${body}`);
  return reply;
}

const succeeded = ({ status }: Reply): boolean => status >= 200 && status < 300;
const statusLine = ({ status }: Reply): string => `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim();

function responseOf({ status, headers, text = '' }: Reply): JsonObject {
  return { status, headers, body: parseJson(text) ?? text };
}

function reasonIn(body: unknown, depth = 0): string | undefined {
  if (typeof body === 'string') return /^\s*</.test(body) ? undefined : body.trim() || undefined;
  if (!isObject(body) || depth > 2) return undefined;
  const reasons = ['error', 'message', 'error_description', 'detail', 'title'].flatMap(
    (field) => reasonIn(body[field], depth + 1) ?? [],
  );
  return reasons.slice(0, 2).join(': ') || undefined;
}

function retryAfterMsOf({ headers }: Reply): number | undefined {
  const value = headers['retry-after'] ?? '';
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || undefined;
}

function unanswered(job: Job, error: unknown): Outcome {
  if (!(error instanceof NoAnswer)) throw error;
  const cutOff = job.signal.aborted ? cutOffOutcome(job) : undefined;
  if (error.sent)
    return (
      cutOff ?? {
        kind: 'unknown',
        status: 'Failed',
        message: `The connection broke after the request was sent: ${error.message}`,
      }
    );
  if (cutOff?.blameless) return { kind: 'absent', message: cutOff.message };
  return {
    kind: 'failure',
    status: cutOff?.status ?? 'Failed',
    message: `The request was not sent: ${cutOff?.message ?? error.message}`,
  };
}

export async function performHttp(job: Job): Promise<Outcome> {
  const { body, form } = job.effect;
  const json = body === undefined ? undefined : (['application/json', JSON.stringify(body)] as [string, string]);
  const content: typeof json = form
    ? ['application/x-www-form-urlencoded', new URLSearchParams(form).toString()]
    : json;
  try {
    const reply = await exchange(job, job.effect, MAX_REDIRECTS, content);
    if (succeeded(reply)) {
      if (reply.text !== undefined) return { kind: 'success', response: responseOf(reply) };
      const message = `${statusLine(reply)}, but the response is larger than maxResponseBytes (${job.action.maxResponseBytes ?? DEFAULT_RESPONSE_BYTES}).`;
      return { kind: 'failure', status: 'Failed', message, final: true, effectUnknown: true };
    }
    const message = [
      statusLine(reply),
      reply.headers.location ? 'a redirect that was not followed' : reasonIn(responseOf(reply).body),
    ]
      .filter(Boolean)
      .join(': ');
    return {
      kind: 'failure',
      status: 'Failed',
      message,
      retryAfterMs: retryAfterMsOf(reply),
      effectUnknown: GATEWAY_FAILURES.has(reply.status) || reply.mayHaveActed || undefined,
    };
  } catch (error) {
    return unanswered(job, error);
  }
}

/** Asks the service whether the effect took place. */
export async function performProbe(job: Job): Promise<Outcome> {
  const ambiguous = (why: string): Outcome => ({
    kind: 'unknown',
    status: 'Failed',
    message: `No answer came to its request, and its probe could not tell: ${why}`,
  });
  try {
    // Beyond a redirect it would have no credential, so a login page would pass for yes and a hidden one for no.
    const reply = await exchange(job, job.effect.probe!, 0);
    if (succeeded(reply) && reply.text !== undefined) return { kind: 'success', response: responseOf(reply) };
    return reply.status === 404
      ? { kind: 'absent', message: 'No answer came to its request, and its probe found no effect.' }
      : ambiguous(statusLine(reply));
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return ambiguous(error.message);
  }
}
