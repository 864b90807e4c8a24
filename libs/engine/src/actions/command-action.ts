import { spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { LineBuffer } from '#evidence/line-buffer';
import { messageOf } from '#operations/refusal';
import type { Outcome } from '../decide/tasks.js';
import { DEFAULT_RESPONSE_BYTES, cutOffOutcome, parseJson } from './job.js';
import type { Job } from './job.js';

const GRACE_MS = 2000;
const INHERITED = ['PATH', 'HOME', 'LANG', 'TZ', 'TMPDIR', 'SystemRoot'];

function environmentOf({ effect, credentials, idempotencyKey }: Job): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
    ...effect.env,
    ...Object.fromEntries(credentials.map(({ env, prefix = '', value }) => [env, prefix + value])),
    RUNLENS_IDEMPOTENCY_KEY: idempotencyKey,
  };
}

/** False once no process of the group is left. */
function signalGroup(child: ChildProcess, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.platform === 'win32' ? child.kill(signal) : process.kill(-child.pid!, signal);
  } catch {
    return false;
  }
}

async function endGroup(child: ChildProcess): Promise<void> {
  signalGroup(child, 'SIGTERM');
  for (const deadline = Date.now() + GRACE_MS; Date.now() < deadline && signalGroup(child, 0);) await sleep(20);
  signalGroup(child, 'SIGKILL');
}

async function drain(stream: Readable, take: (text: string) => Promise<void> | void): Promise<void> {
  const buffer = new LineBuffer();
  try {
    for await (const bytes of stream) await take(buffer.push(bytes as Buffer));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  }
  const last = buffer.end();
  if (last) await take(`${last}\n`);
}

/** For a program that is spoken with. Neither it nor what it starts outlives its job or this process. */
export interface Talk {
  input: string;
  /** Keeps standard input open, and is written there before any signal is sent. */
  farewell?: string;
  /** Takes standard output in place of the log, in whole lines. */
  hear(this: void, lines: string): Promise<void>;
}

/** The system closes the pipe however this process ends, and the watcher then ends the group. So does the function. */
function tieToThisProcess(child: ChildProcess): () => void {
  const script = 'read -r _ || kill -s KILL -- "-$0"';
  const watcher = spawn('sh', ['-c', script, String(child.pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  for (const emitter of [watcher, watcher.stdin]) emitter.on('error', () => undefined);
  return () => {
    signalGroup(child, 'SIGKILL');
    watcher.stdin.end('\n');
  };
}

export async function performCommand(job: Job, talk?: Talk): Promise<Outcome> {
  const { action, signal, log, secretResponse, workspace } = job;
  const cwd = workspace === undefined ? action.cwd : resolve(workspace, action.cwd ?? '');
  const [program = '', ...args] = job.effect.argv ?? [];
  let child: ChildProcess;
  try {
    // Its own process group, so that what it starts can be ended with it.
    child = spawn(program, args, {
      cwd,
      env: environmentOf(job),
      stdio: [talk ? 'pipe' : 'ignore', 'pipe', 'pipe'],
      detached: true,
    });
    await once(child, 'spawn');
  } catch (error) {
    // A missing folder gives the same error as a missing program.
    const message = `${program} could not be started${cwd ? ` in ${cwd}` : ''}: ${messageOf(error)}`;
    return { kind: 'failure', status: 'Failed', message };
  }

  const endWhatIsLeft = talk && tieToThisProcess(child);
  // It may end without reading.
  if (talk) child.stdin!.on('error', () => undefined)[talk.farewell ? 'write' : 'end'](talk.input);

  let bytesLeft = action.maxResponseBytes ?? DEFAULT_RESPONSE_BYTES;
  let stdout = '';
  const drained = Promise.all([
    drain(child.stderr!, (text) => log.write(text)),
    drain(child.stdout!, (text) => {
      if (talk) return talk.hear(text);
      if ((bytesLeft -= Buffer.byteLength(text)) >= 0) stdout += text;
      return secretResponse ? undefined : log.write(text);
    }),
  ]);
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
  const exit = signal.aborted ? undefined : await Promise.race([exited, once(signal, 'abort').then(() => undefined)]);
  if (!exit && talk?.farewell) {
    child.stdin!.end(talk.farewell);
    await Promise.race([exited, sleep(GRACE_MS, undefined, { ref: false })]);
  }
  if (!exit) await endGroup(child);
  // While the log holds the reading back, its last lines are still in the pipes.
  await log.flush();
  // A process that it left running may hold the pipes open for ever.
  await Promise.race([drained, sleep(GRACE_MS, undefined, { ref: false })]);
  endWhatIsLeft?.();
  child.stdin?.destroy();
  child.stdout?.destroy();
  child.stderr?.destroy();
  await drained;

  if (!exit) {
    const cutOff = cutOffOutcome(job);
    // Unlike a request, a killed command does nothing more, so a timeout is a plain failure.
    return cutOff.blameless ? cutOff : { ...cutOff, kind: 'failure', effectUnknown: true };
  }
  const [code, killedBy] = exit;
  if (killedBy)
    return {
      kind: 'failure',
      status: 'Failed',
      message: `Terminated by ${killedBy}`,
      exitCode: 128 + constants.signals[killedBy],
      effectUnknown: true,
    };
  if (code !== 0)
    return { kind: 'failure', status: 'Failed', message: `Exited with code ${code}`, exitCode: code ?? undefined };
  const output = bytesLeft < 0 ? {} : { stdout: stdout.trimEnd(), body: parseJson(stdout) ?? stdout.trimEnd() };
  return { kind: 'success', response: { exitCode: 0, ...output } };
}
