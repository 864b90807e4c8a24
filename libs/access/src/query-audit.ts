import { setImmediate as nextTurn } from 'node:timers/promises';
import { isoTime } from '#operations/duration';
import { Optional, flag, nested, oneOf, oneOrMore, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, Paged, pageOf } from '#operations/paging';
import { invalid } from '#operations/refusal';
import { BOUND, echoOf, windowOf } from '#operations/window';
import type { Bound } from '#operations/window';
import type { Audit, AuditRecord } from './audit.js';

const MAX_DAYS = 3660;
const DAY_MS = 86_400_000;

class AuditBody extends Paged {
  @Optional(oneOrMore(text())) user?: string[];
  @Optional(oneOrMore(text()), 'Its id.') token?: string[];
  @Optional(oneOrMore(text())) tool?: string[];
  @Optional(oneOrMore(oneOf(['read', 'write', 'execute']))) kind?: string[];
  @Optional(flag, 'Only calls that were refused.', false) refused!: boolean;
  @Optional(BOUND, 'By default the last 24 hours.') since?: Bound;
  @Optional(BOUND) until?: Bound;
  @Optional(text(64), '', 'UTC') timezone!: string;
  @Optional(flag, '', false) countOnly!: boolean;
  @Optional(text(), 'The nextCursor of the page before, with the same query.') cursor?: string;
}

class AuditInput {
  @Optional(nested(AuditBody), '', {}) body!: AuditBody;
}

export type AuditRow = Omit<AuditRecord, 'at'> & { at: string };

function testOf(body: AuditBody): (record: AuditRecord) => boolean {
  const filters = (['user', 'token', 'tool', 'kind'] as const).flatMap((field) =>
    body[field]?.length ? [{ field, wanted: new Set(body[field].map((value) => value.toLowerCase())) }] : [],
  );
  return (record) =>
    filters.every(({ field, wanted }) => wanted.has(record[field] ?? '')) && (!body.refused || record.status >= 400);
}

/** A cursor holds the window and the count of older records, which newer ones cannot change. */
function decode(cursor: string): [from: number, to: number, older: number] {
  const parts = cursor.split('_').map(Number);
  if (parts.length === 3 && parts.every((part) => Number.isSafeInteger(part) && part >= 0))
    return parts as [number, number, number];
  throw invalid('cursor is not one that this list gave.', 'Send nextCursor unchanged.');
}

export const queryAudit: Operation<AuditInput, { audit: Audit; now: () => number }> = {
  name: 'query_audit',
  description:
    'Who called what, with redacted arguments and the outcome, newest first: {"body":{"user":"dev1","kind":["write","execute"]}}',
  kind: 'read',
  collection: 'admin',
  permission: 'read:audit',
  route: { method: 'POST', path: '/audit/query' },
  input: AuditInput,
  async handle({ body }, _caller, { audit, now }) {
    const { since, until, timezone, cursor, limit = DEFAULT_LIMIT, maxBytes } = body;
    const asked = windowOf(since, until, timezone, now());
    const end = asked.to >= now() ? now() + 1 : asked.to;
    const [start, last, older] = cursor === undefined ? [since ? asked.from : end - DAY_MS, end] : decode(cursor);
    // A cursor may be from a node whose clock is ahead.
    const to = Math.min(last, now() + DAY_MS);
    const from = Math.max(start, to - MAX_DAYS * DAY_MS, 0);
    const test = testOf(body);
    const scan = async (first: number, count: number): Promise<{ total: number; rows: AuditRow[] }> => {
      const found = { total: 0, rows: [] as AuditRow[] };
      for await (const records of audit.read(from, to)) {
        for (const record of records.filter(test)) {
          if (found.total++ >= first && found.rows.length < count)
            found.rows.push({ ...record, at: isoTime(record.at) });
        }
        await nextTurn();
      }
      return found;
    };
    const offset = older === undefined ? body.offset : Math.max(0, (await scan(0, 0)).total - older);
    const { total, rows } = await scan(offset, body.countOnly ? 0 : limit);
    const window = echoOf({ from, to, zone: asked.zone });
    if (body.countOnly) return { total, window };
    const page = pageOf(rows, total, offset, maxBytes - 160);
    return { ...page, nextCursor: page.hasMore ? `${from}_${to}_${total - offset - page.returned}` : null, window };
  },
};
