import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { RevisionConflict } from './event-log.js';
import type { EventLog, NewEvent, Position, StoredEvent } from './event-log.js';

export interface Storage {
  /** Opens the same stored log each time. */
  open(now: () => number): EventLog | Promise<EventLog>;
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
      expect((await followAll(['a'], position)).data).toEqual([3]);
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
