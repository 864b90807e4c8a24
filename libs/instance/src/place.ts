import { existsSync } from 'node:fs';
import type { EventLog, SharedLog } from '#event-log/event-log';
import { shownAddress } from '#event-log/log-address';
import { openSharedLog } from '#event-log/open-shared-log';
import { SqliteLog } from '#event-log/sqlite-log';
import { Refusal } from '#operations/refusal';
import { expectsLog, fileIn, readIfPresent, writePrivate } from './data-folder.js';

/** Where a store is. With a shared log, the folder holds only this node's views. */
export interface Place {
  folder: string;
  encryptionKey?: string;
  /** The address of a shared log. */
  eventLog?: string;
}

export function whereIs({ folder, eventLog }: Place): string {
  return eventLog ? shownAddress(eventLog) : fileIn(folder, 'log');
}

/** Keeps a command that lacks the log's address from taking the folder for an embedded store. */
export function markAsNode(folder: string, eventLog: string): void {
  const [path, address] = [fileIn(folder, 'sharedLog'), shownAddress(eventLog)];
  if (readIfPresent(path) !== address) writePrivate(path, `${address}\n`);
}

export function checkEmbedded(folder: string): void {
  const address = readIfPresent(fileIn(folder, 'sharedLog'));
  if (address === undefined) return;
  const hint = 'Set RUNLENS_EVENT_LOG to that address, or reach a running node with --url.';
  throw new Refusal(409, 'SHARED_STORE', `The events of ${folder} are in ${address}.`, hint);
}

export async function openLog(
  { folder, eventLog }: Place,
  now?: () => number,
): Promise<{ log: EventLog; shared?: SharedLog }> {
  if (!eventLog) {
    checkEmbedded(folder);
    return { log: new SqliteLog(fileIn(folder, 'log'), now, expectsLog(folder)) };
  }
  if (existsSync(fileIn(folder, 'log'))) {
    const hint = 'Move it there with: runlens migrate --to URL. Or choose another --data.';
    throw new Refusal(409, 'EMBEDDED_STORE', `RUNLENS_EVENT_LOG is set, and ${folder} holds a store of its own.`, hint);
  }
  const shared = await openSharedLog(eventLog, now);
  return { log: shared, shared };
}
