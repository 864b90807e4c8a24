import type { Secrets } from '#engine/store/secrets';
import type { RunServices } from '#runs/run-services';
import { DAY_MS } from '../live-runs.js';
import { TIMEOUT_MS, destinationOf, post } from './destination.js';
import type { Miss } from './destination.js';
import type { NotificationDefinition } from './filter.js';
import type { LedgerStream } from './ledger-stream.js';
import type { Ledger, LedgerEvent, Pending } from './ledger.js';
import { messageFor } from './message.js';
import type { Message } from './message.js';

/** A sender that has not stored its outcome by then is taken to have died. */
const LEASE_MS = 2 * TIMEOUT_MS;
const FIRST_DELAY_MS = 2000;
const MAX_DELAY_MS = 15 * 60_000;
const GIVE_UP_AFTER_MS = DAY_MS;

export interface NotifierServices extends RunServices {
  secrets: Secrets;
  onFault(this: void, error: unknown): void;
}

export interface Delivery {
  definition: NotificationDefinition;
  /** When its filters were defined. */
  since: number;
  stream: LedgerStream;
  baseUrl: string;
  services: NotifierServices;
}

interface Claim {
  events: LedgerEvent[];
  notice?: Pending;
  message?: Message;
}

/** Takes the notice that has been due longest, so that one which is always refused does not keep the others back. */
async function claim(ledger: Ledger, { definition, since, baseUrl, services }: Delivery): Promise<Claim> {
  const now = services.now();
  const [notice] = Object.values(ledger.pending).toSorted((a, b) => a.dueAt - b.dueAt);
  if (!notice || Math.max(notice.dueAt, ledger.restUntil ?? 0) > now) return { events: [] };
  const { id } = notice;
  const message = notice.at >= since ? await messageFor(notice, definition.slug, baseUrl, services) : undefined;
  if (!message) return { events: [{ type: 'NoticeWithdrawn', data: { id } }] };
  const events: LedgerEvent[] = [{ type: 'DeliveryBegun', data: { id, until: now + LEASE_MS } }];
  return { events, notice: { ...notice, tries: notice.tries + 1 }, message };
}

function failureEvent({ id, tries, raisedAt }: Pending, { error, retryAfterMs }: Miss, now: number): LedgerEvent {
  // The jitter keeps what failed together from coming back together.
  const delay = Math.round(Math.min(FIRST_DELAY_MS * 2 ** (tries - 1), MAX_DELAY_MS) * (1 - Math.random() / 4));
  const retryAt = now - raisedAt < GIVE_UP_AFTER_MS ? now + delay : undefined;
  const restUntil = retryAfterMs && now + Math.min(retryAfterMs, MAX_DELAY_MS);
  return { type: 'DeliveryFailed', data: { id, try: tries, error, retryAt, restUntil } };
}

/** Deals with one notice. False if none was due, or if it did not arrive. */
export async function deliverNext(delivery: Delivery): Promise<boolean> {
  const { definition, stream, services } = delivery;
  const { events, notice, message } = await stream.change((ledger) => claim(ledger, delivery));
  if (!notice || !message) return events.length > 0;
  const destination = destinationOf(definition, services.secrets);
  const miss = 'error' in destination ? destination : await post(destination, notice.id, message, services.now());
  const outcome: LedgerEvent = miss
    ? failureEvent(notice, miss, services.now())
    : { type: 'NoticeDelivered', data: { id: notice.id } };
  await stream.change(() => ({ events: [outcome] }));
  return !miss;
}
