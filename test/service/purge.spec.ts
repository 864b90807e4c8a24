import { join } from 'node:path';
import { describe, expect, it, jest } from '@jest/globals';
import { openDatabase } from '#event-log/open-database';
import { unwrap } from '#operations/toolbox';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithWorker, factsOf } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';
import { event, failedRun, iso } from './fixtures.js';
import { answersOn, dieAt, expectSameAfterRebuild, filesWith, streamsOf, sweep } from './removal-fixtures.js';

/** No pattern takes it for a secret. */
const SECRET = 'plum-walrus-tango';
const LINE = `Error: the door refused ${SECRET}`;

let lens: WorkingLens;
eachWithWorker((own) => (lens = own));
const purge = (run: string, as?: string) => lens.call('purge_run_logs', { run_uuid: run }, as);
const leaky = (run: string) => [
  ...failedRun(run, { log: `opening\n${LINE}\n${'x'.repeat(20_000)}\nunfinished ${SECRET}` }),
  event(run, 'StepFinished', { step: 'other', status: 'Success', message: `${'y'.repeat(9000)} ${SECRET}` }),
];

async function bytesOfLogs(own: Lens, uuid: string): Promise<Uint8Array[]> {
  return (await streamsOf(own, `log-${uuid}`)).map(({ bytes }) => bytes!.subarray(0, 64));
}

async function expectGone(run: string, traces: (string | Uint8Array)[]): Promise<void> {
  expect(JSON.stringify(await answersOn(lens, [run]))).not.toContain(SECRET);
  expect([SECRET, ...traces].flatMap((trace) => filesWith(lens, trace))).toEqual([]);
}

describe('purging a reported run', () => {
  it('takes its text, deflated bytes and fingerprint out of every file, and leaves other runs whole', async () => {
    const others = (name: string) =>
      Array.from({ length: 100 }, (_, i) => failedRun(`${name}${i}`, { log: 'Error: disk full\n' })).flat();
    const { a: uuid } = (await lens.report([...others('before'), ...leaky('a')])).runs;
    await lens.restart();
    await lens.report(others('after'));
    await lens.call('get_run_log', { run_uuid: 'a', search: SECRET });
    const traces = [(await lens.get('a')).failureReason.fingerprint, ...(await bytesOfLogs(lens, uuid))];
    expect(filesWith(lens, SECRET)).toEqual(expect.arrayContaining(['events.db', 'views.db']));
    expect(traces.map((trace) => filesWith(lens, trace).length > 0)).toEqual([true, true, true]);

    expect(await purge('a')).toMatchObject({ uuid, logs: 1 });
    await expectGone('a', traces);
    expect((await lens.get('before3')).failureReason.logTail).toEqual(['Error: disk full']);
    await lens.report(failedRun('later', { log: 'Error: out of memory\n' }));
    await lens.restart();
    expect((await lens.list({ groupBy: 'failure' })).groups.map(({ count }: any) => count)).toEqual([200, 1, 1]);
    await expectGone('a', traces);
  });

  it('keeps its statuses, and says that the rest was purged', async () => {
    await lens.report(leaky('a'));
    await purge('a');
    const run = await lens.get('a');
    expect([run.status, run.failure]).toEqual(['Failed', 'build: Its reason was purged']);
    const purged = run.unknown.filter(({ reason }: any) => reason.includes('purged by an admin'));
    expect(factsOf({ unknown: purged })).toEqual(['log', 'messages', 'cause']);
    expect(await lens.call('get_run_log', { run_uuid: 'a' })).toMatchObject({ removed: 'purged', totalLines: null });
    expect(await lens.events('a', 'LogsRemoved')).toMatchObject([{ reason: 'purged', by: 'admin' }]);
  });

  it('lets neither a repeat nor another snapshot bring the secret back, even after the run has expired', async () => {
    await lens.report(leaky('a'));
    await purge('a');
    expect((await lens.report(leaky('a'))).accepted).toBe(0);
    await lens.report([
      event('a', 'RunFinished', { status: 'Failed', message: LINE }),
      event('a', 'LogAppended', { step: 'whole job', text: `${LINE}\n` }),
    ]);
    await expectGone('a', []);
    await sweep(lens, { runs: '1h' });
    await lens.report([...leaky('a'), event('a', 'StepStarted', { step: 'again', at: iso(Date.now()) })]);
    await expectGone('a', []);
    expect(await streamsOf(lens, 'log-')).toEqual([]);
  });

  it('reaches a run that never finished, and the bytes of one that expired', async () => {
    const { open } = (await lens.report([...leaky('open').slice(0, 3), ...leaky('old')])).runs;
    const traces = await bytesOfLogs(lens, open);
    await purge('open');
    await lens.report(leaky('old2'));
    const { fingerprint } = (await lens.get('old2')).failureReason;
    await sweep(lens, { runs: '1h' });
    expect(filesWith(lens, SECRET)).not.toEqual([]);
    await purge('old2');
    await expectGone('open', [...traces, fingerprint]);
  });

  it('is for admins alone', async () => {
    await lens.report(leaky('a'));
    await lens.apply(
      { kind: 'User', slug: 'ann' },
      { kind: 'Role', slug: 'author', permissions: ['read', 'manage:definitions'] },
      { kind: 'RoleBinding', slug: 'ann', role: 'author', user: 'ann' },
    );
    expect((await refusalOf(purge('a', 'ann'))).status).toBe(403);
    expect((await lens.get('a')).failure).toContain(SECRET);
  });

  it('does not claim that the bytes are gone while another connection reads the file', async () => {
    await lens.report(leaky('a'));
    (lens.instance.services.log as any).db.pragma('busy_timeout = 10');
    const reader = openDatabase(join(lens.folder, 'events.db'));
    reader.exec('BEGIN; SELECT count(*) FROM events');
    expect((await refusalOf(purge('a'))).code).toBe('STORE_BUSY');
    reader.close();
    await purge('a');
    await expectGone('a', []);
  });

  it('owes only the bytes after a full disk: retention goes on, and a later attempt keeps its log', async () => {
    await lens.report([...leaky('a'), ...failedRun('old')]);
    const full = Object.assign(new Error('full'), { code: 'SQLITE_FULL' });
    const scrub = jest.spyOn(lens.instance.services.log, 'scrub').mockRejectedValue(full);
    expect((await refusalOf(purge('a'))).code).toBe('DISK_FULL');
    lens.faults.length = 0;
    const when = { runAttempt: 2, at: iso(lens.clock.now) };
    await lens.report(failedRun('a', { log: 'Error: new\n' }).map((own) => Object.assign(own, when)));
    await expect(sweep(lens, { runs: '1h' })).rejects.toBe(full);
    expect((await refusalOf(lens.get('old'))).code).toBe('EXPIRED');
    scrub.mockRestore();
    await sweep(lens);
    expect((await lens.get('a')).failure).toBe('build: Error: new');
    await expectGone('a', []);
  });

  it.each(['verify_store', 'rebuild_views'])('leaves nothing in the second views of %s', async (tool) => {
    await lens.report(leaky('a'));
    const { fingerprint } = (await lens.get('a')).failureReason;
    await Promise.all([lens.call(tool), purge('a'), lens.call(tool)]);
    await expectGone('a', [fingerprint]);
    expect((await lens.call('verify_store')).ok).toBe(true);
  });

  it.each([2, 3, 4, 6, 7])('is made good at the next start when it died at its change %d', async (nth) => {
    const { a: uuid } = (await lens.report(leaky('a'))).runs;
    const traces = await bytesOfLogs(lens, uuid);
    dieAt(lens, nth);
    const order = lens.instance.services.remover.remove({ what: 'purge', by: 'admin', runs: [uuid] });
    await expect(order).rejects.toThrow('died');
    await lens.restart();
    await expectGone('a', traces);
  });
});

