import { Refusal } from '#operations/refusal';
import type { Problem } from '#operations/refusal';
import type { Credentials } from './credentials.js';
import { fileIn, readIfPresent } from './data-folder.js';
import { post } from './post.js';

const TIMEOUT_MS = 300_000;

/** What the owner of a data folder publishes in it. Being able to read this is the right to act as any user. */
export interface OwnerAddress {
  socket: string;
  secret: string;
}

/** What an owner does besides answering calls. Each gives the folder up to those after it. */
export const ROLES = ['keeper', 'worker', 'server'] as const;
export type Role = (typeof ROLES)[number];

export type OwnerRequest =
  | { method: 'list'; credentials: Credentials }
  | { method: 'call'; credentials: Credentials; name: string; args: unknown }
  /** Asks the owner to give the folder up. It answers whether it will. */
  | { method: 'yield'; to: Role };

export interface OwnerAnswer {
  result?: unknown;
  refusal?: Problem & { status: number };
}

/** The owner was not there, or was leaving, and did nothing. */
export const ABSENT = Symbol('absent');

export async function askOwner(folder: string, request: OwnerRequest, signal?: AbortSignal): Promise<unknown> {
  const published = readIfPresent(fileIn(folder, 'owner'));
  if (!published) return ABSENT;
  const { socket, secret } = JSON.parse(published) as OwnerAddress;
  const options = { socketPath: socket, headers: { authorization: secret }, timeout: TIMEOUT_MS, signal };
  // A leaving owner resets the connections that it has not read yet. Only a request that it accepted is in doubt.
  let accepted = false;
  const reply = await post(new URL('http://owner/'), JSON.stringify(request), options, () => (accepted = true)).catch(
    (error: unknown) => {
      if (accepted) throw error;
    },
  );
  if (reply?.status !== 200) return ABSENT;
  const { result, refusal } = JSON.parse(reply.text) as OwnerAnswer;
  if (refusal) throw Refusal.from(refusal);
  return result;
}
