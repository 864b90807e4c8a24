import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { rest } from '../support/http.js';
import { Cli, ROOT } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/temporal');
const SHOWN: Record<string, [status: string, element?: string, message?: string]> = {
  'go.partial-replay-non-command-event.json': ['Running'],
  'go.unhandled_cmd_timer_cancel.json': ['Wait'],
  'java.complexHistory1.json': ['Failed', 'ITestChild', 'simulated failure'],
  'java.laRetriesAndFails_1_17.json': ['Failed', 'ThrowIO', 'test throwable wrapping'],
  'java.testAsyncActivityRetryHistory.json': ['Failed', 'HeartbeatAndThrowIO', 'simulated IO problem'],
  'java.testAsyncWorkflowOperationTestHistory.json': ['Completed'],
  'java.testGetVersionOutOfOrderFail.json': ['Failed', 'Workflow code', 'getVersion call before the existing'],
  'ui.ascending.canceled.json': ['Cancelled'],
  'ui.ascending.completed.json': ['Completed'],
  'ui.ascending.terminated.json': ['Cancelled'],
  'ui.descending.failed.json': ['Failed', 'Workflow code', 'failing on attempt 2'],
};

describe("Temporal's own histories", () => {
  const cli = new Cli();
  const files = readdirSync(SAMPLES).filter((name) => name.endsWith('.json'));
  let server: Server;

  beforeAll(async () => {
    server = await cli.serve();
  });

  it.each(files)('%s has the status and failing step that it shows', async (name) => {
    const [status, element, message = ''] = SHOWN[name]!;
    const { runs } = await rest(server, 'POST /imports', readFileSync(join(SAMPLES, name), 'utf8'));
    const run = await rest(server, `GET /process-runs/${Object.values<string>(runs)[0]}`);

    expect([run.status, run.failureReason?.element]).toEqual([status, element]);
    expect(run.failureReason?.message ?? '').toContain(message);
  });

  it('give the same runs as a folder', async () => {
    const { runs } = await cli.json(['import', SAMPLES]);

    expect(runs).toHaveLength(files.length);
    expect((await cli.json(['runs', '--limit', '100'])).total).toBe(files.length);
  });
});
