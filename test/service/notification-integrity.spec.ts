import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import { backUp } from '#instance/backup';
import { fileIn } from '#instance/data-folder';
import { restore } from '#instance/restore';
import type { Lens } from '../support/open-instance.js';
import { reply } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { event, failedRun, started } from './fixtures.js';
import { SOUND } from './integrity-fixtures.js';
import { DAY, HOUR, MINUTE, ago, failsNow, scrape } from './monitoring-fixtures.js';
import { eachWithReceiver } from './notification-fixtures.js';

let lens: Lens;
let receiver: Receiver;
const { define, after, bodies } = eachWithReceiver((...own) => ([lens, receiver] = own));
const told = () => bodies().map(({ data }) => data.incident?.message ?? data.approval.element);
const failsWith = (run: string, cause: string) => failsNow(lens, run, { log: `Error: ${cause}\n` });
const asks = (run: string) => lens.report(ago(lens, 0, [started(run), event(run, 'ApprovalRequested', { step: run })]));
const ofRuns = async () => Object.entries(await scrape(lens)).filter(([name]) => /^run|^notif/.test(name));

async function expire(): Promise<void> {
  await lens.apply({ kind: 'Retention', runs: '1h' });
  await lens.instance.services.sweeper.sweep();
}

it('repeats nothing and changes no figure after a live rebuild, and passes verify', async () => {
  await define();
  await failsWith('old', 'disk full');
  await after();
  await after(2 * HOUR);
  await failsWith('a', 'timed out');
  await asks('go');
  await after();
  await expire();
  const before = await ofRuns();
  expect(await lens.call('verify_store')).toMatchObject(SOUND);
  await lens.call('rebuild_views');
  expect(await ofRuns()).toEqual(before);
  await failsWith('b', 'disk full');
  await failsWith('c', 'timed out');
  await failsWith('d', 'no such host');
  await after();
  expect(told()).toEqual(['Error: disk full', 'go', 'Error: timed out', 'Error: no such host']);
  expect(await lens.call('verify_store')).toMatchObject(SOUND);
});

it('takes no run for another when a rebuild ends in the middle of a look', async () => {
  await define();
  await lens.report(ago(lens, 2 * HOUR, failedRun('expired')));
  await failsWith('a', 'timed out');
  const { runs: live } = await failsWith('live', 'disk full');
  await lens.report(ago(lens, 30 * MINUTE, failedRun('history', { log: 'Error: disk full\n' })));
  await expire();
  const { runs } = lens.instance.services;
  jest.spyOn(runs, 'load').mockImplementationOnce((uuid) => lens.call('rebuild_views').then(() => runs.load(uuid)));
  await after();
  await after();
  expect(bodies().map(({ data }) => data.run.uuid)).toEqual([expect.any(String), live.live]);
});

it('does not announce an incident again because its run was purged', async () => {
  await define();
  await failsNow(lens, 'a');
  await after();
  await lens.call('purge_run_logs', { run_uuid: 'a' });
  await after();
  await failsNow(lens, 'b');
  await after();
  expect(told()).toEqual(['Error: disk full']);
  expect(await lens.call('verify_store')).toMatchObject(SOUND);
});

it.each([
  ['its run expired', () => after(2 * HOUR).then(expire)],
  ['it was given up', () => after(DAY)],
  ['the filters changed', () => define({ process: 'deploy' })],
])('announces the next failure where the first message never arrived because %s', async (_, lose) => {
  await define();
  receiver.handler = reply(503);
  await failsNow(lens, 'a');
  await after();
  await lose();
  receiver.handler = reply(200);
  receiver.requests.length = 0;
  await after();
  const { runs } = await failsNow(lens, 'b');
  await after();
  await failsNow(lens, 'c');
  await after();
  expect(bodies().map(({ data }) => data.run.uuid)).toEqual([runs.b]);
});

it('repeats nothing after a restore that the old store may have sent, and goes on', async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'runlens-backup-'));
  await define();
  await failsWith('delivered', 'disk full');
  await after();
  receiver.next(reply(503));
  await asks('waiting');
  await after();
  await failsWith('unsettled', 'timed out');
  await backUp({ folder: lens.folder, withKey: true }, scratch);
  const later = ago(lens, 0, failedRun('later', { log: 'Error: no such host\n' }));
  await lens.report(later);
  await after();
  expect(new Set(told()).size).toBe(4);

  const folder = join(scratch, 'new');
  const onFault = (error: unknown) => void lens.faults.push(error);
  expect(await restore({ folder, now: () => lens.clock.now, onFault }, scratch)).toMatchObject({ droppedMessages: 1 });
  await lens.restart(() => {
    for (const file of ['log', 'views'] as const) copyFileSync(fileIn(folder, file), fileIn(lens.folder, file));
  });
  rmSync(scratch, { recursive: true });
  receiver.requests.length = 0;
  await lens.report(later);
  await after();
  await failsWith('again', 'disk full');
  await failsWith('new', 'permission denied');
  await after();
  expect(told()).toEqual(['Error: permission denied']);
  expect(await scrape(lens)).toMatchObject({ 'runs_finished{process="deploy",status="Failed",window="1h"}': 5 });
  expect(await lens.call('verify_store')).toMatchObject(SOUND);
});
