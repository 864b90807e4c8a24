import { LRUCache } from 'lru-cache';
import { DateTime } from 'luxon';
import type { Zone } from 'luxon';

export const UNITS = ['hour', 'day', 'week', 'month', 'quarter', 'year'] as const;
export type Unit = (typeof UNITS)[number];

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
/** Too short a time for a zone to change its offset and change it back. */
const LEAP_HOURS = 96;
const KEPT_PERIODS = 20_000;

export interface Period {
  start: number;
  end: number;
  key: string;
}

/** The first instant in (low, high] at which `holds` does, given that it does at `high` and from then on. */
function firstInstant(low: number, high: number, holds: (at: number) => boolean): number {
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/**
 * When the zone's clocks first show this time or a later one. `wall` is the reading as if it were UTC. So a time that
 * happens twice means the first, and one that is skipped means the moment of the jump.
 */
export function instantAt(wall: number, zone: Zone): number {
  const wallAt = (at: number): number => at + zone.offset(at) * MINUTE_MS;
  const [early, late] = [wall - DAY_MS, wall + DAY_MS].map((near) => wall - zone.offset(near) * MINUTE_MS) as [
    number,
    number,
  ];
  if (early === late || wallAt(early) === wall) return early;
  return wallAt(late) === wall
    ? late
    : firstInstant(Math.min(early, late), Math.max(early, late), (at) => wallAt(at) >= wall);
}

/** An hour on the clock, cut short where the offset changes within it. The two 01:00 of an autumn night are two. */
function hourAt(at: number, zone: Zone): Period {
  const offset = zone.offset(at);
  const start = Math.floor((at + offset * MINUTE_MS) / HOUR_MS) * HOUR_MS - offset * MINUTE_MS;
  const end = start + HOUR_MS;
  const same = (other: number): boolean => zone.offset(other) === offset;
  return {
    start: same(start) ? start : firstInstant(start, at, same),
    end: same(end - 1) ? end : firstInstant(at, end - 1, (other) => !same(other)),
    key: DateTime.fromMillis(at, { zone }).toFormat("yyyy-MM-dd'T'HH':00'ZZ", { locale: 'en' }),
  };
}

/** Hours are counted one by one across a change of offset, because there they can be short. */
function hourFrom(at: number, shift: number, zone: Zone): Period {
  const direction = Math.sign(shift);
  let hour = hourAt(at, zone);
  for (let left = Math.abs(shift); left > 0;) {
    const leap = Math.min(left, LEAP_HOURS);
    const landing = hour.start + direction * leap * HOUR_MS;
    const steady = zone.offset(landing) === zone.offset(hour.start);
    hour = hourAt(steady ? landing : direction > 0 ? hour.end : hour.start - 1, zone);
    left -= steady ? leap : 1;
  }
  return hour;
}

/** The period that holds the instant, or the one `shift` periods after it. Weeks start on Monday. */
export function periodAt(at: number, unit: Unit, zone: Zone, shift = 0): Period {
  if (unit === 'hour') return hourFrom(at, shift, zone);
  const wall = DateTime.fromMillis(at + zone.offset(at) * MINUTE_MS, { zone: 'utc' });
  const first = wall.startOf(unit).plus({ [unit]: shift });
  return {
    start: instantAt(first.toMillis(), zone),
    end: instantAt(first.plus({ [unit]: 1 }).toMillis(), zone),
    key: first.toISODate()?.slice(0, unit === 'month' ? -3 : undefined) ?? '',
  };
}

/** The periods of one unit and zone that have held a run. Zone arithmetic is slow, so each is worked out once. */
export class Calendar {
  private static readonly kept = new LRUCache<string, Calendar>({ max: 64 });
  /** By code, in the order they were first needed. */
  readonly periods: Period[] = [];
  private readonly codesByTime: number[] = [];

  private constructor(
    private readonly unit: Unit,
    private readonly zone: Zone,
  ) {}

  static of(unit: Unit, zone: Zone): Calendar {
    const name = `${unit} ${zone.name}`;
    const known = Calendar.kept.get(name);
    const calendar = known && known.periods.length < KEPT_PERIODS ? known : new Calendar(unit, zone);
    Calendar.kept.set(name, calendar);
    return calendar;
  }

  codeAt(at: number): number {
    const { periods, codesByTime } = this;
    let [low, high] = [0, codesByTime.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (periods[codesByTime[middle]!]!.end > at) high = middle;
      else low = middle + 1;
    }
    const code = codesByTime[low];
    if (code !== undefined && periods[code]!.start <= at) return code;
    const period = periodAt(at, this.unit, this.zone);
    // Where clocks went back across midnight, the old date shows again after the new day has begun.
    codesByTime.splice(low, 0, periods.push(at < period.end ? period : periodAt(at, this.unit, this.zone, 1)) - 1);
    return periods.length - 1;
  }
}
