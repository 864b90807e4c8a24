import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { MIGRATION_ERROR, RELEASE_EVENTS, cdEvent } from '../support/cdevents-files.js';
import { rest } from '../support/http.js';
import { Cli, ROOT, run } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';
import { statusesOf } from '../support/telling.js';

let server: Server;
beforeAll(async () => void (server = await new Cli().serve()));

const script = (name: string, args: string[], env: Record<string, string>) =>
  run(process.execPath, [join(ROOT, 'test/clients', name), ...args], { env });

it.each([
  ['http', 'none'],
  ['proto', 'none'],
  ['proto', 'gzip'],
])("loads a pipeline from the OpenTelemetry SDK's otlp-%s exporters, compression %s", async (encoding, compression) => {
  const { code, stdout, stderr } = await script('otel-pipeline.js', [encoding], {
    OTEL_EXPORTER_OTLP_ENDPOINT: server.url,
    OTEL_EXPORTER_OTLP_HEADERS: `Authorization=Bearer%20${server.token}`,
    OTEL_EXPORTER_OTLP_COMPRESSION: compression,
  });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/"rejectedLogRecords":"?4[^]*"rejectedSpans":"?1/)]);
  const answer = await rest(server, `GET /process-runs/${stdout.trim()}`);
  expect(answer).toMatchObject({ status: 'Failed', process: 'release', labels: { branch: 'main', run: '41' } });
  expect(statusesOf(answer)).toEqual({
    'RUN release': 'Failed',
    migrate: 'Failed',
    connect: 'Success',
    build: 'Success',
  });
  expect(answer.failureReason).toMatchObject({
    element: 'migrate',
    message: 'TypeError: relation "orders" does not exist',
    exitCode: 3,
    logTail: [
      'connecting',
      'naïve retry',
      'naïve retry',
      '{"tries":0,"tls":false,"hosts":["db"],"load":0.5}',
      'rolled back',
    ],
  });
});

it.each(['binary', 'structured', 'base64', 'batch'])('loads a run from the CloudEvents SDK as %s', async (mode) => {
  const events = JSON.stringify([...RELEASE_EVENTS, cdEvent('service.deployed', 'shop', 11)]);
  const { stdout, stderr } = await script(
    'cloudevents-sender.js',
    [`${server.url}/api/v2/cloudevents`, mode, events.replaceAll('release-41', `sent-${mode}`)],
    { RUNLENS_TOKEN: server.token },
  );
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^(200\n)+$/), '']);
  expect(await rest(server, `GET /process-runs/sent-${mode}`)).toMatchObject({
    status: 'Failed',
    durationMs: 9000,
    failureReason: { element: 'migrate', message: MIGRATION_ERROR },
  });
});
