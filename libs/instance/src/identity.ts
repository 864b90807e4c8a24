import { randomBytes, randomUUID } from 'node:crypto';
import type { EventLog } from '#event-log/event-log';
import { Sealer } from '#event-log/sealer';
import { fileIn, readIfPresent, writePrivate } from './data-folder.js';

const STREAM = 'store';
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

/** The store's id and encryption key. Both are made at the first start. */
export async function identify(
  log: EventLog,
  folder: string,
  givenKey: string | undefined,
): Promise<{ id: string; sealer: Sealer }> {
  const [first] = await log.read(STREAM, { limit: 1 });
  const created = first?.data as StoreCreated | undefined;
  const path = fileIn(folder, 'key');
  let key = givenKey ?? readIfPresent(path);
  if (key === undefined) {
    if (created)
      throw new Error(`This store's encryption key is missing. Restore ${path}, or set RUNLENS_ENCRYPTION_KEY.`);
    writePrivate(path, `${(key = randomBytes(KEY_BYTES).toString('base64'))}\n`);
  }
  const origin = givenKey === undefined ? path : 'RUNLENS_ENCRYPTION_KEY';
  const sealer = sealerFor(key, origin);
  const keyCheck = sealer.digest(STREAM);
  if (created && created.keyCheck !== keyCheck)
    throw new Error(`${origin} is not the key that this store was made with.`);
  const id = created?.id ?? randomUUID();
  if (!created) await log.append(STREAM, 0, [{ type: 'StoreCreated', version: 1, data: { id, keyCheck } }]);
  return { id, sealer };
}
