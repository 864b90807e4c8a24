import type { WindowEcho } from '#operations/window';
import type { Params } from '../../place.js';
import { timeText } from '../../ui/facts.js';

export const UNITS = ['hour', 'day', 'week', 'month'] as const;
export type Unit = (typeof UNITS)[number];

const HOUR_MS = 3_600_000;

/** A period is named by its start: an instant for an hour, and otherwise a date, which the server reads in the zone. */
export function startOf(key: string, unit: Unit): string {
  if (unit === 'hour') return new Date(key).toISOString();
  return unit === 'month' ? `${key}-01` : key;
}

export function shifted(start: string, unit: Unit, by: number): string {
  const date = new Date(start);
  if (unit === 'hour') return new Date(date.getTime() + by * HOUR_MS).toISOString();
  if (unit === 'month') date.setUTCMonth(date.getUTCMonth() + by);
  else date.setUTCDate(date.getUTCDate() + by * (unit === 'week' ? 7 : 1));
  return date.toISOString().slice(0, 10);
}

/** An instant in the form that compares with the starts of periods. */
export function markOf(at: string | number, unit: Unit, zone: string): string {
  return unit === 'hour' ? new Date(at).toISOString() : timeText(at, zone).slice(0, 10);
}

/** The part of a period that lies in the window. */
export function spanOf(start: string, unit: Unit, { from, to, timezone }: WindowEcho): Params {
  const end = shifted(start, unit, 1);
  return {
    since: from && markOf(from, unit, timezone) >= start ? from : start,
    until: to && markOf(to, unit, timezone) < end ? to : end,
  };
}
