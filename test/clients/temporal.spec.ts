import { once } from 'node:events';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { rest } from '../support/http.js';
import { Cli, ROOT, folderWith, launch, run, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const TEMPORAL = process.env.TEMPORAL ?? 'temporal';
const REFUSED = expect.stringMatching(/connect ECONNREFUSED payments:443$/);
const cli = new Cli();
let address: string;
let server: Server;

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

async function workflow(command: string, id: string, ...args: string[]): Promise<string> {
  const all = ['workflow', command, '--address', address, '--workflow-id', id, ...args];
  const { code, stdout, stderr } = await run(TEMPORAL, all);
  if (code !== 0) throw new Error(`temporal ${all.join(' ')} exited with ${code}: ${stderr}`);
  return stdout;
}

/** Gives the run id. */
async function start(type: string, ...args: string[]): Promise<string> {
  return JSON.parse(await workflow('start', type, '--type', type, '--task-queue', 'shop', '-o', 'json', ...args)).runId;
}

/** The history as the command prints it, once it holds such an event. */
function historyWith(event: string, id: string, ...args: string[]): Promise<string> {
  return until(async () => {
    const history = await workflow('show', id, '-o', 'json', ...args);
    return history.includes(`EVENT_TYPE_${event}"`) ? history : undefined;
  });
}

async function diagnosisOf(history: string): Promise<any> {
  const { runs } = await rest(server, 'POST /imports', history);
  return rest(server, `GET /process-runs/${Object.values<string>(runs)[0]}`);
}

beforeAll(async () => {
  const port = await freePort();
  address = `127.0.0.1:${port}`;
  const temporal = launch(TEMPORAL, ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)]);
  await Promise.race([temporal.ended, temporal.printed(new RegExp(`Server: +\\S+:${port}`))]);
  const worker = launch(process.execPath, [join(ROOT, 'test/clients/temporal-worker.js'), address]);
  [server] = await Promise.all([cli.serve(), worker.printed(/^ready$/m)]);
});

describe('histories from a real Temporal server', () => {
  it('give one run from an older and a newer snapshot, failed by the innermost cause, and another after a reset', async () => {
    const runId = await start('checkout');
    const older = await historyWith('TIMER_STARTED', 'checkout');
    await workflow('signal', 'checkout', '--name', 'pay');
    const newer = await historyWith('WORKFLOW_EXECUTION_FAILED', 'checkout');
    const folder = folderWith({ 'older.json': older, 'newer.json': newer });
    const load = (name: string) => cli.json(['import', join(folder, name)]);

    const { runs } = await load('older.json');
    expect(await cli.json(['why', runId])).toMatchObject({ status: 'Wait', waitingOn: [{ kind: 'timer' }] });
    expect([await load('newer.json'), await load('older.json')]).toMatchObject([{ runs }, { runs }]);
    const failed = await cli.json(['why', runId]);
    expect(failed).toMatchObject({
      status: 'Failed',
      process: 'checkout',
      labels: { workflowId: 'checkout', runId, taskQueue: 'shop' },
      failureReason: { element: 'charge', message: REFUSED, category: 'network' },
      steps: [
        { element: 'reserve', status: 'Success', attempts: 1 },
        { element: 'notify', status: 'Failed', attempts: 3 },
        { element: expect.stringMatching(/^Timer/), status: 'Cancelled' },
        { element: 'charge', status: 'Failed', attempts: 3 },
      ],
      unknown: [],
    });

    await workflow('reset', 'checkout', '--type', 'FirstWorkflowTask', '--reason', 'again');
    const reset = await diagnosisOf(await historyWith('WORKFLOW_EXECUTION_FAILED', 'checkout'));
    expect(reset.labels.resetFromRunId).toBe(runId);
    expect(reset.uuid).not.toBe(failed.uuid);
  });

  it('name the local activity in a child, and the child in its parent', async () => {
    await start('parent');
    const history = await historyWith('WORKFLOW_EXECUTION_FAILED', 'parent');
    const initiated = JSON.parse(history).events.find((event: any) => event.eventType.endsWith('_INITIATED'));
    const { workflowId } = initiated.startChildWorkflowExecutionInitiatedEventAttributes;

    expect((await diagnosisOf(history)).failureReason).toMatchObject({ element: 'chargeLocally', message: REFUSED });
    const child = await diagnosisOf(await historyWith('WORKFLOW_EXECUTION_FAILED', workflowId));
    expect(child).toMatchObject({ entity: 'default', failureReason: { element: 'charge', message: REFUSED } });
    expect(child.steps).toContainEqual(expect.objectContaining({ element: 'charge', attempts: 3 }));
  });

  it('show an activity that no worker took', async () => {
    await start('unstaffed');

    expect(
      (await diagnosisOf(await historyWith('WORKFLOW_EXECUTION_FAILED', 'unstaffed'))).failureReason,
    ).toMatchObject({ element: 'reserve', message: expect.stringContaining('no worker took it'), category: 'timeout' });
  });

  it('show a bug in the workflow as an open run that retries, until it is terminated', async () => {
    await start('buggy');
    const steps = [{ element: 'Workflow task', error: expect.stringContaining("reading 'lines'") }];

    const open = await diagnosisOf(await historyWith('WORKFLOW_TASK_FAILED', 'buggy'));
    expect(open).toMatchObject({ status: 'Running', waitingOn: [{ kind: 'retry' }], steps });
    await workflow('terminate', 'buggy', '--reason', 'stuck');
    const ended = await diagnosisOf(await historyWith('WORKFLOW_EXECUTION_TERMINATED', 'buggy'));
    expect(ended).toMatchObject({ uuid: open.uuid, status: 'Cancelled', summary: expect.stringContaining('stuck') });
  });

  it('keep apart the runs of a workflow that continues as new', async () => {
    const runId = await start('looping');
    const second = await diagnosisOf(await historyWith('WORKFLOW_EXECUTION_COMPLETED', 'looping'));
    const first = await diagnosisOf(await workflow('show', 'looping', '--run-id', runId, '-o', 'json'));

    expect([first.status, second.status, second.labels.previousRunId]).toEqual(['Completed', 'Completed', runId]);
    expect(first.uuid).not.toBe(second.uuid);
  });

  it("join a workflow's retries as attempts", async () => {
    const show = (...args: string[]) => workflow('show', 'lucky', '-o', 'json', ...args);
    // The command line cannot set a retry policy, so a parent does.
    await start('retrying');
    await historyWith('WORKFLOW_EXECUTION_COMPLETED', 'retrying');
    const last = await diagnosisOf(await show());
    const second = await diagnosisOf(await show('--run-id', last.labels.previousRunId));

    expect(second).toMatchObject({ uuid: last.uuid, status: 'Completed', attempt: 3 });
    const { failureReason, labels } = await cli.json(['why', last.uuid, '--attempt', '2']);
    expect(failureReason).toMatchObject({ element: 'Workflow code', message: 'The ledger is still locked' });
    expect((await diagnosisOf(await show('--run-id', labels.previousRunId))).uuid).toBe(last.uuid);
  });
});
