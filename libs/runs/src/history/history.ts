import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { Refusal } from '#operations/refusal';
import { newestFirst } from '../index/scan.js';
import type { RunServices } from '../run-services.js';
import { sightOf } from '../visibility.js';
import type { Difference, Side } from './differences.js';
import type { Lineage } from './lineage.js';

export interface RunMark {
  uuid: string;
  attempt: number;
  finishedAt: string | null;
}

export interface History {
  kind: 'new' | 'recurring' | 'flaky';
  /** Attempts that failed this way, this one among them. */
  occurrences: number;
  entities: number;
  firstSeenAt: string;
  lastSeenAt: string;
  /** For a flaky failure: the attempt that passed with the same inputs. */
  passedIn?: RunMark;
  lastSuccess: (RunMark & { differs: Difference[] }) | null;
}

export function markOf({ index }: RunServices, id: number): RunMark {
  const { attempt, finishedAt } = index.table.columns;
  return { uuid: index.textOf(id).uuid, attempt: attempt[id]!, finishedAt: isoTime(finishedAt[id]) };
}

export function justExpired(): Refusal {
  return new Refusal(409, 'JUST_EXPIRED', 'A run that the answer drew on has just expired.', 'Send the call again.');
}

/** A row's id holds only until this is awaited: an expiry empties the row, and a rebuild gives it to another run. */
export async function sideAt(services: RunServices, id: number): Promise<Side> {
  const { uuid, attempt } = markOf(services, id);
  const run = await services.runs.load(uuid);
  const own = run.attempts.get(attempt);
  if (!own) throw justExpired();
  return { run, attempt: own };
}

/** Whether the failure in this row has happened before, among the runs that the caller may see. `differs` is left empty. */
export function historyOf(id: number, { twin, lastSuccess }: Lineage, caller: Caller, services: RunServices): History {
  const { table } = services.index;
  const { failure, scope, time } = table.columns;
  const { visible, entities } = sightOf(caller, table, services.catalog);
  const order = newestFirst(table, 'time');
  const hit = new Uint8Array(visible.length);
  let [occurrences, entityCount, first, last] = [0, 0, id, id];
  for (const other of table.rowsByFailure.of(failure[id]!)) {
    const code = scope[other]!;
    if (!visible[code]) continue;
    occurrences++;
    if (!hit[code] && entities[code]) entityCount++;
    hit[code] = 1;
    if (time[other]! <= time[first]! && order(other, first) > 0) first = other;
    if (time[other]! > time[last]!) last = other;
  }
  return {
    kind: twin !== undefined ? 'flaky' : first === id ? 'new' : 'recurring',
    occurrences,
    entities: entityCount,
    firstSeenAt: isoTime(time[first]!),
    lastSeenAt: isoTime(time[last]!),
    passedIn: twin === undefined ? undefined : markOf(services, twin),
    lastSuccess: lastSuccess === undefined ? null : { ...markOf(services, lastSuccess), differs: [] },
  };
}
