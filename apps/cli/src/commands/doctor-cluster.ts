import { shownAddress } from '#event-log/log-address';
import { openSharedLog } from '#event-log/open-shared-log';
import { STORE_STREAM } from '#instance/store-stream';
import { messageOf } from '#operations/refusal';
import { redisAddress } from '../settings.js';
import type { Settings } from '../settings.js';
import { finding } from './doctor-link.js';
import type { Layers } from './doctor-link.js';

const mend = (variable: string): string =>
  `Check the host, port, user and password in ${variable}, and that its server is running. Percent-encode any @ : / ? # or % in the password.`;

/** The log has timeouts of its own. */
async function checkLog(address: string): Promise<string> {
  const [created] = await openSharedLog(address)
    .then((log) => log.read(STORE_STREAM, { limit: 1 }).finally(() => log.close()))
    .catch((error: unknown) => Promise.reject(finding(messageOf(error), mend('RUNLENS_EVENT_LOG'))));
  if (created) return `${shownAddress(address)} holds a store.`;
  // The next layer would make one, which a mistyped address must not get.
  const remedy = 'Correct RUNLENS_EVENT_LOG, or make a store there with runlens serve or runlens migrate.';
  throw finding(`${shownAddress(address)} holds no Runlens store.`, remedy);
}

async function checkRedis(address: string, timeoutMs: number): Promise<string> {
  const where = `Redis at ${shownAddress(address)}`;
  const { Redis } = await import('ioredis');
  const redis = new Redis(address, {
    retryStrategy: () => null,
    disconnectTimeout: 0,
    connectTimeout: timeoutMs,
    commandTimeout: timeoutMs,
  });
  // A command is told only that the connection has closed.
  let cause: unknown;
  redis.on('error', (error) => (cause ??= error));
  const info = await redis
    .info()
    .catch((error: unknown) => {
      throw finding(`${where} cannot be reached: ${messageOf(cause ?? error)}`, mend('RUNLENS_REDIS'));
    })
    .finally(() => redis.disconnect());
  const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1];
  if (policy === undefined) return `${where} answers, but does not tell whether it evicts keys.`;
  if (policy === 'noeviction') return `${where} answers, and evicts no keys.`;
  const message = `${where} has the policy ${policy}, so it may drop wake-ups when its memory is full.`;
  throw finding(message, 'Set its maxmemory-policy to noeviction.');
}

/** Adds the servers of a node's folder. Every layer relies on the log, and none on Redis. */
export function amidCluster(layers: Layers, { eventLog }: Settings, timeoutMs: number): Layers {
  if (!eventLog) return layers;
  const redis = redisAddress();
  return { log: () => checkLog(eventLog), ...layers, ...(redis && { redis: () => checkRedis(redis, timeoutMs) }) };
}
