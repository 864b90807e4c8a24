import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from '@jest/globals';
import { EsdbLog } from '#event-log/esdb/esdb-log';
import { describeSharedLog } from '#event-log/event-log.suite';
import { startEsdbDouble } from './esdb-double/double.js';
import type { EsdbDouble } from './esdb-double/double.js';

/** A store of its own on a server that holds others. A real one keeps what the tests wrote. */
function storageOn(server: string) {
  const url = `${server}${server.includes('?') ? '&' : '?'}namespace=test-${randomUUID()}`;
  return { open: (now: () => number) => EsdbLog.open(url, now), remove: () => undefined };
}

let used: EsdbDouble;
beforeAll(async () => void (used = await startEsdbDouble()));
afterAll(() => used.stop());

describeSharedLog("EventStoreDB's double", () => storageOn(used.url));

describeSharedLog("EventStoreDB's double, scavenged after every truncation", async () => {
  const double = await startEsdbDouble();
  let isDue = false;
  double.onAppend = (stream) => void (isDue ||= stream.startsWith('$$'));
  double.onRead = () => {
    if (isDue) double.scavenge();
    isDue = false;
  };
  return { ...storageOn(double.url), remove: () => double.stop() };
});

const real = process.env.RUNLENS_TEST_ESDB;
if (real) describeSharedLog('EventStoreDB', () => storageOn(real));
