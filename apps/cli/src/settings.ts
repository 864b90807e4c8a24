import { resolve } from 'node:path';
import envPaths from 'env-paths';
import { isLogAddress } from '#event-log/log-address';
import { messageOf } from '#operations/refusal';

/** Wrong usage, which exits with 2. */
export class UsageError extends Error {}

export interface GlobalOptions {
  data?: string;
  url?: string;
  token?: string;
  as?: string;
}

export interface Settings {
  folder: string;
  url?: string;
  token?: string;
  as?: string;
  encryptionKey?: string;
  eventLog?: string;
  leaseSeconds?: number;
}

/** A RUNLENS_* variable. An empty one counts as unset. */
export function variable(name: string): string | undefined {
  return process.env[`RUNLENS_${name}`]?.trim() || undefined;
}

export function parseJsonArgument(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${name} is not valid JSON: ${messageOf(error)}`);
  }
}

export function checkUrl(name: string, url: string | undefined): string | undefined {
  if (url === undefined || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url;
  throw new UsageError(`${name} must be an http:// or https:// address.`);
}

/** A part of a password that is taken for the host would be looked up, and shown. */
function serverAddress(name: string, given: string, isKnown: (url: string) => boolean, schemes: string): string {
  // Some files of variables keep their quotes.
  const url = given
    .trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .replace(/^[\w+]+(?=:)/, (scheme) => scheme.toLowerCase());
  if (!isKnown(url)) throw new UsageError(`${name} must be a ${schemes} address.`);
  const [, host = ''] = /\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(url)!;
  if (
    /\/\/.*[/?#].*@|%(?![\da-f]{2})/is.test(url) ||
    !host.split(',').every((one) => /^(?:\[.*\]|[^:]*)(?::\d{1,5})?$/.test(one))
  )
    throw new UsageError(
      `${name} cannot be read. Check its port, and percent-encode any @ : / ? # or % in its password.`,
    );
  return url;
}

export function checkLogAddress(name: string, url: string | undefined): string | undefined {
  return url && serverAddress(name, url, isLogAddress, 'postgres://, esdb:// or esdb+discover://');
}

export function redisAddress(): string | undefined {
  const url = variable('REDIS');
  return url && serverAddress('RUNLENS_REDIS', url, (own) => /^rediss?:\/\//.test(own), 'redis:// or rediss://');
}

/** A variable that holds a whole number. */
export function numberIn(name: string, least: number, most: number, unit: string): number | undefined {
  const given = variable(name);
  if (given === undefined) return undefined;
  if (/^\d+$/.test(given) && Number(given) >= least && Number(given) <= most) return Number(given);
  throw new UsageError(`RUNLENS_${name} must be a whole number of ${unit}, from ${least} to ${most}, not "${given}".`);
}

function storeSettings(): Pick<Settings, 'eventLog' | 'leaseSeconds'> {
  const eventLog = checkLogAddress('RUNLENS_EVENT_LOG', variable('EVENT_LOG'));
  return { eventLog, leaseSeconds: numberIn('LEASE_SECONDS', 3, 3600, 'seconds') };
}

/** A flag outranks a variable, and also the variable of the flag that it excludes. */
export function settingsOf(flags: GlobalOptions): Settings {
  for (const name of ['data', 'url', 'token', 'as'] as const) {
    // Taken as left out, an empty --token or --as would act as admin.
    if (flags[name]?.trim() === '') throw new UsageError(`--${name} is empty.`);
  }
  if (flags.data && flags.url) throw new UsageError('Give --data or --url, not both.');
  if (flags.as && flags.token) throw new UsageError('Give --as or --token, not both.');
  const url = checkUrl('--url', flags.url ?? (flags.data ? undefined : variable('URL')));
  const token = flags.token?.trim() ?? (flags.as ? undefined : variable('TOKEN'));
  const as = flags.as ?? (token ? undefined : variable('AS'));
  if (url && as) throw new UsageError('--as works only on a data folder. For a server, give --token.');
  const folder = resolve(flags.data ?? variable('DATA') ?? envPaths('runlens', { suffix: '' }).data);
  return { folder, url, token, as, encryptionKey: variable('ENCRYPTION_KEY'), ...(!url && storeSettings()) };
}
