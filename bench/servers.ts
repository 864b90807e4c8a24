import { execFile, spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

const DEBIAN_HOME = '/usr/lib/postgresql';
const execute = promisify(execFile);

/** A server of our own on a loopback port, from Debian's package, with its files in a temporary folder. */
export interface OwnServer {
  url: string;
  /** Ends it as a crash would. */
  crash(this: void): Promise<void>;
  /** Starts it again, on the same port and files. */
  start(this: void): Promise<void>;
  remove(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

async function started(url: string, folder: string, control: Pick<OwnServer, 'start' | 'crash'>): Promise<OwnServer> {
  await control.start();
  return { url, ...control, remove: () => control.crash().finally(() => rmSync(folder, { recursive: true })) };
}

export async function startPostgres(settings: string[] = []): Promise<OwnServer> {
  if (!existsSync(DEBIAN_HOME)) throw new Error('This needs PostgreSQL: apt-get install postgresql');
  const version = Math.max(...readdirSync(DEBIAN_HOME).map(Number));
  const folder = mkdtempSync(join(tmpdir(), 'runlens-postgres-'));
  const asRoot = process.getuid?.() === 0;
  if (asRoot) await execute('chown', ['postgres', folder]);
  const run = async (program: string, ...args: string[]): Promise<void> => {
    const [first, ...rest] = [
      ...(asRoot ? ['runuser', '-u', 'postgres', '--'] : []),
      `${DEBIAN_HOME}/${version}/bin/${program}`,
    ];
    await execute(first!, [...rest, '-D', folder, ...args], { cwd: folder });
  };
  const port = await freePort();
  const options = [`port=${port}`, 'listen_addresses=127.0.0.1', `unix_socket_directories=${folder}`, ...settings];
  await run('initdb', '--auth=trust', '--username=postgres', '--locale=C', '--encoding=UTF8', '--no-sync');
  return started(`postgres://postgres@127.0.0.1:${port}/postgres`, folder, {
    start: () =>
      run('pg_ctl', '--wait', '-l', join(folder, 'log'), '-o', options.map((one) => `-c ${one}`).join(' '), 'start'),
    crash: () => run('pg_ctl', '--wait', '-m', 'immediate', 'stop'),
  });
}

export async function startRedis(): Promise<OwnServer> {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'runlens-redis-')), await freePort()];
  let child: ChildProcess;
  return started(`redis://127.0.0.1:${port}`, folder, {
    async start() {
      child = spawn('redis-server', ['--port', String(port), '--bind', '127.0.0.1', '--dir', folder, '--save', '']);
      await once(child, 'spawn').catch(() =>
        Promise.reject(new Error('This needs Redis: apt-get install redis-server')),
      );
      for await (const line of createInterface(child.stdout!)) if (line.includes('Ready to accept')) return;
      throw new Error('Redis did not start.');
    },
    async crash() {
      if (child.kill('SIGKILL')) await once(child, 'exit');
    },
  });
}
