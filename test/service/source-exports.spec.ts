import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { RELEASE, failed, pipeline, span, task, traces } from '../support/otlp-files.js';
import { history, scheduled } from '../support/temporal-histories.js';
import type { Entry } from '../support/temporal-histories.js';
import { eachWithLens } from './fixtures.js';
import { imported, statusesOf } from './kubernetes-fixtures.js';
import { ONE_FAILED, exited, progress, release } from './tekton-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

describe('Tekton', () => {
  it('reads the records of Tekton Results, and names one that is damaged', async () => {
    const { pipelineRun, taskRun } = release();
    const objects = [
      pipelineRun(progress('Failed', 0, 60, ONE_FAILED), ['build']),
      taskRun('build', exited('compile', 2, 1, 50)),
    ];
    const records = objects.map(({ kind, ...object }) => ({
      data: { type: `tekton.dev/v1.${kind}`, value: btoa(JSON.stringify(object)) },
    }));
    const log = { data: { type: 'results.tekton.dev/v1alpha3.Log', value: '!' } };
    const run = await imported(lens, { records: [...records, log] }, records[0]);
    expect(run.failureReason).toMatchObject({ element: 'build / compile', exitCode: 2 });
    const body = { name: 'ci/results/1/records/2', data: { type: 'tekton.dev/v1.TaskRun', value: 'AAAA' } };
    expect((await refusalOf(lens.call('import_runs', { body }))).message).toMatch(/records\/2.*not JSON in base64/);
  });

  it('knows a run without metadata by its pipeline and start', async () => {
    const bare = (status: object) => ({ spec: { pipelineRef: { name: 'release' } }, status });
    const run = await imported(lens, bare(progress('Succeeded', 0, 9)), bare(progress('Running', 0)));
    expect(run).toMatchObject({ status: 'Completed', process: 'release' });
    expect((await imported(lens, bare(progress('Running', 20)))).status).toBe('Running');
  });

  it('does not call a step without a state skipped in a task that succeeded', async () => {
    const status = progress('Succeeded', 0, 9, undefined, { steps: [{ name: 'compile' }] });
    const run = await imported(lens, release().taskRun('build', status));
    expect(statusesOf(run)).toEqual({ build: 'Success', 'build / compile': 'Unknown' });
  });
});

describe('OTLP', () => {
  it("reads a trace as Tempo's and Jaeger's APIs give it", async () => {
    const request = traces(RELEASE);
    const run = await imported(lens, { batches: request.resourceSpans }, { trace: request }, { result: request });
    expect(run).toMatchObject({ status: 'Failed', failureReason: { element: 'psql' } });
  });

  it.each([
    ['that was retried is not blamed', [6, 9], 'no space left on device'],
    ['beside a namesake is blamed', [2, 9], 'connection reset by peer'],
  ])('a failed task %s', async (_, times, message) => {
    const run = await imported(
      lens,
      traces([
        span(1, 0, 'RUN release', [0, 30], pipeline('failure')),
        span(2, 1, 'fetch', [1, 5], task('fetch', 'failure'), failed('connection reset by peer')),
        span(3, 1, 'fetch', times, task('fetch', 'success')),
        span(4, 1, 'pack', [10, 30], task('pack', 'failure'), failed('no space left on device')),
      ]),
    );
    expect(run.failureReason.message).toBe(message);
  });

  it('labels a rerun with its attempt', async () => {
    const previous = { 'cicd.pipeline.run.previous_attempt.url.full': 'https://example.com/actions/runs/7/attempts/2' };
    const run = await imported(lens, traces([span(1, 0, 'CI', [0, 9], pipeline('success'))], previous));
    expect(run.labels.attempt).toBe('3');
  });
});

describe('a Temporal workflow that timed out with no worker', () => {
  const UNTAKEN: Entry[] = [
    ['WorkflowTaskScheduled', { taskQueue: { name: 'orders' } }],
    ['WorkflowExecutionTimedOut'],
  ];

  it('names the queue', async () => {
    const { failureReason } = await imported(lens, { events: history('run-1', UNTAKEN) });
    expect(failureReason).toMatchObject({
      element: 'Workflow task',
      message: 'The workflow timed out before a worker took its task from the queue orders',
    });
  });

  it('blames an activity that timed out before the workflow could handle that', async () => {
    const failure = { timeoutFailureInfo: { timeoutType: 'ScheduleToStart' } };
    const entries: Entry[] = [scheduled('Charge'), ['ActivityTaskTimedOut', { scheduledEventId: 5, failure }]];
    const run = await imported(lens, { events: history('run-2', [...entries, ...UNTAKEN]) });
    expect(run).toMatchObject({ status: 'Timeout', failureReason: { element: 'Charge' } });
  });
});
