import { afterAll, expect, it } from '@jest/globals';
import { githubRoutes } from '../support/forge-routes.js';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import { failedRun, rest, send } from '../support/http.js';
import { reply, startReceiver } from '../support/receiver.js';
import { until } from '../support/runlens.js';
import { Cluster, newKey } from './cluster.js';
import { newPostgresLog, sql } from './servers.js';

const [receiver, forge] = [await startReceiver(), await startForge(githubRoutes(), 100)];
afterAll(() => receiver.close().then(() => forge.close()));

it('polls, notifies and expires on one node at a time, also when that one is killed or leaves', async () => {
  const log = await newPostgresLog();
  const cluster = await Cluster.over(log);
  const [api, first] = await Promise.all([cluster.start('api'), cluster.start('worker')]);
  const leaders = async () =>
    (await sql(log, "SELECT DISTINCT data::json->>'node' FROM runlens_events WHERE stream = 'leader'")).length;
  await until(leaders);
  const others = await Promise.all([cluster.start('worker'), cluster.start('all')]);
  receiver.handler = reply(200);
  await rest(api, 'POST /secrets/api', { value: FORGE_TOKEN, shared: true });
  await rest(api, 'POST /secrets/signing', { value: `whsec_${newKey()}`, shared: true });
  const old = (await rest(api, 'POST /run-events', failedRun('old', '2001-01-01T00:00:00Z'))).runs.old;
  const source = { type: 'github', path: 'acme', apiUrl: forge.url, tokenSecret: 'api', interval: '1s' };
  await rest(api, 'POST /definitions', {
    definitions: [
      { kind: 'Source', slug: 'acme', ...source },
      { kind: 'Notification', slug: 'hook', url: receiver.url, signingSecret: 'signing', events: ['approval'] },
      { kind: 'Retention', runs: '3650d' },
    ],
  });
  const polls = () => forge.requests.filter(({ path }) => path === forge.requests[0]!.path);
  const goesOn = async (run: string) => {
    const [polled, told] = [polls().length, receiver.requests.length];
    await rest(api, 'POST /run-events', [{ run, at: new Date().toISOString(), type: 'ApprovalRequested', step: 'go' }]);
    await until(() => polls().length >= polled + 2 && receiver.requests.length > told);
  };

  await goesOn('a');
  expect(await leaders()).toBe(1);
  await first.stop('SIGKILL');
  await goesOn('b');
  expect(await leaders()).toBe(2);
  await Promise.all(others.map((node) => node.stop()));
  // The one that led may hand over to the other before that has handled its own signal.
  const gone = await leaders();
  await cluster.start('worker');
  await goesOn('c');

  // Each poll begins an interval after the one before, whichever node made that.
  const gaps = polls().flatMap(({ at }, i, all) => (i ? at - all[i - 1]!.at : []));
  expect(gaps.filter((gap) => gap < 600)).toEqual([]);
  expect([receiver.requests.length, await leaders()]).toEqual([3, gone + 1]);
  expect((await send(api, `GET /api/v2/process-runs/${old}`)).status).toBe(410);
  expect(await sql(log, `SELECT type FROM runlens_events WHERE stream = 'run-${old}'`)).toEqual([
    { type: 'RunExpired' },
  ]);
  expect(await cluster.stop()).toBe('');
});
