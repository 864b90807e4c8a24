import { spawn } from 'node:child_process';
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'bin/runlens.js');

const scratch = mkdtempSync(join(tmpdir(), 'runlens-e2e-'));
const running = new Set<Started>();

afterAll(async () => {
  await Promise.all([...running].map((started) => started.stop('SIGKILL')));
  rmSync(scratch, { recursive: true, force: true });
});

export interface Ended {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  bytes: Buffer;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  ended: Promise<Ended>;
  /** Resolves once standard output matches. Rejects if the process ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  stop(signal?: NodeJS.Signals): Promise<Ended>;
}

export interface Options {
  env?: Record<string, string>;
  cwd?: string;
  input?: string | Buffer;
}

export function newFolder(): string {
  return mkdtempSync(join(scratch, 'f'));
}

/** A new folder with these files. What is not text is written as JSON. */
export function folderWith(files: Record<string, unknown>): string {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const raw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), raw ? content : JSON.stringify(content, null, 2));
  }
  return folder;
}

/** The variables that say where a data folder's events are. It is replaced to run the same specs on a shared log. */
export const stores = { settingsOf: (_data: string): Record<string, string> => ({}) };

/** Holds none of the developer's settings, and leads every default place into the scratch folder. */
export function environment(extra: Record<string, string> = {}): Record<string, string> {
  return { PATH: process.env.PATH ?? '', HOME: scratch, TMPDIR: scratch, TZ: 'UTC', ...extra };
}

export async function until<Value>(probe: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
  for (let tries = 0; tries < 2000; tries++) {
    const value = await probe();
    if (value) return value;
    await sleep(20);
  }
  throw new Error(`This never came true: ${String(probe)}`);
}

export function launch(program: string, args: string[], { env, cwd = scratch }: Options = {}): Started {
  const store = args.includes('--data') ? stores.settingsOf(args[args.indexOf('--data') + 1]!) : {};
  const child = spawn(program, args, { env: environment({ ...store, ...env }), cwd });
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on('data', (bytes: Buffer) => out.push(bytes));
  child.stderr.on('data', (bytes: Buffer) => err.push(bytes));
  // A command may end without reading its input.
  child.stdin.on('error', () => undefined);
  const ended = new Promise<Ended>((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => {
      running.delete(started);
      const bytes = Buffer.concat(out);
      resolve({ code, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() });
    });
  });
  const started: Started = {
    child,
    ended,
    printed: (pattern) =>
      until(() => {
        const match = pattern.exec(Buffer.concat(out).toString());
        if (match || running.has(started)) return match;
        throw new Error(`It ended without printing ${pattern}: ${Buffer.concat(err).toString()}`);
      }),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
  running.add(started);
  return started;
}

export function run(program: string, args: string[], options: Options = {}): Promise<Ended> {
  const { child, ended } = launch(program, args, options);
  child.stdin.end(options.input);
  return ended;
}

export function runlens(args: string[], options?: Options): Promise<Ended> {
  return run(process.execPath, [BIN, ...args], options);
}

/** The command line on one data folder. `env` is for every command that is not given its own. */
export class Cli {
  constructor(
    readonly data = newFolder(),
    private readonly env?: Record<string, string>,
  ) {}

  start(args: string[], options?: Options): Started {
    return launch(process.execPath, [BIN, '--data', this.data, ...args], { env: this.env, ...options });
  }

  run(args: string[], options?: Options): Promise<Ended> {
    return runlens(['--data', this.data, ...args], { env: this.env, ...options });
  }

  /** The output of a command that has to succeed. */
  async text(args: string[], options?: Options): Promise<string> {
    const { code, stdout, stderr } = await this.run(args, options);
    if (code !== 0) throw new Error(`runlens ${args.join(' ')} exited with ${code}: ${stderr}`);
    return stdout;
  }

  async json(args: string[], options?: Options): Promise<any> {
    return JSON.parse(await this.text([...args, '--json'], options));
  }

  async serve(args: string[] = [], options?: Options): Promise<Server> {
    const started = this.start(['serve', '--port', '0', ...args], options);
    const [, url, path] = await started.printed(/^listening on (\S+)$[^]*admin token +(.+)\n/m);
    return { ...started, url: url!, token: readFileSync(path!, 'utf8').trim() };
  }
}

export interface Server extends Started {
  url: string;
  token: string;
}
