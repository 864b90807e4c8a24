import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { RevisionConflict } from '#event-log/event-log';
import type { EventLog } from '#event-log/event-log';
import { Sealer } from '#event-log/sealer';
import { BeyondEnd, LogDamaged } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';
import { fileIn, readIfPresent, writePrivate } from './data-folder.js';
import { whereIs } from './place.js';
import type { Place } from './place.js';
import { STORE_STREAM, checkOpen } from './store-stream.js';

const KEY_BYTES = 32;

interface StoreCreated {
  id: string;
  /** Tells whether a key is this store's, before anything is sealed under the wrong one. */
  keyCheck: string;
}

function sealerFor(key: string, origin: string): Sealer {
  const bytes = Buffer.from(key, 'base64');
  if (bytes.length === KEY_BYTES) return new Sealer(bytes);
  throw new Error(
    `${origin} must be ${KEY_BYTES} bytes in base64, not ${bytes.length}. Make one with: openssl rand -base64 32`,
  );
}

/** `created` is the data of the store's first event, and `origin` where the key is from. */
export function checkKey(created: unknown, key: string, origin: string): void {
  if ((created as StoreCreated).keyCheck === sealerFor(key, origin).digest(STORE_STREAM)) return;
  const hint = "It needs the encryption.key of the store's first folder, or the RUNLENS_ENCRYPTION_KEY it ran with.";
  throw new Refusal(409, 'WRONG_KEY', `${origin} is not the key that this store was made with.`, hint);
}

export function keyOf({ folder, encryptionKey, eventLog }: Place, isMade: boolean): [key: string, origin: string] {
  if (encryptionKey !== undefined) return [encryptionKey, 'RUNLENS_ENCRYPTION_KEY'];
  const path = fileIn(folder, 'key');
  const kept = readIfPresent(path);
  if (kept !== undefined) return [kept, path];
  if (eventLog) {
    const hint = isMade ? 'Set the one that its other nodes have.' : 'Make one with: openssl rand -base64 32';
    throw new Refusal(
      409,
      'KEY_MISSING',
      'A shared event log needs RUNLENS_ENCRYPTION_KEY, the same on every node.',
      hint,
    );
  }
  if (isMade)
    throw new Error(`This store's encryption key is missing. Restore ${path}, or set RUNLENS_ENCRYPTION_KEY.`);
  const key = randomBytes(KEY_BYTES).toString('base64');
  writePrivate(path, `${key}\n`);
  return [key, path];
}

/**
 * Views of another era are built again without a word. That must not hide a log that was put back to before a restore
 * that this node has seen, so the node remembers the eras. The first is the store's id.
 */
function checkEra(eras: string[], place: Place): void {
  const path = fileIn(place.folder, 'eras');
  const [seen, era] = [readIfPresent(path)?.split('\n') ?? [], eras.at(-1)!];
  if (seen.at(-1) === era) return;
  if (seen.includes(era) && existsSync(fileIn(place.folder, 'views')))
    throw new BeyondEnd(whereIs(place), 'it has been put back to before a restore that this node has seen');
  writePrivate(path, `${eras.join('\n')}\n`);
}

/** The store's id and encryption key, which are made at the first start, and the era that its last restore began. */
export async function identify(
  log: EventLog,
  place: Place & { evenIfClosed?: boolean },
): Promise<{ id: string; era?: string; sealer: Sealer }> {
  const [first, ...restores] = await log.read(STORE_STREAM);
  if (!place.evenIfClosed) checkOpen(restores, whereIs(place));
  const created = first?.data as StoreCreated | undefined;
  if (!created && existsSync(fileIn(place.folder, 'views')))
    throw new LogDamaged(
      whereIs(place),
      place.eventLog ? `it is empty, and ${place.folder} has the views of a store` : 'its first event is missing',
    );
  const [key, origin] = keyOf(place, created !== undefined);
  const sealer = sealerFor(key, origin);
  if (created) {
    checkKey(created, key, origin);
    const eras = restores.map(({ data }) => (data as { era: string }).era);
    if (place.eventLog) checkEra([created.id, ...eras], place);
    return { id: created.id, era: eras.at(-1), sealer };
  }
  const data: StoreCreated = { id: randomUUID(), keyCheck: sealer.digest(STORE_STREAM) };
  // Of nodes that start together, one makes the store, and the others' keys are checked against its.
  await log.append(STORE_STREAM, 0, [{ type: 'StoreCreated', version: 1, data }]).catch((error: unknown) => {
    if (!(error instanceof RevisionConflict)) throw error;
  });
  return identify(log, place);
}
