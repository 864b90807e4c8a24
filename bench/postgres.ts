import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const DEBIAN_HOME = '/usr/lib/postgresql';
const SETTINGS = ['shared_buffers=2GB', 'work_mem=256MB', 'random_page_cost=1.1', 'jit=off', 'max_wal_size=4GB'];

export interface Postgres {
  url: string;
  stop(): void;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A PostgreSQL server of its own, from Debian's package, in a temporary folder. */
export async function startPostgres(): Promise<Postgres> {
  if (!existsSync(DEBIAN_HOME)) throw new Error('The benchmark needs PostgreSQL: apt-get install postgresql');
  const version = Math.max(...readdirSync(DEBIAN_HOME).map(Number));
  const folder = mkdtempSync(join(tmpdir(), 'runlens-postgres-'));
  const asRoot = process.getuid?.() === 0;
  if (asRoot) execFileSync('chown', ['postgres', folder]);
  chmodSync(folder, 0o700);
  const run = (program: string, ...args: string[]): void => {
    const command = [
      ...(asRoot ? ['runuser', '-u', 'postgres', '--'] : []),
      `${DEBIAN_HOME}/${version}/bin/${program}`,
    ];
    execFileSync(command[0]!, [...command.slice(1), '-D', folder, ...args], { cwd: folder, stdio: 'ignore' });
  };
  const port = await freePort();
  const options = [`port=${port}`, 'listen_addresses=127.0.0.1', `unix_socket_directories=${folder}`, ...SETTINGS];
  run('initdb', '--auth=trust', '--username=postgres', '--locale=C', '--encoding=UTF8');
  run('pg_ctl', '--wait', '-l', join(folder, 'log'), '-o', options.map((option) => `-c ${option}`).join(' '), 'start');
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    stop() {
      run('pg_ctl', '--wait', '-m', 'immediate', 'stop');
      rmSync(folder, { recursive: true });
    },
  };
}
