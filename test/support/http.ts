import { request } from 'node:http';
import type { IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Target {
  url: string;
  token?: string;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  json: any;
}

/** One request with just the headers given. Unlike fetch, it may set Host and sends no Accept. */
export function send(
  { url, token }: Target,
  route: string,
  body?: unknown,
  extra: Record<string, string> = {},
): Promise<Answer> {
  const [method, path] = route.split(' ');
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...extra };
  return new Promise((resolve, reject) => {
    request(url + path!, { method, headers, agent: false }, (incoming) => {
      text(incoming)
        .then((answer) => ({
          status: incoming.statusCode!,
          headers: incoming.headers,
          json: answer && !incoming.headers['content-type']?.startsWith('text/') ? JSON.parse(answer) : undefined,
        }))
        .then(resolve, reject);
    })
      .on('error', reject)
      .end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
}

export function rpc(
  target: Target,
  method: string,
  params?: object,
  headers?: Record<string, string>,
): Promise<Answer> {
  return send(target, 'POST /api/v2/mcp', { jsonrpc: '2.0', id: 1, method, params }, headers);
}

/** The response of a REST route that has to succeed. */
export async function rest(target: Target, route: string, body?: unknown): Promise<any> {
  const { status, json } = await send(target, route.replace(' ', ' /api/v2'), body);
  if (status !== 200) throw new Error(`${route} answered ${status}: ${JSON.stringify(json)}`);
  return json.response;
}

export function ndjson(events: object[]): string {
  return events.map((event) => `${JSON.stringify(event)}\n`).join('');
}

/** The five events of a run whose one step fails. */
export function failedRun(run: string, at = '2026-03-02T10:00:00Z', start: object = {}): object[] {
  const step = { run, at, step: 'migrate' };
  return [
    { run, at, type: 'RunStarted', process: 'deploy', ...start },
    { ...step, type: 'StepStarted' },
    { ...step, type: 'LogAppended', offset: 0, text: 'connecting\nERROR: relation "orders" does not exist\nbye\n' },
    { ...step, type: 'StepFinished', status: 'Failed', exitCode: 1 },
    { run, at, type: 'RunFinished', status: 'Failed' },
  ];
}
