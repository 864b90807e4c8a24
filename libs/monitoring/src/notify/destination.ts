import { createHmac } from 'node:crypto';
import { NoAnswer, sendRequest } from '#engine/actions/send-request';
import type { Reply } from '#engine/actions/send-request';
import type { Secrets } from '#engine/store/secrets';
import { shorten } from '#evidence/clean';
import { VERSION } from '#operations/version';
import type { NotificationDefinition } from './filter.js';
import type { Message } from './message.js';
import { slackBodyOf } from './slack.js';

export const TIMEOUT_MS = 15_000;
const MIN_KEY_BYTES = 24;

export interface Destination {
  url: string;
  /** Slack has none. */
  key?: Buffer;
}

/** Why a message did not arrive. It is stored and shown, so it never holds the address. */
export interface Miss {
  error: string;
  retryAfterMs?: number;
}

export function destinationOf(
  { url: open, urlSecret, signingSecret }: NotificationDefinition,
  secrets: Secrets,
): Destination | Miss {
  const unset = [urlSecret, signingSecret].find((name) => name && !secrets.has(name, null));
  if (unset) return { error: `A secret is not set. Store it with: runlens secret set --shared ${unset}` };
  const url = open ?? secrets.shared(urlSecret!)!.trim();
  if (!/^https?:\/\/\S+$/i.test(url) || !URL.canParse(url))
    return { error: `The secret ${urlSecret} is not an http:// or https:// address.` };
  if (!signingSecret) return { url };
  const [, base64 = ''] = /^whsec_([A-Za-z0-9+/]+={0,2})$/.exec(secrets.shared(signingSecret)!.trim()) ?? [];
  const key = Buffer.from(base64, 'base64');
  if (key.length >= MIN_KEY_BYTES) return { url, key };
  return { error: `The secret ${signingSecret} must be whsec_ followed by ${MIN_KEY_BYTES} or more bytes in base64.` };
}

/** The headers of the Standard Webhooks scheme. */
function signed(id: string, body: string, key: Buffer, now: number): Record<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

function missOf({ status, headers, text = '' }: Reply, { url }: Destination, now: number): Miss {
  // Slack says why in one word, such as channel_is_archived. Anything longer may repeat the request.
  const word = /^[a-z_]{1,40}$/.test(text) && !url.includes(text) ? ` (${text})` : '';
  const after = headers['retry-after'] ?? '';
  const retryAfterMs = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - now;
  return {
    error: `It answered ${status}${word}.${status >= 300 && status < 400 ? ' Redirects are not followed.' : ''}`,
    retryAfterMs: retryAfterMs > 0 ? retryAfterMs : undefined,
  };
}

export async function post(
  destination: Destination,
  id: string,
  message: Message,
  now: number,
): Promise<Miss | undefined> {
  const { url, key } = destination;
  const body = JSON.stringify(key ? message : slackBodyOf(message));
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const reply = await sendRequest({
      method: 'POST',
      url,
      headers: { 'content-type': 'application/json', 'user-agent': `runlens/${VERSION}` },
      credentials: key ? signed(id, body, key, now) : {},
      body,
      maxBytes: 1024,
      maxRedirects: 0,
      signal,
    });
    return reply.status >= 200 && reply.status < 300 ? undefined : missOf(reply, destination, now);
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    if (signal.aborted) return { error: `It did not answer within ${TIMEOUT_MS / 1000} seconds.` };
    return {
      error: `It did not answer: ${shorten(error.message.replaceAll(new URL(url).hostname, 'its host'), 120)}.`,
    };
  }
}
