import { migrate } from '#instance/migrate';
import type { Migrated } from '#instance/migrate';
import { UsageError, checkLogAddress } from '../settings.js';
import type { Settings } from '../settings.js';
import { print, printJson } from '../terminal.js';
import { checkLocal, withProgress } from './backup.js';

function linesOf({ to, events, unfinishedRuns, backup, key }: Migrated, { folder, encryptionKey }: Settings): string[] {
  return [
    `Moved ${events} events to ${to}. Each was read back and compared.`,
    ...(unfinishedRuns ? [`Unfinished runs, which go on once a node has started: ${unfinishedRuns}.`] : []),
    '',
    'Next:',
    '  1. Set RUNLENS_EVENT_LOG to the whole address, for every command and MCP client that uses this folder.',
    `  2. Start the first node: runlens --data ${/^[\w./-]+$/.test(folder) ? folder : JSON.stringify(folder)} serve`,
    `  3. Give each further node a folder of its own, that address, and ${encryptionKey ? `the same ${key}` : `the text of ${key} as RUNLENS_ENCRYPTION_KEY`}.`,
    '',
    'Tokens stay valid. A watch must begin again without its position.',
    `The embedded log is now the backup ${backup}`,
    'Retention and purges do not reach it, so delete it once you have a backup of the cluster.',
  ];
}

export async function migrateStore(settings: Settings, { to, json }: { to?: string; json?: boolean }): Promise<void> {
  checkLocal(settings, 'migrate');
  const eventLog = checkLogAddress('--to', to?.trim()) ?? settings.eventLog;
  if (!eventLog) throw new UsageError('Name the log to move to, with --to URL or RUNLENS_EVENT_LOG.');
  const done = await withProgress(settings, (options) => migrate({ ...options, eventLog }));
  if (json) printJson(done);
  else print(...linesOf(done, settings));
}
