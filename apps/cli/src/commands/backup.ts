import { Outage } from '#event-log/storage-errors';
import { backUp } from '#instance/backup';
import { fileIn } from '#instance/data-folder';
import type { HeldWork } from '#instance/hold-open-work';
import { whereIs } from '#instance/place';
import { restore } from '#instance/restore';
import type { RestoreOptions } from '#instance/restore';
import { restoreInPlace } from '#instance/restore-in-place';
import { rethrowPlainly } from '#instance/storage-refusal';
import { Progress } from '../progress.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { print, printJson } from '../terminal.js';

const LISTED_RUNS = 20;

interface RestoreFlags {
  keyFile?: string;
  inPlace?: boolean;
  json?: boolean;
}

export function checkLocal({ url }: Settings, command: string, path?: string): void {
  if (url) throw new UsageError(`${command} works on a data folder. Run it on the server's machine, with --data.`);
  if (path?.trim() === '') throw new UsageError('The path is empty.');
}

export function withProgress<Result>(
  { folder, encryptionKey, eventLog }: Settings,
  work: (options: RestoreOptions) => Promise<Result>,
): Promise<Result> {
  const progress = new Progress();
  // An outage also ends the command, which then tells of it.
  const onFault = (error: unknown): unknown => error instanceof Outage || console.error(error);
  return work({ folder, encryptionKey, eventLog, onFault, onProgress: (text, isStep) => progress.show(text, isStep) })
    .catch(rethrowPlainly)
    .finally(() => progress.clear());
}

export async function backup(
  settings: Settings,
  { withKey, json }: { withKey?: boolean; json?: boolean },
  target: string,
): Promise<void> {
  checkLocal(settings, 'backup', target);
  const made = await withProgress(settings, (options) => backUp({ ...options, withKey }, target));
  if (json) return printJson(made);
  const key = settings.encryptionKey ? 'the value of RUNLENS_ENCRYPTION_KEY' : fileIn(settings.folder, 'key');
  print(
    `Backed up ${made.events} events to ${made.file}`,
    made.keyFile
      ? `The encryption key is in ${made.keyFile}. Whoever has both files can read every stored credential.`
      : `The encryption key is NOT in the backup, and no restore works without it. Keep ${key} somewhere else.`,
  );
}

function pausedLines({ pausedRuns }: HeldWork): string[] {
  if (pausedRuns.length === 0) return [];
  return [
    `Unfinished runs, now paused: ${pausedRuns.length}. They may have gone on after the backup was taken.`,
    ...pausedRuns.slice(0, LISTED_RUNS).map((uuid) => `  runlens control ${uuid} resume`),
    ...(pausedRuns.length > LISTED_RUNS ? ['  For the rest: runlens runs --status Paused'] : []),
    'Once resumed, a step that is not idempotent is probed first, or waits for you to settle it.',
  ];
}

function restoredLines(done: HeldWork & { key: string }, { encryptionKey, eventLog }: Settings): string[] {
  return [
    encryptionKey
      ? 'The encryption key was not written to the folder. Keep RUNLENS_ENCRYPTION_KEY set.'
      : `The encryption key is in ${done.key}`,
    ...pausedLines(done),
    ...(done.rejectedConfirmations > 0 ? [`Held calls, now rejected: ${done.rejectedConfirmations}.`] : []),
    ...(done.droppedMessages > 0
      ? [`Waiting notifications, dropped since they may have been sent: ${done.droppedMessages}.`]
      : []),
    'Tokens and rights are as they were at the backup. Revoke again any that you have revoked since.',
    ...(eventLog ? ['Start the nodes with this RUNLENS_EVENT_LOG. Each builds its views again by itself.'] : []),
  ];
}

async function acceptLog(settings: Settings, { keyFile, json }: RestoreFlags): Promise<void> {
  const { eventLog } = settings;
  if (!eventLog) throw new UsageError('--in-place is for a shared log that was put back. Set RUNLENS_EVENT_LOG.');
  const done = await withProgress(settings, (options) => restoreInPlace({ ...options, eventLog }, keyFile));
  if (json) printJson(done);
  else print(`The store goes on from ${done.log} as it is now.`, ...restoredLines(done, settings));
}

export async function restoreBackup(settings: Settings, flags: RestoreFlags, source?: string): Promise<void> {
  checkLocal(settings, 'restore', source);
  if ((source === undefined) !== (flags.inPlace === true))
    throw new UsageError('Name a backup, or give --in-place for a shared log that was put back, but not both.');
  if (source === undefined) return acceptLog(settings, flags);
  const done = await withProgress(settings, (options) => restore(options, source, flags.keyFile));
  if (flags.json) return printJson(done);
  const into = settings.eventLog ? whereIs(settings) : settings.folder;
  print(`Restored ${done.events} events from ${done.from} into ${into}`, ...restoredLines(done, settings));
}
