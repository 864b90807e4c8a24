import { LogDamaged, isCorrupt, isDiskFull } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';

export const RESTORE_HINT =
  'Runlens leaves it as it is. Keep a copy of the folder, and restore a backup into an empty one: runlens --data NEW restore BACKUP';

/** The refusal for an error that comes of the disk and not of Runlens. */
export function storageRefusal(error: unknown): Refusal | undefined {
  if (isDiskFull(error)) {
    return new Refusal(
      507,
      'DISK_FULL',
      'Runlens cannot write: the disk is full, or a quota or a limit on file size is reached.',
      'Make room, and send the call again. Nothing that was acknowledged is lost, and no restart is needed.',
      { retryAfterSeconds: 30 },
    );
  }
  if (error instanceof LogDamaged) return new Refusal(500, 'LOG_DAMAGED', error.message, RESTORE_HINT);
  if (!isCorrupt(error)) return undefined;
  const message = 'The view file is damaged, and is being rebuilt from the log.';
  return new Refusal(503, 'VIEWS_DAMAGED', message, 'Send the call again.', { retryAfterSeconds: 5 });
}

export function rethrowPlainly(error: unknown): never {
  throw storageRefusal(error) ?? error;
}
