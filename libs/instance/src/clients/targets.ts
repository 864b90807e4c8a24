import { existsSync } from 'node:fs';
import { PORTAL_READS } from '#operations/caller';
import type { BuiltInCollection, Within } from '#operations/caller';
import { COLLECTIONS_HEADER } from '#operations/toolbox';
import { fileIn } from '../data-folder.js';
import { mcpEndpoint } from '../remote-connection.js';

export const TOKEN = 'RUNLENS_TOKEN';
export const KEY = 'RUNLENS_ENCRYPTION_KEY';
export const EVENT_LOG = 'RUNLENS_EVENT_LOG';
export const TOKEN_FORM = /rlt_[\w-]{8,}/g;

/** What a client's configuration has in place of a secret: the variable's value, after `prefix`. */
export type Reference = (variable: string, prefix?: string) => unknown;

/** What a client is to reach: a server, or else a data folder. */
export interface Setup {
  folder: string;
  url?: string;
  token?: string;
  as?: string;
  encryptionKey?: string;
  eventLog?: string;
  /** How Runlens is started on the client's machine, where that is not this one. */
  program?: string;
  /** The client also gets the collection portal. */
  portal?: boolean;
}

export interface Stdio {
  command: string;
  args: string[];
  env?: Record<string, unknown>;
}

export interface Http {
  url: string;
  headers: Record<string, unknown>;
}

/** What an agent is given. It is never `admin`. */
export function collectionsFor(allowWrite = false): BuiltInCollection[] {
  return allowWrite ? ['diagnose', 'explore', 'operate'] : ['diagnose', 'explore'];
}

export function withinFor(allowWrite = false, portal = false): Within {
  return portal ? [...collectionsFor(allowWrite), allowWrite ? 'portal' : PORTAL_READS] : collectionsFor(allowWrite);
}

/** The endpoint without the parts of a URL in which people put secrets. Runlens reads none of them. */
export function bareEndpoint(address: string): string {
  const { origin, pathname } = mcpEndpoint(address);
  return origin + pathname;
}

/** The variables whose values a client needs. A node's folder needs its store's, whether or not this command has them. */
export function secretsFor({ url, folder, token, encryptionKey, eventLog }: Setup): string[] {
  if (url) return [TOKEN];
  const isNode = eventLog !== undefined || existsSync(fileIn(folder, 'sharedLog'));
  const needsKey = encryptionKey !== undefined || (isNode && !existsSync(fileIn(folder, 'key')));
  return [...(token ? [TOKEN] : []), ...(needsKey ? [KEY] : []), ...(isNode ? [EVENT_LOG] : [])];
}

/** Its paths are absolute, since a desktop client has neither the shell's PATH nor its working folder. */
export function stdioTarget(setup: Setup, allowWrite: boolean, refer: Reference): Stdio {
  const { url, folder, token, as, program } = setup;
  const place = url ? ['--url', bareEndpoint(url)] : ['--data', folder];
  const env = Object.fromEntries(secretsFor(setup).map((name) => [name, refer(name)]));
  // Without its token a folder would be opened as admin. This names no user, and a token outranks it.
  if (token && !url) env.RUNLENS_AS = `(${TOKEN} is not set)`;
  return {
    command: program ?? process.execPath,
    args: [
      ...(program ? [] : [process.argv[1]!]),
      'mcp',
      ...place,
      ...(as ? ['--as', as] : []),
      ...(allowWrite ? ['--allow-write'] : []),
      ...(setup.portal ? ['--portal'] : []),
    ],
    ...(Object.keys(env).length > 0 && { env }),
  };
}

export function httpTarget(url: string, allowWrite: boolean, refer: Reference, portal?: boolean): Http {
  return {
    url: bareEndpoint(url),
    headers: { Authorization: refer(TOKEN, 'Bearer '), [COLLECTIONS_HEADER]: withinFor(allowWrite, portal).join() },
  };
}
