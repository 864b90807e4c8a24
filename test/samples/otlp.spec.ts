import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { Cli, ROOT } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/otlp');
const JEST_CASE = 'createTracerProvider test service.name resource is workflow id';

it.each([
  ['fail-test-trace.otlp', 'Failed', JEST_CASE],
  ['success-trace.otlp', 'Completed', null],
  ['testsuites-trace.otlp', 'Completed', null],
  ['github-workflow-run.json', 'Failed', null],
  ['github-workflow-job.json', 'Completed', null],
])('%s alone is %s', async (name, status, element) => {
  const cli = new Cli();
  const { runs } = await cli.json(['import', join(SAMPLES, name)]);
  const run = await cli.json(['why', runs[0]]);
  expect([runs.length, run.status, run.failureReason?.element ?? null]).toEqual([1, status, element]);
});

it('as a folder, joins the job to its run and names the two files of an ordinary service', async () => {
  const cli = new Cli();
  const { stderr } = await cli.run(['import', SAMPLES]);
  expect(stderr.match(/spec-example\.\w+\.json.*holds no run: it is OTLP/g)).toHaveLength(2);
  const rows = (await cli.json(['runs'])).items.filter(({ source }: any) => source === 'otlp');
  expect(rows.map(({ status }: any) => status)).toEqual(['Failed', 'Completed', 'Failed', 'Completed']);
  const run = await cli.json(['why', rows[0].uuid]);
  expect(run).toMatchObject({ process: 'build-and-test', durationMs: 94_000, stepCounts: { Success: 9 } });
});
