import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { RevisionConflict } from './event-log.js';
import type { EventLog, NewEvent, Position, SharedLog, StoredEvent } from './event-log.js';

export interface Storage<Log extends EventLog = EventLog> {
  /** Opens the same stored log each time. */
  open(now: () => number): Log | Promise<Log>;
  remove(): void | Promise<void>;
}

export const noted = (...values: unknown[]): NewEvent[] => values.map((data) => ({ type: 'Noted', version: 1, data }));
const dataOf = (events: StoredEvent[]) => events.map(({ data }) => data);

/** What every adapter of the EventLog port must do. `create` gives empty storage. */
export function describeEventLog(name: string, create: () => Storage | Promise<Storage>): void {
  describe(`${name}, as an event log,`, () => {
    let storage: Storage;
    let log: EventLog;
    const open = async () => void (log = await storage.open(() => 1234));
    beforeEach(async () => {
      storage = await create();
      await open();
    });
    afterEach(async () => {
      await log.close();
      await storage.remove();
    });

    async function followAll(prefixes: string[], position: Position | null = null, limit = 100) {
      const data: unknown[] = [];
      for (let atEnd = false; !atEnd;) {
        const batch = await log.follow(prefixes, position, limit);
        expect(batch.events.length).toBeLessThanOrEqual(limit);
        data.push(...dataOf(batch.events));
        ({ position, atEnd } = batch);
      }
      return { data, position };
    }

    it('is empty at first', async () => {
      expect(await log.read('a')).toEqual([]);
      expect((await followAll(['a'])).data).toEqual([]);
    });

    it('gives events back with their stream, revision and time', async () => {
      await log.append('a', 0, [{ type: 'First', version: 3, data: { n: 1 } }]);
      await log.append('b', 0, noted('other'));
      await log.append('a', 1, noted(null));
      expect(await log.read('a')).toEqual([
        { stream: 'a', revision: 1, recordedAt: 1234, type: 'First', version: 3, data: { n: 1 } },
        { stream: 'a', revision: 2, recordedAt: 1234, type: 'Noted', version: 1, data: null },
      ]);
    });

    it('keeps odd text and every byte value', async () => {
      const data = { text: 'nul \0, half \ud800, 日本語 🚀', list: [1.5, true, 2 ** 53 - 1] };
      const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
      await log.append('ü/🚀', 0, [{ type: 'Odd', version: 1, data, bytes }]);
      const [stored] = await log.read('ü/🚀');
      expect(stored!.data).toEqual(data);
      expect([...stored!.bytes!]).toEqual([...bytes]);
    });

    it('reads a range in either direction', async () => {
      await log.append('a', 0, noted(1, 2, 3, 4));
      expect(dataOf(await log.read('a', { from: 2, limit: 2 }))).toEqual([2, 3]);
      expect(dataOf(await log.read('a', { backward: true, limit: 2 }))).toEqual([4, 3]);
      expect(dataOf(await log.read('a', { backward: true, from: 2 }))).toEqual([2, 1]);
      expect(await log.read('a', { from: 5 })).toEqual([]);
    });

    it.each([0, 1, 3])('refuses revision %d of a stream at 2, and stores nothing', async (revision) => {
      await log.append('a', 0, noted(1, 2));
      await expect(log.append('a', revision, noted(3, 4))).rejects.toBeInstanceOf(RevisionConflict);
      expect(dataOf(await log.read('a'))).toEqual([1, 2]);
    });

    it('lets one of several racing writers win, and leaves other streams alone', async () => {
      const racers = [0, 1, 2, 3].map((n) => log.append('a', 0, noted(n, n)));
      const [other, ...results] = await Promise.allSettled([log.append('b', 0, noted('b')), ...racers]);
      const winners = results.flatMap(({ status }, n) => (status === 'fulfilled' ? [n] : []));
      expect([other.status, winners.length]).toEqual(['fulfilled', 1]);
      expect(dataOf(await log.read('a'))).toEqual([winners[0], winners[0]]);
    });

    it('stores none of an append that cannot be stored whole, and fails no append beside it', async () => {
      const results = await Promise.allSettled([log.append('a', 0, noted(1, 2n)), log.append('b', 0, noted('b'))]);
      expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
      expect((await followAll(['a', 'b'])).data).toEqual(['b']);
    });

    it.each([1, 2, 3, 100])('follows the wanted streams in commit order, %d at a time', async (limit) => {
      for (const [n, stream] of ['run-1', 'log-1', 'team', 'run-2', 'x-run-3'].entries())
        await log.append(stream, 0, noted(n));
      await log.append('run-1', 1, noted(5));
      expect((await followAll(['run-', 'team'], null, limit)).data).toEqual([0, 2, 3, 5]);
    });

    it('takes a prefix literally, and follows nothing without one', async () => {
      for (const stream of ['a_%1', 'abc', 'A_%1']) await log.append(stream, 0, noted(stream));
      expect((await followAll(['a_%'])).data).toEqual(['a_%1']);
      expect((await followAll([])).data).toEqual([]);
    });

    it('shows a follower what comes after the newest stream is deleted', async () => {
      await log.append('a1', 0, noted('kept'));
      await log.append('a2', 0, noted('gone', 'gone'));
      const { position } = await followAll(['a']);
      await log.delete('a2');
      expect(await log.read('a2')).toEqual([]);
      await log.append('a3', 0, noted('new'));
      expect((await followAll(['a'], position)).data).toEqual(['new']);
      expect((await followAll(['a'])).data).toEqual(['kept', 'new']);
    });

    it('does not show a follower a stream that was deleted just after its append', async () => {
      await Promise.all([log.append('a1', 0, noted('gone')), log.append('a2', 0, noted('kept'))]);
      await log.delete('a1');
      expect((await followAll(['a'])).data).toEqual(['kept']);
    });

    it('begins a deleted stream again at revision 1', async () => {
      await log.append('a', 0, noted('old', 'old'));
      await Promise.all([log.delete('a'), log.delete('never')]);
      await expect(log.append('a', 2, noted('late'))).rejects.toBeInstanceOf(RevisionConflict);
      await log.append('a', 0, noted('new'));
      expect(await log.read('a')).toMatchObject([{ revision: 1, data: 'new' }]);
      expect((await log.follow(['a'], null, 10)).events).toMatchObject([{ revision: 1, data: 'new' }]);
    });

    it('takes an append of several megabytes whole, as one event or as thousands', async () => {
      const bytes = randomBytes(2_500_000);
      const many = Array.from({ length: 12_000 }, (_, n) => `${n} ${'x'.repeat(100)}`);
      await log.append('big', 0, [...noted('y'.repeat(1_500_000)), { type: 'Bulk', version: 1, data: 0, bytes }]);
      await log.append('many', 0, noted(...many));
      await expect(log.append('many', 1, noted(...many))).rejects.toBeInstanceOf(RevisionConflict);
      await log.append('many', many.length, noted('last'));
      const [text, bulk] = await log.read('big');
      expect([(text!.data as string).length, bytes.equals(bulk!.bytes!)]).toEqual([1_500_000, true]);
      expect(dataOf(await log.read('many', { from: 7000, limit: 2 }))).toEqual(many.slice(6999, 7001));
      expect(dataOf(await log.read('many', { backward: true, limit: 2 }))).toEqual(['last', many.at(-1)]);
      expect((await followAll(['many'], null, 5000)).data).toEqual([...many, 'last']);
    });

    it("copies another log's events in, with their order, revisions and times", async () => {
      const event = (stream: string, revision: number): StoredEvent => ({
        ...noted(`${stream}${revision}`)[0]!,
        stream,
        revision,
        recordedAt: 7 * revision,
      });
      const events = [event('a', 1), event('b', 40), event('a', 2), event('a', 3), event('b', 41)];
      await log.copyIn(events.slice(0, 3));
      await log.copyIn(events.slice(3));
      expect((await log.follow([''], null, 10)).events).toEqual(events);
      await log.append('b', 41, noted('next'));
      expect((await log.read('b')).map(({ revision }) => revision)).toEqual([40, 41, 42]);
    });

    it('deletes the start of a stream, which goes on from the revision that it had', async () => {
      await log.append('a', 0, noted(1, 2, 3));
      await log.append('b', 0, noted('b'));
      await log.delete('a', 3);
      await expect(log.append('a', 0, noted(0))).rejects.toBeInstanceOf(RevisionConflict);
      await log.append('a', 3, noted(4));
      expect((await log.read('a')).map(({ revision }) => revision)).toEqual([3, 4]);
      expect((await followAll(['a', 'b'])).data).toEqual([3, 'b', 4]);
    });

    it('rewrites an event in its place, and keeps all else through a scrub', async () => {
      await log.append('a', 0, noted(1, 2));
      await log.append('b', 0, noted('gone'));
      const { position } = await followAll(['a']);
      await Promise.all([log.rewrite('a', 1, 'one'), log.delete('b')]);
      await log.scrub();
      await log.append('a', 2, noted(3));
      expect((await followAll(['a', 'b'])).data).toEqual(['one', 2, 3]);
      expect(dataOf(await log.read('a'))).toEqual(['one', 2, 3]);
      expect([[3], ['one', 2, 3]]).toContainEqual((await followAll(['a'], position)).data);
    });

    it('finds nothing wrong with itself after deletions, but for a start that may not be cut', async () => {
      for (const stream of ['a', 'b']) await log.append(stream, 0, noted('half \ud800', null));
      await Promise.all([log.delete('a'), log.delete('b', 2)]);
      await log.append('c', 0, []);
      expect(await log.check(noted(1).map(({ type }) => type))).toEqual([]);
      expect(await log.check([])).toEqual(['Events of b are missing']);
    });

    it('keeps events and positions when reopened, and finishes appends before it closes', async () => {
      await log.append('a', 0, noted(1));
      const { position } = await followAll(['a']);
      await Promise.all([log.append('a', 1, noted(2)), log.close()]);
      await open();
      expect(dataOf(await log.read('a'))).toEqual([1, 2]);
      expect((await followAll(['a'], position)).data).toEqual([2]);
    });
  });
}

