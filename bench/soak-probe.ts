// Preloaded into the server that the soak measures. It appends a sample to a file, after a full collection.
import { appendFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { isMainThread } from 'node:worker_threads';

export interface Sample {
  minute: number;
  residentMb: number;
  heapMb: number;
  externalMb: number;
  /** Sockets, timers and the like that keep the process alive. */
  handles: number;
  processorSeconds: number;
}

const MB = 1024 * 1024;

if (isMainThread) {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  setInterval(() => {
    collect();
    const [{ rss, heapUsed, external }, { user, system }] = [process.memoryUsage(), process.cpuUsage()];
    const sample: Sample = {
      minute: process.uptime() / 60,
      residentMb: rss / MB,
      heapMb: heapUsed / MB,
      externalMb: external / MB,
      handles: process.getActiveResourcesInfo().length,
      processorSeconds: (user + system) / 1e6,
    };
    appendFileSync(process.env.SOAK_SAMPLES!, `${JSON.stringify(sample)}\n`);
  }, Number(process.env.SOAK_EVERY_MS)).unref();
}
