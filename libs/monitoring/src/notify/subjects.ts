import { waitsOf } from '#runs/diagnosis/steps';
import type { Waiting } from '#runs/diagnosis/steps';
import type { RunServices } from '#runs/run-services';
import { elementNames } from '#runs/state/progress';
import type { Attempt, RunState } from '#runs/state/run-state';
import type { DefinitionTimes } from '../definition-times.js';
import type { NotificationDefinition } from './filter.js';
import type { Ledger, LedgerEvent } from './ledger.js';

/** How many runs one look may read from the log, so that a flood does not hold up other work. */
export const LOADS_PER_LOOK = 200;

/** One look at the index for one Notification. */
export interface Look {
  definition: NotificationDefinition;
  ledger: Ledger;
  /** Nothing before this is announced. */
  from: number;
  /** How many more notices may be raised. */
  room: number;
  times: DefinitionTimes;
  services: RunServices;
}

/** What a look found, and the new marks, which hold only once the events are stored. */
export interface Found {
  events: LedgerEvent[];
  marks: Marks;
  /** Until then a further look would find nothing, unless a row is written. */
  idleUntil?: number;
}

/** Until when a row needs no look, provided that it keeps its fingerprint. It only saves work. */
export interface Mark {
  until: number;
  failure?: number;
}
export type Marks = Map<number, Mark>;

/** Drops the marks of rows that are no longer looked at, once they are the greater part. */
export function pruneMarks(marks: Marks, ids: Uint32Array): void {
  if (marks.size <= 2 * ids.length) return;
  const kept = new Set(ids);
  for (const id of marks.keys()) if (!kept.has(id)) marks.delete(id);
}

/** The same on every node and at every try, so that a receiver can drop a repeat. */
export function noticeIdOf(
  { definition, services: { sealer, storeId } }: Look,
  ...subject: (string | number)[]
): string {
  return `msg_${sealer.digest(JSON.stringify([storeId, definition.uuid, ...subject]))}`;
}

/** The approvals and decisions that the attempt waits for, by key. A step's title may come late, so it is no part of that. */
export function approvalsOf(run: RunState, attempt: Attempt, { sealer }: RunServices): Map<string, Waiting> {
  const nameOf = elementNames(attempt);
  return new Map(
    [...attempt.open].flatMap((step) =>
      waitsOf(attempt, [step], nameOf)
        .filter(({ kind }) => kind === 'approval' || kind === 'decision')
        .map((wait): [string, Waiting] => {
          const which = [run.uuid, attempt.number, step.id, step.latest.number, step.decidedAt];
          return [sealer.digest(JSON.stringify(which)), wait];
        }),
    ),
  );
}
