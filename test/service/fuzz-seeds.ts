import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { RELEASE_EVENTS } from '../support/cdevents-files.js';
import { githubJob, githubRun } from '../support/github-files.js';
import { gitlabJob, gitlabPipeline, jobHook, pipelineHook } from '../support/gitlab-files.js';
import { RELEASE, RELEASE_RECORDS, TRACE, logs, traces } from '../support/otlp-files.js';
import { ROOT } from '../support/runlens.js';
import { SPELLINGS, fromActivity, history, payloads, scheduled, thrown } from '../support/temporal-histories.js';
import { NAME as WORKFLOW, failedPod, node, root, workflow } from './argo-fixtures.js';
import { AT, event, failedRun } from './fixtures.js';
import { ONE_FAILED, exited, progress, release } from './tekton-fixtures.js';

const renamed = <Value>(value: Value, from: string, to: string | number): Value =>
  JSON.parse(JSON.stringify(value).replaceAll(from, String(to)));

export const textOf = (path: string) => readFileSync(join(ROOT, path), 'utf8');
export const definitionsIn = (path: string): any[] => parseAllDocuments(textOf(path)).flatMap((own) => own.toJS());

export const LOG = [
  '2026-05-24T10:00:01.000Z ##[group]Run npm test',
  '\u001b[31mnot ok 1 - adds\u001b[0m',
  'Traceback (most recent call last):',
  '  File "app.py", line 3, in <module>',
  'ValueError: no such table',
  'progress 10%\rprogress 100%',
  'curl -H "Authorization: Bearer abc" https://u:p@example.com/a?sig=1',
  '##[error]Process completed with exit code 1.',
];

export const reported = (run: string) => [
  event(run, 'RunDescribed', { process: 'deploy', id: 'queued', url: 'https://ci.example.com/1', source: 'ci' }),
  event(run, 'StepQueued', { step: 'ship', parent: 'build', title: 'Ship it' }),
  event(run, 'ApprovalRequested', { step: 'ship', approvers: ['ann'], until: AT }),
  event(run, 'TimerSet', { step: 'soak', until: AT }),
  event(run, 'RetryScheduled', { step: 'ship', attempt: 2, nextAt: AT }),
  event(run, 'Heartbeat', { ttlSeconds: 60, runAttempt: 1 }),
  event(run, 'StepFinished', { step: 'lint', status: 'Failed', exitCode: 2, tolerated: true }),
  ...failedRun(run, {
    entity: 'services/ledger',
    initiator: 'ann',
    team: 'payments',
    labels: { branch: 'main' },
    parameters: { version: '1', password: 'hunter22' },
    context: { ticket: { id: 'T-1' } },
    log: LOG.join('\n'),
    message: 'It broke.',
  }),
];

export const github = (n: number) =>
  renamed([githubRun(), { jobs: [githubJob(n, 'test', 'failure')] }] as any[], '7000001', 7_000_001 + n);

export function gitlab(n: number) {
  const pipeline = gitlabPipeline({ id: 900 + n });
  return [pipeline, gitlabJob(n + 1, 'test', 'failed', {}, pipeline)];
}

export function webhooks(n: number): [source: string, payload: object][] {
  const [[run, { jobs }], [pipeline, job]] = [github(n), gitlab(n)];
  const { repository } = run;
  return [
    ['hub', { action: 'completed', workflow_run: run, repository }],
    ['hub', { action: 'completed', workflow_job: jobs[0], repository }],
    ['lab', pipelineHook(pipeline, [job])],
    ['lab', jobHook(job)],
  ];
}

function argo() {
  const templates = [{ name: 'main', dag: { tasks: [{ name: 'load', continueOn: { failed: true } }] } }];
  const nodes = [
    root('DAG', 'Failed', 60, { children: [`${WORKFLOW}.load`] }),
    node('.load', 'Retry', 'Failed', 1, 30, { message: 'No more retries left' }),
    failedPod('.load(0)', 1, 10),
    failedPod('.load(1)', 11, 30),
    node('.pause', 'Suspend', 'Running', 2),
  ];
  return workflow('Failed', nodes, { spec: { templates, arguments: { parameters: [{ name: 'day', value: '1' }] } } });
}

