import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Client } from 'pg';
import { DEFINITIONS, dbos, inProcess, overRest, race } from './contenders.js';
import type { Contender } from './contenders.js';
import { eventsOf, history, inBatches } from './history.js';
import { medians, printTable, timeMs } from './measure.js';
import { startServer } from './server.js';
import type { Server } from './server.js';
import { startRedis } from './servers.js';

const KEY = randomBytes(32).toString('base64');

async function valueOf(url: string, sql: string): Promise<unknown> {
  const client = new Client(url);
  await client.connect();
  return (await client.query({ text: sql, rowMode: 'array' }).finally(() => client.end())).rows[0]?.[0];
}

/** What an operator sizes a cluster by. */
async function size(node: (role: string) => Promise<Server>, log: string, runs: number, folder: string): Promise<void> {
  const [first, embedded] = [await node('api'), await startServer(join(folder, 'alone'))];
  const bodies = [...inBatches(history(runs, Date.now()), 500)].map((batch) => JSON.stringify(batch.flatMap(eventsOf)));
  const ingestMs = await timeMs(async () => {
    for (const body of bodies) await first.rest('/run-events', body);
  });
  const bytes = Number(await valueOf(log, "SELECT pg_total_relation_size('runlens_events')"));
  const events = Number(await valueOf(log, 'SELECT position FROM runlens_log'));
  let second!: Server;
  const joinMs = await timeMs(async () => (second = await node('api')));
  const [shared, alone] = await medians([() => second.rest('/me'), () => embedded.rest('/me')], 201, 200);
  printTable(
    [`On PostgreSQL, ${runs} reported runs`, 'Figure'],
    [
      ['Ingest through one node, events a second', (1000 * events) / ingestMs],
      ['Bytes in PostgreSQL for each event', bytes / events],
      ['A new node is ready after, s', joinMs / 1000],
      ['Its resident memory, MB', second.residentMb()],
      ['`describe_me` over REST, ms', shared!],
      ['The same on an embedded store, ms', alone!],
    ],
  );
  await embedded.stop();
}

/** Each contender has a database of its own in one PostgreSQL. */
export async function benchCluster(folder: string, postgresUrl: string, runs: number): Promise<void> {
  const redis = await startRedis();
  const servers: Server[] = [];
  const contenders = new Map<string, Contender>();
  const database = async (name: string): Promise<string> => {
    await valueOf(postgresUrl, `CREATE DATABASE ${name}`);
    return postgresUrl.replace(/postgres$/, name);
  };
  const nodesOn = (log: string) => async (role: string) => {
    const env = { RUNLENS_EVENT_LOG: log, RUNLENS_REDIS: redis.url, RUNLENS_ENCRYPTION_KEY: KEY };
    const server = await startServer(join(folder, `node-${servers.length}`), ['--role', role], env);
    servers.push(server);
    return server;
  };
  const cluster = async (name: string, ...roles: string[]): Promise<Contender> => {
    const [node, callers] = [nodesOn(await database(name)), [] as Contender[]];
    for (const role of roles) {
      const server = await node(role);
      if (role === 'worker') continue;
      await server.rest('/definitions', { definitions: DEFINITIONS });
      callers.push(overRest(server));
    }
    return { run: (lane) => callers[lane % callers.length]!.run(lane), close: async () => undefined };
  };
  try {
    const place = { folder: join(folder, 'own'), eventLog: await database('own'), encryptionKey: KEY };
    contenders.set('DBOS, in process', await dbos(await database('dbos')));
    contenders.set('One node, in process', await inProcess(place, redis.url));
    contenders.set('One node, through REST', await cluster('one', 'all'));
    contenders.set(
      'Two API nodes and two workers, through REST',
      await cluster('four', 'api', 'api', 'worker', 'worker'),
    );
    await race(contenders);
    await Promise.all(servers.map((server) => server.stop()));
    const log = await database('sizing');
    await size(nodesOn(log), log, runs, folder);
  } finally {
    for (const contender of contenders.values()) await contender.close();
    await Promise.all(servers.map((server) => server.stop()));
    await redis.remove();
  }
}
