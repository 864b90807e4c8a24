import { execFileSync } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import type { StoredEvent } from '#event-log/event-log';
import { SqliteLog } from '#event-log/sqlite-log';
import { LogUnavailable } from '#event-log/storage-errors';
import { backUp } from '#instance/backup';
import { restore } from '#instance/restore';
import { restoreInPlace } from '#instance/restore-in-place';
import { unwrap } from '#operations/toolbox';
import { failedRun } from '../service/fixtures.js';
import { SOUND, fill, keepReporting } from '../service/integrity-fixtures.js';
import { sweep } from '../service/removal-fixtures.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { Cli, newFolder, until } from '../support/runlens.js';
import { BACKENDS } from './backends.js';
import { newPostgresLog, sql } from './servers.js';
import { KEY, adapterOf, eventsOf, inStore, opening, optionsFor, verdictOn } from './stores.js';

afterEach(() => void jest.restoreAllMocks());

const envFor = (eventLog: string) => ({ env: { RUNLENS_EVENT_LOG: eventLog, RUNLENS_ENCRYPTION_KEY: KEY } });
const watch = (lens: Lens, position?: string) =>
  lens.call('watch_process_runs', { body: { position, timeoutSeconds: 0 } });
const byStream = (events: StoredEvent[]) =>
  events.toSorted((a, b) => a.stream.localeCompare(b.stream) || a.revision - b.revision);

async function eventsInFile(file: string) {
  const log = new SqliteLog(file);
  return eventsOf(log).finally(() => log.close());
}

describe.each(Object.entries(BACKENDS))('a store on %s', (_, newLog) => {
  it('is backed up while it is written to, and restored into a folder or an empty log', async () => {
    const [eventLog, backups] = [await newLog(), newFolder()];
    const [run, keys, position] = await inStore({ eventLog }, async (lens) => {
      const waiting = await fill(lens);
      const writer = keepReporting(lens, 'w');
      await until(() => writer.keys.length > 2);
      const before = [...writer.keys];
      await new Cli().text(['backup', backups], envFor(eventLog)).finally(writer.stop);
      return [waiting, before, (await watch(lens)).position];
    });
    expect(readdirSync(backups)).toEqual([expect.stringMatching(/^runlens-.*\.db$/)]);

    const [folder, node, second] = [newFolder(), new Cli(), await newLog()];
    const held = { pausedRuns: [run], rejectedConfirmations: 1 };
    expect(await restore(optionsFor({ folder }), backups)).toMatchObject(held);
    expect(await node.json(['restore', backups], envFor(second))).toMatchObject(held);
    for (const place of [{ folder }, { folder: node.data, eventLog: second }]) {
      await inStore(place, async (lens) => {
        expect([(await lens.get(run)).status, (await lens.get(keys.at(-1)!)).status]).toEqual(['Paused', 'Failed']);
        expect((await refusalOf(watch(lens, position))).code).toBe('POSITION_LOST');
        expect(await lens.call('verify_store')).toEqual(SOUND);
      });
    }
    expect((await refusalOf(restore(optionsFor({ eventLog }), backups))).message).toContain('this store already');
    expect((await refusalOf(backUp({ folder: node.data }, backups))).code).toBe('SHARED_STORE');
    expect((await refusalOf(backUp(optionsFor({ eventLog: await newLog() }), backups))).code).toBe('NOT_FOUND');
  });

  it.each([1, 3])('has in its backup the removals that were made after batch %i of the copy', async (nth) => {
    const eventLog = await newLog();
    const adapter = await adapterOf(eventLog);
    await inStore({ eventLog }, async (lens) => {
      const logged = (run: string) =>
        failedRun(run, { log: `Error: ${run} said plum-orchard\n`, message: 'plum-orchard' });
      const unfinished = (run: string) => logged(run).slice(0, 4);
      for (let i = 0; i < 5; i++) await lens.report([...logged(`old${i}`), ...unfinished(`open${i}`)]);
      const real = adapter.follow;
      let batches = 0;
      jest.spyOn(adapter, 'follow').mockImplementation(async function (this: unknown, ...args: any[]) {
        const batch = await real.apply(this, args);
        if (args[0][0] !== '' || ++batches !== nth) return batch;
        await sweep(lens, { runs: '1h' });
        for (let i = 0; i < 5; i++) await lens.call('purge_run_logs', { run_uuid: `open${i}` });
        await lens.report(failedRun('open0', { log: 'again\n' }).map((event) => ({ ...event, runAttempt: 2 })));
        return { ...batch, atEnd: false };
      });
      const { file } = await backUp(optionsFor({ eventLog }), newFolder());
      expect(batches).toBeGreaterThan(nth);
      expect(readFileSync(file).includes('said plum-orchard')).toBe(false);
      expect(byStream(await eventsInFile(file))).toEqual(byStream(await eventsOf(lens.instance.services.log)));
      const options = optionsFor({});
      await restore(options, file);
      expect(await verdictOn(options)).toEqual(SOUND);
    });
  });

  it('has in its backup the purged answer of a held call, and a removal that came after the end', async () => {
    const eventLog = await newLog();
    const adapter = await adapterOf(eventLog);
    await inStore({ eventLog }, async (lens) => {
      const run = await fill(lens);
      await lens.apply({ kind: 'Collection', slug: 'careful', tools: ['control_process_run'], confirm: true });
      const { token } = await lens.call('create_token', { body: { user: 'admin', collections: ['careful'] } });
      const stop = lens.instance
        .toolbox({ token })
        .call('control_process_run', { run_uuid: run, body: { action: 'stop' } });
      const { confirmation }: any = await refusalOf(stop.then(unwrap));
      await lens.call('decide_confirmation', { confirmation_id: confirmation.id, body: { decision: 'approve' } });
      await lens.call('get_confirmation', { confirmation_id: confirmation.id });
      const purge = (run_uuid: string) => lens.call('purge_run_logs', { run_uuid });
      const atEnds = [() => Promise.all([purge(run), purge('a')]), () => sweep(lens, { runs: '1h' })];
      const real = adapter.follow;
      jest.spyOn(adapter, 'follow').mockImplementation(async function (this: unknown, ...args: any[]) {
        const batch = await real.apply(this, args);
        if (args[0][0] !== '' || !batch.atEnd) return batch;
        await atEnds.shift()?.();
        return { ...batch, atEnd: atEnds.length === 0 };
      });
      const { file } = await backUp(optionsFor({ eventLog }), newFolder());
      const events = await eventsInFile(file);
      expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(['RunExpired', 'ConfirmedCallMade']));
      expect(byStream(events)).toEqual(byStream(await eventsOf(lens.instance.services.log)));
    });
  });

  it('is closed to nodes while a restore has not finished, in place or not', async () => {
    const [folder, eventLog] = [newFolder(), await newLog()];
    const run = await inStore({ folder }, fill);
    const { file } = await backUp({ folder }, newFolder());
    const adapter = await adapterOf(eventLog);
    const real = adapter.append;
    const cutOff = async (work: () => Promise<unknown>) => {
      jest.spyOn(adapter, 'append').mockImplementation(async function (this: unknown, ...args: any[]) {
        if (args[2][0].type === 'StoreRestored') throw new LogUnavailable('there', 'cut off');
        await real.apply(this, args);
      });
      await expect(work()).rejects.toThrow('cut off');
      jest.restoreAllMocks();
      expect(await opening({ eventLog })).toBe('LOG_UNFINISHED');
    };
    const options = optionsFor({ eventLog });
    await cutOff(() => restore(options, file));
    expect((await refusalOf(backUp(options, newFolder()))).code).toBe('LOG_UNFINISHED');
    expect((await restore(options, file)).pausedRuns).toEqual([run]);

    await cutOff(() => restoreInPlace(options));
    // What it holds is no copy, and must not be cleared as one.
    expect((await refusalOf(restore(options, file))).code).toBe('LOG_NOT_EMPTY');
    expect((await restoreInPlace(options)).pausedRuns).toEqual([run]);
    expect(await verdictOn(options)).toEqual(SOUND);
  });
});

