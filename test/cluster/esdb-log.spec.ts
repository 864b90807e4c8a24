import { afterAll, beforeAll } from '@jest/globals';
import { EsdbLog } from '#event-log/esdb/esdb-log';
import { describeSharedLog } from '#event-log/event-log.suite';
import { namespaceOn } from './backends.js';
import { startEsdbDouble } from './esdb-double/double.js';
import type { EsdbDouble } from './esdb-double/double.js';

function storageOn(server: string) {
  const url = namespaceOn(server);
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
