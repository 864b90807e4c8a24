import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { at, factsOf, freshUid, imported, stateOf, statusesOf } from './kubernetes-fixtures.js';
import { NAME, ONE_FAILED, exited, progress, release, step } from './tekton-fixtures.js';

let lens: Lens;
beforeAll(async () => void (lens = await openInstance()));
afterAll(() => lens.close());

const FAILED = progress('Failed', 0, 60, ONE_FAILED);

/** A PipelineRun and its TaskRuns, each posted on its own. */
function load(status: object, tasks: Record<string, object>) {
  const { pipelineRun, taskRun } = release();
  const taskRuns = Object.entries(tasks).map(([name, own]) => taskRun(name, own));
  return imported(lens, ...taskRuns, pipelineRun(status, Object.keys(tasks)));
}

const building = (reason: string, message: string, steps: object[], more: object = {}) =>
  load(FAILED, { fetch: progress('Succeeded', 0, 1), build: progress(reason, 1, 50, message, { steps, ...more }) });

describe('a Tekton PipelineRun', () => {
  it.each<[string, (run: any, task: any) => unknown[]]>([
    ['in a list', (run, task) => [{ kind: 'List', items: [task, run] }]],
    ['as YAML documents', (run, task) => [`${stringify(run)}---\n${stringify(task)}`]],
    [
      'from the sink',
      (run, task) => [{ taskRun: { ...task, kind: undefined } }, { pipelineRun: { ...run, kind: undefined } }],
    ],
    [
      'in CloudEvents',
      (pipelineRun, taskRun) => [{ pipelineRun }, { taskRun }].map((data) => ({ specversion: '1.0', data })),
    ],
    [
      'with a TaskRun that has only a name',
      (run, task) => [[{ ...task, metadata: { name: task.metadata.name } }, run]],
    ],
    [
      'with its tasks embedded',
      (run, { metadata, status }) => [
        { ...run, status: { ...FAILED, taskRuns: { [metadata.name]: { pipelineTaskName: 'build', status } } } },
      ],
    ],
  ])('is read %s', async (_, bodies) => {
    const { pipelineRun, taskRun } = release();
    const run = await imported(
      lens,
      ...bodies(pipelineRun(FAILED, ['build']), taskRun('build', exited('make', 2, 1, 50))),
    );
    expect(run).toMatchObject({
      status: 'Failed',
      process: 'release',
      entity: 'ci',
      source: 'tekton',
      durationMs: 60_000,
    });
    expect(run.failureReason).toMatchObject({ element: 'build / make', exitCode: 2 });
    expect(factsOf(run)).toEqual(['cause', 'log']);
  });

  it('takes its repository, commit and link from Pipelines-as-Code', async () => {
    const tags = {
      'original-prname': 'on-push',
      'url-org': 'acme',
      'url-repository': 'shop',
      sha: 'c0ffee1',
      'source-branch': 'refs/heads/main',
      sender: 'mira',
      'log-url': 'https://tekton.example.com/runs/1',
    };
    const { pipelineRun } = release(
      Object.fromEntries(Object.entries(tags).map(([key, value]) => [`pipelinesascode.tekton.dev/${key}`, value])),
    );
    expect(await imported(lens, pipelineRun(progress('Completed', 0, 9)))).toMatchObject({
      status: 'Completed',
      process: 'on-push',
      entity: 'acme/shop',
      initiator: 'mira',
      url: tags['log-url'],
      labels: { commit: 'c0ffee1', branch: 'main' },
    });
  });

  it('alone names a failed task only where that follows', async () => {
    const alone = (...tasks: string[]) => imported(lens, release().pipelineRun(FAILED, tasks));
    expect((await alone('build')).failureReason.element).toBe('build');
    expect(factsOf(await alone('build', 'test'))).toEqual(['failedElement', 'cause', 'stepOutcome', 'stepOutcome']);
  });

  it('stays apart from an earlier one of the same name', async () => {
    const [old, fresh] = [release(), release()];
    const body = [old.taskRun('build', exited('make', 2, 1, 50)), fresh.pipelineRun(progress('Running', 0), ['build'])];
    expect(Object.keys((await lens.call('import_runs', { body })).runs)).toHaveLength(2);
  });

  it('gives the same run whatever the order of its snapshots', async () => {
    const history = () => {
      const { pipelineRun, taskRun } = release();
      const retriesStatus = [exited('make', 3, 1, 20)];
      const running = ['make', 'pack'].map((name) => ({ name, running: { startedAt: at(22) } }));
      const steps = [step('make', 0, 22, 30), step('pack', 2, 30, 50)];
      return [
        pipelineRun({}),
        pipelineRun(progress('Running', 0), ['build']),
        taskRun('build', { ...retriesStatus[0], ...progress('ToBeRetried', 20), startTime: null, retriesStatus }),
        taskRun('build', progress('Running', 21, undefined, '', { steps: running, retriesStatus })),
        taskRun('build', progress('Failed', 21, 50, '"step-pack" exited with code 2', { steps, retriesStatus })),
        taskRun('notify', progress('Succeeded', 51, 59), 'CustomRun'),
        pipelineRun(FAILED, ['build', 'notify']),
      ];
    };
    const final = await imported(lens, history().slice(4));
    expect(final.steps.map(({ element, status, attempts }: any) => [element, status, attempts])).toEqual([
      ['build', 'Failed', 2],
      ['build / make', 'Success', 2],
      ['build / pack', 'Failed', 1],
      ['notify', 'Success', 1],
    ]);
    expect((await imported(lens, history().slice(0, 3))).waitingOn).toMatchObject([{ kind: 'retry', attempt: 2 }]);
    expect((await imported(lens, history().slice(0, 4))).activeElements).not.toContain('build / pack');
    await fc.assert(
      fc.asyncProperty(fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 6, 3], { minLength: 8 }), async (order) => {
        const snapshots = history();
        expect(stateOf(await imported(lens, ...order.map((i) => snapshots[i])))).toEqual(stateOf(final));
      }),
      { seed: 6, numRuns: 15 },
    );
  });

  it.each<[object, string]>([
    [{ ...release().pipelineRun(FAILED), kind: 'pipelinerun.' }, 'Write it as PipelineRun'],
    [{ kind: 'Pipeline', metadata: { name: 'release' } }, 'is a definition, not a run'],
    [{ kind: 'PipelineRun', metadata: { generateName: 'release-' } }, 'it is a manifest'],
    [release().pipelineRun({ ...FAILED, conditions: [] }), 'no Succeeded condition'],
    [release().pipelineRun({ conditions: [{ type: 'Succeeded', status: 'Maybe' }] }), 'status is "Maybe"'],
  ])('is refused with the reason, case %#', async (body, reason) => {
    expect((await refusalOf(lens.call('import_runs', { body }))).message).toContain(reason);
  });
});

