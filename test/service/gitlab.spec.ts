import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { FileImport } from '#sources/import-files';
import { at } from '../support/github-files.js';
import { briefly, gitlabJob, gitlabPipeline, gitlabTrace, jobHook, pipelineHook } from '../support/gitlab-files.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

async function load(files: Record<string, unknown>) {
  const all = new FileImport({});
  for (const [path, content] of Object.entries(files))
    all.add({ path, text: typeof content === 'string' ? content : JSON.stringify(content), modifiedAt: 0 });
  await lens.report([...all.events()]);
  return all.problems;
}
const send = (body: unknown) => lens.call('import_runs', { body });
const stepsOf = (run: any) =>
  Object.fromEntries(run.steps.map((step: any) => [step.element, `${step.status} ${step.attempts}`]));

describe('a GitLab pipeline', () => {
  it('blames the job that had to pass, with its trace, and not one that was allowed to fail before it', async () => {
    const lint = gitlabJob(1000001, 'lint', 'failed', { allow_failure: true, finished_at: at('00:30') });
    const jobs = [lint, gitlabJob(1000002, 'test 2/2', 'failed'), gitlabJob(1000003, 'ship', 'skipped')];
    const trace = gitlabTrace('error: cannot find module "left-pad"');
    expect(await load({ 'p.json': gitlabPipeline(), 'j.json': jobs, '1000002.log': trace })).toEqual([]);
    expect(await lens.get('900')).toMatchObject({
      status: 'Failed',
      process: 'pipeline',
      entity: 'acme/pay/ledger',
      initiator: 'mira',
      durationMs: 115_000,
      url: 'https://gitlab.example.com/acme/pay/ledger/-/pipelines/900',
      failureReason: { element: 'test 2/2', message: 'error: cannot find module "left-pad"', exitCode: 2 },
      unknown: [],
    });
  });

  it.each([
    ['job_execution_timeout', 'timeout'],
    ['runner_system_failure', expect.any(String)],
  ])('gives the reason %s', async (reason, category) => {
    await send([gitlabPipeline(), gitlabJob(1, 'test', 'failed', { failure_reason: reason })]);
    expect((await lens.get('900')).failureReason).toMatchObject({ message: reason.replaceAll('_', ' '), category });
  });

  it('names no job where the only failed one was allowed to fail', async () => {
    await send([gitlabPipeline(), gitlabJob(1, 'lint', 'failed', { allow_failure: true })]);
    const { failureReason, unknown } = await lens.get('900');
    expect([failureReason.element, unknown[0].fact]).toEqual([null, 'failedElement']);
  });

  it('says why it could not be created', async () => {
    await send(gitlabPipeline({ started_at: null, yaml_errors: 'jobs:test config contains unknown keys: scripts' }));
    expect((await lens.get('900')).failureReason.message).toContain('unknown keys: scripts');
  });

  it('waits on a manual job that blocks it', async () => {
    const pipeline = gitlabPipeline({ status: 'manual', finished_at: null });
    await send([pipeline, gitlabJob(1, 'test', 'success', {}, pipeline), gitlabJob(2, 'ship', 'manual', {}, pipeline)]);
    expect(await lens.get('900')).toMatchObject({ status: 'Wait', waitingOn: [{ kind: 'approval', element: 'ship' }] });
  });

  it('finds the cause inside a child pipeline', async () => {
    const child = gitlabPipeline({ id: 901, source: 'parent_pipeline' });
    const bridge = gitlabJob(1, 'services', 'failed', { downstream_pipeline: briefly(child) });
    const inner = gitlabJob(1000007, 'build', 'failed', {}, child);
    await load({
      'all.json': [gitlabPipeline(), bridge, child, inner],
      '1000007.log': gitlabTrace('fatal: disk full'),
    });
    expect((await lens.get('900')).failureReason).toMatchObject({
      element: 'services / build',
      message: 'fatal: disk full',
    });
    expect((await lens.get('901')).process).toBe('child-pipeline');
  });

  it('is a run with unknown facts when only a job is known, and follows that job through a retry', async () => {
    await send(jobHook(gitlabJob(1, 'test', 'failed')));
    const run = await lens.get('900');
    expect([run.status, run.failureReason.element]).toEqual(['Failed', 'test']);
    expect(run.unknown.map(({ fact }: any) => fact)).toEqual(expect.arrayContaining(['startedAt', 'outcome']));
    const times = { created_at: at('03:00'), started_at: at('03:01'), finished_at: at('04:00') };
    await send(jobHook(gitlabJob(2, 'test', 'success', times)));
    expect((await lens.get('900')).status).toBe('Completed');
  });

  it.each([
    [{ object_kind: 'push' }, 'GitLab "push" event'],
    [gitlabPipeline({ status: 'exploded' }), 'exploded'],
    [gitlabPipeline({ finished_at: '02/03/2026 10:02' }), 'finished_at'],
  ])('is refused as %j', async (body, words) => {
    expect(await refusalOf(send(body))).toMatchObject({ status: 400, message: expect.stringContaining(words) });
  });

  it('refuses a trace that could be of either failed job', async () => {
    const jobs = [gitlabJob(1, 'a', 'failed'), gitlabJob(2, 'b', 'failed')];
    const problems = await load({ 'jobs.json': jobs, 'job.log': gitlabTrace('error: no') });
    expect(problems).toEqual([{ path: 'job.log', reason: expect.stringContaining("job's id") }]);
  });
});

