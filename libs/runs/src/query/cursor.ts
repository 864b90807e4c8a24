import type { Dto } from '#operations/fields';
import { canonicalJson, isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { parseInput } from '#operations/parse-input';
import { invalid } from '#operations/refusal';
import type { Place } from '../index/scan.js';
import { ListBody } from './list-input.js';

/** All that the next page needs. It holds nothing that depends on runs the caller cannot see. */
export interface Cursor {
  query: JsonObject;
  from: number | null;
  to: number | null;
  /** When the last change that the first page saw arrived. */
  horizon: number;
  /** The last row given, or how many groups were. */
  last: Place | number;
}

const PAGING = new Set(['limit', 'offset', 'cursor', 'maxBytes']);
const DEFAULTS = new Map<string, unknown>(Object.entries(parseInput(ListBody, {})));

/** The arguments that say which runs are meant, without those at their default. */
export function queryOf(body: ListBody): JsonObject {
  const given = Object.entries(body).filter(
    ([name, value]) =>
      !PAGING.has(name) &&
      value !== DEFAULTS.get(name) &&
      !(typeof value === 'object' && Object.keys(value ?? {}).length === 0),
  );
  return Object.fromEntries(given);
}

export function encodeCursor({ query, from, to, horizon, last }: Cursor): string {
  return Buffer.from(canonicalJson([query, from, to, horizon, last])).toString('base64url');
}

function decode(text: string): Cursor | undefined {
  try {
    const [query, from, to, horizon, last] = JSON.parse(Buffer.from(text, 'base64url').toString()) as unknown[];
    const numbers = [from ?? 0, to ?? 0, horizon, ...(Array.isArray(last) ? last : [last])];
    const sound = isObject(query) && numbers.every((number) => typeof number === 'number' && Math.abs(number) < 8e15);
    return sound ? ({ query, from, to, horizon, last } as Cursor) : undefined;
  } catch {
    return undefined;
  }
}

/** The cursor's own query. The caller may repeat its arguments, but not change them. */
export function resume(body: ListBody, text: string): { cursor: Cursor; body: ListBody } {
  const cursor = decode(text);
  if (!cursor)
    throw invalid('cursor is not one that this list gave.', 'Send nextCursor unchanged, or leave cursor out.');
  if (body.offset > 0) throw invalid('cursor and offset cannot be combined.', 'Leave offset out.');
  const changed = Object.entries(queryOf(body)).find(
    ([name, value]) => canonicalJson(value) !== canonicalJson(cursor.query[name]),
  );
  if (changed) {
    throw invalid(
      `cursor belongs to a query with another ${changed[0]}.`,
      'Keep the arguments of the first page, or leave cursor out.',
    );
  }
  return {
    cursor,
    body: parseInput(body.constructor as Dto<ListBody>, {
      ...cursor.query,
      limit: body.limit,
      maxBytes: body.maxBytes,
    }),
  };
}
