import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import {
  SPELLINGS,
  fromActivity,
  history,
  payload,
  payloads,
  scheduled,
  thrown,
} from '../support/temporal-histories.js';
import type { Entry } from '../support/temporal-histories.js';

let lens: Lens;
let count = 0;

beforeAll(async () => {
  lens = await openInstance();
});
afterAll(() => lens.close());

async function load(body: unknown): Promise<any> {
  const { runs } = await lens.call('import_runs', { body: typeof body === 'string' ? body : JSON.stringify(body) });
  expect(Object.keys(runs)).toHaveLength(1);
  return lens.get(Object.values<string>(runs)[0]!);
}

const runOf = (entries: Entry[], start?: object) => load({ events: history(`run-${++count}`, entries, start) });
const failedWith = (failure: object): Entry => ['WorkflowExecutionFailed', { failure }];
const DECLINED = thrown('The payment failed', thrown('the bank declined the card ending in 42', undefined, 'Declined'));
const REASON = 'Declined: the bank declined the card ending in 42';
const HANDLED: Entry[] = [
  scheduled('Notify'),
  ['ActivityTaskFailed', { scheduledEventId: 5, failure: thrown('The mail server is away') }],
];
const CHECKOUT: Entry[] = [
  ...HANDLED,
  ['TimerStarted', { startToFireTimeout: '1s' }],
  ['TimerFired', { startedEventId: '7' }],
  ['WorkflowTaskFailed', { failure: thrown('nil map') }],
  ['WorkflowTaskCompleted'],
  scheduled('Charge'),
  ['ActivityTaskStarted', { scheduledEventId: '11', attempt: 3, lastFailure: thrown('The gateway is busy') }],
  ['ActivityTaskFailed', { scheduledEventId: '11', failure: DECLINED }],
  failedWith(fromActivity(11, DECLINED)),
];

