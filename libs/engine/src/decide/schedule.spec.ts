import { expect, it } from '@jest/globals';
import type { Schedule } from '#catalog/process-definitions';
import { nextOccurrence } from './schedule.js';

/** The first occurrences after a run's start, each found from the one before. */
function occurrences(schedule: Partial<Schedule>, start: string, count: number): string[] {
  let now = Date.parse(start);
  return Array.from({ length: count }, () => {
    now = nextOccurrence({ at: '09:30', timezone: 'UTC', ...schedule }, now, Date.parse(start));
    return `${new Date(now).toISOString().slice(0, 16)}Z`;
  });
}

const chicago = { timezone: 'America/Chicago', everyDays: 1 };

it.each<[string, Partial<Schedule>, string, string[]]>([
  [
    'keeps the time on the clock when summer time begins',
    chicago,
    '2024-03-09T00:00Z',
    ['2024-03-09T15:30Z', '2024-03-10T14:30Z'],
  ],
  [
    'takes the moment of the jump for a time that is skipped',
    { ...chicago, at: '02:30' },
    '2024-03-09T12:00Z',
    ['2024-03-10T08:00Z', '2024-03-11T07:30Z'],
  ],
  [
    'fires once for a time that comes twice',
    { ...chicago, at: '01:30' },
    '2024-11-02T12:00Z',
    ['2024-11-03T06:30Z', '2024-11-04T07:30Z'],
  ],
  [
    'copes with a midnight that is skipped',
    { timezone: 'America/Santiago', at: '00:00', weekday: ['sunday'] },
    '2024-09-02T00:00Z',
    ['2024-09-08T04:00Z', '2024-09-15T03:00Z'],
  ],
  [
    'copes with a day that is skipped',
    { timezone: 'Pacific/Apia', everyDays: 1 },
    '2011-12-29T20:00Z',
    ['2011-12-30T10:00Z', '2011-12-30T19:30Z'],
  ],
  [
    'takes the last day of a month that is too short',
    { dayOfMonth: 31 },
    '2024-01-31T09:30Z',
    ['2024-02-29T09:30Z', '2024-03-31T09:30Z', '2024-04-30T09:30Z'],
  ],
  ["goes on past the year's end", { dayOfMonth: 29 }, '2024-12-30T00:00Z', ['2025-01-29T09:30Z', '2025-02-28T09:30Z']],
  [
    'reads the weekday in its own zone',
    { timezone: 'Asia/Tokyo', at: '0:15', weekday: ['monday', 'friday'] },
    '2026-05-24T15:00Z',
    ['2026-05-24T15:15Z', '2026-05-28T15:15Z'],
  ],
  [
    'counts days from the local day of the start, across a change of the clocks',
    { ...chicago, everyDays: 3 },
    '2024-03-09T03:00Z',
    ['2024-03-11T14:30Z', '2024-03-14T14:30Z'],
  ],
  [
    'includes the day of the start while its time is still to come',
    { everyDays: 7 },
    '2026-05-25T09:00Z',
    ['2026-05-25T09:30Z', '2026-06-01T09:30Z'],
  ],
  [
    'takes an empty list of weekdays as none given',
    { weekday: [], dayOfMonth: 1 },
    '2026-05-25T09:00Z',
    ['2026-06-01T09:30Z'],
  ],
])('a schedule %s', (_, schedule, start, expected) => {
  expect(occurrences(schedule, start, expected.length)).toEqual(expected);
});
