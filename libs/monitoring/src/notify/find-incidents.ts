import { FORGOTTEN_AFTER_MS } from '#catalog/notification-definition';
import { parseDuration } from '#operations/duration';
import { aftermathOf } from '#runs/history/incidents';
import { purgeOf } from '#runs/retention/evolve-removed';
import type { RunServices } from '#runs/run-services';
import { failureOf } from '#runs/state/failure';
import { FAILED_RUN_STATUSES } from '#runs/statuses';
import { HOUR_MS, LATE_MS, endedRows } from '../live-runs.js';
import { isWanted } from './filter.js';
import type { LedgerEvent, Sighting } from './ledger.js';
import { LOADS_PER_LOOK, noticeIdOf, pruneMarks } from './subjects.js';
import type { Found, Look, Mark, Marks } from './subjects.js';

/** How long a run must have been silent: with the failed step's log in hand, and without it. */
const SETTLE_MS = 10_000;
const AWAIT_LOG_MS = 60_000;
const ROWS_PER_LOOK = 2000;
/** A failure that is dated ahead comes into view with no row being written. */
const MAX_IDLE_MS = 60_000;

/** When the failure's fingerprint can be trusted not to change; never, where a purge has taken its cause away. */
async function settledAt(
  { run: uuid, attempt: number }: Sighting,
  fingerprint: string,
  { runs, now }: RunServices,
): Promise<number> {
  const run = await runs.load(uuid);
  const attempt = run.attempts.get(number);
  const failure = attempt && failureOf(run, attempt);
  if (purgeOf(run, number)) return Infinity;
  // The log is ahead of the index.
  if (failure?.fingerprint !== fingerprint) return now() + 1;
  // The engine reads a step's log before it stores the outcome.
  if (attempt!.executed) return 0;
  // A rerun keeps the run busy, and must not put off the news of the attempt before it.
  const lastWordAt = Math.min(run.changedAt, run.attempts.get(number + 1)?.arrivedAt ?? Infinity);
  return lastWordAt + (run.findings.has(failure.culprit?.log?.stream ?? '') ? SETTLE_MS : AWAIT_LOG_MS);
}

function isMended({ run, attempt }: Sighting, { index }: RunServices): boolean {
  const id = index.rowsOf(run).find((row) => index.table.columns.attempt[row] === attempt);
  return id !== undefined && !aftermathOf(index.table, Uint32Array.of(id)).isOpen(id);
}

function goesOn(last: Sighting | undefined, at: number, { definition, services }: Look): boolean {
  const gap = at - (last?.at ?? -Infinity);
  return gap < FORGOTTEN_AFTER_MS && (gap <= parseDuration(definition.quietFor)! || !isMended(last!, services));
}

/** The rows that are due for a look, oldest first, and when the next of the others is. */
function dueRows({ from, times, services }: Look, marks: Marks): { due: Uint32Array; nextAt: number } {
  const { failure, finishedAt } = services.index.table.columns;
  const now = services.now();
  const ids = endedRows(services, times, from, now + LATE_MS, FAILED_RUN_STATUSES).ids();
  pruneMarks(marks, ids);
  let nextAt = now + MAX_IDLE_MS;
  const isDue = (id: number): boolean => {
    const mark = marks.get(id);
    if (mark) nextAt = Math.min(nextAt, mark.until);
    return !mark || mark.failure !== failure[id] || mark.until <= now;
  };
  const due = ids.filter(isDue).toSorted((a, b) => finishedAt[a]! - finishedAt[b]!);
  return { due, nextAt };
}

/** The failures that begin an incident, and the latest of each incident that goes on. */
export async function findIncidents(look: Look, before: Marks): Promise<Found> {
  const { definition, ledger, room, services } = look;
  const { index, sealer } = services;
  const { table } = index;
  const now = services.now();
  const marks = new Map<number, Mark>();
  const events: LedgerEvent[] = [];
  const [latest, continued] = [new Map<string, Sighting>(), new Map<string, LedgerEvent>()];
  let loads = 0;

  /** It gives the time at which the row is worth another look. */
  async function judge(id: number): Promise<number> {
    const at = table.columns.finishedAt[id]!;
    // What names a run's process and entity may arrive after its end, so it is looked at again, ever less often.
    if (!isWanted(definition, id, services)) return now - at < HOUR_MS ? now + Math.max(SETTLE_MS, now - at) : Infinity;
    const [fingerprint, run] = [table.words.failure.words[table.columns.failure[id]!], index.uuidAt(id)];
    if (!fingerprint || !run) return Infinity;
    const sighting = { run, attempt: table.columns.attempt[id]!, at };
    const data = { ...sighting, key: sealer.digest(fingerprint), id: noticeIdOf(look, run, sighting.attempt) };
    const last = latest.get(data.key) ?? ledger.incidents[data.key];
    const told = ledger.told[data.id];
    if (told && told.key !== data.key) {
      // A purge changes the fingerprint too, but the incident that was announced goes on.
      if (purgeOf(await services.runs.load(run), sighting.attempt)) return Infinity;
      events.push({ type: 'IncidentSeen', data });
    }
    if (last && at <= last.at) return Infinity;
    if (!told && goesOn(last, at, look)) {
      // Failures that only pass through a fingerprint while their logs are on the way must not keep its incident open.
      if (at + AWAIT_LOG_MS > now) return at + AWAIT_LOG_MS;
      continued.set(data.key, { type: 'IncidentSeen', data });
    } else if (!told) {
      if (events.length >= room || ++loads > LOADS_PER_LOOK) return now + SETTLE_MS;
      const until = await settledAt(sighting, fingerprint, services);
      if (until > now) return until;
      events.push({ type: 'NoticeRaised', data: { ...data, occasion: 'incident' } });
    }
    latest.set(data.key, sighting);
    return Infinity;
  }

  const { due, nextAt } = dueRows(look, before);
  for (const id of due.slice(0, ROWS_PER_LOOK)) {
    // A rebuild gives the rows other ids.
    if (index.table !== table) break;
    marks.set(id, { failure: table.columns.failure[id], until: await judge(id) });
  }
  return { events: [...events, ...continued.values()], marks, idleUntil: due.length === 0 ? nextAt : undefined };
}
