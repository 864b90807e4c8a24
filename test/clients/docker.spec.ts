import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { isLogAddress } from '../../libs/event-log/src/log-address.js';
import { ROOT, run, runlens } from '../support/runlens.js';

const FOLDER = join(ROOT, 'docker');
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const KEY = { RUNLENS_ENCRYPTION_KEY: 'the-key' };
const REDIS = { REDIS_PASSWORD: 'for-redis' };
const CLUSTER = ['api', 'api', 'worker', 'worker'];
const FILES: [string, Record<string, string>, (string | undefined)[]][] = [
  ['compose.embedded.yaml', KEY, [undefined]],
  ['compose.eventstoredb.yaml', { ...KEY, ...REDIS }, CLUSTER],
  ['compose.postgres.yaml', { ...KEY, ...REDIS, POSTGRES_PASSWORD: 'for-postgres' }, CLUSTER],
];

/** It needs no Docker engine. A developer's own .env is kept out. */
const config = (file: string, env: Record<string, string>) =>
  run(
    process.env.DOCKER_COMPOSE ?? 'docker-compose',
    ['--env-file', '/dev/null', '-f', join(FOLDER, file), 'config', '--format', 'json'],
    { env },
  );

describe.each(FILES)('%s', (file, secrets, roles) => {
  let services: Record<string, any>;
  let nodes: any[];

  beforeAll(async () => {
    const { code, stdout, stderr } = await config(file, secrets);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    ({ services } = JSON.parse(stdout));
    nodes = Object.values(services).filter(({ build }) => build);
  });

  it.each(Object.keys(secrets))('is refused without %s, which its first comment makes', async (name) => {
    expect(await config(file, { ...secrets, [name]: '' })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`required variable ${name}`),
    });
    expect(read(FOLDER, file)).toContain(`${name}=$(openssl rand`);
  });

  it('gives each node its role, a data folder of its own, and longer to stop than to drain', () => {
    expect(nodes.map(({ command }) => command?.at(-1))).toEqual(roles);
    const folders = nodes.map(({ volumes }) => volumes.find(({ target }: any) => target === '/data').source);
    expect(new Set(folders).size).toBe(roles.length);
    for (const { build, environment, stop_grace_period: grace } of nodes) {
      const [, minutes = 0, seconds] = /^(?:(\d+)m)?(\d+)s$/.exec(grace)!;
      expect(Number(minutes) * 60 + Number(seconds)).toBeGreaterThan(Number(environment.RUNLENS_DRAIN_SECONDS) + 10);
      expect(read(build.context, build.dockerfile)).toMatch(/^HEALTHCHECK /m);
      expect(environment).toMatchObject(KEY);
    }
  });

  it('publishes only the API, and only on 127.0.0.1', () => {
    const ports = Object.values(services).flatMap((service) => service.ports ?? []);
    const api = { host_ip: '127.0.0.1', target: 7411 };
    expect(ports).toMatchObject(roles.filter((role) => role !== 'worker').map(() => api));
  });

  if (roles !== CLUSTER) return;

  it('has each node wait for the log and the Redis that it names, which evicts nothing', () => {
    for (const { environment, depends_on: awaited, networks } of nodes) {
      expect(isLogAddress(environment.RUNLENS_EVENT_LOG)).toBe(true);
      const [log, redis] = [new URL(environment.RUNLENS_EVENT_LOG), new URL(environment.RUNLENS_REDIS)];
      for (const { hostname } of [log, redis]) {
        expect(awaited[hostname].condition).toBe('service_healthy');
        expect(services[hostname].healthcheck.test).toBeDefined();
        expect(networks).toMatchObject(services[hostname].networks);
      }
      expect(log.password).toBe(services[log.hostname].environment.POSTGRES_PASSWORD ?? '');
      expect(services[redis.hostname].command.join(' ')).toContain(
        `--requirepass ${redis.password} --maxmemory-policy noeviction`,
      );
    }
  });
});

describe('the files in docker/', () => {
  const names = readdirSync(FOLDER).filter((name) => name !== '.env');
  const text = names.map((name) => read(FOLDER, name)).join('\n');

  it('have no compose file that is not checked', () => {
    expect(names.filter((name) => name.startsWith('compose.'))).toEqual(FILES.map(([file]) => file));
  });

  it('name only variables that the command reads', () => {
    const source = readdirSync(join(ROOT, 'apps/cli/src'), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => read(ROOT, 'apps/cli/src', name));
    const taken: string[] = source.join('').match(/(?<=\b(?:variable|numberIn)\(')\w+/g)!;
    expect(text.match(/(?<=RUNLENS_)\w+/g)!.filter((name) => !taken.includes(name))).toEqual([]);
  });

  it('give only flags that the command takes', async () => {
    const served = text.match(/(?<=command: \[)serve.*(?=\])/g)!;
    const inComments = text.match(/(?<= runlens )(?:--data \S+ )?token create.*/g)!;
    for (const line of new Set([...served, ...inComments])) {
      const words = line.split(/,? /);
      const help = (await runlens([...words, '--help'])).stdout;
      expect(help).toMatch(/^Usage: runlens (?:serve|token create) /);
      for (const flag of words.filter((word) => word.startsWith('-'))) expect(help).toContain(`  ${flag} `);
    }
  });
});