describe('a Temporal history', () => {
  it('fails at the activity that the workflow names, by the innermost cause', async () => {
    expect(await runOf(CHECKOUT, { parentWorkflowNamespace: 'shop', identity: 'api@web-1' })).toMatchObject({
      status: 'Failed',
      source: 'temporal',
      process: 'checkout',
      entity: 'shop',
      initiator: 'api@web-1',
      durationMs: 13_000,
      failureReason: { element: 'Charge', message: REASON },
      steps: [
        { element: 'Notify', status: 'Failed' },
        { element: 'Timer 1s', status: 'Success' },
        { element: 'Workflow task', status: 'Success', attempts: 2 },
        { element: 'Charge', attempts: 3, firstError: 'The gateway is busy' },
      ],
    });
  });

  it('gives one run in its latest state from snapshots in any spelling, shape and order', async () => {
    const gist = ({ status, startedAt, finishedAt, steps, failureReason }: any) =>
      JSON.stringify([status, startedAt, finishedAt, steps, failureReason.message, failureReason.logTail]);
    const expected = gist(await runOf(CHECKOUT));
    const shapes = [
      (events: object[]) => ({ events }),
      (events: object[]) => ({ history: { events }, nextPageToken: null }),
      (events: object[]) => events,
      (events: object[]) => events.map((event) => JSON.stringify(event)).join('\r\n'),
    ];
    const snapshot = (length: fc.Arbitrary<number>) =>
      fc.record({
        order: length.chain((n) => fc.shuffledSubarray([...Array(n).keys()], { minLength: n })),
        spell: fc.constantFrom(...SPELLINGS),
        shape: fc.constantFrom(...shapes),
      });
    const older = fc.array(snapshot(fc.integer({ min: 1, max: 14 })), { maxLength: 2 });
    await fc.assert(
      fc.asyncProperty(older, snapshot(fc.constant(14)), older, fc.boolean(), async (before, whole, after, named) => {
        const events = history(named ? `run-${++count}` : undefined, CHECKOUT, { workflowId: `order-${++count}` });
        const runs = [];
        for (const { order, spell, shape } of [...before, whole, ...after])
          runs.push(await load(shape(order.map((i) => spell(events[i])))));
        expect(new Set(runs.map(({ uuid }) => uuid)).size).toBe(1);
        expect(gist(runs.at(-1))).toBe(expected);
      }),
      { seed: 6, numRuns: 40 },
    );
  });

  const timeout = (timeoutType: unknown, cause?: object) => ({ cause, timeoutFailureInfo: { timeoutType } });
  const timedOut = (failure: object): Entry[] => [
    scheduled('Charge'),
    ['ActivityTaskTimedOut', { scheduledEventId: 5, failure }],
    failedWith(fromActivity(5, failure)),
  ];
  const child = (cause: object) => ({ cause, childWorkflowExecutionFailureInfo: { initiatedEventId: 7 } });
  const shipping: Entry = ['StartChildWorkflowExecutionInitiated', { workflowType: { name: 'Ship' } }];
  const marker = (markerName: string, details: object, failure?: object): Entry => [
    'MarkerRecorded',
    { markerName, details, failure },
  ];
  const encoded = { message: 'Encoded failure', encodedAttributes: payload({ message: 'the vault is sealed' }) };

  it.each<[string, Entry[], string, RegExp]>([
    [
      'its own code, after a handled failure',
      [...HANDLED, failedWith(thrown('no stock'))],
      'Workflow code',
      /no stock/,
    ],
    ['a start-to-close timeout', timedOut(timeout('TIMEOUT_TYPE_START_TO_CLOSE')), 'Charge', /start-to-close/],
    ['a schedule-to-start timeout', timedOut(timeout('ScheduleToStart')), 'Charge', /no worker took it/],
    ['a heartbeat timeout', timedOut(timeout(4)), 'Charge', /stopped sending heartbeats/],
    ['retries out of time', timedOut(timeout(3, DECLINED)), 'Charge', /schedule-to-close.*Last failure: Declined/],
    [
      "a child, whose activity has the id of one of the parent's",
      [
        ...HANDLED,
        shipping,
        ['ChildWorkflowExecutionFailed', { initiatedEventId: 7, failure: fromActivity(5, DECLINED) }],
        failedWith(child(fromActivity(5, DECLINED))),
      ],
      'Ship',
      /bank declined/,
    ],
    [
      'a child that could not start',
      [
        ...HANDLED,
        shipping,
        ['StartChildWorkflowExecutionFailed', { initiatedEventId: 7, cause: 1 }],
        failedWith(child({})),
      ],
      'Ship',
      /could not be started: WorkflowAlreadyExists/,
    ],
    [
      'a Nexus operation',
      [
        ['NexusOperationScheduled', { service: 'billing', operation: 'pay' }],
        ['NexusOperationFailed', { scheduledEventId: 5, failure: DECLINED }],
        failedWith({ cause: DECLINED, nexusOperationExecutionFailureInfo: { scheduledEventId: 5 } }),
      ],
      'billing.pay',
      /bank declined/,
    ],
    [
      'a local activity of Go, retried after a timer',
      [
        marker('LocalActivity', { data: payloads({ ActivityType: 'Pay', Attempt: 1, Backoff: 1e9 }) }, DECLINED),
        marker('LocalActivity', { data: payloads({ ActivityType: 'Pay', Attempt: 2, Backoff: -1 }) }, DECLINED),
        failedWith(DECLINED),
      ],
      'Pay',
      /bank declined/,
    ],
    [
      'a local activity of Java',
      [marker('LocalActivity', { type: payloads('Pay'), meta: payloads({ atpt: 2 }) }, DECLINED), failedWith(DECLINED)],
      'Pay',
      /bank declined/,
    ],
    [
      'a local activity of Core, as the HTTP API writes it',
      [marker('core_local_activity', { data: [{ activity_type: 'Pay' }] }, DECLINED), failedWith(DECLINED)],
      'Pay',
      /bank declined/,
    ],
    ['encoded attributes', [failedWith(encoded)], 'Workflow code', /^the vault is sealed$/],
    [
      'an older server that retries by continuing as new',
      [['WorkflowExecutionContinuedAsNew', { initiator: 'Retry', failure: DECLINED }]],
      'Workflow code',
      /bank declined/,
    ],
  ])('explains a failure by %s', async (_, entries, element, message) => {
    const failureReason = { element, message: expect.stringMatching(message) };
    expect(await runOf(entries)).toMatchObject({ status: 'Failed', failureReason });
  });

  it('leaves an encrypted cause unknown', async () => {
    const encodedAttributes = { metadata: { encoding: btoa('binary/encrypted') }, data: 'q83vEjRW' };
    const { failureReason, unknown } = await runOf([failedWith({ ...encoded, encodedAttributes })]);

    expect(failureReason.message).toBeNull();
    expect(unknown).toContainEqual(expect.objectContaining({ fact: 'cause', reason: expect.stringMatching(/codec/) }));
  });

  it.each<[Entry[], string]>([
    [[scheduled('Charge'), ['TimerStarted', { startToFireTimeout: '60s' }]], 'Charge'],
    [[scheduled('Charge'), ['WorkflowTaskFailed', { failure: thrown('nil map') }]], 'Workflow task'],
    [[scheduled('Charge'), scheduled('Ship')], 'Workflow code'],
  ])('holds a timeout against what it waited for, never a handled failure (%#)', async (entries, element) => {
    const run = await runOf([...HANDLED, ...entries, ['WorkflowExecutionTimedOut']]);
    expect(run).toMatchObject({ status: 'Timeout', failureReason: { element, category: 'timeout' } });
  });

  it.each<[Entry[], string, RegExp]>([
    [[...HANDLED, ['WorkflowExecutionCompleted']], 'Completed', /completed/],
    [[['WorkflowExecutionContinuedAsNew', { newExecutionRunId: 'next' }]], 'Completed', /as new in run next/],
    [[['WorkflowExecutionTerminated', { reason: 'stuck', identity: 'ann' }]], 'Cancelled', /Terminated by ann: stuck/],
    [[['WorkflowExecutionCancelRequested', { identity: 'bo' }], ['WorkflowExecutionCanceled']], 'Cancelled', /by bo/],
    [[['TimerStarted', { startToFireTimeout: '60s' }]], 'Wait', /until 2026-05-24T10:01:04/],
    [[scheduled('Charge'), ['TimerStarted', { startToFireTimeout: '60s' }]], 'Running', /is running/],
    [[['WorkflowTaskFailed', { failure: thrown('nil map') }]], 'Running', /"Workflow task" awaits a retry/],
    [[['WorkflowTaskFailed', { cause: 'UnhandledCommand' }]], 'Running', /is running\.$/],
    [[['WorkflowTaskTimedOut', { timeoutType: 'ScheduleToStart' }]], 'Running', /is running\.$/],
  ])("keeps Temporal's verdict (%#)", async (entries, status, summary) => {
    expect(await runOf(entries)).toMatchObject({ status, summary: expect.stringMatching(summary) });
  });

  it('stores no payload', async () => {
    const input = payloads('plum-jam');
    const { uuid } = await runOf([['ActivityTaskScheduled', { input }]], { input, memo: { fields: { input } } });
    const stored = JSON.stringify(await lens.call('get_run_events', { run_uuid: uuid }));

    expect(stored).toContain('StepStarted');
    expect(stored).not.toMatch(new RegExp(`plum-jam|${input.payloads[0]!.data.slice(0, 12)}`));
  });

  it('reads a chain of causes of any depth', async () => {
    const chain = `${'{"message":"wrapped","cause":'.repeat(20_000)}${JSON.stringify(DECLINED)}${'}'.repeat(20_000)}`;
    const text = JSON.stringify(history('deep', [failedWith({})])).replace('"failure":{}', `"failure":${chain}`);
    expect((await load(text)).failureReason.message).toBe(REASON);
  });
});

