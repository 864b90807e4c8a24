import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, messageOf } from '#operations/refusal';
import type { Tool, ToolResult } from '#operations/toolbox';
import type { Credentials } from './credentials.js';
import type { InstanceOptions } from './instance.js';
import { ABSENT, askOwner } from './owner-protocol.js';
import type { OwnerRequest, Role } from './owner-protocol.js';
import type { Owner } from './owner.js';
import type { Connection } from './remote-connection.js';
import { rethrowPlainly } from './storage-refusal.js';

/** Long enough for another command to rebuild a large folder's views. */
const WAIT_MS = 600_000;
const YIELDED_PAUSE_MS = 1000;
const TAKEOVER_EVERY_MS = 1000;
const LONG_WAIT_MS = 3000;

const pause = (): Promise<void> => sleep(10 + Math.random() * 30);

/** Becomes the folder's owner if it has none. The store's code is loaded only then, so a mere client starts fast. */
async function tryOwning(options: InstanceOptions, role: Role, onLocked?: () => void): Promise<Owner | undefined> {
  try {
    const lock = (await import('./folder-lock.js')).tryLock(options.folder);
    if (lock) onLocked?.();
    return lock && (await (await import('./owner.js')).Owner.open(lock, options, role));
  } catch (error) {
    return rethrowPlainly(error);
  }
}

function busy(folder: string): Refusal {
  return new Refusal(
    503,
    'FOLDER_BUSY',
    `Another process holds ${folder} and does not answer.`,
    'End that process, or choose another --data.',
  );
}

/** Whether the owner will give the folder up; undefined if there is none, or it left while it was asked. */
async function askToYield(folder: string, to: Role): Promise<boolean | undefined> {
  const answer = await askOwner(folder, { method: 'yield', to }).catch(() => ABSENT);
  return answer === ABSENT ? undefined : answer === true;
}

/** Takes the folder for a server, from any other command that has it. `onLongWait` hears if that takes a while. */
export async function takeFolder(options: InstanceOptions, onLongWait: () => void): Promise<Owner> {
  const { folder } = options;
  let notice: NodeJS.Timeout | undefined;
  for (let deadline = Date.now() + WAIT_MS; Date.now() < deadline; await pause()) {
    const owner = await tryOwning(options, 'server', () => clearTimeout(notice));
    if (owner) return owner;
    notice ??= setTimeout(onLongWait, LONG_WAIT_MS).unref();
    const yields = await askToYield(folder, 'server');
    if (yields === false) {
      throw new Refusal(409, 'FOLDER_IN_USE', `A server already has ${folder}.`, 'Stop it, or choose another --data.');
    }
    // An owner that answers is finishing its effects, and a command may take hours.
    if (yields) deadline = Date.now() + WAIT_MS;
  }
  throw busy(folder);
}

/**
 * The tools of a data folder: through its owner, or as its owner whenever it has none. A worker also sees to it that
 * the folder always has an owner that dispatches.
 */
export function localConnection(
  options: InstanceOptions,
  credentials: Credentials,
  role: 'keeper' | 'worker' = 'keeper',
): Connection {
  let owning: Promise<Owner | undefined> = Promise.resolve(undefined);
  let closed = false;
  const hangUp = new AbortController();
  setMaxListeners(0, hangUp.signal);

  function tryNow(): Promise<Owner | undefined> {
    const trying = tryOwning(options, role);
    owning = trying.catch(() => undefined);
    return trying;
  }

  async function keepDispatching(): Promise<void> {
    while (!closed) {
      const asked = owning;
      const own = await asked;
      const yields = !own?.active && (await askToYield(options.folder, role));
      if (yields !== false && owning === asked && !closed) await tryNow();
      await sleep(yields ? 20 : TAKEOVER_EVERY_MS, undefined, { ref: false });
    }
  }
  // The next call meets the same fault, and tells its caller.
  if (role === 'worker') keepDispatching().catch(() => undefined);

  /** `callsAgain` says whether a request may be repeated when the owner went away without answering it. */
  async function send(request: OwnerRequest, callsAgain: () => Promise<boolean>): Promise<unknown> {
    const started = Date.now();
    for (; Date.now() - started < WAIT_MS; await pause()) {
      const asked = owning;
      const own = await asked;
      if (own?.active) return own.handle(request);
      const answer = await askOwner(options.folder, request, hangUp.signal).catch(async (error: unknown) => {
        if (error instanceof Refusal || closed) throw error;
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
      const mine = await tryNow();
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
    async close(patienceMs) {
      closed = true;
      hangUp.abort();
      await (await owning)?.release(patienceMs);
    },
  };
}
