import type { Defined } from '#catalog/definitions';
import { isoTime } from '#operations/duration';
import { durationOf } from './state/progress.js';
import type { RunStatus } from './statuses.js';

/** A run as lists show it. */
export interface RunRow {
  uuid: string;
  status: RunStatus;
  process: string | null;
  resource: string | null;
  entity: string | null;
  team: string | null;
  initiator: string | null;
  source: string | null;
  attempt: number;
  startedAt: string | null;
  finishedAt: string | null;
  durationMs: number | null;
  failure: string | null;
}

export interface RowFacts extends Pick<RunRow, 'uuid' | 'status' | 'attempt' | 'failure'> {
  process: string | null | undefined;
  entity: Defined<'Entity'> | undefined;
  initiator: string | null | undefined;
  source: string | null | undefined;
  startedAt: number | undefined;
  finishedAt: number | undefined;
}

export function runRow({
  uuid,
  status,
  process,
  entity,
  initiator,
  source,
  attempt,
  startedAt,
  finishedAt,
  failure,
}: RowFacts): RunRow {
  return {
    uuid,
    status,
    process: process ?? null,
    resource: entity?.resource ?? null,
    entity: entity?.slug ?? null,
    team: entity?.team ?? null,
    initiator: initiator ?? null,
    source: source ?? null,
    attempt,
    startedAt: isoTime(startedAt),
    finishedAt: isoTime(finishedAt),
    durationMs: durationOf(startedAt, finishedAt),
    failure,
  };
}
