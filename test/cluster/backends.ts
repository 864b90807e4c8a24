import { randomUUID } from 'node:crypto';
import { afterAll } from '@jest/globals';
import type { EsdbDouble } from './esdb-double/double.js';
import { newPostgresLog } from './servers.js';

const REAL_ESDB = process.env.RUNLENS_TEST_ESDB;
let double: Promise<EsdbDouble> | undefined;
afterAll(async () => (await double)?.stop());

/** A store of its own on a server that holds others. A real one keeps what the tests wrote. */
export const namespaceOn = (server: string) =>
  `${server}${server.includes('?') ? '&' : '?'}namespace=test-${randomUUID()}`;

async function newDoubleLog(): Promise<string> {
  double ??= import('./esdb-double/double.js').then(({ startEsdbDouble }) => startEsdbDouble());
  return namespaceOn((await double).url);
}

/** Each gives the address of an empty shared log. */
export const BACKENDS: Record<string, () => Promise<string>> = {
  PostgreSQL: newPostgresLog,
  "EventStoreDB's double": newDoubleLog,
  ...(REAL_ESDB && { EventStoreDB: async () => namespaceOn(REAL_ESDB) }),
};
