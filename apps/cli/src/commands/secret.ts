import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import type { SecretRow } from '#engine/operations/secret-operations';
import { allPages, withCalls } from '../connect.js';
import { readText } from '../read-files.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { clock, localZone, note, print, printJson, table } from '../terminal.js';

interface Options {
  shared?: boolean;
  json?: boolean;
}

async function readValue(): Promise<string> {
  if (!process.stdin.isTTY) return (await readText('-')).text.replace(/\n+$/, '');
  note('Type or paste the value, then press Enter. It is not shown.');
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  return lines.question('').finally(() => lines.close());
}

export async function setSecret(settings: Settings, { shared }: Options, name: string): Promise<void> {
  const value = await readValue();
  if (value === '')
    throw new UsageError(`Standard input is empty. Give the value as in: printenv TOKEN | runlens secret set ${name}`);
  await withCalls(settings, (call) => call('set_secret', { name, body: { value, shared } }));
  print(`Stored ${name}, for ${shared ? 'every run' : 'the runs that you start'}.`);
}

export async function listSecrets(settings: Settings, { json }: Options): Promise<void> {
  const items = await withCalls(settings, (call) => allPages<SecretRow>(call, 'list_secrets', {}));
  if (json) return printJson({ items, total: items.length });
  const time = clock(localZone());
  const rows = items.map(({ name, shared, setAt, setBy }) => [
    name,
    shared ? 'shared' : 'personal',
    time(setAt),
    setBy,
  ]);
  print(...(await table(['NAME', 'KIND', 'SET', 'BY'], rows)));
}

export async function deleteSecret(settings: Settings, { shared }: Options, name: string): Promise<void> {
  await withCalls(settings, (call) => call('delete_secret', { name, shared }));
  print(`Deleted ${name}.`);
}
