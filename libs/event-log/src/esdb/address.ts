import type { Credentials } from '@eventstore/db-client';

const URL_PARTS = /^(esdb(?:\+discover)?):\/\/(?:([^:/?]+):([^/?]*)@)?([^/?@]+)\/?(?:\?([^@]*))?$/;
const HOST = /^[\w.-]+(?::\d{1,5})?$/;
const NAMESPACE = /^[A-Za-z0-9][\w-]{0,63}$/;

export interface Address {
  scheme: string;
  hosts: string;
  /** The client's own, as `name=value`. */
  options: string[];
  /** Kept out of the client's URL, which it quotes in its errors and warnings. */
  credentials: Credentials | undefined;
  namespace: string;
  /** Names the log in messages. */
  where: string;
}

export function badUrl(why: string): Error {
  return new Error(`The EventStoreDB URL is not valid: ${why}`);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw badUrl('write a % in the user or password as %25.');
  }
}

export function parseAddress(url: string): Address {
  const [, scheme, username, password = '', hosts, query = ''] = URL_PARTS.exec(url.trim()) ?? [];
  if (!scheme || !hosts?.split(',').every((host) => HOST.test(host)))
    throw badUrl('write it as esdb://USER:PASSWORD@HOST:PORT?NAME=VALUE, with any other / ? or @ percent-encoded.');
  const namespace = new URLSearchParams(query).get('namespace') ?? 'runlens';
  if (!NAMESPACE.test(namespace))
    throw badUrl('a namespace is up to 64 letters, digits, - and _, and starts with a letter or digit.');
  return {
    scheme,
    hosts,
    options: query.split('&').filter((option) => option && !option.startsWith('namespace=')),
    credentials: username ? { username: decoded(username), password: decoded(password) } : undefined,
    namespace,
    where: `${scheme}://${hosts}?namespace=${namespace}`,
  };
}

/** The server's names for a store's streams. A namespace has no `.` or `:`, so no two stores share a name. */
export class Names {
  readonly format: string;
  readonly cuts: string;
  private readonly prefix: string;

  constructor(private readonly namespace: string) {
    this.format = `${namespace}:format`;
    this.cuts = `${namespace}:cuts`;
    this.prefix = `${namespace}.`;
  }

  of(stream: string): string {
    return this.prefix + stream;
  }

  bulksOf(stream: string): string {
    return `${this.namespace}:bulk.${stream}`;
  }

  /** The Runlens stream that has this name, if any. */
  streamOf(name: string): string | undefined {
    return name.startsWith(this.prefix) ? name.slice(this.prefix.length) : undefined;
  }
}
