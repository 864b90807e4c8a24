import type { SharedLog } from './event-log.js';
import { ESDB } from './log-address.js';

/** A client is loaded only for the store that needs it. */
export async function openSharedLog(url: string, now?: () => number): Promise<SharedLog> {
  return ESDB.test(url)
    ? (await import('./esdb/esdb-log.js')).EsdbLog.open(url, now)
    : (await import('./postgres/postgres-log.js')).PostgresLog.open(url, now);
}