/** What an adapter must do besides, when several processes have the log open. */
export function describeSharedLog(name: string, create: () => Storage<SharedLog> | Promise<Storage<SharedLog>>): void {
  describeEventLog(name, create);
  describe(`${name}, opened several times at once,`, () => {
    let storage: Storage<SharedLog>;
    let logs: SharedLog[];
    beforeEach(async () => {
      storage = await create();
      logs = await Promise.all([0, 1, 2].map(async () => storage.open(Date.now)));
    });
    afterEach(async () => {
      await Promise.all(logs.map((log) => log.close()));
      await storage.remove();
    });

    it('shows each what another has just appended, cut off, rewritten or deleted', async () => {
      const [one, other] = logs as [SharedLog, SharedLog];
      const seen = async () => [dataOf(await other.read('a')), dataOf((await other.follow(['a'], null, 10)).events)];
      await one.append('a', 0, noted(1, 2, 3));
      await other.append('a', 3, noted(4));
      await expect(one.append('a', 3, noted('stale'))).rejects.toBeInstanceOf(RevisionConflict);
      expect(await seen()).toEqual([
        [1, 2, 3, 4],
        [1, 2, 3, 4],
      ]);
      await one.delete('a', 2);
      await one.rewrite('a', 3, 'three');
      expect(await seen()).toEqual([
        [2, 'three', 4],
        [2, 'three', 4],
      ]);
      await other.append('a', 4, noted(5));
      await one.delete('a');
      expect(await seen()).toEqual([[], []]);
      await other.append('a', 0, noted('new'));
      expect(await seen()).toEqual([['new'], ['new']]);
    });

    it('skips and reorders no event for a follower while commits overtake each other', async () => {
      const write = async (log: SharedLog, writer: number) => {
        for (let n = 0; n < 25; n++) {
          const stream = `s${(writer * 7 + n) % 5}`;
          for (let stored = false; !stored;) {
            const [last] = await log.read(stream, { backward: true, limit: 1 });
            stored = await log.append(stream, last?.revision ?? 0, noted(`${writer} ${n}`, null)).then(
              () => true,
              (error) => !(error instanceof RevisionConflict) && Promise.reject(error),
            );
          }
        }
      };
      let done = false;
      const writing = Promise.all([...logs, ...logs].map(write)).finally(() => (done = true));
      const seen: StoredEvent[] = [];
      for (let [position, last] = [null as Position | null, false]; !last;) {
        const wasDone = done;
        const batch = await logs[0]!.follow(['s'], position, 7);
        seen.push(...batch.events);
        [position, last] = [batch.position, wasDone && batch.atEnd];
      }
      await writing;
      expect(new Set(dataOf(seen)).size).toBe(6 * 25 + 1);
      for (const stream of ['s0', 's1', 's2', 's3', 's4'])
        expect(seen.filter((event) => event.stream === stream)).toEqual(await logs[1]!.read(stream));
      expect((await logs[2]!.follow(['s'], null, 1000)).events).toEqual(seen);
    });

    it('wakes a watcher when another appends', async () => {
      let wakes = 0;
      logs[0]!.watch(['a'], () => wakes++);
      for (let revision = 0; wakes < 3 && revision < 200; revision++) {
        await logs[1]!.append('a', revision, noted(revision));
        await sleep(20);
      }
      expect(wakes).toBeGreaterThanOrEqual(3);
    });
  });
}
