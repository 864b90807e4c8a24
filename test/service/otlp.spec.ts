import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EarlyParts } from '#sources/otlp/early-parts';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import {
  RELEASE,
  RELEASE_LOG,
  RELEASE_RECORDS,
  TRACE,
  failed,
  logs,
  pairs,
  pipeline,
  record,
  span,
  task,
  traces,
} from '../support/otlp-files.js';
import { statusesOf, telling, unknownOf } from '../support/telling.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const lines = (requests: object[]) => requests.map((request) => JSON.stringify(request)).join('\n');
const receive = (body: object, as?: string) => lens.call('receive_otlp', { body }, as);
const WHOLE = [logs(RELEASE_RECORDS), traces(RELEASE)];

async function imported(...requests: object[]) {
  const { runs } = await lens.call('import_runs', { body: lines(requests) });
  return lens.get(Object.values<string>(runs)[0]!);
}

let traceCount = 0;
/** The same requests for a trace of their own. */
function anew(requests: object[]): [string, any[]] {
  const id = (++traceCount).toString(16).padStart(32, 'e');
  return [id, JSON.parse(JSON.stringify(requests).replaceAll(TRACE, id))];
}

describe('a trace with the CI/CD conventions', () => {
  it('blames the innermost span that was not got past, with its log', async () => {
    const run = await imported(...WHOLE);
    expect(run).toMatchObject({
      status: 'Failed',
      source: 'otlp',
      process: 'release',
      resource: 'repositories',
      url: 'https://ci.example.com/runs/41',
      labels: { branch: 'main', commit: 'c0ffee1' },
      durationMs: 60_000,
      failureReason: { element: 'psql', message: RELEASE_LOG.at(-1), logTail: RELEASE_LOG, exitCode: 3 },
      unknown: [],
    });
    expect(statusesOf(run)).toMatchObject({ build: 'Success', migrate: 'Failed', smoke: 'Cancelled' });
    expect((await lens.list({ entity: 'shop' })).total).toBe(1);
  });

  it.each([
    ['success', 'Completed'],
    ['error', 'Failed'],
    ['TIMEOUT', 'Timeout'],
    ['cancellation', 'Cancelled'],
    ['skip', 'Cancelled'],
  ])('takes the result %s from the resource, whatever the status', async (result, status) => {
    const spans = [span(1, 0, 'run', [0, 9], {}, failed()), span(2, 1, 'fetch', [1, 2])];
    const run = await imported(traces(spans, pipeline(result)));
    expect([run.status, run.process, statusesOf(run).fetch]).toEqual([status, 'release', 'Success']);
  });

  const exception = (fields: object) => ({ events: [{ name: 'exception', attributes: pairs(fields) }] });
  it.each([
    [{ 'error.type': 'OOMKilled', 'process.exit.code': 137 }, {}, { category: 'out of memory', exitCode: 137 }],
    [{ 'error.type': 'timeout' }, failed(), { category: 'timeout' }],
    [{}, failed('The node was low on resource: memory'), { category: 'evicted' }],
    [
      { 'error.type': 'KeyError' },
      exception({ 'exception.type': 'KeyError', 'exception.message': "'region'" }),
      { message: "KeyError: 'region'" },
    ],
  ])('finds the reason in %j and %j', async (attributes, more, reason) => {
    const step = span(2, 1, 'x', [1, 2], { 'cicd.pipeline.task.name': 'pack', ...attributes }, more);
    expect((await imported(traces([RELEASE[0]!, step]))).failureReason).toMatchObject({ element: 'pack', ...reason });
  });

  it("blames the pipeline's own span, with its log, where every task passed", async () => {
    const run = await imported(traces(RELEASE.slice(0, 3)), logs([record(1, 30, { error: 'no space left' })]));
    expect(run.failureReason).toMatchObject({ element: 'RUN release', logTail: ['{"error":"no space left"}'] });
  });

  it('finds a pipeline under the span of what set it off', async () => {
    const run = await imported(
      traces([span(9, 0, 'POST /hook', [-1, 1]), span(1, 9, 'go', [0, 9], pipeline('failure'))]),
    );
    expect(run).toMatchObject({ status: 'Failed', process: 'release', durationMs: 9000 });
  });

  it('gives a run for tasks alone, and says what is missing', async () => {
    const run = await imported(traces([span(4, 1, 'migrate', [1, 2], task('migrate', 'failure'))]));
    expect(run).toMatchObject({ status: 'Failed', process: null, failureReason: { element: 'migrate' } });
    expect(unknownOf(run)).toEqual(expect.arrayContaining(['startedAt', 'process', 'outcome']));
  });

  it.each<[string, (text: string) => string]>([
    ['upper-case ids', (text) => text.replace(/(?<=Id":")\w+/g, (id) => id.toUpperCase())],
    ['base64 ids', (text) => text.replace(/(?<=Id":")\w+/g, (id) => Buffer.from(id, 'hex').toString('base64'))],
    ['numbers for nanoseconds', (text) => text.replace(/(?<=Nano":)"(\d+)"/g, '$1')],
    ['names for enums', (text) => text.replaceAll('"code":2', '"code":"STATUS_CODE_ERROR"')],
    ['the older fields', (text) => text.replaceAll('"scope', '"instrumentationLibrary').replace('logRecords', 'logs')],
    ['each request twice', (text) => `${text}\r\n\r\n${text}`],
  ])('is the same events with %s', async (_name, respell) => {
    await imported(...WHOLE);
    const again = await lens.call('import_runs', { body: respell(lines(WHOLE)) });
    expect([again.accepted, Object.keys(again.runs)]).toEqual([0, [`otlp/${TRACE}`]]);
  });

  it.each([
    [{ traceId: 'abc' }, 'traceId is "abc"'],
    [{ spanId: '' }, 'has no spanId'],
    [{ endTimeUnixNano: '2026-05-24' }, 'not a count of nanoseconds'],
    [{ status: { code: 'BAD' } }, 'status code is "BAD"'],
  ])('is refused with %j', async (fault, reason) => {
    const body = traces([{ ...RELEASE[0], ...fault }]);
    for (const tool of ['import_runs', 'receive_otlp'])
      expect(await refusalOf(lens.call(tool, { body }))).toMatchObject({
        status: 400,
        message: expect.stringContaining(reason),
      });
  });
});

describe('live requests', () => {
  it('give the run that one file gives, in any order, repeated, and at the same time', async () => {
    const expected = telling(await imported(...WHOLE));
    const requests = [logs(RELEASE_RECORDS), ...RELEASE.map((one) => traces([one]))];
    const orders = fc.shuffledSubarray([...requests, ...requests], { minLength: requests.length * 2 });
    await fc.assert(
      fc.asyncProperty(orders, fc.boolean(), async (order, together) => {
        const [id, own] = anew(order);
        if (together) await Promise.all(own.map((body) => receive(body)));
        else for (const body of own) await receive(body);
        expect(telling(await lens.get(id))).toEqual(expected);
      }),
      { seed: 6, numRuns: 20 },
    );
  });

  it('put the log records that waited in order of time, and find their run after a restart', async () => {
    for (const [seconds, line] of [
      [25, 'b'],
      [24, 'a'],
    ] as const)
      await receive(logs([record(5, seconds, line)]));
    await receive(traces(RELEASE));
    await lens.restart();
    expect(await receive(logs([record(5, 26, 'c')]))).toMatchObject({ ignored: 0, accepted: 1 });
    expect((await lens.get(TRACE)).failureReason.logTail).toEqual(['a', 'b', 'c']);
  });

  it("keep one user's early parts out of another's run", async () => {
    await lens.apply({ kind: 'User', slug: 'bot' }, { kind: 'RoleBinding', slug: 'b', role: 'reporter', user: 'bot' });
    await receive(logs(RELEASE_RECORDS), 'bot');
    await receive(traces(RELEASE));
    expect(unknownOf(await lens.get(TRACE))).toContain('log');
  });

  it('wait in bounded memory, where the trace heard from least lately makes way', () => {
    const early = new EarlyParts(1500);
    for (const run of ['a', 'b', 'a', 'c']) early.hold(run, { traceId: run, marked: false, micros: 0, events: [] });
    expect(['a', 'b', 'c', 'a'].map((run) => early.take(run).length)).toEqual([2, 0, 1, 0]);
  });
});

describe('an ordinary service', () => {
  const service = { 'service.name': 'cart', 'vcs.ref.head.revision': 'c0ffee1' };
  const requests = [
    traces([span(1, 0, 'GET /cart', [0, 1], {}, failed('boom'))], service),
    logs([record(1, 0, 'boom'), { body: { stringValue: 'started' } }], service),
  ];

  it('is named as such in a file, and is counted and not stored when live', async () => {
    const before = await lens.storedCount();
    expect((await refusalOf(imported(...requests))).message).toMatch(/holds no run.*CI\/CD attributes/);
    expect(await receive(requests[0]!)).toEqual({ runs: {}, accepted: 0, duplicates: 0, ignored: 1 });
    expect((await receive(requests[1]!)).ignored).toBe(2);
    expect(await lens.storedCount()).toBe(before);
  });

  it('is passed over beside a pipeline', async () => {
    await imported(...anew(requests)[1], ...WHOLE);
    expect((await lens.list()).total).toBe(1);
  });
});