describe('the runs of one Temporal workflow', () => {
  const after = (previous: string, first: string, more: object = {}) => ({
    continuedExecutionRunId: previous,
    firstExecutionRunId: first,
    ...more,
  });
  const failing = [failedWith(DECLINED)];

  it('are attempts where they are retries', async () => {
    const third = await load(history('c', [['WorkflowExecutionCompleted']], after('b', 'a', { attempt: 3 })));
    await load(history('a', failing));
    const run = await load(history('b', failing, after('a', 'a', { attempt: 2 })));

    expect(run).toMatchObject({ uuid: third.uuid, attempt: 3, status: 'Completed', labels: { runId: 'c' } });
    expect(await lens.get('a', { attempt: 2 })).toMatchObject({ status: 'Failed', labels: { runId: 'b' } });
  });

  it('stay apart where they follow by cron, continuing or a reset', async () => {
    const cron = { cronSchedule: '@daily', firstWorkflowTaskBackoff: '86000s' };
    const reset: Entry = ['WorkflowTaskFailed', { cause: 'ResetWorkflow', baseRunId: 'd', newRunId: 'h' }];
    const runs = [
      await load(history('d', failing)),
      await load(history('e', failing, after('d', 'd'))),
      await load(history('f', failing, after('e', 'd', cron))),
      await load(history('g', failing, after('x', 'd', { ...cron, attempt: 3 }))),
      await load(history('d', [reset])),
    ];

    expect(new Set(runs.map(({ uuid }) => uuid)).size).toBe(5);
    expect(runs[2].startedAt).toBe('2026-05-24T10:00:01.250Z');
    expect(runs[4]).toMatchObject({ status: 'Running', steps: [], labels: { runId: 'h', resetFromRunId: 'd' } });
  });
});

describe('a part of a Temporal history', () => {
  const events = history('paged', CHECKOUT);
  const page = (from: number, to: number, nextPageToken: string) => ({
    history: { events: events.slice(from, to) },
    nextPageToken,
  });

  it('is joined to the pages that follow it', async () => {
    expect(await load([page(0, 6, 'Zg=='), page(6, 14, '')])).toMatchObject({ process: 'checkout', status: 'Failed' });
  });

  it('gives a run without its beginning, and says what is missing', async () => {
    const run = await load(events.slice(-1));

    expect(run).toMatchObject({ status: 'Failed', failureReason: { element: 'Charge', message: REASON } });
    expect(run.unknown.map(({ fact }: any) => fact)).toEqual(['startedAt', 'process', 'stepStart']);
  });

  it.each<[unknown, RegExp]>([
    [page(0, 6, 'Zg=='), /only the first pages/],
    [[...events, ...history('other', [])], /mixes the events of several runs/],
    [events.map((event) => ({ ...event, eventTime: null })), /None of its Temporal events has an eventTime/],
    [[{ ...events[0], eventTime: '24/05/2026' }], /eventTime is "24\/05\/2026"/],
    [[{ ...events[0], eventId: 'one' }], /Entry 1 of its history has no eventId/],
    [{ workflowExecutionInfo: { status: 'Failed' } }, /holds no history. Export the history with: temporal workflow/],
    [history('old', [['DecisionTaskScheduled']]), /Cadence/],
  ])('is refused with the reason where it cannot be read (%#)', async (body, reason) => {
    expect((await refusalOf(load(body))).message).toMatch(reason);
  });
});
