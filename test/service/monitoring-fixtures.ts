import type { Lens } from '../support/open-instance.js';
import { failedRun, iso } from './fixtures.js';

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** The events, as having happened that long before the store's present. */
export const ago = (lens: Lens, ms: number, events: object[]) =>
  events.map((event) => ({ ...event, at: iso(lens.clock.now - ms) }));

export const failsNow = (lens: Lens, run: string, fields: Record<string, unknown> = {}) =>
  lens.report(ago(lens, 0, failedRun(run, { log: 'Error: disk full\n', ...fields })));

/** The samples of a scrape, by their names and labels. */
export async function scrape(lens: Lens): Promise<Record<string, number>> {
  const lines: string[] = (await lens.call('get_metrics')).split('\n');
  const samples = lines.flatMap((line) => /^runlens_(.*) (\S+)$/.exec(line)?.slice(1).join('\n') ?? []);
  return Object.fromEntries(samples.map((sample) => [sample.split('\n')[0], Number(sample.split('\n')[1])]));
}
