import { ADMIN } from '#catalog/definitions';
import type { Services } from './operations.js';

const PAUSED_AT_ONCE = 200;

export interface HeldWork {
  pausedRuns: string[];
  rejectedConfirmations: number;
  /** Of Notifications. They were waiting at the backup, and may have been delivered since. */
  droppedMessages: number;
}

/** The old store may have gone on after the backup, so nothing that was open then goes on by itself. */
export async function holdOpenWork({
  activeRuns,
  engine,
  confirmations,
  follower,
  notifier,
}: Services): Promise<HeldWork> {
  const pausedRuns: string[] = [];
  for (const uuids = activeRuns.uuids(); uuids.length > 0;) {
    const some = uuids.splice(0, PAUSED_AT_ONCE);
    const decisions = await Promise.all(some.map((uuid) => engine.submit(uuid, { type: 'restore', by: ADMIN })));
    pausedRuns.push(...decisions.filter(({ state }) => state.paused).map(({ state }) => state.uuid));
  }
  await follower.catchUp();
  const held = confirmations.pending();
  const comment = 'The store was restored from a backup, and the call may have been made since.';
  for (const user of new Set(held.map(({ origin }) => origin.user)))
    await confirmations.rejectAllOf(user, ADMIN, comment);
  return { pausedRuns, rejectedConfirmations: held.length, droppedMessages: await notifier.startAfresh() };
}
