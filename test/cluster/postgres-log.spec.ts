import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { FORMAT_VERSION, RevisionConflict } from '#event-log/event-log';
import { describeSharedLog, noted } from '#event-log/event-log.suite';
import { PostgresLog } from '#event-log/postgres/postgres-log';
import { BeyondEnd, LogUnavailable } from '#event-log/storage-errors';
import { ROOT, until } from '../support/runlens.js';
import { startRelay } from './relay.js';
import { newPostgresLog, postgres, sql } from './servers.js';

describeSharedLog('PostgresLog', async () => {
  const url = await newPostgresLog();
  return { open: (now) => PostgresLog.open(url, now), remove: () => undefined };
});

// Written by an earlier version, and never made again.
it.each(['0.3.0'])('goes on with the tables that %s made', async (version) => {
  const url = await newPostgresLog();
  await sql(url, readFileSync(join(ROOT, `test/stored/${version}.pgsql`), 'utf8'));
  const log = await PostgresLog.open(url);
  await log.append('a', 3, noted('new'));
  expect((await log.follow(['a'], null, 10).finally(() => log.close())).events).toMatchObject([
    { revision: 2, data: '日本語', recordedAt: 1234 },
    { revision: 3, type: 'Bulk', version: 2, bytes: Buffer.from([0, 255]) },
    { revision: 4, data: 'new' },
  ]);
});

it('makes its tables once when many nodes start together', async () => {
  const url = await newPostgresLog();
  const logs = await Promise.all(Array.from({ length: 12 }, () => PostgresLog.open(url)));
  await Promise.all(logs.map((log, i) => log.append(`s${i}`, 0, noted(i)).then(() => log.close())));
  expect(await sql(url, 'SELECT * FROM runlens_log')).toEqual([{ format: FORMAT_VERSION, position: '12' }]);
});

it('stores an append once when the answer to its commit is lost, and still refuses the rival in its batch', async () => {
  const relay = await startRelay(await newPostgresLog());
  const log = await PostgresLog.open(relay.url);
  let cuts = 0;
  relay.fate = (bytes, direction) => (direction === 'down' && bytes.includes('{1,3}') && cuts++ === 0 ? 'cut' : 'pass');
  const results = await Promise.allSettled(['a', 'a', 'b'].map((stream, i) => log.append(stream, 0, noted(i))));
  expect([cuts, results]).toMatchObject([
    2,
    [{ status: 'fulfilled' }, { reason: expect.any(RevisionConflict) }, { status: 'fulfilled' }],
  ]);
  expect((await log.follow([''], null, 10)).events.map(({ data }) => data)).toEqual([0, 2]);
  await log.close().finally(() => relay.close());
});

it('listens again after the server has been away', async () => {
  const [url, server] = [await newPostgresLog(), await postgres()];
  const [log, other] = [await PostgresLog.open(url), await PostgresLog.open(url)];
  let [wakes, streams] = [0, 0];
  log.watch([''], () => wakes++);
  await server.crash();
  await expect(log.read('a')).rejects.toBeInstanceOf(LogUnavailable);
  await server.start();
  await until(() => other.append(`s${streams++}`, 0, noted(1)).then(() => wakes));
  await Promise.all([log.close(), other.close()]);
});

it('knows a log that was put back, also once it has grown past the old end', async () => {
  const url = await newPostgresLog();
  const log = await PostgresLog.open(url);
  await log.append('a', 0, noted(1));
  const early = (await log.follow(['a'], null, 10)).position;
  await log.append('a', 1, noted(2));
  const late = (await log.follow(['a'], null, 10)).position;
  await sql(url, 'DELETE FROM runlens_events WHERE position > 1; UPDATE runlens_log SET position = 1');
  await expect(log.follow(['a'], late, 10)).rejects.toBeInstanceOf(BeyondEnd);
  await log.append('a', 1, noted('other', 'more'));
  await expect(log.follow(['a'], late, 10)).rejects.toBeInstanceOf(BeyondEnd);
  expect((await log.follow(['a'], early, 10)).events).toHaveLength(2);
  await log.close();
});

it('passes any number of events that nobody follows', async () => {
  const log = await PostgresLog.open(await newPostgresLog());
  await log.append('log', 0, noted(...Array(25_000).keys()));
  await log.append('run', 0, noted('wanted'));
  const first = await log.follow(['run'], null, 10);
  expect([first, await log.follow(['run'], first.position, 10)]).toMatchObject([
    { events: [], atEnd: false },
    { events: [{ data: 'wanted' }], atEnd: true },
  ]);
  await log.close();
});

it('refuses a newer format, a database that cannot hold all text, and one that is not there', async () => {
  const [url, server] = [await newPostgresLog(), await postgres()];
  await (await PostgresLog.open(url)).close();
  await sql(url, 'UPDATE runlens_log SET format = format + 1');
  await expect(PostgresLog.open(url)).rejects.toThrow(/has format \d+.*Upgrade Runlens/);
  await sql(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const database = (name: string) => server.url.replace('@', ':hunter2@').replace(/postgres$/, name);
  await expect(PostgresLog.open(database('latin'))).rejects.toThrow('has the encoding LATIN1');
  await expect(PostgresLog.open(database('nope'))).rejects.toThrow(
    /log postgres:\/\/127[\d.:]+\/nope .*"nope" does not exist/,
  );
});
