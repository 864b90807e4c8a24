import type { Position } from '#event-log/event-log';
import { Refusal, invalid } from '#operations/refusal';
import type { Foundation } from '../run-services.js';

/** Room for a store's id, its era and any log's position. */
const PLAIN_LENGTH = 96;

type Store = Pick<Foundation, 'sealer' | 'storeId' | 'era'>;

/**
 * A place in the log counts the events of hidden runs too. So it is padded to one length and encrypted under a fresh
 * nonce: a caller cannot even tell whether two positions are the same.
 */
export function sealPosition(position: Position, { sealer, storeId, era }: Store): string {
  const plain = JSON.stringify([storeId, position, era ?? '']);
  return sealer.seal(Buffer.from(plain.padEnd(PLAIN_LENGTH))).toString('base64url');
}

function opened(sealed: string, { sealer }: Store): unknown {
  try {
    return sealer.openJson(sealed);
  } catch {
    return undefined;
  }
}

export function positionLost(): Refusal {
  const message = 'position is from before the store was put back to an earlier state, so changes could be skipped.';
  return new Refusal(409, 'POSITION_LOST', message, 'Watch without it, and then list the runs to catch up.');
}

export function openPosition(sealed: string, store: Store): Position {
  const parts = opened(sealed, store);
  if (!Array.isArray(parts) || parts[0] !== store.storeId || typeof parts[1] !== 'string')
    throw invalid('position is not one that this store gave.', 'Send it unchanged, or leave it out to watch from now.');
  if (parts[2] !== (store.era ?? '')) throw positionLost();
  return parts[1];
}
