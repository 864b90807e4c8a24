import { Optional, integer } from './fields.js';
import { jsonBytes } from './json.js';

export const DEFAULT_MAX_BYTES = 24_000;
const ENVELOPE_BYTES = 120;
export const DEFAULT_LIMIT = 20;
export const MAX_LIMIT = 500;

export class Budgeted {
  @Optional(integer(1, 1_048_576), 'Size limit of the answer.', DEFAULT_MAX_BYTES)
  maxBytes!: number;
}

export class Paged extends Budgeted {
  @Optional(integer(1, MAX_LIMIT), `Default ${DEFAULT_LIMIT}.`)
  limit?: number;

  @Optional(integer(0), '', 0)
  offset!: number;
}

/** Whether the answer, once inside the tool envelope, is within the caller's budget. */
export function fits(answer: unknown, maxBytes: number): boolean {
  return jsonBytes(answer) + ENVELOPE_BYTES <= maxBytes;
}

/** The answer with as many of `most` rows as fit, and with one even if none does. */
export function fitRows<Answer>(most: number, maxBytes: number, answerWith: (rows: number) => Answer): Answer {
  const whole = answerWith(most);
  if (most <= 1 || fits(whole, maxBytes)) return whole;
  let [low, high] = [1, most - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(answerWith(middle), maxBytes)) low = middle;
    else high = middle - 1;
  }
  return answerWith(low);
}

export interface Page<Item> {
  items: Item[];
  total: number;
  returned: number;
  hasMore: boolean;
  nextCursor: string | null;
  hints: string[];
}

/** For the operations whose response is a bare list. Where it is cut short, the body says so beside it. */
export class Listing {
  readonly items: unknown[];
  readonly page: object | undefined;

  constructor({ items, total, returned, hasMore, nextCursor }: Page<unknown>) {
    this.items = items;
    this.page = returned < total ? { total, returned, hasMore, nextCursor } : undefined;
  }
}

/** A page of a list that only ever grows at its end, so that an offset serves as its cursor. */
export function pageOf<Item>(
  items: Item[],
  total: number,
  offset: number,
  maxBytes: number,
  hints: string[] = [],
): Page<Item> {
  return fitRows(items.length, maxBytes, (returned) => {
    const hasMore = offset + returned < total;
    const nextCursor = hasMore ? String(offset + returned) : null;
    return { items: items.slice(0, returned), total, returned, hasMore, nextCursor, hints };
  });
}

export class OffsetPaged extends Paged {
  @Optional({ ...integer(0), schema: { type: 'string' }, expected: 'the nextCursor of the page before' })
  cursor?: number;
}

/** One page of a list that is held whole. Only that page is turned into rows. */
export function pageOfAll<Item, Row>(
  all: readonly Item[],
  { limit = DEFAULT_LIMIT, offset, cursor, maxBytes }: OffsetPaged,
  rowOf: (item: Item) => Row,
): Page<Row> {
  const first = cursor ?? offset;
  return pageOf(all.slice(first, first + limit).map(rowOf), all.length, first, maxBytes);
}
