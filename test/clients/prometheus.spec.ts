import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { failedRun, rest, send } from '../support/http.js';
import { Cli, ROOT, folderWith, launch, run, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const FOLDER = join(ROOT, 'monitoring');
const RULES = readFileSync(join(FOLDER, 'alerts.yml'), 'utf8');
const DASHBOARD = JSON.parse(readFileSync(join(FOLDER, 'dashboard.json'), 'utf8'));
/** What Grafana would put in. */
const VARIABLES: Record<string, string> = { job: 'runlens', process: '.*', window: '1h', __rate_interval: '1m' };
const filled = (query: string) => query.replace(/\$(\w+)/g, (_, name: string) => VARIABLES[name]!);

let server: Server;
let token: string;
let prometheus: string;

async function freePort(): Promise<number> {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

async function ask(path: string, parameters: Record<string, string> = {}): Promise<any> {
  const { json } = await send({ url: prometheus }, `GET /api/v1/${path}?${new URLSearchParams(parameters)}`);
  if (json.status !== 'success') throw new Error(JSON.stringify([parameters, json]));
  return json.data;
}

const valuesOf = async (query: string): Promise<number[]> =>
  (await ask('query', { query })).result.map(({ value }: any) => Number(value[1]));

beforeAll(async () => {
  server = await new Cli().serve();
  await rest(server, 'POST /definitions', {
    definitions: [
      { kind: 'User', slug: 'prometheus' },
      { kind: 'RoleBinding', slug: 'prometheus', user: 'prometheus', role: 'viewer' },
      { kind: 'Collection', slug: 'metrics', tools: ['get_metrics'], users: ['prometheus'] },
      { kind: 'Source', slug: 'acme', type: 'github', path: 'acme', poll: false },
      { kind: 'Notification', slug: 'chat', format: 'slack', urlSecret: 'unset' },
    ],
  });
  await rest(server, 'POST /sources/acme/syncs', { tookMs: 1, windowMs: 3e9 });
  const at = new Date().toISOString();
  await rest(server, 'POST /run-events', [
    ...['a', 'b', 'c'].flatMap((key) => failedRun(key, at)),
    ...['d', 'e', 'f'].flatMap((key) => failedRun(key, undefined, { process: 'imported' })),
    { run: 'g', at, type: 'RunStarted', process: 'odd "name\\' },
    { run: 'g', at, type: 'RunFinished', status: 'Completed' },
    { run: 'h', at, type: 'ApprovalRequested', step: 'go' },
  ]);
  ({ token } = await rest(server, 'POST /tokens', { user: 'prometheus', collections: ['metrics'] }));
  const folder = folderWith({
    token,
    'prometheus.yml': {
      global: { scrape_interval: '500ms', evaluation_interval: '500ms' },
      rule_files: [join(FOLDER, 'alerts.yml')],
      scrape_configs: [
        {
          job_name: 'runlens',
          authorization: { credentials_file: 'token' },
          static_configs: [{ targets: [new URL(server.url).host] }],
        },
      ],
    },
  });
  const address = `127.0.0.1:${await freePort()}`;
  prometheus = `http://${address}`;
  launch('prometheus', [
    `--config.file=${folder}/prometheus.yml`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
  ]);
  await until(async () => (await valuesOf('count_over_time(runlens_build_info[1m]) > 3').catch(() => [])).length);
});

it('passes the tests of the alert rules, which cover every alert', async () => {
  expect(await run('promtool', ['test', 'rules', join(FOLDER, 'alerts.test.yml')])).toMatchObject({ code: 0 });
  const tests = readFileSync(join(FOLDER, 'alerts.test.yml'), 'utf8');
  expect(RULES.match(/(?<=alert: )\w+/g)!.filter((name) => !tests.includes(`alertname: ${name}\n`))).toEqual([]);
});

it('serves what promtool finds no fault with, and only for a token', async () => {
  expect((await send({ url: server.url }, 'GET /metrics')).status).toBe(401);
  const answer = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  expect(answer.headers.get('content-type')).toBe('text/plain; version=0.0.4; charset=utf-8');
  expect(await run('promtool', ['check', 'metrics'], { input: await answer.text() })).toMatchObject({
    code: 0,
    stderr: '',
  });
});

it('has rules that read what is served, and that notice the live failures alone', async () => {
  for (const name of new Set(RULES.match(/(?<!:)runlens_\w+/g)))
    expect([name, (await valuesOf(name)).length > 0]).toEqual([name, true]);
  const { alerts } = await ask('alerts');
  expect(
    alerts.map(({ labels }: any) => `${labels.alertname} ${labels.process ?? labels.notification}`).toSorted(),
  ).toEqual(['RunlensApprovalWaiting *none*', 'RunlensNotificationFailing chat', 'RunlensProcessFailing deploy']);
});

it('gets figures for every query of the dashboard', async () => {
  const figures: Record<string, number[]> = {};
  for (const { title, targets } of DASHBOARD.panels) {
    for (const { expr } of targets) {
      const values = (figures[title] = await valuesOf(filled(expr)));
      expect([expr, values.length > 0 && values.every(Number.isFinite)]).toEqual([expr, true]);
    }
  }
  expect(figures).toMatchObject({
    'Failure rate, last $window': [0.75],
    'Awaiting approval': [1],
    'Failing notifications': [1],
    'Failures in the last $window, by process': [3],
  });
  const offered = DASHBOARD.templating.list
    .filter(({ type }: any) => type === 'query')
    .map(({ query }: any) => /^label_values\((.*), (\w+)\)$/.exec(filled(query)))
    .map(([, series, label]: string[]) => ask(`label/${label}/values`, { 'match[]': series! }));
  expect(await Promise.all(offered)).toEqual([['runlens'], ['*none*', 'deploy', 'odd-"name\\']]);
});
