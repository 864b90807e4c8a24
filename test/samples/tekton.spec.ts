import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { imported } from '../service/kubernetes-fixtures.js';
import { openInstance } from '../support/open-instance.js';
import { Cli, ROOT } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/tekton');
const SHOWN = [
  { name: 'failed', status: 'Failed', task: 'test-pr', category: 'evicted' },
  {
    name: 'failed_single_task',
    status: 'Failed',
    task: 'from-build-pack-zjcjs',
    step: 'build-build',
    category: 'unknown',
  },
  { name: 'message-timeout', status: 'Timeout', task: 'from-build-pack', step: 'git-clone', category: 'timeout' },
  { name: 'timeout-with-no-steps', status: 'Timeout', task: 'test-repo-pr', category: 'timeout' },
];

async function runOf(...files: string[]) {
  const lens = await openInstance();
  const run = await imported(lens, files.map((file) => readFileSync(join(SAMPLES, file), 'utf8')).join('\n---\n'));
  await lens.close();
  return run;
}

describe('the Tekton samples', () => {
  it.each(SHOWN)('$name imports together and file by file', async ({ name, status, task, step, category }) => {
    const [pipelineRun, taskRun] = [`${name}.pr.yaml`, `${name}.tr.yaml`];
    const element = step ? `${task} / ${step}` : task;
    expect(await runOf(taskRun, pipelineRun)).toMatchObject({ status, failureReason: { element, category } });
    expect(await runOf(pipelineRun)).toMatchObject({ status, failureReason: { element: task } });
    expect(await runOf(taskRun)).toMatchObject({
      status,
      failureReason: { element: step ?? expect.stringContaining(task), category },
    });
  });

  it('give one run a pair as a folder, and name the manifest that holds none', async () => {
    const cli = new Cli();
    const { stderr } = await cli.run(['import', SAMPLES]);
    expect(stderr).toMatch(/when-expressions-pipelinerun\.json was not imported.*manifest, not a run/);
    const { items } = await cli.json(['runs']);
    expect(items.map(({ status }: any) => status).toSorted()).toEqual(SHOWN.map(({ status }) => status));
  });
});
