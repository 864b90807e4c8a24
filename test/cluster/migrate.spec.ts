import { hash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import type { StoredEvent } from '#event-log/event-log';
import { LogUnavailable } from '#event-log/storage-errors';
import { migrate } from '#instance/migrate';
import { restore } from '#instance/restore';
import { restoreInPlace } from '#instance/restore-in-place';
import { failedRun } from '../service/fixtures.js';
import { SOUND, execIn, fill } from '../service/integrity-fixtures.js';
import { rpc } from '../support/http.js';
import { refusalOf } from '../support/open-instance.js';
import { startReceiver } from '../support/receiver.js';
import { Cli, ROOT, newFolder, until } from '../support/runlens.js';
import { answerOf } from '../support/workers.js';
import { BACKENDS } from './backends.js';
import { startRelay } from './relay.js';
import { newPostgresLog } from './servers.js';
import { KEY, adapterOf, eventsIn, inStore, opening, optionsFor, verdictOn } from './stores.js';

afterEach(() => void jest.restoreAllMocks());

async function embedded(events: unknown = failedRun('a', { log: 'Error: no\n' })) {
  const folder = newFolder();
  await inStore({ folder }, (lens) => lens.report(events));
  return folder;
}

describe.each(Object.entries(BACKENDS))('a migration to %s', (_, newLog) => {
  it('leaves a node in the folder, which goes on with its runs, its key and its token', async () => {
    const [cli, to, receiver] = [new Cli(), await newLog(), await startReceiver()];
    const place = { folder: cli.data, encryptionKey: undefined };
    const [run, position] = await inStore(place, async (lens) => {
      await fill(lens);
      await lens.apply(
        { kind: 'Action', slug: 'send', type: 'http', request: { method: 'POST', url: `${receiver.url}/sent` } },
        {
          kind: 'Process',
          slug: 'job',
          resources: ['services'],
          elements: [
            { id: 'ask', type: 'decision', question: 'Go on?', answers: ['yes', 'no'], next: ['send'] },
            { id: 'send', type: 'task', action: 'send' },
          ],
        },
      );
      const { instanceUUID } = await lens.call('curated_run_process', { process: 'job', entity: 'api' });
      return [instanceUUID, (await lens.call('watch_process_runs', { body: { timeoutSeconds: 0 } })).position];
    });
    const old = await cli.serve();
    expect(await refusalOf(migrate(optionsFor({ ...place, eventLog: to })))).toMatchObject({
      code: 'FOLDER_IN_USE',
      hint: expect.stringContaining('Stop the server'),
    });
    await old.stop();

    const env = { RUNLENS_EVENT_LOG: to };
    const said = await cli.text(['migrate', '--to', to], { env });
    expect(said).toMatch(/^Moved \d+ events[^]*Unfinished runs.*: 2\.[^]*serve/);
    expect(said).not.toContain(readFileSync(join(cli.data, 'encryption.key'), 'utf8').trim());
    expect(await opening(place)).toBe('SHARED_STORE');
    expect((await refusalOf(migrate(optionsFor({ ...place, eventLog: to })))).code).toBe('SHARED_STORE');

    const node = await cli.serve([], { env });
    expect(node.token).toBe(old.token);
    const call = async (name: string, args: object) => {
      const { json } = await rpc(node, 'tools/call', { name, arguments: args });
      return answerOf(json.result);
    };
    await call('decide_approval', { run_uuid: run, body: { decision: 'yes' } });
    expect((await call('wait_process_run', { run_uuid: run, until: 'end' })).status).toBe('Completed');
    expect(receiver.effectsOn('/sent')).toHaveLength(1);
    await expect(call('watch_process_runs', { body: { position } })).rejects.toThrow('POSITION_LOST');
    expect(await call('verify_store', {})).toEqual(SOUND);
    await Promise.all([node.stop('SIGKILL'), receiver.close()]);

    const [, kept] = /the backup (.+)/.exec(said)!;
    const back = await restore(optionsFor({ encryptionKey: undefined }), kept!, join(cli.data, 'encryption.key'));
    expect(back.pausedRuns).toContain(run);
  });

  it.each(['0.1.0', '0.2.0', '0.3.0'])('takes a store that %s wrote', async (version) => {
    const stored = (ending: string) => readFileSync(join(ROOT, 'test/stored', version + ending), 'utf8');
    const options = optionsFor({ eventLog: await newLog() });
    execIn(join(options.folder, 'events.db'), stored('.sql'));
    await migrate(options);
    await inStore(options, async (lens) => {
      for (const { uuid, status, steps } of JSON.parse(stored('.json')))
        expect(await lens.get(uuid)).toMatchObject({ status, steps });
      expect(await lens.call('verify_store')).toEqual(SOUND);
    });
  });

  it('leaves one store to be used wherever it is cut off, and can be run again', async () => {
    const adapter = await adapterOf(await newLog());
    const states = new Set<string>();
    for (const [method, nth, isStored] of [
      ['copyIn', 1, false],
      ['copyIn', 1, true],
      ['copyIn', 2, true],
      ['append', 1, false],
      ['append', 1, true],
    ] as const) {
      const options = optionsFor({ folder: await embedded(), eventLog: await newLog() });
      const { folder, eventLog } = options;
      const real = adapter[method];
      let wanted = await eventsIn({ folder });
      let calls = 0;
      jest.spyOn(adapter, method).mockImplementation(async function (this: unknown, ...args) {
        if (++calls < nth || isStored) await real.apply(this, args);
        if (calls === nth) throw new LogUnavailable('there', 'cut off');
      });
      expect((await refusalOf(migrate(options))).code).toBe('LOG_UNAVAILABLE');
      jest.restoreAllMocks();

      // A node would make a store of its own in a log that is still empty.
      const [here, there] = [
        await opening({ folder }),
        method === 'copyIn' && !isStored ? 'empty' : await opening({ eventLog }),
      ];
      states.add(`${here} ${there}`);
      if (here === 'opens') {
        await inStore({ folder }, async (lens) => {
          await lens.call('purge_run_logs', { run_uuid: 'a' });
          await lens.report(failedRun('b'));
        });
        wanted = await eventsIn({ folder });
      } else {
        const elsewhere = migrate({ ...options, eventLog: await newLog() });
        expect((await refusalOf(elsewhere)).code).toBe('MIGRATION_UNFINISHED');
      }
      if (there === 'LOG_UNFINISHED')
        expect((await refusalOf(restoreInPlace(optionsFor({ eventLog })))).code).toBe(there);
      if (there === 'opens') {
        await inStore({ eventLog }, (lens) => lens.report(failedRun('c')));
        wanted = await eventsIn({ eventLog });
      }
      await migrate(options);
      expect(await eventsIn(options)).toEqual(wanted);
    }
    expect([...states]).toEqual([
      'opens empty',
      'opens LOG_UNFINISHED',
      'SHARED_STORE LOG_UNFINISHED',
      'SHARED_STORE opens',
    ]);
  });

  it('refuses a log that holds another store, and a wrong key', async () => {
    const options = optionsFor({ folder: await embedded(), eventLog: await newLog() });
    const { folder, eventLog } = options;
    await inStore({ eventLog }, (lens) => lens.report(failedRun('theirs')));
    const theirs = await eventsIn({ eventLog });
    expect((await refusalOf(migrate(options))).message).toContain('holds another store');
    const encryptionKey = randomBytes(32).toString('base64');
    expect((await refusalOf(migrate({ ...options, encryptionKey }))).code).toBe('WRONG_KEY');
    expect([await eventsIn({ eventLog }), await opening({ folder })]).toEqual([theirs, 'opens']);
  });

  it('lets no node start on a copy that differs', async () => {
    const options = optionsFor({ folder: await embedded(), eventLog: await newLog() });
    const adapter = await adapterOf(options.eventLog);
    const real = adapter.copyIn;
    const changes: Record<string, (event: StoredEvent) => StoredEvent> = {
      bytes: (event) => ({ ...event, bytes: event.bytes!.toReversed() }),
      data: (event) => ({ ...event, data: {} }),
      recordedAt: (event) => ({ ...event, recordedAt: 1 }),
    };
    for (const [field, change] of Object.entries(changes)) {
      jest.spyOn(adapter, 'copyIn').mockImplementation(function (this: unknown, events: any) {
        return real.call(
          this,
          events.map((event: StoredEvent) => (event.bytes ? change(event) : event)),
        );
      });
      expect((await refusalOf(migrate(options))).message).toMatch(new RegExp(`event 1 of log-.* in its ${field}`));
    }
    expect([await opening({ eventLog: options.eventLog }), await opening({ folder: options.folder })]).toEqual([
      'LOG_UNFINISHED',
      'opens',
    ]);
  });
});

it('is run again after a kill, with more log text than one batch holds, and shows no password', async () => {
  const text = Array.from({ length: 100_000 }, () => randomBytes(24).toString('hex').replace(/.{8}/g, '$& ')).join(
    '\n',
  );
  const cli = new Cli(await embedded(['a', 'b'].flatMap((run) => failedRun(run, { log: text }))));
  const [wanted, relay] = [await eventsIn({ folder: cli.data }), await startRelay(await newPostgresLog())];
  const to = relay.url.replace('postgres@', 'postgres:plum-orchard@');
  const env = { RUNLENS_ENCRYPTION_KEY: KEY };
  const first = cli.start(['migrate', '--to', to], { env });
  let sent = 0;
  relay.fate = (bytes, direction) => (direction === 'up' && (sent += bytes.length) > 10_000_000 ? 'drop' : 'pass');
  await until(() => sent > 10_000_000 || first.child.exitCode !== null);
  expect((await first.stop('SIGKILL')).signal).toBe('SIGKILL');
  relay.fate = () => 'pass';
  expect([await opening({ eventLog: to }), await verdictOn({ folder: cli.data })]).toEqual(['LOG_UNFINISHED', SOUND]);

  relay.fate = () => 'cut';
  const lost = await cli.run(['migrate', '--to', to], { env });
  expect([lost.code, lost.stderr]).toEqual([1, expect.stringContaining('can be used meanwhile')]);
  relay.fate = () => 'pass';
  const done = await cli.json(['migrate'], { env: { ...env, RUNLENS_EVENT_LOG: to } });
  expect([done.unfinishedRuns, existsSync(done.backup)]).toEqual([0, true]);
  expect(lost.stderr + JSON.stringify(done)).not.toContain('plum-orchard');
  const digests = (events: StoredEvent[]) =>
    events.map((event) => ({ ...event, bytes: event.bytes && hash('sha1', event.bytes) }));
  expect(digests(await eventsIn({ eventLog: to }))).toEqual(digests(wanted));
  relay.close();
});
