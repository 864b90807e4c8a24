import { LRUCache } from 'lru-cache';
import { DateTime, FixedOffsetZone, IANAZone } from 'luxon';
import type { Zone } from 'luxon';
import { DURATION_FORM, isoTime, parseDuration } from './duration.js';
import { Optional, either, integer, oneOf, text } from './fields.js';
import { invalid, quote } from './refusal.js';
import { suggest } from './suggest.js';
import { UNITS, instantAt, periodAt } from './periods.js';
import type { Period, Unit } from './periods.js';

export class RelativeTime {
  @Optional(oneOf(UNITS)) calendar?: Unit;
  @Optional(integer(-100_000, 100_000)) offset?: number;
  @Optional(text(30)) last?: string;
}

export type Bound = string | RelativeTime;
export const BOUND = either(text(64), RelativeTime);

export interface Window {
  /** Included; -Infinity if open. */
  from: number;
  /** Excluded; Infinity if open. */
  to: number;
  zone: Zone;
}

export interface WindowEcho {
  from: string | null;
  to: string | null;
  timezone: string;
}

const FORMS = 'Use {"calendar":"day","offset":-1} for yesterday, {"last":"24h"}, or an ISO date or time.';
const zones = new LRUCache<string, Zone>({ max: 500 });
// Zone arithmetic costs more than a day's scan, and agents ask about the same few periods again and again.
const periods = new LRUCache<string, { current: Period; shifted: Period }>({ max: 500 });

export function zoneNamed(name: string): Zone {
  let zone = zones.get(name);
  if (zone) return zone;
  // Abbreviations such as CST or BST are accepted by the runtime, but each stands for several zones.
  if (/^(?:utc|gmt)$/i.test(name)) zone = FixedOffsetZone.utcInstance;
  else if (!/^[a-z]{3}$|^[+-]/i.test(name) && IANAZone.isValidZone(name)) zone = IANAZone.create(name);
  else {
    const hint = `Use an IANA name, such as Europe/Berlin. ${suggest(name, Intl.supportedValuesOf('timeZone'))}`;
    throw invalid(`Unknown timezone ${quote(name)}.`, hint.replace(/ Choose from.*/, ''));
  }
  zones.set(name, zone);
  return zone;
}

function calendarPeriod(unit: Unit, offset: number, zone: Zone, now: number): Period {
  const key = `${unit} ${offset} ${zone.name}`;
  let known = periods.get(key);
  if (!known || now < known.current.start || now >= known.current.end) {
    periods.set(key, (known = { current: periodAt(now, unit, zone), shifted: periodAt(now, unit, zone, offset) }));
  }
  return known.shifted;
}

export function instantOf(name: string, given: string, zone: Zone, hint = FORMS): number {
  const iso = given
    .trim()
    .toUpperCase()
    .replace(/^(\d{4}-\d\d-\d\d) /, '$1T');
  const parsed = DateTime.fromISO(iso, { zone: 'utc' });
  if (!/^\d{4}-\d\d/.test(iso) || !parsed.isValid || /T.*[+-](?:1[5-9]|[2-9]\d)/.test(iso))
    throw invalid(`${name} ${quote(given)} is not an ISO date or time.`, hint);
  return /T.*[Z+\-\]]/.test(iso) ? parsed.toMillis() : instantAt(parsed.toMillis(), zone);
}

/** Where a bound lies, and where the span that it names by itself ends. */
function spanOf(
  name: string,
  bound: Bound | undefined,
  zone: Zone,
  now: number,
): { start: number; end: number } | undefined {
  if (bound === undefined) return undefined;
  if (typeof bound === 'string') return { start: instantOf(name, bound, zone), end: Infinity };
  const { calendar, offset, last } = bound;
  if (calendar !== undefined && last === undefined) {
    const period = calendarPeriod(calendar, offset ?? 0, zone, now);
    if (period.key === '' || Number.isNaN(period.end)) throw invalid(`${name}.offset is out of range.`, FORMS);
    return period;
  }
  if (last === undefined || calendar !== undefined || offset)
    throw invalid(`${name} needs either calendar or last.`, FORMS);
  const duration = parseDuration(last);
  if (!duration || duration > 1e14)
    throw invalid(`${name}.last ${quote(last)} is not a duration.`, `Use ${DURATION_FORM}.`);
  return { start: now - duration, end: now };
}

export function windowOf(since: Bound | undefined, until: Bound | undefined, timezone: string, now: number): Window {
  const zone = zoneNamed(timezone);
  const span = spanOf('since', since, zone, now);
  const from = span?.start ?? -Infinity;
  const to = spanOf('until', until, zone, now)?.start ?? span?.end ?? Infinity;
  if (until !== undefined && from >= to) {
    const hint =
      'until is excluded, and a date or calendar period counts from its start. Move until later, or leave it out.';
    throw invalid(`The window from ${isoTime(from)} to ${isoTime(to)} is empty.`, hint);
  }
  return { from, to, zone };
}

/** The window that ends where this one starts: the period before, if `since` alone named one, or else as long a time. */
export function windowBefore({ from, to, zone }: Window, since: Bound | undefined, now: number): Window | undefined {
  if (from === -Infinity || from >= now) return undefined;
  const unit = typeof since === 'object' ? since.calendar : undefined;
  return {
    from: unit ? periodAt(from - 1, unit, zone).start : from - ((to === Infinity ? now : to) - from),
    to: from,
    zone,
  };
}

export function echoOf({ from, to, zone }: Window): WindowEcho {
  return { from: isoTime(from), to: isoTime(to), timezone: zone.name };
}
