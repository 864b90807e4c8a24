import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { imported } from '../service/kubernetes-fixtures.js';
import { openInstance } from '../support/open-instance.js';
import { Cli, ROOT } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/argo-workflows');
const SHOWN: [file: string, status: string, element?: string, exitCode?: number][] = [
  ['dag-exhausted-retries-xfail.yaml', 'Running'],
  ['dag_retry_succeeded.yaml', 'Running'],
  ['deepDeleteOfNodes.yaml', 'Failed', 'fail', 1],
  ['diamond.kc7pf-running.json', 'Running'],
  ['diamond.qhb59-failed.json', 'Failed', 'numpy-test', 137],
  ['diamond.wdkwj.json', 'Completed'],
  ['exitHandler.yaml', 'Failed', 'retry-script', 1],
  ['onExitPanic.yaml', 'Failed', 'intentional-fail', 1],
  ['onExitWorkflow.yaml', 'Failed', 'onExit', 1],
  ['retryWorkflowWithNestedDAGsWithSuspendNodes.yaml', 'Failed', 'dag1-step5-tofail', 1],
  ['steps-failed-retries.yaml', 'Running'],
];

describe('the Argo Workflows samples', () => {
  it.each(SHOWN.map(([file, ...shown]) => [file, shown] as const))('%s imports as %j', async (file, shown) => {
    const lens = await openInstance();
    const { status, failureReason } = await imported(lens, readFileSync(join(SAMPLES, file), 'utf8'));
    await lens.close();
    expect(failureReason ? [status, failureReason.element, failureReason.exitCode] : [status]).toEqual(shown);
  });

  it('give one run each as a folder', async () => {
    expect(readdirSync(SAMPLES).filter((name) => /\.(?:json|yaml)$/.test(name))).toEqual(SHOWN.map(([file]) => file));
    const cli = new Cli();
    await cli.text(['import', SAMPLES]);
    const { items } = await cli.json(['runs', '--limit', '50']);
    expect(items.map(({ status }: any) => status).toSorted()).toEqual(SHOWN.map(([, status]) => status).toSorted());
    expect((await cli.json(['why', 'numpy-benchmark-qhb59'])).failureReason.category).toBe('out of memory');
  });
});
