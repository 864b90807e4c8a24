import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import type { StoredEvent } from '#event-log/event-log';
import { logStreamOf } from '#runs/logs/step-log';
import { event, failedRun, iso } from '../service/fixtures.js';
import { SOUND, fill } from '../service/integrity-fixtures.js';
import { answersOn, filesWith, sweep } from '../service/removal-fixtures.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { BACKENDS } from './backends.js';
import { before, eachWithNodes } from './two-nodes.js';

/** No pattern takes it for a secret. */
const SECRET = 'plum-walrus-tango';
const leaky = (run: string) => failedRun(run, { log: `Error: the door refused ${SECRET}\n` });
const purge = (node: Lens, run: string) => node.call('purge_run_logs', { run_uuid: run });

describe.each(Object.entries(BACKENDS))('two nodes on %s', (_name, newLog) => {
  let a: Lens;
  let b: Lens;
  eachWithNodes(newLog, (...nodes) => ([a, b] = nodes));

  /** What the log still has of the run's log and finding. */
  async function leftOf(uuid: string): Promise<unknown[]> {
    const { log } = a.instance.services;
    const findings = await log.read(`finding-${uuid}`);
    const pieces = await log.read(logStreamOf(uuid, 1, 'build', 1));
    return [...pieces, ...findings.filter(({ data }) => JSON.stringify(data).includes(SECRET))];
  }

  it('each take a purged secret out of their answers and their own files, also one that was down', async () => {
    await a.report(leaky('one'));
    await b.instance.level();
    await b.restart();
    const { fingerprint } = (await b.get('one')).failureReason;
    const traces = () => [SECRET, fingerprint].flatMap((trace) => filesWith(b, trace));
    expect(traces()).toEqual(['views.db', 'views.db']);
    expect((await purge(a, 'one')).hints.join(' ')).toContain('scavenges');
    const answers = await answersOn(b, ['one']);
    expect(JSON.stringify(answers)).not.toContain(SECRET);
    expect(answers).toEqual(await answersOn(a, ['one']));
    while (b.instance.services.follower.file.db.prepare('SELECT ended > scrubbed FROM purges').pluck().get())
      await sleep(50);
    expect(traces()).toEqual([]);

    // An expired run gets no marker of its purge, and the order is gone by the time that the node is back.
    await b.report(leaky('two'));
    await b.restart(async () => {
      expect(filesWith(b, SECRET)).toEqual(['views.db']);
      await sweep(a, { runs: '1h' });
      await purge(a, 'two');
    });
    expect(traces()).toEqual([]);
  });

  it.each(['log-', 'finding-'])('leave nothing of a report whose append to %s a removal overtakes', async (prefix) => {
    const removals = { purged: () => purge(a, 'purged'), expired: () => sweep(a, { runs: '1h' }) };
    for (const [key, remove] of Object.entries(removals)) {
      before(b, 'append', prefix, () => remove());
      const { runs } = await b.report(leaky(key));
      expect([key, await leftOf(runs[key])]).toEqual([key, []]);
    }
    expect([await a.call('verify_store'), await b.call('verify_store')]).toEqual([SOUND, SOUND]);
  });

  it('both finish the same orders at once', async () => {
    const keys = ['one', 'two'];
    const { runs } = await a.report(keys.flatMap(leaky));
    await b.restart();
    await Promise.all(keys.map((key, i) => purge(i % 2 ? a : b, key)));
    await a.apply({ kind: 'Retention', runs: '1h' });
    await b.instance.level();
    await Promise.all([sweep(a), sweep(b)]);
    for (const node of [a, b]) {
      expect(await refusalOf(node.get('one'))).toMatchObject({ status: 410 });
      expect(await node.call('verify_store')).toEqual(SOUND);
    }
    expect((await Promise.all(keys.map((key) => leftOf(runs[key])))).flat()).toEqual([]);
  });

  it('show the new log of an expired run that is recorded anew', async () => {
    await a.report(failedRun('one', { log: 'first\nsecond\nError: old\n' }));
    await b.get('one');
    await sweep(a, { runs: '1h' });
    const again = failedRun('one', { log: 'Error: new\n' }).map((own) => Object.assign(own, { at: iso(a.clock.now) }));
    await a.report(again);
    expect((await b.get('one')).failureReason).toMatchObject({ message: 'Error: new', logTail: ['Error: new'] });
    await b.report([event('one', 'LogAppended', { step: 'build', text: 'more\n', at: iso(a.clock.now) })]);
    expect(await answersOn(b, ['one'])).toEqual(await answersOn(a, ['one']));
  });

  it('keep their views when streams are given again, an event at a time', async () => {
    const first = await fill(a);
    await a.call('control_process_run', { run_uuid: first, body: { action: 'stop' } });
    const { instanceUUID } = await a.call('curated_run_process', { process: 'waits', entity: 'api' });
    const [held] = a.instance.services.confirmations.pending();
    await a.call('decide_confirmation', { confirmation_id: held!.id, body: { decision: 'approve' } });
    await b.restart();
    const { log, follower, confirmations } = b.instance.services;
    const seen = async () => [(await b.list()).items, confirmations.withId(held!.id)];
    const answers = await seen();
    const follow = log.follow.bind(log);
    const again: StoredEvent[] = [];
    log.follow = async (...args) => ({ ...(await follow(...args)), events: again.splice(0) });
    for (const own of (await follow(['run-', 'finding-', 'confirmation-'], null, 1000)).events) {
      again.push(own);
      await follower.catchUp();
      expect(await seen()).toEqual(answers);
    }
    // The old run comes again after the one that has taken its place.
    again.push(...(await log.read(`run-${first}`)));
    await follower.catchUp();
    log.follow = follow;
    const { activeRuns } = b.instance.services;
    const places = activeRuns.of('waits');
    expect([...places.values()]).toMatchObject([{ uuid: instanceUUID }]);
    expect(await b.call('verify_store')).toEqual(SOUND);
  });
});
