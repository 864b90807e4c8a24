import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { EventStoreDBClient, jsonEvent } from '@eventstore/db-client';
import { describe, expect, it } from '@jest/globals';
import { EsdbLog } from '#event-log/esdb/esdb-log';
import { FORMAT_VERSION, RevisionConflict } from '#event-log/event-log';
import { noted } from '#event-log/event-log.suite';
import { BeyondEnd, LogUnavailable, NewerFormat } from '#event-log/storage-errors';
import { until } from '../support/runlens.js';
import { startEsdbDouble } from './esdb-double/double.js';
import { BULKY, dataOf, followAll, onDouble } from './esdb-double/fixtures.js';

const run = promisify(execFile);

async function failureOf(call: Promise<unknown>) {
  const began = Date.now();
  const error = await call.then(
    () => new Error('It did not fail.'),
    (reason: Error) => reason,
  );
  return { error, seconds: (Date.now() - began) / 1000 };
}

// Most of these only wait for a time limit, so they do it side by side.
describe('the log on EventStoreDB, when the server fails,', () => {
  it.concurrent(
    'gives up on a hung server after 3 s, and on an append that it sent after 10 s, and then recovers',
    onDouble(async (double, log, other) => {
      double.hangs = true;
      const [append, ...others] = await Promise.all(
        [
          log.append('a', 0, noted(1)),
          other.follow(['a'], null, 1),
          ...Array.from({ length: 200 }, () => other.read('a')),
          EsdbLog.open(double.url.replace('//', '//admin:hunter2@')),
          EsdbLog.open(double.url.replace('esdb:', 'esdb+discover:')),
        ].map(failureOf),
      );
      for (const { error } of [append!, ...others]) {
        expect(error).toBeInstanceOf(LogUnavailable);
        expect(error.message).not.toContain('hunter2');
      }
      expect(Math.max(...others.map(({ seconds }) => seconds))).toBeLessThan(5);
      expect(append!.seconds).toBeGreaterThan(7);
      expect(append!.seconds).toBeLessThan(14);
      double.hangs = false;
      await log.append('a', 0, noted(2));
      expect(dataOf(await other.read('a'))).toEqual([2]);
    }),
  );

  for (const fault of ['lose answer', 'keep silent'] as const)
    it.concurrent(
      `stores one copy and succeeds, while a rival's equal append conflicts: ${fault}`,
      onDouble(async (double, log, rival) => {
        double.onAppend = () => ((double.onAppend = undefined), fault);
        const first = log.append('a', 0, noted(1, 2));
        await until(() => !double.onAppend);
        await expect(rival.append('a', 0, noted(1, 2))).rejects.toBeInstanceOf(RevisionConflict);
        await rival.append('a', 2, noted(3));
        await first;
        expect((await followAll(log, ['a'])).data).toEqual([1, 2, 3]);
      }),
    );

  it.concurrent(
    'does every kind of write once when each first answer is lost',
    onDouble(async (double, log) => {
      let appends = 0;
      double.onAppend = () => (appends++ % 2 === 0 ? 'lose answer' : undefined);
      await log.append('a', 0, noted('secret', BULKY, 3));
      await log.append('b', 0, noted('secret'));
      await log.rewrite('a', 1, 'clean');
      await log.delete('b');
      double.scavenge();
      expect((await followAll(log, [''])).data).toEqual(['clean', BULKY, 3]);
      expect(double.holds('secret')).toBe(false);
    }),
  );

  it.concurrent(
    'waits for a search that finds nothing for long, as long as the server answers',
    onDouble(async (double, log, other) => {
      await log.append('other', 0, noted(...Array.from({ length: 200 }, (_, n) => n)));
      await log.append('a', 0, noted(1));
      double.searchMs = 3200;
      expect((await followAll(log, ['a'])).data).toEqual([1]);
      double.onRead = () => void (double.hangs ||= double.counts.calls >= lastAnswered);
      const lastAnswered = double.counts.calls + 4;
      double.searchMs = 6000;
      await expect(other.follow(['a'], null, 10)).rejects.toBeInstanceOf(LogUnavailable);
    }),
  );

  it.concurrent(
    'fails soon while the server is down, and goes on when it is back',
    onDouble(async (double, log, other) => {
      let wakes = 0;
      other.watch(['a'], () => wakes++);
      await log.append('a', 0, noted(1));
      await until(() => wakes > 0);
      await double.stop();
      for (const call of [() => log.read('a'), () => log.append('a', 1, noted('lost'))]) {
        const { error, seconds } = await failureOf(call());
        expect(error).toBeInstanceOf(LogUnavailable);
        expect(seconds).toBeLessThan(3);
      }
      wakes = 0;
      await double.start();
      await log.append('a', 1, noted(2));
      await until(() => wakes > 0);
      expect(dataOf(await other.read('a'))).toEqual([1, 2]);
    }),
  );

  it.concurrent(
    'finishes an append across a restart that came just after its commit',
    onDouble(async (double, log) => {
      double.onAppend = () => ((double.onAppend = undefined), 'keep silent');
      const append = log.append('a', 0, noted(1));
      await until(() => !double.onAppend);
      await double.stop();
      await expect(log.read('a')).rejects.toBeInstanceOf(LogUnavailable);
      await double.start();
      await append;
      expect(dataOf(await log.read('a'))).toEqual([1]);
    }),
  );

  for (const how of ['with an error', 'silently'] as const)
    it.concurrent(
      `watches on after a subscription ends ${how}, and wakes only for its own streams`,
      onDouble(async (double, log, other) => {
        let wakes = 0;
        other.watch(['a'], () => wakes++);
        await until(() => wakes === 1);
        double.dropSubscriptions(how);
        await until(() => wakes === 2);
        await log.append('b', 0, noted(1, 2));
        await log.append('a', 0, noted(1));
        await until(() => wakes > 2);
        await other.close();
        await until(() => double.subscriptions.size === 0);
        expect(wakes).toBe(3);
      }),
    );

  it.concurrent(
    'finds the leader from a follower, by gossip, and after an election',
    onDouble(async (leader, log) => {
      await log.append('a', 0, noted(1));
      const follower = await startEsdbDouble();
      const deposed = await EsdbLog.open(follower.url);
      follower.leader = leader;
      const urls = [follower.url, follower.url.replace('esdb:', 'esdb+discover:')];
      const logs = [deposed, ...(await Promise.all(urls.map((url) => EsdbLog.open(url))))];
      const seen = await Promise.all(logs.map(async (one) => dataOf(await one.read('a'))));
      await Promise.all([...logs.map((one) => one.close()), follower.stop()]);
      expect(seen).toEqual([[1], [1], [1]]);
    }),
  );

  it.concurrent(
    'refuses a position that a restore has lost, even once the server has grown past it',
    onDouble(async (double, log) => {
      await log.append('a', 0, noted('kept'));
      const kept = (await followAll(log, ['a'])).position;
      const restore = double.store.backUp();
      await log.append('a', 1, noted('lost'));
      const first = (await followAll(log, ['a'])).position;
      await log.append('a', 2, noted('lost'));
      const second = (await followAll(log, ['a'])).position;
      restore();
      await expect(log.follow(['a'], second, 10)).rejects.toBeInstanceOf(BeyondEnd);
      await log.append('a', 1, noted('much longer than before', 3, 4));
      for (const position of [first, second, '17', `x${kept}`])
        await expect(log.follow(['a'], position, 10)).rejects.toBeInstanceOf(BeyondEnd);
      expect((await followAll(log, ['a'], kept)).data).toEqual(['much longer than before', 3, 4]);
    }),
  );
});

