import { EsdbLog } from '#event-log/esdb/esdb-log';
import type { EventLog, Position, StoredEvent } from '#event-log/event-log';
import { startEsdbDouble } from './double.js';
import type { EsdbDouble } from './double.js';

/** More than one append can hold. */
export const BULKY = 'x'.repeat(1_100_000);

export const dataOf = (events: StoredEvent[]) => events.map(({ data }) => data);

/** A test's body, given a new double and two nodes' logs on it. */
export function onDouble(test: (double: EsdbDouble, log: EsdbLog, other: EsdbLog) => Promise<void>) {
  return async () => {
    const double = await startEsdbDouble();
    const [log, other] = await Promise.all([EsdbLog.open(double.url), EsdbLog.open(double.url)]);
    try {
      await test(double, log, other);
    } finally {
      await Promise.all([log.close(), other.close()]);
      await double.stop();
    }
  };
}

export async function followAll(log: EventLog, prefixes: string[], position: Position | null = null, limit = 100) {
  const events: StoredEvent[] = [];
  for (let atEnd = false; !atEnd;) {
    const batch = await log.follow(prefixes, position, limit);
    events.push(...batch.events);
    ({ position, atEnd } = batch);
  }
  return { events, data: dataOf(events), position };
}
