import { parseDuration } from '#operations/duration';
import type { Bound, WindowEcho } from '#operations/window';
import type { Params } from '../../place.js';
import type { Request } from '../../api.js';
import { ROOMY } from '../../every-item.js';

export const ALL_TIME = 'all';
export const LABEL = 'labels.';
/** Only drill_process_runs takes these. */
const FINER = ['step', 'flakyStep', 'without'];
export const LISTS = [
  'status',
  'process',
  'entity',
  'team',
  'resource',
  'initiator',
  'source',
  'failure',
  'condition',
  ...FINER,
];
/** A cursor belongs to one query, so whatever changes the query also returns to the first page. */
export const FIRST_PAGE = { cursor: null, skipped: null };

/** In an address a bound is `24h`, `today`, `yesterday`, `all`, or an ISO date or time. */
export function boundOf(text: string | null): Bound | undefined {
  if (!text || text === ALL_TIME) return undefined;
  if (text === 'today' || text === 'yesterday') return { calendar: 'day', offset: text === 'today' ? 0 : -1 };
  return parseDuration(text) === undefined ? text : { last: text };
}

export const valuesOf = (params: URLSearchParams, name: string): string[] => params.getAll(name).filter(Boolean);

export const labelsIn = (params: URLSearchParams): string[] =>
  [...new Set(params.keys())].filter((name) => name.startsWith(LABEL));

/** The list's filters that the address holds. The server checks them. */
export function filtersOf(params: URLSearchParams, timezone: string): Record<string, unknown> {
  const given = (names: string[]): [string, string[]][] =>
    names.map((name): [string, string[]] => [name, valuesOf(params, name)]).filter(([, values]) => values.length > 0);
  return {
    ...Object.fromEntries(given(LISTS)),
    labels: Object.fromEntries(given(labelsIn(params)).map(([name, values]) => [name.slice(LABEL.length), values])),
    since: boundOf(params.get('since')),
    until: boundOf(params.get('until')),
    timeField: params.get('timeField') ?? undefined,
    anyAttempt: params.get('anyAttempt') === 'true',
    timezone,
  };
}

export function listRequest(body: Record<string, unknown>): Request {
  const path = FINER.some((name) => name in body) ? '/process-runs/drill' : '/process-runs/query';
  return { path, body: { ...body, ...ROOMY } };
}

/** The very window that an answer covered, so that a link from it does not move with the clock. */
export const fixed = ({ from, to }: WindowEcho): Params => ({ since: from, until: to });
