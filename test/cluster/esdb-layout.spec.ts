import { EventStoreDBClient, jsonEvent } from '@eventstore/db-client';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EsdbLog } from '#event-log/esdb/esdb-log';
import { RevisionConflict } from '#event-log/event-log';
import type { Position, StoredEvent } from '#event-log/event-log';
import { noted } from '#event-log/event-log.suite';
import { LogDamaged } from '#event-log/storage-errors';
import { BULKY, dataOf, followAll, onDouble } from './esdb-double/fixtures.js';

const numbers = (length: number) => Array.from({ length }, (_, n) => n + 1);
const brief = (events: StoredEvent[]) => events.map(({ revision, data }) => [revision, String(data).slice(0, 12)]);

describe('the log on EventStoreDB', () => {
  it(
    'stores an event as one of the server, under the namespace, with a call for each append or idle follow',
    onDouble(async (double, log, other) => {
      const costOf = async (call: () => Promise<unknown>) => {
        Object.assign(double.counts, { calls: 0, scanned: 0 });
        await call();
        return { ...double.counts };
      };
      expect(await costOf(() => log.append('$a', 0, noted({ n: 1 })))).toMatchObject({ calls: 1 });
      expect(await costOf(() => log.append('$a', 1, noted(2)))).toMatchObject({ calls: 1 });
      expect(await costOf(() => other.read('$a'))).toMatchObject({ calls: 1 });
      expect(await costOf(() => other.append('$a', 2, noted(3)))).toMatchObject({ calls: 1 });
      const [stored] = double.store.readStream('runlens.$a', 0, false, 1)!;
      expect([stored!.type, stored!.contentType, String(stored!.data)]).toEqual([
        'Noted',
        'application/json',
        '{"n":1}',
      ]);
      await log.append('unwanted', 0, noted(...numbers(500)));
      const { position } = await followAll(other, ['$a']);
      expect(await costOf(() => other.follow(['$a'], position, 500))).toEqual({ calls: 1, scanned: 1 });
    }),
  );

  it(
    'leaves deleted streams out for a follower that is far behind, in a few calls a batch',
    onDouble(async (double, log, other) => {
      const streams = numbers(120).map((n) => `run-${n}`);
      await Promise.all(streams.map((stream) => log.append(stream, 0, noted(...numbers(10).map(() => stream)))));
      const early = await other.follow(['run-'], null, 10);
      await Promise.all(streams.slice(60).map((stream) => log.delete(stream)));
      const kept = streams.slice(0, 60).flatMap((stream) => numbers(10).map(() => stream));
      double.counts.calls = 0;
      const fresh = await followAll(log, ['run-'], null, 500);
      expect(double.counts.calls).toBeLessThanOrEqual(12);
      expect(new Set(fresh.data)).toEqual(new Set(kept));
      expect(fresh.data).toHaveLength(kept.length);
      const rest = await followAll(other, ['run-'], early.position, 500);
      expect([...early.events, ...rest.events]).toEqual(fresh.events);
      expect(rest.position).toBe(fresh.position);
    }),
  );

  it(
    'takes 100,000 events whole, or none if it is stopped before its last write',
    onDouble(async (double, log, other) => {
      const events = numbers(100_000).map((data) => ({ type: 'Noted', version: 1, data }));
      double.onAppend = (stream) => (stream === 'runlens.a' ? 'refuse' : undefined);
      await expect(log.append('a', 0, events)).rejects.toThrow('refused');
      expect([await other.read('a'), (await followAll(other, [''])).data]).toEqual([[], []]);
      double.onAppend = undefined;
      await log.append('a', 0, events);
      expect((await followAll(other, [''], null, 9000)).data.join()).toBe(numbers(100_000).join());
    }),
  );

  it(
    'lets a scavenge take what was rewritten, cut off or deleted, be it the last event or a bulk',
    onDouble(async (double, log, other) => {
      for (const [kind, padding] of Object.entries({ small: '', bulk: BULKY })) {
        const secret = noted(`secret${padding}secret`);
        for (const name of ['rewritten', 'cut', 'deleted']) await log.append(`${kind} ${name}`, 0, secret);
        await log.append(`${kind} cut`, 1, noted(`kept${padding}`));
        await other.rewrite(`${kind} rewritten`, 1, `kept${padding}`);
        await other.delete(`${kind} cut`, 2);
        await other.delete(`${kind} deleted`);
      }
      await log.append('bytes', 0, [{ type: 'Log', version: 1, data: 'secret', bytes: Buffer.from('secret') }]);
      await Promise.allSettled([log, other].map((one) => one.append('raced', 0, noted(`secret${BULKY}`))));
      await Promise.all([log.delete('bytes'), log.delete('raced')]);
      expect(double.holds('secret')).toBe(true);
      double.scavenge();
      expect(double.holds('secret')).toBe(false);
      expect((await followAll(log, [''])).data).toEqual(['kept', 'kept', `kept${BULKY}`, `kept${BULKY}`]);
      expect(await log.check(['Noted'])).toEqual([]);
    }),
  );

  it(
    'rewrites many events with one copy, and loses nothing to appends and rewrites meanwhile',
    onDouble(async (double, log, other) => {
      await log.append('a', 0, noted(...numbers(30)));
      const times = (await log.read('a')).map(({ recordedAt }) => recordedAt);
      await Promise.all(numbers(10).map((n) => log.rewrite('a', n, -n)));
      expect(double.store.all.filter(({ stream }) => stream === 'runlens.a')).toHaveLength(60);
      const appending = async () => {
        for (let n = 31; n <= 45; n++) await other.append('a', n - 1, noted(n));
      };
      await Promise.all([appending(), ...numbers(10).map((n) => (n % 2 ? log : other).rewrite('a', n + 10, -n - 10))]);
      const events = await log.read('a');
      expect(dataOf(events)).toEqual(numbers(45).map((n) => (n <= 20 ? -n : n)));
      expect(events.slice(0, 30).map(({ recordedAt }) => recordedAt)).toEqual(times);
    }),
  );

  it(
    'reads a stream whole when a rewrite overtakes the read',
    onDouble(async (double, log, other) => {
      await log.append('a', 0, noted(1, BULKY));
      double.onRead = async (stream) => {
        if (!stream.includes(':bulk.')) return;
        double.onRead = undefined;
        await other.rewrite('a', 2, 'two');
      };
      expect(dataOf(await log.read('a'))).toEqual([1, 'two']);
    }),
  );

  const removals = {
    rewrite: {
      remove: (log: EsdbLog) => log.rewrite('a', 1, 'clean'),
      left: [
        [1, 'clean'],
        [2, 'xxxxxxxxxxxx'],
        [3, 'last'],
      ],
    },
    cut: { remove: (log: EsdbLog) => log.delete('a', 3), left: [[3, 'last']] },
    deletion: { remove: (log: EsdbLog) => log.delete('a'), left: [] },
  };
  for (const [name, { remove, left }] of Object.entries(removals))
    it(`reads right after a crash at each write of a ${name}, which can then be finished`, async () => {
      for (let writes = 0, crashed = true; crashed; writes++)
        await onDouble(async (double, log, other) => {
          await log.append('a', 0, noted('secret', BULKY));
          await log.append('a', 2, noted('last'));
          const before = brief(await log.read('a'));
          const behind = await log.follow(['a'], null, 1);
          let made = 0;
          double.onAppend = () => (made++ >= writes ? 'refuse' : undefined);
          crashed = await remove(log).then(
            () => false,
            () => true,
          );
          double.onAppend = undefined;
          double.scavenge();
          const [anew, onward] = [await followAll(other, ['a']), await followAll(other, ['a'], behind.position)];
          const now = brief(await other.read('a'));
          expect([before, left]).toContainEqual(now);
          expect(brief(anew.events)).toEqual(expect.arrayContaining(now));
          expect(brief([...behind.events, ...onward.events])).toEqual(expect.arrayContaining(now));
          if (now.join() === before.join()) await remove(other);
          double.scavenge();
          expect([brief((await followAll(other, ['a'])).events), double.holds('secret')]).toEqual([left, false]);
        })();
    });

  it(
    'does not begin a half-deleted stream again before followers know',
    onDouble(async (double, log, other) => {
      await log.append('a', 0, noted('old'));
      double.onAppend = (stream) => (stream === 'runlens:cuts' ? 'refuse' : undefined);
      await expect(log.delete('a')).rejects.toThrow('refused');
      double.onAppend = undefined;
      await other.append('a', 0, noted('new'));
      expect((await followAll(log, ['a'])).data).toEqual(['new']);
    }),
  );

  it(
    'finds what was lost or changed behind its back',
    onDouble(async (double, log) => {
      for (const stream of ['gap', 'headless', 'deleted', 'hidden', 'foreign', 'whole'])
        await log.append(stream, 0, noted(1, 2, 3));
      await log.append('bulk', 0, noted(BULKY));
      const client = EventStoreDBClient.connectionString(double.url);
      await client.deleteStream('runlens.deleted');
      await client.setStreamMetadata('runlens.hidden', { truncateBefore: 9 });
      await client.setStreamMetadata('runlens.whole', { cacheControl: 9 });
      await client.appendToStream('runlens.foreign', jsonEvent({ type: 'Stray', data: {} }));
      const lost = ['runlens.gap 1', 'runlens.headless 0', 'runlens:bulk.bulk 1'];
      double.store.keep(({ stream, number }) => !lost.includes(`${stream} ${number}`));
      expect(await log.check([])).toEqual([
        ...['gap', 'headless', 'bulk', 'deleted', 'hidden'].map((stream) => `Events of ${stream} are missing`),
        'An event of foreign cannot be read',
      ]);
      await expect(log.read('gap')).rejects.toBeInstanceOf(LogDamaged);
      await expect(log.follow(['bulk'], null, 10)).rejects.toBeInstanceOf(LogDamaged);
      await expect(log.append('hidden', 0, noted(1))).rejects.toBeInstanceOf(LogDamaged);
    }),
  );

  it('agrees with a plain list through any mix of writes, scavenges and reads from two nodes', async () => {
    const kinds = ['append', 'append', 'append', 'bulk', 'cut', 'delete', 'rewrite', 'scavenge'] as const;
    const step = fc.record({ kind: fc.constantFrom(...kinds), n: fc.nat(11), m: fc.nat(11), flip: fc.boolean() });
    const property = fc.asyncProperty(fc.array(step, { minLength: 12, maxLength: 20 }), (steps) =>
      onDouble(async (double, one, other) => {
        let [list, made, position] = [[] as [number, string][], 0, null as Position | null];
        const followed = new Map<number, string>();
        for (const { kind, n, m, flip } of steps) {
          const [writer, reader] = flip ? [one, other] : [other, one];
          const [last, chosen] = [list.at(-1)?.[0] ?? 0, list[n % list.length]];
          if (kind === 'append' || kind === 'bulk') {
            const added = numbers(1 + (n % 4)).map((i): [number, string] => [last + i, `${made++}`]);
            const events = noted(...added.map(([, data]) => data));
            if (kind === 'bulk') events[0]!.bytes = Buffer.alloc(950_000);
            await writer.append('a', last, events);
            await expect(reader.append('a', last, noted(0))).rejects.toBeInstanceOf(RevisionConflict);
            list.push(...added);
          } else if (kind === 'scavenge') double.scavenge();
          else if (kind === 'rewrite' && chosen) await writer.rewrite('a', chosen[0], (chosen[1] = `${made++}`));
          else if (chosen) {
            await writer.delete('a', kind === 'cut' ? chosen[0] : undefined);
            list = list.filter(([revision]) => kind === 'cut' && revision >= chosen[0]);
          }
          const range = list.filter(([revision]) => (flip ? revision <= m : revision >= m));
          const read = await reader.read('a', { from: m, backward: flip, limit: n });
          expect(brief(read)).toEqual((flip ? range.reverse() : range).slice(0, n));
          const news = await followAll(reader, ['a'], position, 1 + m);
          for (const { revision, data } of news.events) followed.set(revision, data as string);
          position = news.position;
          expect(list.map(([revision]) => [revision, followed.get(revision)])).toEqual(list);
        }
        expect(brief((await followAll(one, ['a'], null, 2)).events)).toEqual(list);
        expect(await one.check(['Noted'])).toEqual([]);
      })(),
    );
    await fc.assert(property, { seed: 9, numRuns: 8 });
  });
});
