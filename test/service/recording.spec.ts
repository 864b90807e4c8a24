import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Refusal } from '#operations/refusal';
import { readRecording } from '#sources/recording/recording';
import { RecordedRun } from '#testing/recorded-run';
import { replay } from '#testing/replay';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { FAILURE, facts, logs } from '../support/random-reports.js';
import { failedRun } from './fixtures.js';
import { CATALOG, HOLD, deploy, openService, task, toolsOf } from './starts-fixtures.js';
import type { Service } from './starts-fixtures.js';

const SECRET = 'plum-orchard-77';
let lens: Lens;
let other: Lens;
let service: Service;
beforeEach(async () => {
  [lens, other, service] = [await openInstance(), await openInstance(), await openService()];
  await lens.apply(...CATALOG, service.action('send'));
});
afterEach(() => Promise.all([lens.close(), other.close(), service.close()]));

const { start, control, decide, ended, work } = toolsOf(() => lens);
const exported = (run: string, args: object = {}, as?: string): Promise<string> =>
  lens.call('export_run', { run_uuid: run, ...args }, as);
const imported = async (body: string, into = other) =>
  Object.values((await into.call('import_recording', { body })).runs)[0] as string;
const told = ({ uuid: _uuid, source: _source, history: _history, next: _next, ...rest }: any) => rest;

/** A run with a loop, a decision, a stored response, a secret, a failure and a retry that fails too. */
async function executedRun(): Promise<string> {
  const elements = [
    { id: 'each', type: 'loop', count: 2, body: 'make', next: ['ask'] },
    task('make', { action: 'send', store: [{ op: 'append', path: 'ids', value: '{{ response.body.id }}' }] }),
    { id: 'ask', type: 'decision', answers: ['yes', 'no'], next: ['ship'] },
    task('ship', { action: 'send' }),
  ];
  await lens.apply(deploy({ elements, parameters: { key: { type: 'secret' } } }));
  await work();
  service.script.push('ok', 'ok', 'fail', 'fail');
  const run = await start({ selectedProperties: { key: SECRET } });
  await lens.call('wait_process_run', { run_uuid: run });
  await decide(run, 'yes', 'bob', { comment: `with ${SECRET}` });
  await ended(run);
  await control(run, 'retry');
  await ended(run);
  return run;
}

