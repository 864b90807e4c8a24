import { afterAll } from '@jest/globals';
import { Client } from 'pg';
import { startPostgres, startRedis } from '../../bench/servers.js';
import type { OwnServer } from '../../bench/servers.js';

const started = new Map<() => Promise<OwnServer>, Promise<OwnServer>>();
afterAll(() => Promise.all([...started.values()].map(async (server) => (await server).remove())));

/** Each is started when a test file first asks for it, and removed at its end. */
const once = (start: () => Promise<OwnServer>) => () => {
  if (!started.has(start)) started.set(start, start());
  return started.get(start)!;
};
export const postgres = once(startPostgres);
export const redis = once(startRedis);

export async function sql(url: string, text: string): Promise<any[]> {
  const client = new Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

let stores = 0;

/** The address of an empty log: a schema of its own. */
export async function newPostgresLog(): Promise<string> {
  const [{ url }, schema] = [await postgres(), `store${++stores}`];
  await sql(url, `CREATE SCHEMA ${schema}`);
  return `${url}?options=-c%20search_path%3D${schema}`;
}
