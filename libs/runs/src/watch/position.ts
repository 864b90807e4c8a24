import type { Position } from '#event-log/event-log';
import { invalid } from '#operations/refusal';
import type { Foundation } from '../run-services.js';

/** Room for a store's id and any log's position. */
const PLAIN_LENGTH = 96;

type Store = Pick<Foundation, 'sealer' | 'storeId'>;

/**
 * A place in the log counts the events of hidden runs too. So it is padded to one length and encrypted under a fresh
 * nonce: a caller cannot even tell whether two positions are the same.
 */
export function sealPosition(position: Position, { sealer, storeId }: Store): string {
  return sealer.seal(Buffer.from(JSON.stringify([storeId, position]).padEnd(PLAIN_LENGTH))).toString('base64url');
}

function opened(sealed: string, { sealer }: Store): unknown {
  try {
    return sealer.openJson(sealed);
  } catch {
    return undefined;
  }
}

export function openPosition(sealed: string, store: Store): Position {
  const parts = opened(sealed, store);
  if (Array.isArray(parts) && parts[0] === store.storeId && typeof parts[1] === 'string') return parts[1];
  throw invalid('position is not one that this store gave.', 'Send it unchanged, or leave it out to watch from now.');
}
