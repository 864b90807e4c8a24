import { execFileSync, spawn } from 'node:child_process';
import type { ChildProcess, StdioOptions } from 'node:child_process';
import { closeSync, constants as files, fstatSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { getSystemErrorMap } from 'node:util';
import { note } from '../terminal.js';

const FORWARDED = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const;
/** How long output is awaited from processes that the command left running. */
const LINGER_MS = 1000;

export interface Exit {
  /** As a shell would give it. */
  code: number;
  signal?: NodeJS.Signals;
  /** Why the command did not start. */
  error?: string;
}

export interface Recording {
  /** A private folder. */
  folder: string;
  /** Gives the listener for one stream of output. It is called with null at the stream's end. */
  listen(this: void): (bytes: Buffer | null) => void;
}

interface Pipe {
  reader: Readable;
  writer: number;
}

/**
 * Node gives a child sockets for its output, and `echo > /dev/stderr` fails on a socket, so named pipes stand in where
 * the system has them. Where our two outputs are one file, one pipe serves both and keeps their order.
 */
function openPipes(folder: string): Pipe[] | undefined {
  const [out, err] = [fstatSync(1), fstatSync(2)];
  const paths = (out.ino === err.ino && out.dev === err.dev ? ['out'] : ['out', 'err']).map((name) =>
    join(folder, name),
  );
  if (process.platform === 'win32') return undefined;
  try {
    execFileSync('mkfifo', paths, { stdio: 'ignore', env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  } catch {
    return undefined;
  }
  return paths.map((path) => {
    const fd = openSync(path, files.O_RDONLY | files.O_NONBLOCK);
    return { writer: openSync(path, files.O_WRONLY), reader: new Socket({ fd, readable: true, writable: false }) };
  });
}

function failedStart(program: string, { code, errno = 0, message }: NodeJS.ErrnoException): Exit {
  if (code === 'ENOENT') return { code: 127, error: `${program}: command not found` };
  return { code: 126, error: `${program}: ${getSystemErrorMap().get(errno)?.[1] ?? message}` };
}

function exitOf(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve) => {
    child.on('exit', (code, signal) =>
      resolve(signal ? { code: 128 + constants.signals[signal], signal } : { code: code ?? 1 }),
    );
    child.on('error', (error) => {
      if (child.pid === undefined) resolve(failedStart(child.spawnfile, error));
    });
  });
}

/** What the command left running would die of SIGPIPE at its next write, so `cat` takes our place as its reader. */
function handOver(from: Readable, to: NodeJS.WriteStream): void {
  if (from.destroyed || process.platform === 'win32') return;
  spawn('/bin/cat', { stdio: [from, to, 'ignore'], detached: true, cwd: '/' })
    .on('error', (error) => note(`runlens: later output of what the command left running is lost: ${error.message}`))
    .unref();
}

/** Copies output to where ours goes. Resolves when it ends, or after the command's exit once it has gone quiet. */
async function relay(
  from: Readable,
  to: NodeJS.WriteStream,
  listener: (bytes: Buffer | null) => void,
  exited: Promise<Exit>,
): Promise<void> {
  let bytesRead = 0;
  from.on('data', (bytes: Buffer) => {
    bytesRead += bytes.length;
    listener(bytes);
  });
  from.pipe(to, { end: false });
  // Closing our end tells the command that its reader has gone, as it would have learned without us.
  to.on('error', () => from.destroy());
  const closed = new Promise<boolean>((resolve) =>
    from.on('close', () => resolve(true)).on('error', () => resolve(true)),
  );
  await exited;
  const atExit = bytesRead;
  // What the command wrote is at most a pipe's worth; more than that, or none, is from something it left running.
  for (
    let before = -1;
    to.writableNeedDrain || (before !== bytesRead && bytesRead - atExit < 2 ** 20 && before < atExit);
  ) {
    before = bytesRead;
    if (await Promise.race([closed, sleep(LINGER_MS, false)])) break;
  }
  handOver(from, to);
  from.destroy();
  listener(null);
}

/** Runs the command as if we were not in between: its input, output, signals and exit all pass through. */
export async function runChild([program, ...args]: string[], recording: Recording | undefined): Promise<Exit> {
  const pipes = recording && openPipes(recording.folder);
  const outputs = pipes
    ? [pipes[0]!.writer, pipes.at(-1)!.writer]
    : Array<'pipe' | 'inherit'>(2).fill(recording ? 'pipe' : 'inherit');
  const stdio: StdioOptions = ['inherit', ...outputs];

  // A terminal sends Ctrl-C to the command itself, and many programs take a second one as an order to quit at once.
  const atTerminal = [0, 1, 2].some(isatty);
  let child: ChildProcess | undefined;
  const forward = (signal: NodeJS.Signals): void => {
    if (!atTerminal || (signal !== 'SIGINT' && signal !== 'SIGQUIT')) child?.kill(signal);
  };
  for (const signal of FORWARDED) process.on(signal, forward);
  try {
    child = spawn(program!, args, { stdio });
  } catch (error) {
    // Node emits the common reasons for a failed start, and throws the others.
    return failedStart(program!, error as NodeJS.ErrnoException);
  } finally {
    for (const { writer } of pipes ?? []) closeSync(writer);
  }

  const exited = exitOf(child);
  const readers = pipes?.map(({ reader }) => reader) ?? [child.stdout, child.stderr];
  const targets = [process.stdout, process.stderr];
  await Promise.all(
    readers.map(async (reader, i) => reader && recording && relay(reader, targets[i]!, recording.listen(), exited)),
  );
  return exited;
}

/** Ends this process the way the command ended. */
export async function exitAs({ code, signal }: Exit): Promise<never> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  for (const name of FORWARDED) process.removeAllListeners(name);
  // Other signals would dump this process's core, or mean something else to Node.
  if (signal && ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'].includes(signal)) process.kill(process.pid, signal);
  process.exit(code);
}
