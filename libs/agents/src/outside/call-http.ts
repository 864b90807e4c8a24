import type { ServiceMethod } from '#catalog/external-definitions';
import { parseJson } from '#engine/actions/job';
import { NoAnswer } from '#engine/actions/send-request';
import type { Reply } from '#engine/actions/send-request';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { fitRows, fits } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import { addressOf, refuseOverrides } from './address.js';
import { Line } from './line.js';
import type { OutsideServices, Service } from './service-access.js';

/** Those that a caller needs to go on. Others may hold a session. */
const SHOWN_HEADERS = ['content-type', 'link', 'location', 'retry-after', 'x-next-page', 'x-total', 'x-total-count'];
const REFUSAL_BYTES = 400;
const JSON_TEXT = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

export interface HttpCall {
  method: ServiceMethod;
  path: string;
  query?: JsonObject;
  body?: unknown;
}

interface HttpAnswer {
  status: number;
  headers: Record<string, string>;
  body: unknown;
  leftOut?: string;
}

function bodyOf(text: string, { redactor }: Line): unknown {
  const json = parseJson(text);
  if (json === undefined) return redactor.known(text) || null;
  if (!/[:,[]\s*-?\d{16}/.test(text)) return redactor.knownIn(json);
  // Parsing has rounded a long number, such as an id. Each text is spelt plainly, or an escape could hide a credential.
  return redactor.known(text.replace(JSON_TEXT, (own) => JSON.stringify(redactor.known(JSON.parse(own) as string))));
}

/** It masks before it cuts, since half a credential would not be found. */
function answerOf({ status, headers: all, text }: Reply, line: Line, maxBytes: number, wrote: boolean): HttpAnswer {
  const shown = SHOWN_HEADERS.filter((name) => all[name]).map(
    (name) => [name, shorten(line.redactor.known(String(all[name])), 1000)] as const,
  );
  const head = { status, headers: Object.fromEntries(shown), body: null };
  if (text === undefined)
    return { ...head, leftOut: `The body: it is over the service's maxResponseBytes (${line.maxBytes}).` };
  if (text.includes('\0') || (text.includes('\ufffd') && !/^text\/|json|xml/.test(all['content-type'] ?? '')))
    return { ...head, leftOut: 'The body: it is not text.' };
  const body = bodyOf(text, line);
  if (body === null || fits({ ...head, body }, maxBytes)) return { ...head, body };
  const remedy = wrote
    ? 'Read the rest with a GET, since sending this again would repeat it.'
    : 'Raise maxBytes, or ask the service for less.';
  if (Array.isArray(body)) {
    const some = fitRows(Math.min(body.length, maxBytes), maxBytes, (count) => ({
      ...head,
      body: body.slice(0, count),
      leftOut: `${body.length - count} of ${body.length} items. ${remedy}`,
    }));
    if (fits(some, maxBytes)) return some;
  }
  const whole = typeof body === 'string' ? body : JSON.stringify(body);
  return fitRows(Math.min(whole.length, maxBytes), maxBytes, (length) => ({
    ...head,
    body: shorten(whole, length),
    leftOut: `The body is cut, as text, to ${length} of ${whole.length} characters. ${remedy}`,
  }));
}

function hintFor(status: number, wrote: boolean): string {
  if (status < 400)
    return `Redirects are not followed.${wrote ? ' It may have taken effect.' : ' Call the new path, if it is below the base address.'}`;
  if (status === 401 || status === 403)
    return 'The service did not accept the credential for this. get_external_services says how to set it.';
  return status >= 500 && wrote
    ? 'It may have taken effect. Check that before you send it again.'
    : 'answer holds what the service said.';
}

/** Makes every check, and gives the function that sends the request. */
export function prepareHttp(
  service: Service,
  { method, path, query, body }: HttpCall,
  caller: Caller,
  services: OutsideServices,
): (maxBytes: number) => Promise<HttpAnswer> {
  const writes = method !== 'GET';
  const url = addressOf(service.url, path, query);
  if (!writes && body !== undefined) throw invalid('A GET has no body.', 'Use query, or another method.');
  if (isObject(body)) refuseOverrides(Object.keys(body).filter((name) => name.startsWith('_')));
  const line = new Line(service, writes, caller, services);
  return async (maxBytes) => {
    const headers = {
      accept: 'application/json, */*;q=0.8',
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    const reply = await line.send({ method, url, headers, body: JSON.stringify(body) }).catch((error: unknown) => {
      throw error instanceof NoAnswer ? line.failure(error, error.sent) : error;
    });
    if (reply.status < 300) return answerOf(reply, line, maxBytes, writes);
    const message = `The request was sent, and ${service.slug} answered HTTP ${reply.status}.`;
    const answer = answerOf(reply, line, Math.max(1, maxBytes - REFUSAL_BYTES), writes);
    throw new Refusal(502, 'EXTERNAL_ERROR', message, hintFor(reply.status, writes), { sent: true, answer });
  };
}