describe('purging an executed run', () => {
  const command = (slug: string, script: string, ...args: string[]) => ({
    kind: 'Action',
    slug,
    type: 'command',
    command: [process.execPath, '-e', script, ...args],
  });
  const define = (last: object) =>
    lens.apply(
      command('print', `console.log('${SECRET.toUpperCase()}'.toLowerCase())`),
      command('use', 'console.error("Error: refused " + process.argv[1]); process.exit(3)', '{{ store.out.text }}'),
      {
        kind: 'Process',
        slug: 'job',
        resources: ['services'],
        elements: [
          {
            id: 'print',
            type: 'task',
            action: 'print',
            store: [{ path: 'out.text', value: '{{ response.stdout }}' }],
            next: ['last'],
          },
          { id: 'last', ...last },
        ],
      },
    );

  it('follows its output into messages, the store and later commands; then it restarts but does not retry', async () => {
    await define({ type: 'task', action: 'use' });
    const run = await lens.start();
    expect((await lens.outcome(run)).failure).toContain(SECRET);
    const traces = await bytesOfLogs(lens, run);
    await purge(run);
    await expectGone(run, traces);
    expect(await lens.store(run)).toEqual({ out: '***' });
    const past = { run_uuid: run, asOf: String((await lens.events(run, 'RunFinished'))[0].number) };
    expect((await lens.call('get_run_store', past)).store).toEqual({ out: '***' });
    const { failure, next } = await lens.get(run);
    expect(failure).toBe('last: Exited with code 3');
    expect(next.flatMap((call: any) => call.arguments.body?.action ?? [])).toEqual(['restart']);
    expect((await refusalOf(lens.control(run, 'retry'))).code).toBe('PURGED');
    Object.defineProperty(lens.clock, 'now', { value: Date.now() });
    await expectSameAfterRebuild(lens, [run]);
    await lens.work();
    await lens.control(run, 'restart');
    expect((await lens.outcome(run)).failure).toContain(SECRET);
  });

  it('waits for its end, and reaches questions and the answers to held calls', async () => {
    await define({ type: 'decision', question: 'Use {{ store.out.text }}?', answers: ['yes', 'no'] });
    const run = await lens.start();
    await lens.when(run, ({ waitingOn }) => waitingOn[0]?.kind === 'decision');
    expect((await refusalOf(purge(run))).code).toBe('RUN_ACTIVE');
    await lens.apply({ kind: 'Collection', slug: 'careful', tools: ['control_process_run'], confirm: true });
    const { token } = await lens.call('create_token', { body: { user: 'admin', collections: ['careful'] } });
    const pause = { run_uuid: run, body: { action: 'pause' } };
    const held: any = await refusalOf(lens.instance.toolbox({ token }).call('control_process_run', pause).then(unwrap));
    const id = { confirmation_id: held.confirmation.id };
    await lens.call('decide_confirmation', { ...id, body: { decision: 'approve' } });
    const told = async () => JSON.stringify(await lens.call('get_confirmation', id));
    expect(await told()).toContain(SECRET);
    const sealed = lens.instance.services.confirmations.withId(id.confirmation_id)!.outcome!.slice(0, 40);
    await lens.control(run, 'stop');
    await purge(run);
    await expectGone(run, [sealed]);
    expect(await told()).toMatch(/purged/);
  });
});
