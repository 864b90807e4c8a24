import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { NAME, failedPod, node, root, workflow } from './argo-fixtures.js';
import { at, factsOf, freshUid, imported, stateOf, statusesOf } from './kubernetes-fixtures.js';

let lens: Lens;
beforeAll(async () => void (lens = await openInstance()));
afterAll(() => lens.close());

const load = (...args: Parameters<typeof workflow>) => imported(lens, workflow(...args));
const simple = (more?: Record<string, object>) =>
  workflow('Failed', [root('DAG', 'Failed', 60), failedPod('.load', 1, 50)], more);
const dag = (...tasks: object[]) => ({ spec: { templates: [{ name: 'main', dag: { tasks } }] } });

describe('an Argo Workflow', () => {
  it.each<[string, (own: any) => unknown]>([
    ['as YAML', (own) => stringify(own)],
    ['in a list of mixed kinds', (own) => ({ kind: 'List', items: [{ kind: 'CronWorkflow', metadata: {} }, own] })],
    ['in an array', (own) => [own]],
    ["in the server's list", ({ metadata, spec, status }) => ({ metadata: {}, items: [{ metadata, spec, status }] })],
    ['in a watch event', (object) => ({ type: 'MODIFIED', object })],
    ["in the server's stream", (object) => ({ result: { type: 'MODIFIED', object } })],
    ['with no uid, namespace or creation time', (own) => ({ ...own, metadata: { name: NAME, generateName: 'etl-' } })],
    [
      'with compressed nodes',
      ({ status: { nodes, ...status }, ...own }) => ({
        ...own,
        status: { ...status, compressedNodes: gzipSync(JSON.stringify(nodes)).toString('base64') },
      }),
    ],
  ])('is read %s', async (_, wrap) => {
    const run = await imported(lens, wrap(simple()));
    expect(run).toMatchObject({ status: 'Failed', process: 'etl', source: 'argo', durationMs: 60_000 });
    expect(run.failureReason).toMatchObject({ element: 'load', exitCode: 1 });
    expect(factsOf(run)).toEqual(['cause', 'log']);
  });

  it('with offloaded nodes keeps its verdict, and gains its steps from the full form', async () => {
    const full = simple();
    const status = { ...full.status, nodes: undefined, offloadNodeStatusVersion: 'fnv:1', message: "child 'x' failed" };
    const bare = await imported(lens, { ...full, status });
    expect([bare.status, factsOf(bare)]).toEqual(['Failed', ['failedElement', 'cause']]);
    expect((await imported(lens, full)).failureReason.element).toBe('load');
  });

  it.each<[Record<string, object>, string]>([
    [{ spec: { workflowTemplateRef: { name: 'ingest' } } }, 'ingest'],
    [{ metadata: { labels: { 'workflows.argoproj.io/cron-workflow': 'nightly' } } }, 'nightly'],
    [{ metadata: { generateName: undefined, name: 'renamed' } }, 'renamed'],
  ])('with %j is filed under %s', async (more, process) => {
    expect(await imported(lens, simple(more))).toMatchObject({ process, failureReason: { element: 'load' } });
  });

  it.each<[object, string]>([
    [{ kind: 'WorkflowTemplate', metadata: { name: 'ingest' } }, 'is a definition, not a run. Export its runs'],
    [{ kind: 'Workflow', metadata: { generateName: 'etl-' }, spec: {} }, 'it is a manifest'],
    [{ kind: 'Workflow', metadata: { name: 'etl' }, status: { phase: 'Failed' } }, 'It holds no time'],
    [simple({ status: { phase: 'Exploded' } }), 'phase is "Exploded"'],
    [simple({ status: { phase: undefined } }), 'no status.phase'],
    [simple({ status: { finishedAt: '25/05/2026' } }), 'finishedAt is "25/05/2026"'],
    [simple({ status: { nodes: {}, compressedNodes: 'AAAA' } }), 'compressedNodes is not gzipped JSON'],
  ])('is refused with the reason, case %#', async (body, reason) => {
    expect((await refusalOf(lens.call('import_runs', { body }))).message).toContain(reason);
  });
});

