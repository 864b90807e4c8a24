import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Approvers, EngineEvent } from '../engine-events.js';
import { applyChange } from './store-changes.js';

export interface Lease {
  receivedAt: number;
  leaseUntil: number;
}

/** A step that waits for a person. */
export type Ask = { at: number } & (
  | { kind: 'approval'; approvers: Approvers; approvedBy: string[]; until?: string }
  | { kind: 'decision'; approvers: Approvers; question?: string; answers: string[] }
  | { kind: 'settlement'; message: string }
);

export interface SentEffect {
  idempotent: boolean;
  /** Null where it is not known. */
  tookPlace: boolean | null;
}

/** What only an attempt that Runlens executes has. Its events have one writer, so here their order counts. */
export interface Executed {
  plan: string;
  /** With its secrets masked. */
  store: JsonObject;
  paused?: { at: number; by: string };
  ending?: true;
  /** When the latest event happened. */
  lastAt: number;
  /** By step: the effects under way, and what people are asked. */
  leases: Map<string, Lease>;
  asks: Map<string, Ask>;
  loops: Set<string>;
  effects: Map<string, SentEffect>;
}

type Event = EngineEvent & { at: number };

/** A retry goes on with the store of the attempt before. */
export function beginExecuted(
  { plan, redo, at }: Event & { type: 'RunStarted' },
  before: Executed | undefined,
): Executed {
  return {
    plan,
    store: (redo && before?.store) ?? {},
    lastAt: at,
    leases: new Map(),
    asks: new Map(),
    loops: new Set(),
    effects: new Map(),
  };
}

function noteEffect({ effects }: Executed, event: Event & { step: string }): void {
  if (event.type === 'StepStarted' && event.logged)
    effects.set(event.step, { idempotent: Boolean(event.idempotent), tookPlace: null });
  const effect = effects.get(event.step);
  if (effect?.tookPlace !== null) return;
  if (event.type === 'EntityUpdateDue') effect.tookPlace = true;
  if (event.type === 'StepFinished' && !event.effectUnknown) effect.tookPlace = event.status === 'Success';
}

/** Applies the event in place, and gives the bytes that it added. */
export function evolveExecuted(executed: Executed, event: Event, recordedAt: number): number {
  const { at } = event;
  executed.lastAt = at;
  if (!('step' in event)) {
    executed.paused = event.type === 'RunPaused' ? { at, by: event.facts.by } : undefined;
    if (event.type === 'RunEnding') executed.ending = true;
    return 0;
  }
  noteEffect(executed, event);
  const { leases, asks } = executed;
  const { step } = event;
  const lease = (seconds: number): unknown =>
    leases.set(step, { receivedAt: recordedAt, leaseUntil: recordedAt + seconds * 1000 });
  const ask = asks.get(step);
  switch (event.type) {
    case 'StepStarted':
      if (event.count !== undefined) executed.loops.add(step);
      if (event.leaseSeconds) lease(event.leaseSeconds);
      break;
    case 'Heartbeat':
      lease(event.ttlSeconds);
      break;
    case 'ApprovalRequested':
      asks.set(step, { kind: 'approval', at, ...event.facts, approvedBy: [] });
      break;
    case 'ApprovalGiven':
      if (ask?.kind === 'approval') ask.approvedBy = [...ask.approvedBy, event.facts.by];
      break;
    case 'DecisionRequested':
      asks.set(step, { kind: 'decision', at, ...event.facts });
      break;
    case 'StepInDoubt':
      leases.delete(step);
      asks.set(step, { kind: 'settlement', at, message: event.message });
      break;
    case 'ApprovalDecided':
    case 'StepSettled':
    case 'StepFinished':
      leases.delete(step);
      asks.delete(step);
      break;
    default:
  }
  if (!('store' in event) || !event.store) return 0;
  executed.store = event.store.reduce(applyChange, executed.store);
  return jsonBytes(event.store);
}

/** The lease that lapses first. */
export function firstLease({ leases }: Executed): Lease | undefined {
  let first: Lease | undefined;
  for (const lease of leases.values()) if (!first || lease.leaseUntil < first.leaseUntil) first = lease;
  return first;
}
