import { parseDuration } from '#operations/duration';
import type { WindowEcho } from '#operations/window';
import { ROOMY } from './connect.js';
import { pairsOf } from './pairs.js';
import { UsageError } from './settings.js';
import { clock, localZone } from './terminal.js';

export type FilterOptions = Partial<
  Record<'process' | 'entity' | 'resource' | 'team' | 'initiator' | 'source' | 'label', string[]> &
    Record<'finished' | 'myTeams', boolean> &
    Record<'since' | 'until' | 'timezone', string> &
    Record<'limit' | 'offset', number>
>;

export function boundOf(flag: string, given: string | undefined): unknown {
  if (given === undefined || /^\d{4}-\d\d/.test(given)) return given;
  if (/^now$/i.test(given)) return new Date().toISOString();
  const words = given.trim().toLowerCase().replace('today', 'this-day').replace('yesterday', 'last-day');
  const [, which, calendar] = /^(this|last)[- ](hour|day|week|month|quarter|year)$/.exec(words) ?? [];
  if (calendar) return { calendar, offset: which === 'last' ? -1 : 0 };
  if (parseDuration(words)) return { last: words };
  throw new UsageError(
    `${flag} takes now, today, yesterday, this-week, last-month, 24h, 7d or an ISO date such as 2026-05-24, not "${given}".`,
  );
}

/** The flags as a tool's body. Those that it does not know keep their names. */
export function filterOf({
  myTeams,
  team = [],
  initiator = [],
  label,
  since,
  until,
  finished,
  timezone,
  ...same
}: FilterOptions): object {
  const pairs = pairsOf('--label', label);
  return {
    ...same,
    ...ROOMY,
    team: [...team, ...(myTeams ? [{ context: 'myTeams' }] : [])],
    initiator: initiator.map((name) => (name === 'me' ? { context: 'me' } : name)),
    labels: Object.fromEntries(
      pairs.map(([name]) => [name, pairs.filter(([other]) => other === name).map(([, value]) => value)]),
    ),
    since: boundOf('--since', since),
    until: boundOf('--until', until),
    timezone: timezone ?? localZone(),
    timeField: finished ? 'finished' : 'started',
  };
}

export function windowText({ from, to, timezone }: WindowEcho): string {
  const time = clock(timezone);
  return `${from ? ` from ${time(from)}` : ''}${to ? ` until ${time(to)}` : ''} (${timezone})`;
}
