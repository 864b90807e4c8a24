import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, linesIn, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const CAUSE = 'ERROR: relation "users" does not exist';
const LOG = Array.from({ length: 1000 }, (_, i) => (i === 299 ? CAUSE : `line ${i + 1}`));
const factsOf = ({ unknown }: any) =>
  unknown.map(({ fact, element }: any) => (element ? `${fact} of ${element}` : fact));
const readLog = (args: object = {}) => lens.call('get_run_log', { run_uuid: 'a', ...args });

describe('a failed run with a long log', () => {
  const report = () =>
    lens.report(failedRun('a', { log: `${LOG.join('\n')}\n`, message: 'Process completed with exit code 1' }));

  it('gives its cause in context, its tail, and calls that can be sent as they are', async () => {
    await report();
    const { failureReason: reason, unknown, next } = await lens.get('a');
    expect(reason).toMatchObject({
      element: 'build',
      message: CAUSE,
      finalMessage: 'Process completed with exit code 1',
      logTail: LOG.slice(-20),
    });
    expect(linesIn(reason.evidence)).toEqual(expect.arrayContaining(LOG.slice(298, 301)));
    for (const { startLine, lines } of reason.evidence)
      expect(lines).toEqual(LOG.slice(startLine - 1, startLine - 1 + lines.length));
    expect([unknown, next.length]).toEqual([[], 2]);
    for (const call of next) expect((await lens.tool(call.tool, call.arguments)).isError).toBeUndefined();
  });

  it('is read by tail, range and search', async () => {
    await report();
    expect(await readLog()).toMatchObject({ totalLines: 1000, passages: [{ startLine: 901, lines: LOG.slice(900) }] });
    expect(linesIn((await readLog({ tail: 2, endLine: 10 })).passages)).toEqual(['line 9', 'line 10']);
    expect(linesIn((await readLog({ startLine: 999, endLine: 5000 })).passages)).toEqual(LOG.slice(998));
    expect((await readLog({ startLine: 1001 })).passages).toEqual([]);
    expect(await readLog({ search: 'RELATION', context: 1 })).toMatchObject({
      matches: 1,
      passages: [{ startLine: 299, lines: LOG.slice(298, 301) }],
    });
    expect(linesIn((await readLog({ search: '^line 7[12]$', regex: true, context: 0 })).passages)).toEqual([
      'line 71',
      'line 72',
    ]);
    expect((await refusalOf(readLog({ search: '(', regex: true }))).status).toBe(400);
    expect(await refusalOf(readLog({ element: 'biuld' }))).toMatchObject({ status: 404, hint: 'Did you mean build?' });
  });

  it('is read whole under a small budget by going on from nextStartLine', async () => {
    await report();
    const lines = [];
    for (let startLine = 1; startLine !== null;) {
      const page = await readLog({ startLine, maxBytes: 1500 });
      lines.push(...linesIn(page.passages));
      startLine = page.nextStartLine;
    }
    expect(lines).toEqual(LOG);
  });

  it('pages its events in the order recorded, without log text or internal fields', async () => {
    await report();
    const first = await lens.call('get_run_events', { run_uuid: 'a', limit: 3 });
    const rest = await lens.call('get_run_events', { run_uuid: 'a', cursor: first.nextCursor });
    const items = [...first.items, ...rest.items];
    expect(items.map(({ type }) => type)).toEqual([
      'RunStarted',
      'StepStarted',
      'StepFinished',
      'RunFinished',
      'LogStarted',
    ]);
    expect([first.total, first.hasMore, rest.hasMore]).toEqual([5, true, false]);
    expect(JSON.stringify(items)).not.toMatch(/identity|origin|relation/);
  });

  it('is told by the curated tool with no envelope', async () => {
    const uuid = (await report()).runs.a;
    const flat = async (reference: string) =>
      JSON.parse((await lens.tool('curated_get_process_instance', { instance_uuid: reference })).content[0].text);
    const { failureReason, startedAt, finishedAt } = await lens.get('a');
    expect(await flat(uuid.toUpperCase())).toMatchObject({
      status: 'Failed',
      activeElements: [],
      store: {},
      failureReason,
      startedAt,
      finishedAt,
    });
    expect(await flat('b')).toEqual({
      status: 404,
      code: 'NOT_FOUND',
      message: expect.any(String),
      hint: expect.any(String),
    });
  });
});