describe("an Argo Workflow's cause", () => {
  it('is the innermost node that failed first, in its last try', async () => {
    const run = await load('Failed', [
      root('Steps', 'Failed', 60, { message: "child 'x' failed" }),
      node('[0]', 'StepGroup', 'Failed', 0, 60),
      failedPod('[0].audit', 1, 55),
      node('[0].shard(0:eu.west)', 'DAG', 'Failed', 1, 58),
      node('[0].shard(0:eu.west).copy', 'Retry', 'Failed', 1, 31, { message: 'No more retries left' }),
      node('[0].shard(0:eu.west).copy(0)', 'Pod', 'Error', 1, 1, { message: 'pod deleted' }),
      failedPod('[0].shard(0:eu.west).copy(1)', 1, 30, 'main: OOMKilled (exit code 137)'),
      node('[0].shard(0:eu.west).index', 'Skipped', 'Omitted', 31, 31),
    ]);
    const element = 'shard(0:eu.west) / copy';
    expect(run.failureReason).toMatchObject({
      element,
      category: 'out of memory',
      exitCode: 137,
      firstError: 'pod deleted',
    });
    expect(run.steps.find((step: any) => step.element === element).attempts).toBe(2);
    expect(statusesOf(run)).toEqual({
      audit: 'Failed',
      'shard(0:eu.west)': 'Failed',
      [element]: 'Failed',
      'shard(0:eu.west) / index': 'Skipped',
    });
  });

  it('lies in the last try of a template that was retried', async () => {
    const run = await load('Failed', [
      root('Retry', 'Failed', 60),
      node('(0)', 'DAG', 'Failed', 0, 10),
      failedPod('(0).a', 0, 10),
      node('(1)', 'DAG', 'Failed', 11, 60),
      node('(1).a', 'Pod', 'Succeeded', 11, 20),
      failedPod('(1).b', 21, 50),
    ]);
    expect([run.failureReason.element, statusesOf(run)]).toEqual(['b', { a: 'Success', b: 'Failed' }]);
  });

  it.each<[string, object[], string, string]>([
    ['continueOn', [{ name: 'a', continueOn: { failed: true } }], 'Failed', 'b'],
    ['continueOn for failures, after an error', [{ name: 'a', continueOn: { failed: true } }], 'Error', 'a'],
    ['continueOn for errors', [{ name: 'a', continueOn: { error: true } }], 'Error', 'b'],
    ['depends on its failure', [{ name: 'b', depends: 'a.Succeeded || a.Failed' }], 'Failed', 'b'],
    [
      'a clean-up, and a task that needed it',
      [
        { name: 'b', depends: 'a.Failed' },
        { name: 'c', depends: 'a' },
      ],
      'Failed',
      'a',
    ],
  ])('follows %s', async (_, tasks, phase, element) => {
    const nodes = [node('.a', 'Pod', phase, 1, 5), failedPod('.b', 6, 50), node('.c', 'Skipped', 'Omitted', 6, 6)];
    const run = await load('Failed', [root('DAG', 'Failed', 60), ...nodes], dag(...tasks));
    expect(run.failureReason.element).toBe(element);
  });

  it('is not a handled failure when a template or the controller is at fault', async () => {
    const handled = dag({ name: 'a', continueOn: { failed: true } });
    const message = 'failed to resolve {{tasks.a.outputs.result}}';
    const inTemplate = await load('Error', [root('DAG', 'Error', 60, { message }), failedPod('.a', 1, 5)], handled);
    expect(inTemplate.failureReason).toMatchObject({ element: 'main', message });
    const nodes = [root('DAG', 'Succeeded', 50), failedPod('.a', 1, 5)];
    const outside = await load('Error', nodes, { ...handled, status: { message: 'volume claim was refused' } });
    expect(outside.failureReason).toMatchObject({ element: 'workflow', message: 'volume claim was refused' });
  });

  it.each([
    ['Failed', '.onExit', 'main'],
    ['Failed', '.hooks.running', 'main'],
    ['Succeeded', '.onExit', 'onExit'],
  ])('with a main part that %s and a failed %s is %s', async (phase, hook, element) => {
    const run = await load('Failed', [root('Pod', phase, 30), failedPod(hook, 2, hook === '.onExit' ? 50 : 5)]);
    expect(run.failureReason.element).toBe(element);
  });

  it.each([
    ['The node was low on resource: memory.', 'evicted'],
    ['Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.', 'evicted'],
    ['OOMKilled (exit code 137)', 'out of memory'],
    ['Pod was active on the node longer than the specified deadline', 'timeout'],
    ['pod deleted', 'unknown'],
  ])('"%s" is of the kind %s', async (message, category) => {
    const run = await load('Failed', [failedPod('', 0, 50, message)]);
    expect(run).toMatchObject({
      status: 'Failed',
      failureReason: { category, message: expect.stringContaining(message) },
    });
    expect(factsOf(run)).toEqual(['log']);
  });

  it("is the workflow's deadline once that has passed", async () => {
    const nodes = [root('DAG', 'Failed', 60), failedPod('.a', 9, 50, 'Step exceeded its deadline')];
    const run = await load('Failed', nodes, { spec: { activeDeadlineSeconds: 50 } });
    expect(run).toMatchObject({ status: 'Timeout', failureReason: { element: 'a', category: 'timeout' } });
  });

  it('is never a stop, but may be a failure before it', async () => {
    const stop = { spec: { shutdown: 'Stop' }, status: { message: "Stopped with strategy 'Stop'" } };
    const nodes = [
      root('DAG', 'Failed', 40),
      failedPod('.a', 1, 40, 'workflow shutdown with strategy:  Stop'),
      failedPod('.onExit', 41, 50),
    ];
    const stopped = await load('Failed', nodes, stop);
    expect([stopped.status, statusesOf(stopped).a]).toEqual(['Cancelled', 'Cancelled']);
    const broken = await load('Failed', [...nodes, failedPod('.b', 1, 9)], stop);
    expect(broken).toMatchObject({ status: 'Failed', failureReason: { element: 'b' } });
  });
});

