import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { Cli, ROOT } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/cdevents');

it.each([
  ['pipelinerun_queued', 'Created', null],
  ['pipelinerun_started', 'Running', null],
  ['pipelinerun_finished', 'Failed', null],
  ['taskrun_started', 'Running', null],
  ['taskrun_finished', 'Failed', 'myTask'],
])('%s alone is %s', async (name, status, element) => {
  const cli = new Cli();
  const { runs } = await cli.json(['import', join(SAMPLES, `${name}.json`)]);
  const run = await cli.json(['why', runs[0]]);
  expect([runs.length, run.status, run.failureReason?.element ?? null]).toEqual([1, status, element]);
});

it('as a folder, gives one run and names the files of other events', async () => {
  const cli = new Cli();
  const { stderr } = await cli.run(['import', SAMPLES]);
  const others = readdirSync(SAMPLES).filter((name) => /^(build|test).*json$/.test(name));
  expect(stderr.match(/holds no run: its CDEvents/g)).toHaveLength(others.length);
  expect(await cli.json(['why', 'mySubject123'])).toMatchObject({
    status: 'Failed',
    process: 'mypipeline',
    failureReason: { element: 'myTask', message: 'Something went wrong' },
  });
});
