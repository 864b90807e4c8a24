import { bareEndpoint, collectionsFor } from '#instance/clients/targets';
import { codeOf } from '#instance/data-folder';
import { isObject } from '#operations/json';
import { Refusal, messageOf } from '#operations/refusal';
import { COLLECTIONS_HEADER } from '#operations/toolbox';
import { finding } from './doctor-link.js';
import type { Link, RpcAnswer } from './doctor-link.js';

const START_IT = 'Start runlens serve there, or correct the host and port in --url.';
const MEND_TLS =
  'Runlens speaks plain HTTP: use http://, or a TLS proxy. For a private authority, set NODE_EXTRA_CA_CERTS.';

interface Reply extends RpcAnswer {
  response: Response;
}

function parse(text: string): RpcAnswer {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function networkFailure(origin: string, error: unknown, timeoutMs: number): Refusal {
  if ((error as Error).name === 'TimeoutError') {
    const remedy = "Check the server's log and any firewall on the way, or raise --timeout.";
    return finding(`${origin} did not answer within ${timeoutMs / 1000} s.`, remedy);
  }
  const cause = (error as Error).cause ?? error;
  const code = codeOf(cause);
  return /SSL|TLS|CERT|VERIFY/.test(code ?? '')
    ? new Refusal(503, 'TLS', `TLS with ${origin} failed: ${code}.`, MEND_TLS)
    : finding(`Cannot reach ${origin}: ${messageOf(cause) || code}.`, START_IT);
}

/** Another program's body is never quoted: it may hold anything. */
function refusalIn({ response: { status, headers, url }, error }: Reply): Refusal {
  if (status === 429) {
    const remedy = `Wait ${headers.get('retry-after') ?? 'some'} seconds, and give each client a token of its own.`;
    return new Refusal(status, 'RATE_LIMITED', 'The token is over its rate limit.', remedy);
  }
  if (error?.hint) return new Refusal(status, String(error.code), String(error.message), error.hint);
  if (typeof error?.code === 'number')
    return finding(`The answer is the error ${error.code}: ${error.message}`, "The server's log has the cause.");
  const location = headers.get('location');
  if (location) return finding(`${url} redirects to ${location.split(/[?#]/)[0]}.`, 'Give the final address as --url.');
  return finding(
    `${url} answered HTTP ${status} with ${headers.get('content-type') ?? 'no content type'}, not as Runlens does.`,
    'Check --url, and that any proxy passes POST requests and their headers on unchanged.',
  );
}

export function httpLink(address: string, token: string | undefined, timeoutMs: number): Link {
  const endpoint = new URL(bareEndpoint(address));
  const headers = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    [COLLECTIONS_HEADER]: collectionsFor().join(),
    // No real token changes by this, and one that a header cannot carry fails as a token.
    ...(token && { authorization: `Bearer ${encodeURIComponent(token)}` }),
  };

  async function request(url: URL, message?: object): Promise<Reply> {
    try {
      const response = await fetch(url, {
        redirect: 'manual',
        signal: AbortSignal.timeout(timeoutMs),
        headers: { connection: 'close', ...(message && headers) },
        ...(message && { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', ...message }) }),
      });
      return { ...parse(await response.text()), response };
    } catch (error) {
      throw networkFailure(url.origin, error, timeoutMs);
    }
  }

  return {
    transport: 'HTTP',
    // A proxy need not pass /healthz on, so an answer that is not Runlens's is left for the next layer to judge.
    async checkProcess() {
      const reply = await request(new URL('../../healthz', endpoint)).catch((error: Refusal) => {
        if (error.code !== 'TLS') throw error;
      });
      if (!reply || reply.response.status < 500) return `Something listens at ${endpoint.origin}.`;
      if (reply.error?.hint) throw refusalIn(reply);
      throw finding(
        `${endpoint.origin} answered HTTP ${reply.response.status}: the server behind it is away.`,
        START_IT,
      );
    },
    open: () => ({
      async ask(method, params) {
        const reply = await request(endpoint, { id: 1, method, params });
        if (reply.result === undefined) throw refusalIn(reply);
        return reply.result;
      },
      async notify(method) {
        const reply = await request(endpoint, { method });
        if (!reply.response.ok) throw refusalIn(reply);
      },
      close: async () => undefined,
    }),
  };
}