describe('opening the log on EventStoreDB', () => {
  it.concurrent(
    'refuses a newer format',
    onDouble(async (double) => {
      const client = EventStoreDBClient.connectionString(double.url);
      await client.appendToStream('runlens:format', jsonEvent({ type: 'Set', data: { format: FORMAT_VERSION + 1 } }));
      await expect(EsdbLog.open(double.url)).rejects.toBeInstanceOf(NewerFormat);
    }),
  );

  it.concurrent(
    'says what is wrong with a URL, and does not quote its password',
    onDouble(async ({ url }) => {
      const good = url.replace('//', '//admin:hunter2@');
      const causes: [string, RegExp][] = [
        [good.replace('esdb', 'http'), /write it as esdb:/],
        [good.replace('hunter2', 'hunter2/?'), /percent-encoded/],
        [good.replace('hunter2', 'hunter2%'), /%25/],
        [good.replace('false', 'no'), /true or false/],
        [`${good}&namespace=$all`, /a namespace is/],
        [`${good}&namespace=a.b`, /a namespace is/],
      ];
      for (const [bad, cause] of causes) {
        const { error } = await failureOf(EsdbLog.open(bad));
        expect(error.message).toMatch(cause);
        expect(error.message).not.toContain('hunter2');
      }
    }),
  );

  it.concurrent('signs in over TLS, and says so when the password is wrong', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'runlens-esdb-'));
    const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ');
    await run('openssl', [...request, '-addext', 'subjectAltName=DNS:localhost', '-keyout', key, '-out', certificate]);
    const login = 'admin:p@ss:w/rd';
    const double = await startEsdbDouble({ key: readFileSync(key), certificate: readFileSync(certificate), login });
    const open = (password: string) =>
      EsdbLog.open(`esdb://admin:${encodeURIComponent(password)}@localhost:${double.port}?tlsCAFile=${certificate}`);
    try {
      await expect(open('wrong')).rejects.toThrow(/refused the user: check its name, password/);
      const log = await open('p@ss:w/rd');
      await log.append('a', 0, noted(...Array.from({ length: 200 }, (_, n) => n)));
      expect((await followAll(log, ['a'])).data).toHaveLength(200);
      await log.close();
    } finally {
      await double.stop();
      rmSync(folder, { recursive: true });
    }
  });

  it.concurrent(
    'leaves nothing that keeps a process alive after it is closed',
    onDouble(async (double, log) => {
      const script = `
        const { EsdbLog } = await import('#event-log/esdb/esdb-log');
        const log = await EsdbLog.open(process.argv[1]);
        log.watch(['a'], () => {});
        await log.append('a', 0, [{ type: 'Big', version: 1, data: 'x'.repeat(2e6) }]);
        await log.follow(['a'], null, 1);
        void log.append('a', 1, [{ type: 'Last', version: 1, data: 2 }]);
        await log.close();
        const closed = performance.now();
        process.on('exit', () => console.log(performance.now() - closed));`;
      const { stdout } = await run(process.execPath, ['--input-type=module', '-e', script, double.url]);
      expect(parseFloat(stdout)).toBeLessThan(1500);
      expect(dataOf(await log.read('a', { from: 2 }))).toEqual([2]);
    }),
  );
});
