import {
  existsSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import { backUp } from '#instance/backup';
import { restore } from '#instance/restore';
import { refusalOf } from '../support/open-instance.js';
import { neverAnswer } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { eachWithWorker } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';
import { failedRun } from './fixtures.js';
import { SOUND, execIn, fill } from './integrity-fixtures.js';
import { sweep } from './removal-fixtures.js';

let lens: WorkingLens;
let receiver: Receiver;
let scratch: string;
eachWithWorker((...both) => ([lens, receiver] = both));
beforeEach(() => void (scratch = mkdtempSync(join(tmpdir(), 'runlens-backup-'))));
afterEach(() => rmSync(scratch, { recursive: true }));

const into = (folder: string, encryptionKey?: string) => ({
  folder,
  encryptionKey,
  onFault: (error: unknown) => void lens.faults.push(error),
});
const take = () => backUp({ folder: lens.folder, withKey: true }, scratch);

/** Loses the store, and puts the newest backup in its place. */
async function goBack() {
  await lens.instance.windDown(0);
  const done = await restore(into(join(scratch, 'new')), scratch);
  await lens.restart(() => {
    rmSync(join(lens.folder, 'views.db'));
    writeFileSync(join(lens.folder, 'events.db'), readFileSync(join(scratch, 'new', 'events.db')));
  });
  await lens.work();
  return done;
}

async function defineChain(steps: Record<string, object>) {
  const ids = Object.keys(steps);
  const url = (id: string) => `${receiver.url}/${id}`;
  await lens.apply(
    ...ids.map((id) => ({
      kind: 'Action',
      slug: id,
      type: 'http',
      request: { method: 'POST', url: url(id) },
      ...steps[id],
    })),
    {
      kind: 'Process',
      slug: 'job',
      resources: ['services'],
      elements: [
        { id: 'ask', type: 'decision', question: 'Go on?', answers: ['yes', 'no'], next: [ids[0]] },
        ...ids.map((id, i) => ({ id, type: 'task', action: id, next: ids.slice(i + 1, i + 2) })),
      ],
    },
  );
}
const answer = (run: string) => lens.call('decide_approval', { run_uuid: run, body: { decision: 'yes' } });
const probed = (id: string) => ({ probe: { url: `${receiver.url}/${id}` } });
const keysOf = (path: string) => receiver.effectsOn(path).map(({ headers }) => headers['idempotency-key']);

it('repeats no effect that was sent after the backup, however far the run got', async () => {
  await defineChain({
    looked: probed('looked'),
    keyed: { idempotent: true },
    once: {},
    unsent: probed('unsent'),
    last: {},
  });
  const run = await lens.start();
  await take();
  receiver.loses = ({ path }) => path === '/unsent';
  await answer(run);
  await lens.outcome(run);
  receiver.loses = () => false;

  expect((await goBack()).pausedRuns).toEqual([run]);
  expect((await lens.get(run)).status).toBe('Paused');
  await lens.control(run, 'resume');
  await answer(run);
  for (const [element, outcome] of [
    ['once', 'applied'],
    ['last', 'notApplied'],
  ]) {
    const { waitingOn, unknown } = await lens.outcome(run);
    expect(waitingOn).toMatchObject([{ kind: 'settlement', element }]);
    expect(JSON.stringify(unknown)).toContain('restored from a backup');
    await lens.control(run, 'settle', { outcome });
  }
  expect((await lens.outcome(run)).status).toBe('Completed');
  expect(['/looked', '/once', '/unsent', '/last'].map((path) => keysOf(path).length)).toEqual([1, 1, 1, 1]);
  expect(keysOf('/keyed')).toEqual([keysOf('/keyed')[0], keysOf('/keyed')[0]]);
  expect(await lens.call('verify_store')).toEqual(SOUND);
});

it('doubts an effect that was under way at the backup', async () => {
  await defineChain({ once: {} });
  const arrived = new Promise((resolve) =>
    receiver.next((response, request) => resolve(neverAnswer(response, request))),
  );
  const run = await lens.start();
  await answer(run);
  await arrived;
  await take();
  await goBack();
  expect([(await lens.outcome(run)).status, keysOf('/once').length]).toEqual(['Paused', 1]);
});

it('keeps its doubt through a retry, whose keys are new, and drops it for a restart', async () => {
  await defineChain({ keyed: { idempotent: true } });
  const run = await lens.start();
  await take();
  await goBack();
  await lens.control(run, 'stop');
  await lens.control(run, 'retry');
  await answer(run);
  expect([(await lens.outcome(run)).waitingOn, keysOf('/keyed')]).toMatchObject([[{ kind: 'settlement' }], []]);
  await lens.control(run, 'stop');
  await lens.control(run, 'restart');
  await answer(run);
  expect((await lens.outcome(run)).status).toBe('Completed');
});

it('rejects held calls, and pauses a paused run no less', async () => {
  const run = await fill(lens);
  await lens.control(run, 'pause');
  await take();
  expect(await goBack()).toMatchObject({ pausedRuns: [run], rejectedConfirmations: 1 });
  expect(lens.instance.services.confirmations.pending()).toEqual([]);
});

it('leaves the key out, and restores only with the right one', async () => {
  const [keyFile, folder] = [join(lens.folder, 'encryption.key'), join(scratch, 'new')];
  const key = readFileSync(keyFile, 'utf8').trim();
  const { file } = await backUp({ folder: lens.folder }, join(scratch, 'one.db'));
  expect([readdirSync(scratch), statSync(file).mode & 0o777, readFileSync(file).includes(key)]).toEqual([
    ['one.db'],
    0o600,
    false,
  ]);
  expect(await refusalOf(restore(into(folder), file))).toMatchObject({ code: 'KEY_MISSING' });
  const wrong = Buffer.alloc(32).toString('base64');
  expect(await refusalOf(restore(into(folder, wrong), file, keyFile))).toMatchObject({ code: 'WRONG_KEY' });
  expect(existsSync(folder)).toBe(false);
  expect([(await restore(into(folder, key), file)).key, existsSync(join(folder, 'encryption.key'))]).toEqual([
    'RUNLENS_ENCRYPTION_KEY',
    false,
  ]);
});

it('writes over nothing, and restores no damaged or newer backup', async () => {
  const { file } = await take();
  const folder = join(scratch, 'new');
  expect(await refusalOf(backUp({ folder: lens.folder }, file))).toMatchObject({ code: 'BAD_TARGET' });
  expect(await refusalOf(restore(into(lens.folder), file))).toMatchObject({ code: 'FOLDER_NOT_EMPTY' });
  execIn(file, 'PRAGMA user_version = 99');
  await expect(restore(into(folder), file)).rejects.toThrow('Upgrade Runlens');
  execIn(file, "PRAGMA user_version = 1; UPDATE events SET data = '{' WHERE type = 'Defined'");
  expect(await refusalOf(restore(into(folder), file))).toMatchObject({ code: 'BACKUP_DAMAGED' });
  truncateSync(file, 5000);
  expect(await refusalOf(restore(into(folder), file))).toMatchObject({ code: 'BACKUP_DAMAGED' });
  expect(readdirSync(folder)).toEqual(['owner.lock']);
});

it('keeps what expired or was purged as it was', async () => {
  await lens.report([...failedRun('old', { log: 'Error: a\n' }), ...failedRun('open', { log: 'b\n' }).slice(0, 3)]);
  await sweep(lens, { runs: '1h' });
  await lens.call('purge_run_logs', { run_uuid: 'open' });
  const both = () => Promise.all(['old', 'open'].map((run_uuid) => lens.tool('get_run_log', { run_uuid })));
  const answers = await both();
  expect(JSON.stringify(answers)).toMatch(/EXPIRED.*purged/);
  await take();
  await goBack();
  expect([await both(), await lens.call('verify_store')]).toEqual([answers, SOUND]);
});

it("keeps a watch's position through a rebuild, and refuses it once the log has been put back", async () => {
  const watch = (position?: string) => lens.call('watch_process_runs', { body: { position, timeoutSeconds: 0 } });
  const { file } = await take();
  const first = await watch();
  await lens.report(failedRun('lost'));
  await lens.call('rebuild_views');
  const { position, items } = await watch(first.position);
  expect(items).toHaveLength(1);

  await lens.restart(() => {
    rmSync(join(lens.folder, 'views.db'));
    writeFileSync(join(lens.folder, 'events.db'), readFileSync(file));
  });
  expect((await refusalOf(watch(position))).code).toBe('POSITION_LOST');
  await goBack();
  const after = await watch();
  await lens.report(['a', 'b', 'c'].flatMap((run) => failedRun(run)));
  expect((await refusalOf(watch(position))).code).toBe('POSITION_LOST');
  expect((await watch(after.position)).items).toHaveLength(3);
});
