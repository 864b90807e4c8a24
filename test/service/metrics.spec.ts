import { rmSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { fileIn } from '#instance/data-folder';
import { MAX_REPORTED_PROCESSES } from '#monitoring/metrics/process-labels';
import { unwrap } from '#operations/toolbox';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, started } from './fixtures.js';
import { DAY, HOUR, MINUTE, ago, failsNow, scrape } from './monitoring-fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const finished = (status: string, window: string, process = 'deploy') =>
  `runs_finished{process="${process}",status="${status}",window="${window}"}`;
const ofRuns = async () => Object.entries(await scrape(lens)).filter(([name]) => name.startsWith('run'));
const processesIn = (samples: object) =>
  new Set(Object.keys(samples).flatMap((name) => /process="(.*?)"[,}]/.exec(name)?.[1] ?? []));

it('counts runs in windows of their own time, with their durations', async () => {
  await failsNow(lens, 'a');
  lens.clock.now += 30 * MINUTE;
  await lens.report([
    ...ago(lens, 90_000, [started('b')]),
    ...ago(lens, 0, [event('b', 'RunFinished', { status: 'Completed' })]),
  ]);
  expect(await scrape(lens)).toMatchObject({
    [finished('Failed', '15m')]: 0,
    [finished('Failed', '1h')]: 1,
    [finished('Completed', '15m')]: 1,
    [finished('Timeout', '24h')]: 0,
    'run_duration_seconds{process="deploy",percentile="50",window="1h"}': 0,
    'run_duration_seconds{process="deploy",percentile="95",window="1h"}': 90,
    view_lag_events: 0,
  });
  lens.clock.now += DAY + 1;
  expect(await ofRuns()).toEqual([]);
});

it('tells of runs that wait, and of a lost one for an hour', async () => {
  await lens.report(
    ago(lens, 0, [
      started('a'),
      event('a', 'ApprovalRequested', { step: 'go' }),
      started('b'),
      event('b', 'Heartbeat', { ttlSeconds: 10 }),
    ]),
  );
  lens.clock.now += MINUTE;
  expect(await scrape(lens)).toMatchObject({
    'runs_active{process="deploy",status="Wait"}': 1,
    'runs_active{process="deploy",status="Running"}': 1,
    'runs_awaiting_approval{process="deploy"}': 1,
    'runs_lost{process="deploy"}': 1,
  });
  lens.clock.now += HOUR;
  expect((await scrape(lens))['runs_lost{process="deploy"}']).toBe(0);
});

it('counts no approval in an old snapshot', async () => {
  await lens.report(ago(lens, 2 * DAY, [started('a'), event('a', 'ApprovalRequested', { step: 'go' })]));
  expect(await scrape(lens)).toMatchObject({
    'runs_active{process="deploy",status="Wait"}': 1,
    'runs_awaiting_approval{process="deploy"}': 0,
  });
});

it('does not move for old runs, a recording, a restart, a rebuild or retention', async () => {
  await failsNow(lens, 'live');
  const before = await ofRuns();
  expect(before).toContainEqual([finished('Failed', '15m'), 1]);
  const elsewhere = await openInstance();
  await failsNow(elsewhere, 'recorded');
  const body = await elsewhere.call('export_run', { run_uuid: 'recorded' });
  await elsewhere.close();
  for (const change of [
    () => lens.report([20 * MINUTE, 2 * HOUR, 40 * DAY].flatMap((ms) => ago(lens, ms, failedRun(`old-${ms}`)))),
    () => lens.call('import_recording', { body }),
    () => lens.restart(),
    () => lens.restart(() => rmSync(fileIn(lens.folder, 'views'))),
    () => lens.apply({ kind: 'Retention', runs: '1h' }).then(() => lens.instance.services.sweeper.sweep()),
  ]) {
    await change();
    expect(await ofRuns()).toEqual(before);
  }
  expect((await lens.list({ countOnly: true })).total).toBe(3);
});

it('takes a first sync for history, allows a later poll its interval, and tells how stale the source is', async () => {
  await lens.apply({ kind: 'Source', slug: 'acme', type: 'github', path: 'acme', interval: '30m' });
  expect((await scrape(lens))['source_stale{source="acme"}']).toBe(1);
  await lens.report(ago(lens, MINUTE, failedRun('found', { source: 'github' })));
  expect(await ofRuns()).toEqual([]);
  lens.clock.now += 55 * MINUTE;
  await lens.report([40, 50].flatMap((late) => ago(lens, late * MINUTE, failedRun(`r${late}`, { source: 'github' }))));
  await lens.call('report_source_sync', { source: 'acme', body: { tookMs: 5000, windowMs: 31 * DAY } });
  expect(await scrape(lens)).toMatchObject({
    [finished('Failed', '1h')]: 1,
    'source_stale{source="acme"}': 0,
    'source_age_seconds{source="acme"}': 5,
  });
});

it('bounds the labels, whatever is reported or called', async () => {
  const flood = (prefix: string) =>
    lens.report(
      ago(
        lens,
        0,
        Array.from({ length: 300 }, (_, i) => started(prefix + i, { process: `${prefix}"\\${i}` })),
      ),
    );
  await failsNow(lens, 'a');
  await scrape(lens);
  await flood('x');
  const first = processesIn(await scrape(lens));
  expect([first.size, first.has('deploy'), first.has('*other*')]).toEqual([MAX_REPORTED_PROCESSES + 1, true, true]);
  await flood('y');
  for (const name of ['nope', 'never']) await lens.tool(name);
  const samples = await scrape(lens);
  expect(processesIn(samples)).toEqual(first);
  expect(samples).toMatchObject({
    'runs_active{process="*other*",status="Running"}': 601 - MAX_REPORTED_PROCESSES,
    'request_duration_seconds_count{operation="unknown",interface="tool"}': 2,
    'request_duration_seconds_count{operation="report_run_events",interface="tool"}': 2,
    'requests_total{interface="tool",outcome="refused"}': 2,
    'requests_total{interface="grpc",outcome="failed"}': 0,
  });
});

it('needs global read, and a collection that has it', async () => {
  await lens.apply(
    { kind: 'Resource', slug: 'services' },
    ...['all', 'some'].map((slug) => ({ kind: 'User', slug })),
    { kind: 'RoleBinding', slug: 'all', user: 'all', role: 'viewer' },
    { kind: 'RoleBinding', slug: 'some', user: 'some', role: 'viewer', scope: 'services' },
  );
  expect(await lens.call('get_metrics', {}, 'all')).toContain('runlens_build_info');
  expect(await refusalOf(lens.call('get_metrics', {}, 'some'))).toMatchObject({
    status: 403,
    message: expect.stringContaining('read globally'),
  });
  const { token } = await lens.call('create_token', { body: { user: 'all', collections: ['diagnose'] } });
  expect((await refusalOf(lens.instance.toolbox({ token }).call('get_metrics', {}).then(unwrap))).status).toBe(403);
});