/** What GitLab would have said, in each form, of a pipeline that failed and was retried to success. */
function story(id: number) {
  const failed = gitlabPipeline({ id });
  const running = gitlabPipeline({ id, status: 'running', finished_at: null, updated_at: at('30:00.100') });
  const passed = gitlabPipeline({ id, status: 'success', finished_at: at('33:00.700'), updated_at: at('33:00.800') });
  const again = { created_at: at('30:00.050'), started_at: at('30:02.500') };
  const build = (of: any) => gitlabJob(1, 'build', 'success', { finished_at: at('00:40.100') }, of);
  const first = (of: any) => gitlabJob(2, 'test', 'failed', { failure_reason: 'runner_system_failure' }, of);
  const shipped = gitlabJob(3, 'ship', 'success', { started_at: at('32:00'), finished_at: at('33:00.600') }, passed);
  const early = [build(failed), first(failed), gitlabJob(3, 'ship', 'skipped', {}, failed)];
  const middle = [
    build(running),
    gitlabJob(4, 'test', 'running', again, running),
    gitlabJob(3, 'ship', 'created', {}, running),
  ];
  const late = [
    build(passed),
    gitlabJob(4, 'test', 'success', { ...again, finished_at: at('31:50') }, passed),
    shipped,
  ];
  return {
    failed: [[failed, ...early], pipelineHook(failed, early)],
    running: [[running, ...middle], pipelineHook(running, middle), running],
    passed: [[passed, ...late, first(passed)], pipelineHook(passed, late)],
    others: [briefly(failed), briefly(passed), early, late, ...[...early, ...middle, ...late].map(jobHook)],
  };
}

describe('a pipeline that is retried', () => {
  it.each([0, 1, 2])('runs again, as a second attempt (form %i)', async (form) => {
    const { failed, running } = story(900);
    for (const body of [failed[0], running[form]]) await send(body);
    expect(await lens.get('900')).toMatchObject({ status: 'Running', attempt: 2, finishedAt: null });
  });

  it('has its tries as attempts of the job, where the failed pipeline was never seen', async () => {
    await send(story(900).passed[0]);
    const run = await lens.get('900');
    expect([run.attempt, stepsOf(run).test]).toEqual([1, 'Success 2']);
  });

  it('ends the same from every form in every order, and its failure is still found', async () => {
    let id = 1000;
    const order = fc.shuffledSubarray([...Array(20).keys()], { minLength: 20 });
    const property = fc.asyncProperty(order, fc.integer({ min: 0, max: 1 }), async (places, form) => {
      const { failed, running, passed, others } = story(++id);
      const all = [failed[form], failed[1], ...running, passed[form], passed[1], ...others];
      for (const place of places) await send(all[place]);
      const run = await lens.get(String(id));
      expect([run.status, run.attempt, stepsOf(run)]).toEqual([
        'Completed',
        2,
        { build: 'Success 1', test: 'Success 2', ship: 'Success 1' },
      ]);
      expect(run.startedAt).toBe(at('30:00.000'));
      const before = await lens.get(String(id), { attempt: 1 });
      expect([before.failure, stepsOf(before).ship]).toEqual(['test: runner system failure', 'Skipped 1']);
    });
    await fc.assert(property, { numRuns: 12, seed: 6 });
    const totals = async () => [
      await lens.list({ countOnly: true }),
      await lens.list({ status: 'Failed', anyAttempt: true, countOnly: true }),
    ];
    expect(await totals()).toMatchObject([{ total: 12 }, { total: 12 }]);
    await lens.restart();
    expect(await totals()).toMatchObject([{ total: 12 }, { total: 12 }]);
  });
});
