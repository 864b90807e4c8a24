import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Redis } from 'ioredis';
import { freePort } from '../../bench/servers.js';
import { failedRun, rest } from '../support/http.js';
import { responseOf } from '../support/mcp-clients.js';
import { Cli, environment, newFolder } from '../support/runlens.js';
import { BACKENDS } from './backends.js';
import { Cluster, newKey } from './cluster.js';
import { redis } from './servers.js';

const PASSWORD = 'Zq8Xw7-Vt6';
const withPassword = (address: string) => address.replace(/\/\/(?:.*@)?/, `//someone:${PASSWORD}@`);

describe.each(Object.entries(BACKENDS))("a stopped node's folder on %s", (_, newLog) => {
  const cli = new Cli();
  let env: Record<string, string>;
  let welcome: string;

  beforeAll(async () => {
    const cluster = await Cluster.over(await newLog());
    const node = await cluster.start('api', cli);
    await rest(node, 'POST /run-events', failedRun('first'));
    [env, welcome] = [cluster.env, (await node.stop()).stdout];
  });

  /** The layer that fails, with its words. */
  async function failure(changed: Record<string, string>, on = cli): Promise<string> {
    const report = join(newFolder(), 'report.json');
    const { code, stdout, stderr } = await on.run(['doctor', '--report', report], { env: { ...env, ...changed } });
    const saved = readFileSync(report, 'utf8');
    expect(code).toBe(1);
    expect(stdout + stderr + saved).not.toMatch(/Zq8Xw7|Vt6/);
    const { layer, detail, remedy } = JSON.parse(saved).checks.find(({ status }: any) => status === 'failed');
    return `${layer}: ${detail} ${remedy}`;
  }

  it('opens with the stdio configuration that serve prints, and connect even without the variables', async () => {
    const printed = /^ +(\{.*"stdio".*)$/m.exec(welcome)![1]!;
    expect(await cli.text(['connect', 'claude-code']).then(JSON.parse)).toEqual(JSON.parse(printed));
    for (const secret of [env.RUNLENS_EVENT_LOG, env.RUNLENS_ENCRYPTION_KEY]) expect(welcome).not.toContain(secret);

    const entry = JSON.parse(printed.replace(/\$\{(\w+)\}/g, (__, name: string) => env[name]!)).mcpServers.runlens;
    const client = new Client({ name: 'cluster', version: '1' });
    await client.connect(new StdioClientTransport({ ...entry, env: environment(entry.env) }));
    const answer = await client.callTool({ name: 'list_process_runs', arguments: {} }).finally(() => client.close());
    expect(responseOf(answer).total).toBe(1);
  });

  it('passes every layer of doctor, from the log to Redis', async () => {
    const layers = (await cli.text(['doctor', '--allow-write'], { env })).match(/(?<=^ok +)\w+/gm)!;
    expect([layers.length, layers[0], layers.at(-1)]).toEqual([10, 'log', 'redis']);
  });

  it('has doctor find a log that is away, and show no password', async () => {
    const away = withPassword(env.RUNLENS_EVENT_LOG!).replace(/:\d+(?=[/?]|$)/, `:${await freePort()}`);
    expect(await failure({ RUNLENS_EVENT_LOG: away })).toMatch(/^log: .*cannot be reached.*RUNLENS_EVENT_LOG/s);
  });

  it('has doctor find a log with no store, and make none', async () => {
    const empty = { RUNLENS_EVENT_LOG: await newLog() };
    for (let times = 0; times < 2; times++)
      expect(await failure(empty, new Cli())).toMatch(/^log: .* holds no Runlens store/);
  });

  it('has doctor find a missing address, and the wrong key', async () => {
    expect(await failure({ RUNLENS_EVENT_LOG: '' })).toMatch(/^process: The events .* Set RUNLENS_EVENT_LOG/);
    expect(await failure({ RUNLENS_ENCRYPTION_KEY: newKey() })).toMatch(/^process: .* is not the key/);
  });

  if (newLog !== Object.values(BACKENDS)[0]) return;

  describe('with a Redis that', () => {
    let client: Redis;
    beforeAll(async () => void (client = new Redis((await redis()).url)));
    afterAll(() => client.config('SET', 'maxmemory-policy', 'noeviction').finally(() => client.disconnect()));

    it('refuses the password has doctor say so, and not show it', async () => {
      const RUNLENS_REDIS = withPassword(env.RUNLENS_REDIS!);
      expect(await failure({ RUNLENS_REDIS })).toMatch(/^redis: .*WRONGPASS.*RUNLENS_REDIS/);
    });

    it('evicts keys has doctor give the remedy', async () => {
      await client.config('SET', 'maxmemory-policy', 'allkeys-lru');
      expect(await failure({})).toMatch(/^redis: .*allkeys-lru.*noeviction/);
    });
  });
});
