import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { RELEASE_EVENTS, cdEvent, inCloudEvent } from '../support/cdevents-files.js';
import { rest } from '../support/http.js';
import { RELEASE, RELEASE_LOG, RELEASE_RECORDS, TRACE, logs, span, traces } from '../support/otlp-files.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

let server: Server;
beforeAll(async () => void (server = await new Cli().serve()));

const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const GZIP = { 'content-encoding': 'gzip' };

async function post(path: string, body: unknown, headers = {}, to = server) {
  const answer = await fetch(to.url + path, {
    method: 'POST',
    headers: { authorization: `Bearer ${to.token}`, 'content-type': 'application/json', ...headers },
    body: body instanceof Uint8Array || typeof body === 'string' ? (body as string) : JSON.stringify(body),
  });
  const type = answer.headers.get('content-type')?.split(';')[0];
  const bytes = Buffer.from(await answer.arrayBuffer());
  return { status: answer.status, type, body: type === 'application/json' ? JSON.parse(String(bytes)) : bytes };
}

const runNamed = (name: string) => rest(server, `GET /process-runs/${name}`);

describe('OTLP/HTTP', () => {
  it('takes gzipped JSON, answers a full success with an empty message, and audits the call', async () => {
    const done = { status: 200, type: 'application/json', body: {} };
    expect(await post('/v1/traces?process=ship', gzipSync(JSON.stringify(traces(RELEASE))), GZIP)).toEqual(done);
    expect(await post('/v1/logs', logs(RELEASE_RECORDS))).toEqual(done);
    expect(await post('/v1/logs', {})).toEqual(done);
    expect(await runNamed(TRACE)).toMatchObject({ process: 'ship', failureReason: { logTail: RELEASE_LOG } });
    expect(JSON.stringify(await rest(server, 'POST /audit/query', {}))).toContain('receive_otlp');
  });

  it("answers an ordinary service's spans with a partial success", async () => {
    const { status, body } = await post(
      '/v1/traces',
      traces([{ ...span(1, 0, 'GET /', [0, 1]), traceId: 'f'.repeat(32) }]),
    );
    expect([status, body]).toEqual([200, { partialSuccess: { rejectedSpans: '1', errorMessage: expect.any(String) } }]);
  });

  it('answers protobuf in protobuf, refusals too', async () => {
    const type = PROTOBUF['content-type'];
    expect(await post('/v1/traces', '', PROTOBUF)).toEqual({ status: 200, type, body: Buffer.alloc(0) });
    for (const [status, headers] of [
      [400, {}],
      [401, { authorization: '' }],
    ] as const) {
      const answer = await post('/v1/traces', Buffer.from([0x0a, 0x7f, 1]), { ...PROTOBUF, ...headers });
      // 0x12 opens field 2 of Status, its message.
      expect([answer.status, answer.type, answer.body[0]]).toEqual([status, type, 0x12]);
    }
  });

  it.each([
    [400, '{"resourceSpans":', {}, 'JSON'],
    [400, { resourceSpans: 3 }, {}, 'resourceSpans'],
    [400, '{}', GZIP, 'gzip'],
    [401, '{}', { authorization: 'Bearer wrong' }, 'token'],
    [403, '{}', { 'runlens-collections': 'diagnose' }, 'collection'],
    [415, '{}', { 'content-type': 'text/plain' }, 'content type'],
    [415, '{}', { 'content-encoding': 'zstd' }, 'zstd'],
  ])('refuses with %d and a Status for %j %j', async (status, body, headers, word) => {
    const answer = await post('/v1/traces', body, headers);
    expect([answer.status, answer.body]).toEqual([status, { message: expect.stringContaining(word) }]);
  });

  it('applies the limit of 16 MB after unpacking', async () => {
    const padded = (bytes: number) => post('/v1/logs', gzipSync('{}'.padEnd(bytes)), GZIP);
    expect((await padded(16 * 2 ** 20)).status).toBe(200);
    expect(await padded(16 * 2 ** 20 + 1)).toMatchObject({
      status: 413,
      body: { message: expect.stringContaining('16 MB') },
    });
  });
});

describe('CloudEvents over HTTP', () => {
  const PATH = '/api/v2/cloudevents';
  const binary = (type: string) => ({ 'ce-specversion': '1.0', 'ce-id': '1', 'ce-source': '/ci', 'ce-type': type });

  it('makes one run of binary, structured and batch mode', async () => {
    const [first, second, ...others] = RELEASE_EVENTS;
    const answers = [
      await post(PATH, first, { ...binary(first!.context.type), 'content-type': 'application/cdevents+json' }),
      await post(PATH, inCloudEvent(second!), { 'content-type': 'application/cloudevents+json; charset=utf-8' }),
      await post(PATH, others.map(inCloudEvent), { 'content-type': 'application/cloudevents-batch+json' }),
    ];
    expect(new Set(answers.flatMap(({ body }) => Object.values(body.response.runs))).size).toBe(1);
    expect(await runNamed('release-41')).toMatchObject({ durationMs: 9000, failureReason: { element: 'migrate' } });
  });

  it('acknowledges other events, with no body for a broker that asks for a reply event', async () => {
    const ignored = { status: 200, body: { response: { runs: {}, ignored: 1 } } };
    expect(await post(PATH, inCloudEvent(cdEvent('service.deployed', 's', 0)))).toMatchObject(ignored);
    expect(await post(PATH, 'not JSON', binary('com.example.ping'))).toMatchObject(ignored);
    const toBroker = await post(PATH, '', { ...binary('com.example.ping'), prefer: 'reply' });
    expect([toBroker.status, toBroker.body.length]).toEqual([202, 0]);
  });

  it.each([
    [400, { hello: 1 }, {}],
    [400, '{"cut', binary('dev.cdevents.taskrun.started.0.2.0')],
    [401, '[]', { authorization: '' }],
    [415, 'x', { 'content-type': 'application/cloudevents+avro' }],
  ])('refuses with %d for %j %j', async (status, body, headers) => {
    expect(await post(PATH, body, headers)).toMatchObject({ status, body: { error: { hint: expect.any(String) } } });
  });
});