describe('a recording', () => {
  it('of an executed run holds no secret, and is diagnosed the same in another store', async () => {
    const run = await executedRun();
    const text = await exported(run);
    expect(text).not.toMatch(/plum|sealed|hidden/);
    await imported(text);
    for (const attempt of [1, 2])
      expect(told(await other.get(run, { attempt }))).toEqual(told(await lens.get(run, { attempt })));
    expect((await other.get(run)).source).toBe('recording');
    expect((await other.call('import_recording', { body: text })).accepted).toBe(0);
    const replayed = (own: string) => {
      const { head, plans, events } = readRecording(own);
      return [head, plans, events.map((event) => ({ ...event, source: null }))];
    };
    expect(replayed(await other.call('export_run', { run_uuid: run }))).toEqual(replayed(text));
  });

  it('masks a secret that its definitions or its entity spell out, and still imports', async () => {
    const request = { ...service.action('send').request, body: { password: 'fig-lane-31' } };
    await lens.apply(
      { kind: 'Resource', slug: 'services', properties: { password: { type: 'string' } } },
      {
        kind: 'Entity',
        resource: 'services',
        slug: 'ledger',
        team: 'payments',
        properties: { password: 'pear-hill-52' },
      },
      { ...service.action('send'), request },
      deploy({
        elements: [task('ship', { action: 'send' })],
        parameters: { key: { type: 'secret' }, password: { type: 'string', default: SECRET } },
      }),
    );
    await work();
    const run = await start({ selectedProperties: { key: SECRET } });
    await ended(run);
    const text = await exported(run);
    expect(text).not.toMatch(/plum|fig-lane|pear-hill/);
    expect((await other.get(await imported(text))).status).toBe('Completed');
    expect(replay(new RecordedRun(readRecording(text))).divergence).toBeNull();
  });

  it('of any reported run is diagnosed the same in another store', async () => {
    let count = 0;
    const property = fc.asyncProperty(fc.array(facts, { maxLength: 8 }), logs, async (events, { chunks }) => {
      const run = `run-${++count}`;
      const { runs } = await lens.report(
        [...events, ...chunks, ...FAILURE].map((own) => ({ ...own, run, ...('process' in own && { process: run }) })),
      );
      const copy = await imported(await exported(run));
      expect(told(await other.get(copy))).toEqual(told(await lens.get(runs[run])));
    });
    await fc.assert(property, { seed: 3, numRuns: 40 });
  });

  it('is inert: an unfinished one is not dispatched, controlled or counted as running', async () => {
    await lens.apply(deploy({ elements: [task('ship', { action: 'send', next: ['hold'] }), HOLD] }));
    const text = await exported(await start());
    await other.apply(...CATALOG, deploy());
    const copy = await imported(text);
    await other.restart();
    const tools = toolsOf(() => other);
    await tools.work();
    expect((await refusalOf(tools.control(copy, 'stop'))).code).toBe('EXTERNAL_PROCESS');
    expect([(await tools.check()).ready, service.paths, (await other.get(copy)).status]).toEqual([true, [], 'Created']);
  });

  it('makes no second run in the store that it came from', async () => {
    const { runs } = await lens.report(failedRun('a'));
    expect([await imported(await exported('a'), lens), (await lens.list()).total]).toEqual([runs.a, 1]);
  });

  it('has the definitions only for one who may control the run, and says so', async () => {
    const run = await executedRun();
    const [whole, partial] = [await exported(run, {}, 'ann'), await exported(run, { logs: 'none' }, 'vic')];
    expect([whole, partial].map((text) => [text.includes('{"definitions"'), text.includes('{"log"')])).toEqual([
      [true, true],
      [false, false],
    ]);
    expect(JSON.parse(partial.split('\n')[0]!).omitted).toHaveLength(2);
    expect((await other.get(await imported(partial))).status).toBe('Failed');
  });

  it.each([
    ['cut at a line', (text: string) => text.split('\n').slice(0, -2).join('\n'), 'cut short'],
    ['cut in a line', (text: string) => text.slice(0, -40), 'cut short'],
    ['with a line removed', (text: string) => text.split('\n').toSpliced(3, 1).join('\n'), 'lines were written'],
    ['twice', (text: string) => text + text, 'one run to a file'],
    ['of a later version', (text: string) => text.replace('"version":1', '"version":2'), 'version 2'],
    ['with edited definitions', (text: string) => text.replace('"count":2', '"count":3'), 'edited'],
  ])('is refused %s', async (_, change, words) => {
    const refusal = await refusalOf(imported(change(await exported(await executedRun()))));
    expect([refusal.message, (await other.list()).total]).toEqual([expect.stringContaining(words), 0]);
  });

  it('is read the same with a BOM, CRLF and blank lines', async () => {
    const run = await executedRun();
    await imported(`\ufeff${(await exported(run)).replaceAll('\n', '\r\n\r\n')}`);
    expect(told(await other.get(run))).toEqual(told(await lens.get(run)));
  });

  it('with any field changed is refused or stored, and breaks no view or answer', async () => {
    const run = await executedRun();
    const lines = (await exported(run)).trim().split('\n');
    const types = [...new Set(lines.flatMap((line) => JSON.parse(line).event?.type ?? []))];
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom(undefined, 2, {}, [], 'ask', ...types, 'RunPaused', 'RunDescribed'),
    );
    let count = 0;
    const property = fc.asyncProperty(
      fc.array(fc.tuple(fc.nat(), fc.nat(), value), { minLength: 1, maxLength: 2 }),
      fc.nat(),
      async (changes, kept) => {
        const parsed = lines.slice(0, -1).map((line) => JSON.parse(line));
        parsed[0].run = `${String(++count).padStart(8, '0')}${run.slice(8)}`;
        for (const [line, field, to] of changes) {
          const { event, log = event } = parsed[2 + (line % (parsed.length - 2))];
          const holder = field % 3 === 0 && typeof log.facts === 'object' && log.facts ? log.facts : log;
          holder[Object.keys(holder)[field % Object.keys(holder).length]!] = to;
        }
        const body = parsed
          .slice(0, 3 + (kept % (2 * parsed.length)))
          .map((line) => JSON.stringify(line))
          .join('\n');
        const answer = await other.call('import_recording', { body, part: true }).catch((error: unknown) => error);
        if (answer instanceof Refusal) return expect(answer.status).toBe(400);
        for (const tool of ['get_process_run', 'export_run', 'get_run_events'])
          expect((await other.tool(tool, { run_uuid: Object.values(answer.runs)[0] })).isError).toBeUndefined();
        return undefined;
      },
    );
    await fc.assert(property, { seed: 5, numRuns: Number(process.env.CHANGES ?? 300) });
  });
});
