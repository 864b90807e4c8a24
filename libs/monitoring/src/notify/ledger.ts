import { FORGOTTEN_AFTER_MS } from '#catalog/notification-definition';
import type { Occasion } from '#catalog/notification-definition';
import { DAY_MS } from '../live-runs.js';

/** How long after something happened it may still be announced, as when no server was running. */
export const LOOK_BACK_MS = DAY_MS;

/** An attempt, and when it failed or asked for approval. */
export interface Sighting {
  run: string;
  attempt: number;
  at: number;
}

/** What is to be said, by reference. The text is read from the run when it is sent, so a purge leaves no copy here. */
export interface Notice extends Sighting {
  id: string;
  occasion: Occasion;
  /** A keyed digest: of the fingerprint, or of which approval it is. */
  key: string;
}

export interface Pending extends Notice {
  raisedAt: number;
  tries: number;
  dueAt: number;
  error?: string;
}

/** What one Notification has announced, and still has to. It is plain JSON, so that it can stand for its events. */
export interface Ledger {
  /** By key: the latest failure of each incident that has been announced. */
  incidents: Record<string, Sighting>;
  /** By id: what has had a notice, and under which key. */
  told: Record<string, { key: string; at: number }>;
  pending: Record<string, Pending>;
  /** Since the last delivery. */
  failure?: { since: number; at: number; error: string };
  /** The destination asked for a rest. */
  restUntil?: number;
  abandonedAt: number[];
  /** When the store was restored. The old store may have announced whatever happened before. */
  restoredAt?: number;
}

export type LedgerEvent =
  | { type: 'NoticeRaised'; data: Notice }
  /** `id` is the notice that the attempt has had, or would have. */
  | { type: 'IncidentSeen'; data: Sighting & { id: string; key: string } }
  /** Whoever stores this may send, and nobody else before `until`. */
  | { type: 'DeliveryBegun'; data: { id: string; until: number } }
  /** With no `retryAt`, it is given up. */
  | { type: 'DeliveryFailed'; data: { id: string; try: number; error: string; retryAt?: number; restUntil?: number } }
  | { type: 'NoticeDelivered' | 'NoticeWithdrawn'; data: { id: string } }
  | { type: 'LedgerRestored'; data: object }
  | { type: 'LedgerSummarised'; data: Ledger };

export function emptyLedger(): Ledger {
  return { incidents: {}, told: {}, pending: {}, abandonedAt: [] };
}

function see({ incidents, told }: Ledger, { id, key, run, attempt, at }: Sighting & { id: string; key: string }): void {
  if (at >= (incidents[key]?.at ?? -Infinity)) incidents[key] = { run, attempt, at };
  const before = told[id];
  if (!before || before.key === key) return;
  // A late log has moved the announced failure to another fingerprint, and the announcement goes with it.
  const left = incidents[before.key];
  if (left?.run === run && left.attempt === attempt) delete incidents[before.key];
  before.key = key;
}

/** Nobody is known to have heard of the incident, so its next failure is announced, unless a later one already was. */
function drop({ pending, told, incidents }: Ledger, id: string): void {
  const notice = pending[id];
  delete pending[id];
  if (notice?.occasion !== 'incident') return;
  const { key } = told[id] ?? notice;
  if (!Object.values(told).some((other) => other.key === key && other.at > notice.at)) delete incidents[key];
}

function fail(ledger: Ledger, data: (LedgerEvent & { type: 'DeliveryFailed' })['data'], at: number): void {
  const { id, error, retryAt, restUntil } = data;
  const notice = ledger.pending[id];
  // Another node has taken over from a sender that outlasted its time.
  if (notice?.tries !== data.try) return;
  Object.assign(ledger, { failure: { since: ledger.failure?.since ?? at, at, error }, restUntil });
  if (retryAt !== undefined) Object.assign(notice, { error, dueAt: retryAt });
  else {
    drop(ledger, id);
    ledger.abandonedAt.push(at);
  }
}

/** Applies the event in place. */
export function evolve(ledger: Ledger, { type, data }: LedgerEvent, recordedAt: number): void {
  switch (type) {
    case 'NoticeRaised':
      ledger.told[data.id] = { key: data.key, at: data.at };
      ledger.pending[data.id] = { ...data, raisedAt: recordedAt, tries: 0, dueAt: 0 };
      if (data.occasion === 'incident') see(ledger, data);
      break;
    case 'IncidentSeen':
      see(ledger, data);
      break;
    case 'DeliveryBegun':
      ledger.pending[data.id]!.tries++;
      ledger.pending[data.id]!.dueAt = data.until;
      break;
    case 'DeliveryFailed':
      fail(ledger, data, recordedAt);
      break;
    case 'NoticeDelivered':
      delete ledger.pending[data.id];
      ledger.failure = undefined;
      break;
    case 'NoticeWithdrawn':
      drop(ledger, data.id);
      break;
    case 'LedgerRestored':
      for (const id of Object.keys(ledger.pending)) drop(ledger, id);
      Object.assign(ledger, { restoredAt: recordedAt, failure: undefined });
      break;
    case 'LedgerSummarised':
      Object.assign(ledger, { failure: undefined, restUntil: undefined }, data);
  }
}

/** Without what can no longer bear on any decision. */
export function summaryOf(ledger: Ledger, now: number): Ledger {
  const within = <Entry extends { at: number }>(all: Record<string, Entry>, ms: number): Record<string, Entry> =>
    Object.fromEntries(Object.entries(all).filter(([, { at }]) => at >= now - ms));
  return {
    ...ledger,
    incidents: within(ledger.incidents, FORGOTTEN_AFTER_MS + LOOK_BACK_MS),
    told: within(ledger.told, 2 * LOOK_BACK_MS),
    abandonedAt: ledger.abandonedAt.filter((at) => at >= now - DAY_MS),
  };
}
