import { describe, expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { OK, TRACE, failed, logs, pairs, record, span, traces } from '../support/otlp-files.js';
import { statusesOf, unknownOf } from '../support/telling.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

/** Each span in a request of its own, the pipeline's last. */
async function sent(spans: object[], resource?: object) {
  for (const one of spans.toReversed()) await lens.call('receive_otlp', { body: traces([one], resource) });
  return lens.get(TRACE);
}

describe("the collector's receivers", () => {
  it('GitHub: a step is blamed though it hangs under the queue span, and a job does not name the process', async () => {
    const page = 'https://github.com/acme/shop/actions/runs/77';
    const step = (name: string, status: string) => ({
      'cicd.pipeline.task.name': name,
      'cicd.pipeline.run.task.status': status,
    });
    const job = await sent(
      [
        span(2, 1, 'unit', [2, 30], {}, failed('failure')),
        span(3, 2, 'queue-unit', [0, 2]),
        span(4, 3, 'npm test', [3, 30], step('npm test', 'failure'), failed('failure')),
        span(5, 3, 'upload', [30, 30], step('upload', 'failure'), { status: { message: 'failure' } }),
      ],
      {
        'cicd.pipeline.name': 'unit',
        'cicd.pipeline.task.run.id': 5,
        'cicd.pipeline.task.run.url.full': `${page}/job/5`,
        'cicd.pipeline.run.task.status': 'failure',
      },
    );
    expect(job).toMatchObject({ status: 'Failed', process: null, url: page });
    expect(statusesOf(job)).toEqual({ unit: 'Failed', 'unit / npm test': 'Failed', 'unit / upload': 'Skipped' });
    const run = await sent([span(1, 0, 'CI', [0, 31], {}, failed('failure'))], {
      'cicd.pipeline.name': 'CI',
      'cicd.pipeline.run.status': 'failure',
      'cicd.pipeline.run.sender.login': 'ada',
    });
    expect(run).toMatchObject({ process: 'ci', initiator: 'ada', failureReason: { element: 'unit / npm test' } });
    expect(unknownOf(run)).toEqual(['cause', 'log']);
  });

  it("GitLab: an allowed failure is not blamed, a stage's status is not believed, and no commit names the process", async () => {
    const job = (name: string, reason: string, allowed: boolean) => ({
      'cicd.pipeline.task.name': name,
      'cicd.pipeline.task.run.result': 'failed',
      'gitlab.job.failure_reason': reason,
      'gitlab.job.allow_failure': allowed,
    });
    const run = await sent(
      [
        span(1, 0, 'Fix the cart', [0, 60], {}, failed()),
        span(2, 1, 'test', [1, 50], {}, OK),
        span(3, 2, 'lint', [1, 5], job('lint', 'script_failure', true), failed()),
        span(4, 2, 'e2e', [1, 50], job('e2e', 'job_execution_timeout', false), failed()),
      ],
      { 'cicd.pipeline.name': '', 'cicd.pipeline.result': 'failed', 'gitlab.project.namespace': 'acme' },
    );
    expect(run).toMatchObject({ process: 'pipeline', failureReason: { element: 'e2e', category: 'timeout' } });
    expect([run.status, statusesOf(run)]).toEqual(['Failed', { lint: 'Failed', e2e: 'Timeout' }]);
  });
});

describe('the GitHub actions that export traces', () => {
  const workflow = { 'github.workflow_id': 3, 'github.run_id': 77, 'github.workflow': 'CI' };
  const inner = [
    span(2, 1, 'Queued', [0, 1]),
    span(3, 1, 'unit', [1, 9], {
      'github.job.id': 5,
      'github.job.conclusion': 'failure',
      'github.job.annotations.0.level': 'warning',
      'github.job.annotations.0.message': 'Node 16 is deprecated',
      'github.job.annotations.1.level': 'failure',
      'github.job.annotations.1.message': 'No space left on device',
    }),
    span(4, 3, 'npm ci', [2, 8], { 'github.job.step.name': 'npm ci', 'github.job.step.conclusion': 'failure' }),
  ];

  it("give the job's annotation as its step's reason", async () => {
    const run = await sent([span(1, 0, 'CI', [0, 10], { ...workflow, 'github.conclusion': 'failure' }), ...inner]);
    expect(run.failureReason).toMatchObject({ element: 'npm ci', message: 'No space left on device' });
    expect(statusesOf(run).Queued).toBe('Success');
  });

  it.each([
    [{ 'github.conclusion': 'cancelled' }, 'Cancelled', false],
    [{}, 'Failed', true],
  ])('do not make a success of an OK span with %j', async (conclusion, status, inferred) => {
    const run = await sent([span(1, 0, 'CI', [0, 10], { ...workflow, ...conclusion }, OK), ...inner]);
    expect([run.status, unknownOf(run).includes('outcome')]).toEqual([status, inferred]);
  });

  it('fail only the JUnit case that has a failure', async () => {
    const run = await sent([
      span(1, 0, 'specs', [0, 9], { 'test.scope': 'Run' }, failed()),
      span(2, 1, 'adds', [0, 1], { 'test.scope': 'Case' }, failed()),
      span(3, 1, 'rounds', [0, 2], { 'test.scope': 'Case', 'test.failure.0.message': 'expected 2, got 3' }, failed()),
    ]);
    expect(statusesOf(run)).toEqual({ adds: 'Success', rounds: 'Failed' });
    expect(run.failureReason).toMatchObject({ element: 'rounds', message: 'expected 2, got 3' });
  });
});

describe("Jenkins's plug-in", () => {
  const step = (result: string, more = {}) => ({
    'jenkins.pipeline.step.id': '7',
    'jenkins.pipeline.step.result': result,
    ...more,
  });
  const build = (result: string) => [
    span(1, 0, 'BUILD shop/main', [0, 60], {
      'ci.pipeline.id': 'shop/main',
      'ci.pipeline.run.result': result,
      'ci.pipeline.parameter.name': ['REGION', 'PIN'],
      'ci.pipeline.parameter.value': ['eu', '4711'],
      'ci.pipeline.parameter.sensitive': [false, true],
    }),
    span(2, 1, 'Phase: Run', [1, 59]),
    span(3, 2, 'Stage: scan', [1, 9], step('UNSTABLE'), OK),
    span(4, 3, 'audit', [2, 8], step('FAILURE'), failed('3 advisories')),
  ];

  it('blames the failed step with its log, and not a failure that only made a stage unstable', async () => {
    const message = 'script returned exit code 2';
    const attributes = pairs({ 'exception.type': 'hudson.AbortException', 'exception.message': message });
    await lens.call('receive_otlp', { body: logs([record(6, 12, 'ERROR: No space left on device')]) });
    const run = await sent([
      ...build('FAILURE'),
      span(5, 2, 'Stage: pack', [10, 58], step('FAILURE'), failed(message)),
      span(6, 5, 'sh', [11, 57], step('FAILURE'), { ...failed(message), events: [{ name: 'exception', attributes }] }),
    ]);
    expect(run.failureReason).toMatchObject({ element: 'sh', category: 'disk', exitCode: 2 });
    expect(run.parameters).toEqual({ REGION: 'eu', PIN: '***' });
  });

  it('calls an unstable build partly completed', async () => {
    expect(await sent(build('UNSTABLE'))).toMatchObject({
      status: 'Partially Completed',
      failureReason: { element: 'audit' },
    });
  });

  it('keeps the verdict of an aborted build, and shows the step that ran out of time', async () => {
    const causes = { 'jenkins.pipeline.step.interruption.causes': ['ExceededTimeout: Timeout has been exceeded'] };
    const run = await sent([...build('ABORTED'), span(6, 2, 'sh', [11, 57], step('ABORTED', causes), failed())]);
    expect([run.status, statusesOf(run).sh]).toEqual(['Cancelled', 'Timeout']);
  });
});