function tekton() {
  const { pipelineRun, taskRun } = release();
  const skippedTasks = [{ name: 'ship', reason: 'PipelineRun was stopping' }];
  return [
    pipelineRun(progress('Failed', 0, 60, ONE_FAILED, { skippedTasks }), ['test']),
    taskRun('test', { ...exited('unit', 1, 20, 50), retriesStatus: [exited('unit', 1, 1, 10)] }),
  ];
}

function temporal(n: number) {
  const failure = thrown('Declined', thrown('Timed out'), 'CardError');
  const events = history(
    `run-${n}`,
    [
      scheduled('Charge'),
      ['ActivityTaskStarted', { scheduledEventId: 5, attempt: 3, lastFailure: failure }],
      ['ActivityTaskFailed', { scheduledEventId: 5, startedEventId: 6, failure }],
      ['TimerStarted', { timerId: '1', startToFireTimeout: '5s' }],
      ['MarkerRecorded', { markerName: 'core_local_activity', details: { data: payloads({ activity_type: 'Log' }) } }],
      ['WorkflowExecutionFailed', { failure: fromActivity(5, failure) }],
    ],
    { input: payloads({ order: 7 }) },
  );
  return { events: events.map(SPELLINGS[n % SPELLINGS.length]!) };
}

export const otlp = (n: number) =>
  renamed([traces(RELEASE), logs(RELEASE_RECORDS)], TRACE.slice(0, 8), String(n).padStart(8, '1'));

export const cdEvents = (n: number) => renamed(RELEASE_EVENTS, '/ci/eu', `/ci/${n}`);

/** By format: the documents of one run, which no other `n` gives. */
export const IMPORTS: Record<string, (n: number) => object[]> = {
  'GitHub Actions': github,
  'GitLab CI': gitlab,
  'Argo Workflows': () => [argo()],
  Tekton: tekton,
  Temporal: (n) => [temporal(n)],
  'OTLP JSON': otlp,
  CDEvents: cdEvents,
};

const backstage = (kind: string, metadata: object, spec: object) => ({
  apiVersion: 'backstage.io/v1alpha1',
  kind,
  metadata,
  spec,
});

export const BACKSTAGE = [
  backstage(
    'Component',
    { name: 'Shop', title: 'The shop', namespace: 'default', tags: ['go'], annotations: { 'a/b': 'c' } },
    { type: 'service', lifecycle: 'production', owner: 'sales', dependsOn: ['resource:db'], providesApis: ['cart'] },
  ),
  backstage('Resource', { name: 'db' }, { type: 'database', owner: 'user:kim' }),
  backstage('Group', { name: 'sales' }, { type: 'team', children: [], members: ['kim'] }),
  backstage('User', { name: 'kim' }, { memberOf: ['sales'], profile: { displayName: 'Kim' } }),
];

const ANSWER = { attempt: '1/review/1', result: { verdict: 'Fine.' } };

/** By type of provider: what its program prints. */
export const AGENT_OUTPUT: Record<string, object[]> = {
  command: [
    { type: 'session', id: 's-1' },
    { type: 'message', text: 'Reading.' },
    { type: 'tool', name: 'read', detail: 'a.ts' },
    { type: 'usage', inputTokens: 5, outputTokens: 2, costUsd: 0.1 },
    { type: 'result', ...ANSWER },
  ],
  'claude-code': [
    { type: 'system', subtype: 'init', session_id: 's-1', mcp_servers: [{ name: 'runlens', status: 'failed' }] },
    { type: 'assistant', message: { content: [{ type: 'tool_use', name: 'Read', input: { path: 'a.ts' } }] } },
    { type: 'result', subtype: 'success', result: JSON.stringify(ANSWER), modelUsage: { m: { outputTokens: 2 } } },
  ],
  codex: [
    { type: 'thread.started', thread_id: 's-1' },
    { type: 'item.completed', item: { id: '1', type: 'file_change', changes: [{ path: 'a.ts' }] } },
    { type: 'item.completed', item: { id: '2', type: 'agent_message', text: JSON.stringify(ANSWER) } },
    { type: 'turn.completed', usage: { input_tokens: 5, output_tokens: 2 } },
  ],
};
