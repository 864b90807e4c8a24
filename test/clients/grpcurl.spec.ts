import { beforeAll, describe, expect, it } from '@jest/globals';
import { PROTO_FOLDER } from '../support/grpc.js';
import { Cli, run } from '../support/runlens.js';

const GRPCURL = process.env.GRPCURL ?? 'grpcurl';
let address: string;
let token: string;

beforeAll(async () => {
  const server = await new Cli().serve(['--grpc-port', '0']);
  address = (await server.printed(/^gRPC on (\S+)$/m))[1]!;
  token = server.token;
});

const grpcurl = (flags: string[], ...words: string[]) => run(GRPCURL, ['-plaintext', ...flags, address, ...words]);

it('lists and describes the services, and checks health, with no token', async () => {
  expect((await grpcurl([], 'list')).stdout).toBe('grpc.health.v1.Health\nrunlens.v1.RunService\n');
  expect((await grpcurl([], 'describe', 'runlens.v1.RunStarted')).stdout).toContain('map<string, string> labels = 8;');
  expect(JSON.parse((await grpcurl([], 'grpc.health.v1.Health/Check')).stdout)).toEqual({ status: 'SERVING' });
});

describe.each([
  ['reflection', []],
  [
    'the shipped files',
    ['-import-path', PROTO_FOLDER, '-proto', 'runlens/v1/runlens.proto', '-proto', 'runlens/v1/refusal.proto'],
  ],
])('by %s', (key, source) => {
  const call = (method: string, request: object, ...flags: string[]) =>
    grpcurl(
      [...source, ...flags, '-H', `authorization: Bearer ${token}`, '-d', JSON.stringify(request)],
      `runlens.v1.RunService/${method}`,
    );
  const answer = async (method: string, request: object, ...flags: string[]) => {
    const { stdout, stderr } = await call(method, request, ...flags);
    return JSON.parse(stdout || JSON.stringify(stderr));
  };

  it('reports a run, watches it and reads it back', async () => {
    const { position } = await answer('WatchProcessRuns', {}, '-max-time', '1');
    const at = '2026-05-24T10:00:00.250Z';
    const parameters = { version: '1.2', zones: ['a', null], dry: false };
    const { runs } = await answer('ReportRunEvents', {
      events: [
        { run: key, at, run_started: { process: 'deploy', parameters, labels: { by: key } } },
        { run: key, at, step_finished: { step: 'migrate', status: 'STEP_STATUS_FAILED', exit_code: 0 } },
        { run: key, at, run_finished: { status: 'RUN_STATUS_FAILED' } },
      ],
    });
    const row = { uuid: runs[key], status: 'RUN_STATUS_FAILED', startedAt: at, durationMs: '0' };
    expect(await answer('WatchProcessRuns', { position }, '-max-time', '1')).toMatchObject({ items: [row] });
    expect(await answer('ListProcessRuns', { labels: { by: { values: [key] } } })).toMatchObject({ items: [row] });
    const diagnosis = await answer('GetProcessRun', { run_uuid: key });
    expect(diagnosis).toMatchObject({
      ...row,
      parameters,
      failureReason: { exitCode: '0' },
      stepCounts: { Failed: 1 },
    });
    expect(diagnosis).not.toHaveProperty('entity');
  });

  it("shows a refusal's code and hint", async () => {
    const { stderr } = await call('GetProcessRun', { run_uuid: 'absent' });
    expect(stderr).toMatch(
      /Code: NotFound[^]*runlens\.v1\.Refusal[^]*"code": "NOT_FOUND",\s+"hint": "list_process_runs/,
    );
  });
});
