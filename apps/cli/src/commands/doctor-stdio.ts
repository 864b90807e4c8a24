import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { EVENT_LOG, KEY, TOKEN, stdioTarget } from '#instance/clients/targets';
import { fileIn } from '#instance/data-folder';
import { checkEmbedded } from '#instance/place';
import { Refusal, messageOf } from '#operations/refusal';
import { connect } from '../connect.js';
import type { Settings } from '../settings.js';
import { finding } from './doctor-link.js';
import type { Link, RpcAnswer, Session } from './doctor-link.js';

const RUN_IT = 'Run runlens mcp yourself, and read its standard error.';

async function within<Value>(timeoutMs: number, what: string, work: Promise<Value>): Promise<Value> {
  const remedy = 'End any runlens process that hangs on this folder, or raise --timeout.';
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(finding(`${what} did not answer within ${timeoutMs / 1000} s.`, remedy)),
      timeoutMs,
    );
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

async function checkFolder({ folder, encryptionKey, eventLog }: Settings, timeoutMs: number): Promise<string> {
  // A running node would answer without it, and only for as long as it runs.
  if (!eventLog) checkEmbedded(folder);
  const holdsData = existsSync(fileIn(folder, 'log')) || existsSync(fileIn(folder, 'sharedLog'));
  // Opening makes a store, which a mistyped path must not get.
  if (!holdsData && (!existsSync(folder) || readdirSync(folder).length > 0))
    throw finding(`${folder} holds no Runlens data.`, 'Give --data or --url, or make a store with runlens serve.');
  const connection = connect({ folder, encryptionKey, eventLog });
  try {
    await within(timeoutMs, folder, connection.list());
    return `The store in ${folder} opens.`;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const remedy = "Check the folder's permissions and encryption key. After a change of Node, install Runlens again.";
    throw finding(messageOf(error), remedy);
  } finally {
    await connection.close();
  }
}

function messageIn(line: string): RpcAnswer | undefined {
  try {
    const message = JSON.parse(line) as (RpcAnswer & { jsonrpc?: string }) | null;
    return message?.jsonrpc === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Starts the very command that `runlens connect` prints. It is read-only, so a check never does a run's work. */
function openSession(settings: Settings, timeoutMs: number): Session {
  const { token, encryptionKey, eventLog } = settings;
  const secret = (name: string): string | undefined =>
    ({ [TOKEN]: token, [KEY]: encryptionKey, [EVENT_LOG]: eventLog })[name];
  const { command, args, env } = stdioTarget(settings, false, secret);
  const child = spawn(command, args, {
    env: { ...process.env, ...(env as NodeJS.ProcessEnv) },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const ended = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
  });
  // Its end is told by `ended`.
  child.stdin.on('error', () => undefined);
  const lines: AsyncIterator<string, undefined> = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const write = (message: object): void =>
    void child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  let lastId = 0;

  async function answerTo(id: number): Promise<unknown> {
    for (;;) {
      const { value: line } = await lines.next();
      if (line === undefined) throw finding(`runlens mcp ended with ${await ended}.`, RUN_IT);
      const message = messageIn(line);
      if (!message) {
        const remedy = 'Remove what prints it: a wrapper script, or a module that NODE_OPTIONS loads.';
        throw finding('runlens mcp printed a line that is not JSON-RPC on its standard output.', remedy);
      }
      if (message.id !== id) continue;
      if (message.error) throw finding(String(message.error.message), RUN_IT);
      return message.result;
    }
  }

  return {
    ask(method, params) {
      write({ id: ++lastId, method, params });
      return within(timeoutMs, 'runlens mcp', answerTo(lastId));
    },
    notify: async (method) => write({ method }),
    async close() {
      child.stdin.end();
      await within(timeoutMs, 'runlens mcp', ended).catch(() => child.kill('SIGKILL'));
    },
  };
}

export function stdioLink(settings: Settings, timeoutMs: number): Link {
  return {
    transport: 'stdio',
    checkProcess: () => checkFolder(settings, timeoutMs),
    open: () => openSession(settings, timeoutMs),
  };
}