describe('a running Argo Workflow', () => {
  const suspended = (suspend: object) =>
    load(
      'Running',
      [root('DAG', 'Running'), node('.gate', 'Suspend', 'Running', 5, undefined, { templateName: 'hold' })],
      {
        spec: { templates: [{ name: 'hold', suspend }] },
      },
    );

  it('waits for a person, or for a time, at a suspend node', async () => {
    expect(await suspended({})).toMatchObject({ status: 'Wait', waitingOn: [{ kind: 'approval', element: 'gate' }] });
    const { waitingOn } = await suspended({ duration: '1h30m' });
    expect(waitingOn).toMatchObject([{ kind: 'timer', until: '2026-05-25T10:30:05.000Z' }]);
  });

  it('awaits the next try during a backoff', async () => {
    const retry = node('.a', 'Retry', 'Running', 1, undefined, { message: 'Backoff for 30 seconds' });
    const run = await load('Running', [root('DAG', 'Running'), retry, failedPod('.a(0)', 1, 5)]);
    expect(run.waitingOn).toMatchObject([{ kind: 'retry', element: 'a', attempt: 2 }]);
  });
});

describe('snapshots of an Argo Workflow', () => {
  function history() {
    const metadata = { uid: freshUid() };
    const done = node('.a', 'Pod', 'Succeeded', 1, 9);
    const again = (phase: string, to?: number) =>
      workflow(phase, [node('', 'DAG', phase, 100, to), done, node('.b', 'Pod', phase, 101, to)], {
        metadata,
        status: { startedAt: at(100), finishedAt: to && at(to) },
      });
    return [
      workflow('Pending', [], { metadata, status: { startedAt: null, finishedAt: null } }),
      workflow('Running', [root('DAG', 'Running'), node('.a', 'Pod', 'Pending', 1)], { metadata }),
      workflow('Running', [root('DAG', 'Running'), done, node('.b', 'Pod', 'Running', 10)], { metadata }),
      workflow('Failed', [root('DAG', 'Failed', 60), done, failedPod('.b', 10, 50)], { metadata }),
      again('Running'),
      again('Succeeded', 130),
    ];
  }

  it('follow it through argo retry as a second attempt', async () => {
    const seen = [];
    for (const snapshot of history()) seen.push(await imported(lens, snapshot));
    expect(seen.map(({ status, attempt }) => `${status} ${attempt}`)).toEqual([
      'Created 1',
      'Running 1',
      'Running 1',
      'Failed 1',
      'Running 2',
      'Completed 2',
    ]);
    expect((await lens.get(seen[0].uuid, { attempt: 1 })).failureReason.element).toBe('b');
  });

  it('give the same run in any order, and again', async () => {
    const expected = stateOf(await imported(lens, ...history()));
    const orders = fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 2, 3], { minLength: 8 });
    await fc.assert(
      fc.asyncProperty(orders, async (order) => {
        const snapshots = history();
        expect(stateOf(await imported(lens, ...order.map((i) => snapshots[i])))).toEqual(expected);
      }),
      { seed: 6, numRuns: 15 },
    );
  });

  it('are apart from those of a resubmission, which names its original', async () => {
    const labels = { 'workflows.argoproj.io/resubmitted-from-workflow': 'etl-first' };
    const [first, second] = [await imported(lens, simple()), await imported(lens, simple({ metadata: { labels } }))];
    expect(second.uuid).not.toBe(first.uuid);
    expect(second).toMatchObject({ attempt: 1, labels: { resubmittedFrom: 'etl-first' } });
  });
});
