import { LogWalk, firstDifference } from '#event-log/copy-events';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import { shownAddress } from '#event-log/log-address';
import { allOf } from '#event-log/write-queue';
import { Refusal } from '#operations/refusal';
import { CUT_AT } from './cut-streams.js';
import type { InstanceOptions } from './instance.js';
import { withServices } from './stage.js';
import { STORE_STREAM, closeStore, closerIn, closing } from './store-stream.js';
import type { StoreClosed, Work } from './store-stream.js';

/** `isStep` marks the start of a step that tells nothing more until it is done. */
export type OnProgress = (text: string, isStep?: boolean) => void;

/** The node that is to build the first views of the new log. */
export type FillOptions = InstanceOptions & { eventLog: string; onProgress?: OnProgress };

export interface Filled {
  /** Those that Runlens executes. */
  unfinishedRuns: number;
  /** The store stays closed to nodes until `noteRestore` is given this. */
  closed: StoredEvent<StoreClosed>;
}

export const isSameStore = (created: unknown, [first]: StoredEvent[]): boolean =>
  JSON.stringify(created) === JSON.stringify(first?.data);

/**
 * Gives the events of the target's `store` stream, if it may be filled: it is empty, or holds a copy of this store
 * that was cut off. `created` is the data of this store's first event.
 */
export async function checkRoom(target: EventLog, created: unknown, eventLog: string): Promise<StoredEvent[]> {
  const events = await target.read(STORE_STREAM);
  const [isSame, by] = [isSameStore(created, events), closerIn(events.at(-1))];
  const isCopy = by !== undefined && by !== 'restore --in-place';
  if (events.length === 0 ? (await new LogWalk(target).events().next()).done : isSame && isCopy) return events;
  const held = isSame ? 'this store already' : isCopy ? 'an unfinished copy of another store' : 'another store';
  const message = `The event log ${shownAddress(eventLog)} is not empty: it holds ${held}. Nothing was changed.`;
  throw new Refusal(409, 'LOG_NOT_EMPTY', message, 'Name an empty database, schema or namespace.');
}

function checkEqual(difference: string | undefined, eventLog: string): void {
  if (difference === undefined) return;
  const message = `The copy in ${shownAddress(eventLog)} failed its check: ${difference}.`;
  throw new Refusal(
    409,
    'COPY_DIFFERS',
    message,
    'No node starts on it. See that nothing else writes to it, and run the command again.',
  );
}

/** The store's first event and the mark go in together, so a node finds either an empty log or a closed one. */
async function claim(source: EventLog, target: EventLog, by: Work, eventLog: string): Promise<Filled['closed']> {
  const own = await source.read(STORE_STREAM);
  const found = await checkRoom(target, own[0]!.data, eventLog);
  if (found.length > 0) return closeStore(target, found, by);
  const closed = { ...closing(by), stream: STORE_STREAM, revision: own.length + 1, recordedAt: Date.now() };
  await target.copyIn([...own, closed]);
  checkEqual(await firstDifference([...own, closed], (await target.read(STORE_STREAM)).values()), eventLog);
  return closed;
}

/**
 * Copies a log that nothing else is using into a shared one, reads all of it back, and builds views from it.
 * `onClosed` is called once the target is known to be closed, and to stay so whatever an earlier try had sent.
 */
export async function fillSharedLog(
  source: EventLog,
  target: EventLog,
  by: Work,
  options: FillOptions,
  onClosed?: () => void,
): Promise<Filled> {
  const { eventLog, onProgress } = options;
  const closed = await claim(source, target, by, eventLog);
  onClosed?.();
  const walk = (log: EventLog): LogWalk => new LogWalk(log, STORE_STREAM);

  // The source may have changed since an earlier try, so nothing of that is kept.
  for await (const batch of walk(target).batches()) {
    onProgress?.('Clearing what an earlier try left');
    await allOf([...new Set(batch.map(({ stream }) => stream))].map((stream) => target.delete(stream)));
  }
  let [copied, compared] = [0, 0];
  for await (const batch of walk(source).batches()) {
    await target.copyIn(batch);
    onProgress?.(`Copying: ${(copied += batch.length)} events`);
  }
  const onEqual = (): void => onProgress?.(`Comparing: ${++compared} of ${copied} events`);
  checkEqual(await firstDifference(walk(source).events(), walk(target).events(), onEqual), eventLog);
  onProgress?.('Checking the new log', true);
  checkEqual((await target.check(CUT_AT))[0], eventLog);
  onProgress?.('Building the views', true);
  const unfinishedRuns = await withServices(options, async ({ activeRuns }) => activeRuns.uuids().length);
  return { unfinishedRuns, closed };
}
