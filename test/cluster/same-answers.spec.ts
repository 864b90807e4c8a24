import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { LogUnavailable } from '#event-log/storage-errors';
import { unwrap } from '#operations/toolbox';
import { event, failedRun, iso, linesIn, started } from '../service/fixtures.js';
import { SOUND, execIn, fill, keepReporting } from '../service/integrity-fixtures.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { RELEASE, RELEASE_LOG, RELEASE_RECORDS, logs, traces } from '../support/otlp-files.js';
import { BACKENDS } from './backends.js';
import { before, during, eachWithNodes, intercept, roundTripsOf } from './two-nodes.js';

const OUTAGE = new LogUnavailable('the test', 'the answer was lost');

describe.each(Object.entries(BACKENDS))('two nodes on %s', (_name, newLog) => {
  let a: Lens;
  let b: Lens;
  eachWithNodes(newLog, (...nodes) => ([a, b] = nodes));

  it("keep a run's reason when one is loading it, or loses the log, as more of it arrives", async () => {
    const { runs } = await a.report(['one', 'two'].flatMap((key) => failedRun(key, { log: 'Error: disk full\n' })));
    const more = (key: string) => a.report([event(key, 'RunDescribed', { initiator: 'ann' })]);
    await b.instance.level();
    await b.restart();
    before(b, 'read', 'finding-', () => more('one').then(() => b.instance.level()));
    await b.instance.services.runs.load(runs.one);
    intercept(b, 'read', 'finding-', () => Promise.reject(OUTAGE));
    await more('two');
    await b.instance.level()!.catch(() => undefined);
    expect((await b.list()).items).toMatchObject(Array(2).fill({ failure: 'build: Error: disk full' }));
    expect(b.faults.splice(0)).toEqual([OUTAGE]);
  });

  it('tell the same history when the views are rebuilt under an answer', async () => {
    const at = (hour: number) => `2026-05-24T0${hour}:00:00Z`;
    const passed = (key: string, hour: number) => [
      started(key, { at: at(hour) }),
      event(key, 'RunFinished', { status: 'Completed', at: at(hour) }),
    ];
    await a.report([...passed('gone1', 1), ...passed('gone2', 2)]);
    await b.instance.level();
    await a.apply({ kind: 'Retention', runs: '1h' });
    await a.instance.services.sweeper.sweep();
    const { runs } = await a.report([...passed('good', 3), ...failedRun('bad')]);
    const answer = await a.get('bad');
    during(b, 'read', `run-${runs.good}`, () => b.call('rebuild_views'));
    expect([answer.history.lastSuccess.uuid, await b.get('bad')]).toEqual([runs.good, answer]);
  });

  it('read many runs, and a log in many parts, in few round trips', async () => {
    const keys = Array.from({ length: 20 }, (_, n) => `run${n}`);
    const { runs } = await a.report(keys.map((key) => started(key)));
    const lines = keys.map((key) => `a line from ${key}`);
    const chunks = lines.map((line, n) =>
      event('run0', 'LogAppended', { step: 's', text: `${line}\n`, offset: lines.slice(0, n).join('').length + n }),
    );
    for (const chunk of chunks) await a.report([chunk]);
    await a.report(keys.map((key) => event('run1', 'LogAppended', { step: key, text: `${key}\n` })));
    await b.restart();
    const trips = [
      await roundTripsOf(b, async () => {
        await a.report(keys.map((key) => event(key, 'RunFinished', { status: 'Completed' })));
        expect((await b.list({ status: 'Completed', countOnly: true })).total).toBe(20);
      }),
      await roundTripsOf(b, async () => {
        const { passages } = await b.call('get_run_log', { run_uuid: runs.run0, element: 's' });
        expect(linesIn(passages)).toEqual(lines);
      }),
      await roundTripsOf(b, () => b.call('export_run', { run_uuid: runs.run1, logs: 'all' })),
    ];
    expect(Math.max(...trips)).toBeLessThan(15);
  });

  it('verify and rebuild although no look at the log finds it still, and find what has drifted', async () => {
    await fill(a);
    await a.report([started('busy')]);
    await b.restart();
    const { log } = b.instance.services;
    const follow = log.follow.bind(log);
    let count = 0;
    log.follow = async (...args) => {
      const batch = await follow(...args);
      const finish = { status: 'Failed', message: `Error: ${++count}`, at: iso(a.clock.now + count) };
      await Promise.all([
        a.report([event('busy', 'RunFinished', finish), started(`new${count}`)]),
        a.apply({ kind: 'Team', slug: `team${count}` }),
      ]);
      return batch;
    };
    const { index } = b.instance.services;
    index.table.columns.finishedAt[index.named('a')[0]!.id] = NaN;
    const row = `${(await a.get('a')).uuid} attempt 1`;
    const { drift } = await b.call('verify_store');
    expect(new Set(drift.map((own: any) => own.row))).toEqual(new Set([row]));
    await b.call('rebuild_views');
    log.follow = follow;
    expect(await b.call('verify_store')).toEqual(SOUND);

    await b.restart(() => execIn(join(b.folder, 'views.db'), "UPDATE secrets SET owner = 'eve'"));
    const writers = [keepReporting(a, 'x'), keepReporting(b, 'y')];
    expect((await b.call('verify_store')).drift).toMatchObject([{ part: 'secrets' }]);
    await b.call('rebuild_views');
    await Promise.all(writers.map(({ stop }) => stop()));
    expect((await b.list({ limit: 500 })).items).toEqual((await a.list({ limit: 500 })).items);
  });

  it('hold a call that both are sent once, and carry it out once', async () => {
    await a.apply({ kind: 'Collection', slug: 'careful', tools: ['set_secret'], confirm: true });
    const { token } = await a.call('create_token', { body: { user: 'admin', collections: ['careful'] } });
    await b.instance.level();
    const secret = { name: 'key', body: { value: 'long enough' } };
    const send = async ({ instance }: Lens): Promise<string> =>
      ((await refusalOf(instance.toolbox({ token }).call('set_secret', secret).then(unwrap))) as any).confirmation.id;
    const [id, other] = await Promise.all([a, b].map(send));
    expect(other).toBe(id);
    const verdict = { confirmation_id: id, body: { decision: 'approve' } };
    const results = await Promise.allSettled([a, b].map((node) => node.call('decide_confirmation', verdict)));
    expect(results.map(({ status }) => status).toSorted()).toEqual(['fulfilled', 'rejected']);
    expect(await a.instance.services.log.read('secrets')).toHaveLength(1);
    await a.instance.level();
    expect(await send(a)).not.toBe(id);
  });

  it("decide on a source's state and an entity's checks from all that came before", async () => {
    await fill(a);
    await b.instance.level();
    const { sources, catalog } = b.instance.services;
    const source = catalog.of('Source').resolve('acme');
    before(b, 'read', 'source-', () => a.instance.services.sources.note(source, { error: 'down' }));
    await sources.note(source, { error: null });
    expect(sources.of(source).error).toBeNull();

    const report = (node: Lens, prefix: string) =>
      node.call('report_entity_checks', {
        entity_uuid: 'api',
        body: { checks: Array.from({ length: 150 }, (_, n) => ({ name: prefix + n, status: 'passed' })) },
      });
    before(b, 'read', 'checks-', () => report(a, 'a'));
    expect(await refusalOf(report(b, 'b'))).toMatchObject({ status: 400 });
  });

  it('audit each call once, whether or not an append that failed was stored', async () => {
    const define = (node: Lens, slug: string) => node.apply({ kind: 'Team', slug });
    intercept(a, 'append', 'audit-', (send) => send().then(() => Promise.reject(OUTAGE)));
    await define(a, 'stored');
    intercept(b, 'append', 'audit-', () => Promise.reject(OUTAGE));
    await define(b, 'lost');
    await Promise.all(Array.from({ length: 20 }, (_, n) => define(n % 2 ? a : b, `team${n}`)));
    expect((await a.call('query_audit', { body: { tool: 'apply_definitions', countOnly: true } })).total).toBe(22);
    expect([a.faults.splice(0), b.faults.splice(0)]).toEqual([[OUTAGE], [OUTAGE]]);
  });

  it("take each other's cursors and positions, with clocks a second apart", async () => {
    a.clock.now += 1000;
    await a.report([1, 2, 3].map((n) => started(`run${n}`, { at: `2026-05-24T0${n}:00:00Z` })));
    const { items } = await a.list();
    const { nextCursor: cursor } = await a.list({ limit: 1 });
    const watch = (node: Lens, position?: string) =>
      node.call('watch_process_runs', { body: { position, timeoutSeconds: 0 } });
    const { position } = await watch(a);
    const early = { at: '2026-05-24T00:00:00Z' };
    await b.report([started('run3', early), started('late', early)]);
    for (const node of [a, b]) {
      expect((await node.list({ cursor })).items).toEqual(items.slice(1));
      expect((await watch(node, position)).items).toHaveLength(2);
    }
  });

  it('join a log that came to one with the span that came to the other', async () => {
    await a.call('receive_otlp', { body: logs(RELEASE_RECORDS) });
    const [run_uuid] = Object.values<string>((await b.call('receive_otlp', { body: traces(RELEASE) })).runs);
    await a.instance.level();
    // It stops only once what it has begun to record is stored.
    await a.restart();
    expect((await b.get(run_uuid!)).failureReason.logTail).toEqual(RELEASE_LOG);
  });
});
