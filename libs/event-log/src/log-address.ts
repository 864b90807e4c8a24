import type { SharedLog } from './event-log.js';

const POSTGRES = /^postgres(?:ql)?:\/\//i;
const ESDB = /^esdb(?:\+discover)?:\/\//i;

export function isLogAddress(url: string): boolean {
  return POSTGRES.test(url) || ESDB.test(url);
}

/** The address without its user, password and options, for messages. */
export function shownAddress(url: string): string {
  return url.replace(/\/\/.*@/s, '//').replace(/[?#].*/s, '');
}

/** A client is loaded only for the store that needs it. */
export async function openSharedLog(url: string, now?: () => number): Promise<SharedLog> {
  const address = url.replace(/^[^:]+/, (scheme) => scheme.toLowerCase());
  return (await import('./postgres/postgres-log.js')).PostgresLog.open(address, now);
}
