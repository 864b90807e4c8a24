import { describeSharedLog } from '#event-log/event-log.suite';
import { PostgresLog } from '#event-log/postgres/postgres-log';
import { newPostgresLog } from './servers.js';

describeSharedLog('PostgresLog', async () => {
  const url = await newPostgresLog();
  return { open: (now) => PostgresLog.open(url, now), remove: () => undefined };
});
