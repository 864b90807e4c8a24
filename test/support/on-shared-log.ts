// Set up before an end-to-end spec, it makes each of that spec's data folders a node of a store of its own.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, expect } from '@jest/globals';
// It comes first, so that its commands are ended before their servers are.
import { stores } from './runlens.js';
import { BACKENDS } from '../cluster/backends.js';
import { newKey } from '../cluster/cluster.js';
import { redis } from '../cluster/servers.js';

/** From jest.config.js. */
const { backend, backends } = globalThis as unknown as { backend: string; backends: string[] };
expect([...backends]).toEqual(Object.keys(BACKENDS));

/** A spec starts a command without waiting, so the logs are made ahead. */
const SPARE_LOGS = 3;
const spare: string[] = [];
async function restock() {
  while (spare.length < SPARE_LOGS) spare.push(await BACKENDS[backend]!());
}
const [{ url }] = await Promise.all([redis(), restock()]);
beforeEach(restock);

const folders = new Map<string, Record<string, string>>();
stores.settingsOf = (data) => {
  if (!folders.has(data)) {
    const log = spare.pop();
    if (!log) throw new Error(`One test uses more than ${SPARE_LOGS} data folders.`);
    folders.set(data, { RUNLENS_EVENT_LOG: log, RUNLENS_REDIS: url, RUNLENS_ENCRYPTION_KEY: newKey() });
  }
  return folders.get(data)!;
};

afterEach(() => expect([...folders.keys()].filter((data) => existsSync(join(data, 'events.db')))).toEqual([]));
afterAll(() => expect(folders.size).toBeGreaterThan(0));
