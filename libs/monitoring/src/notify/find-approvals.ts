import { activeRows, hasCondition, newsTest } from '../live-runs.js';
import { isWanted } from './filter.js';
import type { LedgerEvent } from './ledger.js';
import { LOADS_PER_LOOK, approvalsOf, noticeIdOf, pruneMarks } from './subjects.js';
import type { Found, Look, Marks } from './subjects.js';

/** The index does not show that a waiting run has come to a further approval, so such a run is read again. */
const AGAIN_MS = 15_000;

export async function findApprovals(look: Look, before: Marks): Promise<Found> {
  const { definition, ledger, from, room, services } = look;
  const { index, runs } = services;
  const { table } = index;
  const now = services.now();
  const ids = activeRows(table, (id) => hasCondition(table, id, 'awaitingApproval')).ids();
  pruneMarks(before, ids);
  const isNews = newsTest(services, look.times);
  const dueAt = (id: number): number => before.get(id)?.until ?? 0;
  const due = ids.filter((id) => dueAt(id) <= now).toSorted((a, b) => dueAt(a) - dueAt(b));
  const marks: Marks = new Map();
  const events: LedgerEvent[] = [];
  for (const id of due.slice(0, LOADS_PER_LOOK)) {
    // A rebuild gives the rows other ids.
    if (events.length >= room || index.table !== table) break;
    marks.set(id, { until: now + AGAIN_MS });
    const uuid = index.uuidAt(id);
    const run = uuid && isWanted(definition, id, services) && (await runs.latest(uuid));
    const attempt = run && run.attempts.get(table.columns.attempt[id]!);
    if (!run || !attempt) continue;
    for (const [key, { since }] of approvalsOf(run, attempt, services)) {
      const notice = { id: noticeIdOf(look, key), key, run: run.uuid, attempt: attempt.number, at: Date.parse(since) };
      if (notice.at >= from && isNews(id, notice.at) && !(notice.id in ledger.told))
        events.push({ type: 'NoticeRaised', data: { ...notice, occasion: 'approval' } });
    }
  }
  return { events, marks };
}