describe('a TaskRun alone', () => {
  it("gives its PipelineRun's run, with the outcome in doubt", async () => {
    const run = await imported(lens, release().taskRun('build', exited('make', 2, 1, 50)));
    expect(run).toMatchObject({ status: 'Failed', process: 'release', failureReason: { element: 'build / make' } });
    expect(factsOf(run)).toEqual(expect.arrayContaining(['startedAt', 'outcome']));
  });

  it('is a run of its own where it has no PipelineRun', async () => {
    const metadata = { name: 'scan-4h2kd', uid: freshUid() };
    const spec = { taskRef: { resolver: 'git', params: [{ name: 'pathInRepo', value: 'tasks/scan.yaml' }] } };
    const run = await imported(lens, { kind: 'TaskRun', metadata, spec, status: exited('check', 4, 1, 9) });
    expect(run).toMatchObject({ process: 'scan', durationMs: 8000, failureReason: { element: 'check', exitCode: 4 } });
    expect((await lens.get('scan-4h2kd')).uuid).toBe(run.uuid);
  });
});

describe("a Tekton run's cause", () => {
  it('is the first failed step, not one that was continued from or skipped', async () => {
    const run = await building('Failed', '"step-make" exited with code 2', [
      step('lint', 1, 1, 5, 'Completed'),
      step('make', 2, 5, 49),
      step('archive', 1, 49, 49),
      step('push', 1, 49, 49, 'Error', { terminationReason: 'Skipped' }),
    ]);
    expect(run.failureReason).toMatchObject({ element: 'build / make', exitCode: 2 });
    expect(statusesOf(run)).toMatchObject({
      'build / lint': 'Failed',
      'build / archive': 'Skipped',
      'build / push': 'Skipped',
    });
  });

  it.each<[string, string, string, number | null, string]>([
    ['Failed', '"step-make" exited with code 137', 'OOMKilled', 137, 'out of memory'],
    ['StepOOM', '"step-make" exited with code 137: OOMKilled', 'OOMKilled', 137, 'out of memory'],
    ['Failed', 'The node was low on resource: memory.', 'ContainerStatusUnknown', 137, 'evicted'],
    ['PodEvicted', 'Taint manager removed the pod', 'Error', 137, 'evicted'],
    ['Failed', '"step-make" exited because the step exceeded the specified timeout limit', 'Error', 1, 'timeout'],
    ['TaskRunTimeout', 'TaskRun "x" failed to finish within "1m0s"', 'TaskRunTimeout', null, 'timeout'],
  ])('with %s, %s and %s has the exit code %s and is %s', async (reason, message, own, exitCode, category) => {
    const run = await building(reason, message, [step('make', exitCode ?? 1, 1, 50, own), step('push', 1, 1, 50, own)]);
    expect(run.failureReason).toMatchObject({ element: 'build / make', exitCode, category });
    expect([run.status, statusesOf(run)['build / push']]).toEqual(['Failed', 'Skipped']);
  });

  it('is the step whose image could not be pulled', async () => {
    const reason = 'TaskRunImagePullFailed';
    const message = 'the step "push" in TaskRun "x" failed to pull the image "acme/pusher:9"';
    const run = await building(
      reason,
      message,
      ['make', 'push'].map((name) => step(name, 1, 1, 50, reason)),
    );
    expect(run.failureReason).toMatchObject({
      element: 'build / push',
      message: expect.stringContaining('acme/pusher:9'),
    });
    expect(statusesOf(run)['build / make']).toBe('Skipped');
  });

  it("is not a step of an earlier try when the last try's pod vanished", async () => {
    const run = await building('Failed', 'The node was low on resource: memory.', [], {
      retriesStatus: [exited('make', 3, 0, 1)],
    });
    expect(run.failureReason).toMatchObject({ element: 'build', category: 'evicted' });
  });

  it('is not an ignored, cancelled or finally task', async () => {
    const skippedTasks = [{ name: 'deploy', reason: 'PipelineRun was stopping' }];
    const run = await load(
      { ...FAILED, skippedTasks },
      {
        lint: progress('FailureIgnored', 1, 5, '"step-x" exited with code 1', { steps: [step('x', 1, 1, 5)] }),
        'test-0': progress('TaskRunCancelled', 1, 30, 'cancelled', {
          steps: [step('go', 1, 1, 30, 'TaskRunCancelled')],
        }),
        'test-1': exited('go', 2, 1, 30),
        cleanup: exited('rm', 1, 31, 40),
      },
    );
    expect(run.failureReason.element).toBe(`test / go (${NAME}-test-1/go)`);
    expect(statusesOf(run)).toMatchObject({
      [`test (${NAME}-test-0)`]: 'Cancelled',
      deploy: 'Skipped',
      cleanup: 'Failed',
    });
  });

  it("is the step that the pipeline's timeout cut off", async () => {
    const why = 'TaskRun "x" was cancelled. TaskRun cancelled as the PipelineRun it belongs to has timed out.';
    const steps = [step('lint', 1, 1, 5, 'Completed'), step('make', 1, 1, 60, 'TaskRunCancelled')];
    const run = await load(progress('PipelineRunTimeout', 0, 60), {
      build: progress('TaskRunCancelled', 1, 60, why, { steps }),
    });
    expect(run).toMatchObject({ status: 'Timeout', failureReason: { element: 'build / make', category: 'timeout' } });
  });

  it('is the pipeline itself when no task is at fault', async () => {
    const message = 'Could not find result with name digest for task build';
    const build = progress('Succeeded', 1, 9, '', { steps: [step('lint', 1, 1, 5, 'Completed')] });
    const run = await load(progress('InvalidTaskResultReference', 0, 10, message), { build });
    expect(run.failureReason).toMatchObject({ element: 'pipeline', message });
  });

  it('is none for a cancelled run', async () => {
    const run = await load(progress('Cancelled', 0, 9), { build: progress('TaskRunCancelled', 1, 9) });
    expect([run.status, run.failureReason ?? null, statusesOf(run)]).toEqual([
      'Cancelled',
      null,
      { build: 'Cancelled' },
    ]);
  });
});