it('goes on from what pg_dump wrote, as a node that meets it says', async () => {
  const eventLog = await newPostgresLog();
  const [server, schema] = [eventLog.split('?')[0]!, eventLog.split('%3D')[1]!];
  const [one, other] = [new Cli(), new Cli()];
  const run = await inStore({ folder: one.data, eventLog }, fill);
  const dump = execFileSync('pg_dump', ['--schema', schema, server]);
  const putBack = async () => {
    await sql(server, `DROP SCHEMA ${schema} CASCADE`);
    execFileSync('psql', ['--set', 'ON_ERROR_STOP=1', server], { input: dump });
  };
  const position = await inStore({ folder: other.data, eventLog }, async (lens) => {
    await lens.report(failedRun('lost'));
    return (await watch(lens)).position;
  });

  await putBack();
  const refused = await other.run(['serve', '--port', '0'], envFor(eventLog));
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringMatching(/put back[^]*runlens restore --in-place/)]);
  expect(await one.text(['restore', '--in-place'], envFor(eventLog))).toContain(`runlens control ${run} resume`);
  await inStore({ folder: other.data, eventLog }, async (lens) => {
    expect((await lens.get(run)).status).toBe('Paused');
    expect((await refusalOf(lens.get('lost'))).status).toBe(404);
    expect((await refusalOf(watch(lens, position))).code).toBe('POSITION_LOST');
    expect(await lens.call('verify_store')).toEqual(SOUND);
  });

  // The same dump again is of an earlier era than the views, which must not pass for a restore.
  await putBack();
  for (const { data } of [one, other]) expect(await opening({ folder: data, eventLog })).toBe('BeyondEnd');
  await inStore({ eventLog }, async ({ instance }) => {
    instance.background.start('all', 'http://127.0.0.1');
    await until(async () => (await instance.services.log.read('leader')).length);
    expect((await refusalOf(restoreInPlace(optionsFor({ eventLog })))).code).toBe('NODES_RUNNING');
  });
  await restoreInPlace(optionsFor({ eventLog }));
  expect(await opening({ folder: other.data, eventLog })).toBe('opens');
});

it('tells wrong usage', async () => {
  const wrong = ['restore', 'restore x --in-place', 'restore --in-place', 'migrate', 'migrate --to x'];
  const ended = await Promise.all(wrong.map((line) => new Cli().run(line.split(' '))));
  expect(ended.map(({ code }) => code)).toEqual(wrong.map(() => 2));
});
