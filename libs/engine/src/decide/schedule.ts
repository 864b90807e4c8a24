import { DateTime } from 'luxon';
import { WEEKDAYS } from '#catalog/process-definitions';
import type { Schedule } from '#catalog/process-definitions';
import { instantAt } from '#operations/periods';
import { zoneNamed } from '#operations/window';

/** The first time after `now` that the schedule names. `everyDays` counts from the day of `startedAt`. */
export function nextOccurrence(
  { at, timezone, weekday, dayOfMonth, everyDays = 1 }: Schedule,
  now: number,
  startedAt: number,
): number {
  const zone = zoneNamed(timezone);
  const dateOf = (instant: number): DateTime =>
    DateTime.fromMillis(instant, { zone }).setZone('utc', { keepLocalTime: true }).startOf('day');
  const [hour, minute] = at.split(':').map(Number);
  const first = dateOf(startedAt);
  const fits = (date: DateTime): boolean => {
    if (weekday?.length) return weekday.includes(WEEKDAYS[date.weekday - 1]!);
    if (dayOfMonth) return date.day === Math.min(dayOfMonth, date.daysInMonth!);
    return date.diff(first, 'days').days % everyDays === 0;
  };
  for (let date = dateOf(now); ; date = date.plus({ days: 1 })) {
    const instant = fits(date) ? instantAt(date.set({ hour, minute }).toMillis(), zone) : -Infinity;
    if (instant > now) return instant;
  }
}
