import { RevisionConflict } from '#event-log/event-log';
import { isLogAddress } from '#event-log/log-address';
import { BeyondEnd, LogDamaged, LogUnavailable, isCorrupt, isDiskFull } from '#event-log/storage-errors';
import { Refusal } from '#operations/refusal';

const INTO_FOLDER =
  'Keep a copy of the folder, and restore a backup into an empty one: runlens --data NEW restore BACKUP';
const INTO_LOG =
  'Stop every node, set RUNLENS_EVENT_LOG to an empty database, schema or namespace, and run: runlens restore BACKUP';
const PUT_BACK =
  'If it was put back on purpose, or a failover lost commits: stop every node, run "runlens restore --in-place" once ' +
  'with the settings of any of them, and start them again. That pauses the unfinished runs, whose later steps may ' +
  'have been sent already. Deleting views.db would send them again.';

/** For where it is not known what kind of log it is. */
export const RESTORE_HINT = `Runlens leaves it as it is. ${INTO_FOLDER}\nIn a cluster: ${INTO_LOG}`;

export const UNHEALTHY = new Refusal(
  503,
  'UNHEALTHY',
  'The views have stopped following the log.',
  'Run runlens rebuild on its folder, or restart the server. Its log has the cause.',
);

function hintFor(damage: LogDamaged): string {
  if (!isLogAddress(damage.where)) return `Runlens leaves it as it is. ${INTO_FOLDER}`;
  const remedy = damage instanceof BeyondEnd ? PUT_BACK : `If it does, it needs a backup. ${INTO_LOG}`;
  return `Check that RUNLENS_EVENT_LOG names the right log. ${remedy}`;
}

/** The refusal for an error that comes of the storage and not of Runlens. */
export function storageRefusal(error: unknown): Refusal | undefined {
  // Callers who are not known yet get this too, so it does not say where the log is.
  if (error instanceof LogUnavailable) {
    const hint =
      'Send the call again. If it was a write, that may have been stored: give a start an idempotencyKey, so that it cannot run twice.';
    return new Refusal(503, 'LOG_UNAVAILABLE', 'Runlens cannot reach its event log.', hint, { retryAfterSeconds: 1 });
  }
  if (error instanceof RevisionConflict)
    return new Refusal(503, 'CONTENDED', 'Other nodes kept writing to the same record.', 'Send the call again.', {
      retryAfterSeconds: 1,
    });
  if (isDiskFull(error)) {
    return new Refusal(
      507,
      'DISK_FULL',
      'Runlens cannot write: the disk is full, or a quota or a limit on file size is reached.',
      'Make room, and send the call again. Nothing that was acknowledged is lost, and no restart is needed.',
      { retryAfterSeconds: 30 },
    );
  }
  if (error instanceof LogDamaged) return new Refusal(500, 'LOG_DAMAGED', error.message, hintFor(error));
  if (!isCorrupt(error)) return undefined;
  const message = 'The view file is damaged, and is being rebuilt from the log.';
  return new Refusal(503, 'VIEWS_DAMAGED', message, 'Send the call again.', { retryAfterSeconds: 5 });
}

/** What a caller is told of any error. */
export function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return storageRefusal(error) ?? new Refusal(500, 'INTERNAL', 'Runlens failed.', 'Its log has the cause.');
}

export function rethrowPlainly(error: unknown): never {
  if (error instanceof LogUnavailable)
    throw new Refusal(
      503,
      'LOG_UNAVAILABLE',
      error.message,
      "Check RUNLENS_EVENT_LOG: its address, password and certificate, its user's rights, and that its server is running.",
    );
  throw storageRefusal(error) ?? error;
}
