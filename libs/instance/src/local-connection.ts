import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, messageOf } from '#operations/refusal';
import type { Tool, ToolResult } from '#operations/toolbox';
import type { Credentials } from './credentials.js';
import type { InstanceOptions } from './instance.js';
import { ABSENT, askOwner } from './owner-protocol.js';
import type { OwnerRequest } from './owner-protocol.js';
import type { Owner } from './owner.js';
import type { Connection } from './remote-connection.js';

/** Long enough for another command to rebuild a large folder's views. */
const WAIT_MS = 600_000;
const YIELDED_PAUSE_MS = 1000;

const pause = (): Promise<void> => sleep(10 + Math.random() * 30);

/** Becomes the folder's owner if it has none. The store's code is loaded only then, so a mere client starts fast. */
async function tryOwning(options: InstanceOptions, yields: boolean): Promise<Owner | undefined> {
  const lock = (await import('./folder-lock.js')).tryLock(options.folder);
  return lock && (await import('./owner.js')).Owner.open(lock, options, yields);
}

function busy(folder: string): Refusal {
  return new Refusal(
    503,
    'FOLDER_BUSY',
    `Another process holds ${folder} and does not answer.`,
    'End that process, or choose another --data.',
  );
}

/** Takes the folder for a server, from any other command that has it. */
export async function takeFolder(options: InstanceOptions): Promise<Owner> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await pause()) {
    const owner = await tryOwning(options, false);
    if (owner) return owner;
    await askOwner(options.folder, { method: 'yield' }).catch((error: unknown) => {
      if (error instanceof Refusal) throw error;
    });
  }
  throw busy(options.folder);
}

/** The tools of a data folder: through its owner, or as its owner whenever it has none. */
export function localConnection(options: InstanceOptions, credentials: Credentials): Connection {
  let owning: Promise<Owner | undefined> = Promise.resolve(undefined);
  let closed = false;

  /** `callsAgain` says whether a request may be repeated when the owner went away without answering it. */
  async function send(request: OwnerRequest, callsAgain: () => Promise<boolean>): Promise<unknown> {
    const started = Date.now();
    for (; Date.now() - started < WAIT_MS; await pause()) {
      const asked = owning;
      const own = await asked;
      if (own?.active) return own.handle(request);
      const answer = await askOwner(options.folder, request).catch(async (error: unknown) => {
        if (error instanceof Refusal) throw error;
        if (await callsAgain()) return ABSENT;
        throw new Refusal(
          503,
          'INTERRUPTED',
          `The folder's owner ended during the call: ${messageOf(error)}.`,
          'Check whether it took effect.',
        );
      });
      if (answer !== ABSENT) return answer;
      if (closed) break;
      // Having yielded, it leaves the server time to take the lock.
      if (owning !== asked || (own && Date.now() - started < YIELDED_PAUSE_MS)) continue;
      owning = tryOwning(options, true);
      const mine = await owning.catch((error: unknown) => {
        owning = Promise.resolve(undefined);
        throw error;
      });
      if (mine?.active) return mine.handle(request);
    }
    throw busy(options.folder);
  }

  const list = async (): Promise<Tool[]> => (await send({ method: 'list', credentials }, async () => true)) as Tool[];
  return {
    list,
    async call(name, args) {
      const idempotent = async (): Promise<boolean> =>
        (await list()).find((tool) => tool.name === name)?.annotations.idempotentHint ?? true;
      return (await send({ method: 'call', credentials, name, args }, idempotent)) as ToolResult;
    },
    async close() {
      closed = true;
      await (await owning.catch(() => undefined))?.release();
    },
  };
}
