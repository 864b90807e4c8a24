import { backUp } from '#instance/backup';
import { fileIn } from '#instance/data-folder';
import { restore } from '#instance/restore';
import type { Restored } from '#instance/restore';
import { rethrowPlainly } from '#instance/storage-refusal';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { print, printJson } from '../terminal.js';

const LISTED_RUNS = 20;

function checkUsage({ url }: Settings, command: string, path: string): void {
  if (url) throw new UsageError(`${command} works on a data folder. Run it on the server's machine, with --data.`);
  if (path.trim() === '') throw new UsageError('The path is empty.');
}

export async function backup(
  settings: Settings,
  { withKey, json }: { withKey?: boolean; json?: boolean },
  target: string,
): Promise<void> {
  checkUsage(settings, 'backup', target);
  const made = await backUp({ ...settings, withKey }, target).catch(rethrowPlainly);
  if (json) return printJson(made);
  const key = settings.encryptionKey ? 'the value of RUNLENS_ENCRYPTION_KEY' : fileIn(settings.folder, 'key');
  print(
    `Backed up ${made.events} events to ${made.file}`,
    made.keyFile
      ? `The encryption key is in ${made.keyFile}. Whoever has both files can read every stored credential.`
      : `The encryption key is NOT in the backup, and no restore works without it. Keep ${key} somewhere else.`,
  );
}

function pausedLines({ pausedRuns }: Restored): string[] {
  if (pausedRuns.length === 0) return [];
  return [
    `Unfinished runs, now paused: ${pausedRuns.length}. They may have gone on after the backup was taken.`,
    ...pausedRuns.slice(0, LISTED_RUNS).map((uuid) => `  runlens control ${uuid} resume`),
    ...(pausedRuns.length > LISTED_RUNS ? ['  For the rest: runlens runs --status Paused'] : []),
    'Once resumed, a step that is not idempotent is probed first, or waits for you to settle it.',
  ];
}

export async function restoreBackup(
  settings: Settings,
  { keyFile, json }: { keyFile?: string; json?: boolean },
  source: string,
): Promise<void> {
  checkUsage(settings, 'restore', source);
  const { folder, encryptionKey } = settings;
  const done = await restore({ folder, encryptionKey, onFault: console.error }, source, keyFile).catch(rethrowPlainly);
  if (json) return printJson(done);
  print(
    `Restored ${done.events} events from ${done.from} into ${folder}`,
    encryptionKey
      ? 'The encryption key was not written to the folder. Keep RUNLENS_ENCRYPTION_KEY set.'
      : `The encryption key is in ${done.key}`,
    ...pausedLines(done),
    ...(done.rejectedConfirmations > 0 ? [`Held calls, now rejected: ${done.rejectedConfirmations}.`] : []),
    ...(done.droppedMessages > 0
      ? [`Waiting notifications, dropped since they may have been sent: ${done.droppedMessages}.`]
      : []),
    'Tokens and rights are as they were at the backup. Revoke again any that you have revoked since.',
  );
}