it('says which approval, timer and retry a run awaits, until they are over', async () => {
  const until = '2026-05-26T00:00:00.000Z';
  await lens.report([
    started('a'),
    event('a', 'ApprovalRequested', { step: 'gate', approvers: ['ann'] }),
    event('a', 'TimerSet', { step: 'pause', until }),
    event('a', 'RetryScheduled', { step: 'push', attempt: 2 }),
  ]);
  const run = await lens.get('a');
  expect(run.waitingOn).toMatchObject([
    { kind: 'approval', element: 'gate', from: ['ann'] },
    { kind: 'timer', element: 'pause', until },
    { kind: 'retry', element: 'push', attempt: 2, until: null },
  ]);
  expect(factsOf(run)).toEqual(['nextRetryAt of push']);
  expect((await lens.list({ condition: 'awaitingApproval' })).total).toBe(1);
  await lens.report([
    event('a', 'ApprovalDecided', { step: 'gate' }),
    event('a', 'TimerFired', { step: 'pause' }),
    event('a', 'StepStarted', { step: 'push', attempt: 2 }),
  ]);
  expect((await lens.get('a')).waitingOn).toEqual([]);
});

it('lists what it was not told, and guesses nothing', async () => {
  await lens.report([
    started('a'),
    event('a', 'StepStarted', { step: 'build' }),
    event('a', 'RunFinished', { status: 'Failed' }),
    ...failedRun('b'),
  ]);
  const run = await lens.get('a');
  expect(run).toMatchObject({
    failureReason: { element: null, message: null, exitCode: null },
    steps: [{ status: 'Unknown' }],
  });
  expect(factsOf(run)).toEqual(['failedElement', 'cause', 'stepOutcome of build']);
  expect(factsOf(await lens.get('b'))).toEqual(['cause of build', 'log of build']);
  await lens.report([event('b', 'LogAppended', { step: 'build', text: 'the end\n', offset: 100 })]);
  expect((await lens.get('b')).unknown[0]).toMatchObject({ fact: 'log', reason: expect.stringContaining('100 bytes') });
});

it('calls a run lost for a lapsed heartbeat, and never for its age', async () => {
  const { runs } = await lens.report([
    started('old'),
    started('a'),
    event('a', 'StepStarted', { step: 'build' }),
    event('a', 'Heartbeat', { ttlSeconds: 60 }),
  ]);
  const lost = async () => (await lens.list({ condition: 'lost' })).items.map(({ uuid }: any) => uuid);
  lens.clock.now += 59_000;
  expect(await lost()).toEqual([]);
  lens.clock.now += 365 * 86_400_000;
  await lens.restart();
  expect(await lost()).toEqual([runs.a]);
  const run = await lens.get('a');
  expect(run).toMatchObject({
    status: 'Running',
    conditions: ['lost'],
    lastHeartbeatAt: '2026-05-25T12:00:00.000Z',
    failureReason: null,
  });
  expect(factsOf(run)).toEqual(['outcome', 'stepOutcome of build']);
  await lens.report([event('a', 'RunFinished', { status: 'Completed' })]);
  expect(await lost()).toEqual([]);
});

it('stores odd bytes readably, and goes on', async () => {
  const odd = `nul\0 bell\x07 \x1b[31mred\x1b[0m half\ud800 ${Buffer.from([0xc3, 0x28, 0xff]).toString()}`;
  const start = {
    process: odd,
    entity: odd,
    team: odd,
    initiator: odd,
    labels: { [odd]: odd },
    parameters: { [odd]: [odd] },
  };
  const events = failedRun(odd, { ...start, log: `ERROR: ${odd}\n${odd}`, message: odd }).map((own) =>
    'step' in own ? { ...own, step: odd } : own,
  );
  const uuid = (await lens.report(events)).runs[odd];
  await lens.report(failedRun('after'));
  const answers = async () => [
    await lens.list(),
    await lens.get(uuid),
    await readLog({ run_uuid: uuid }),
    await lens.list({ groupBy: ['step', 'initiator'] }),
    await lens.call('get_run_events', { run_uuid: uuid }),
  ];
  const before = await answers();
  expect([before[0].total, before[1].status]).toEqual([2, 'Failed']);
  expect(before[1].failureReason.message).toBe('ERROR: nul� bell� red half� �(�');
  expect(JSON.stringify(before)).not.toMatch(/\\u[0-9a-f]{4}/);
  await lens.restart();
  expect(await answers()).toEqual(before);
});
