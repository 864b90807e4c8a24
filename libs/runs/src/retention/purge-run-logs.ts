import { StillInUse } from '#event-log/event-log';
import { isAdmin } from '#operations/caller';
import { Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Refusal } from '#operations/refusal';
import { RUN_REFERENCE } from '../diagnosis/run-input.js';
import type { RunServices } from '../run-services.js';
import type { RunState } from '../state/run-state.js';
import { findRunOrExpired } from '../visibility.js';
import { purgeOf } from './evolve-removed.js';
import { isExecuting } from './mark-run.js';
import type { Remover } from './remover.js';

const SHARED_HINTS = [
  "The bytes may stay on the event log's server: in PostgreSQL's free space, WAL and replicas, or in EventStoreDB until its operator scavenges it.",
  'Each other node clears its own view file within seconds, or at its next start.',
];

class PurgeInput {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
}

export interface PurgeAnswer {
  uuid: string;
  /** How many logs the run has had, one for each try of a step. */
  logs: number;
  hints: string[];
}

function unfinished({ uuid }: RunState): Refusal {
  const hint = 'Wait for its end or stop it with control_process_run, and purge it then.';
  return new Refusal(409, 'RUN_ACTIVE', `Runlens is still executing the run ${uuid}.`, hint);
}

export const purgeRunLogs: Operation<PurgeInput, RunServices & { remover: Remover }> = {
  name: 'purge_run_logs',
  description:
    "Remove one run's logs for good, with its steps' messages and all else that may repeat them, for a secret that slipped through. The run and its statuses stay.",
  kind: 'write',
  idempotent: true,
  destructive: true,
  collection: 'admin',
  permission: 'manage:definitions',
  route: { method: 'DELETE', path: '/process-runs/:run_uuid/log' },
  input: PurgeInput,
  async handle({ run_uuid: reference }, caller, services): Promise<PurgeAnswer> {
    if (!isAdmin(caller.rights)) throw new Refusal(403, 'FORBIDDEN', 'Purging is for admins alone.', 'Ask an admin.');
    // What retention has deleted may still lie in the files' free space, so an expired run can be purged too.
    const { uuid } = findRunOrExpired(reference, caller, services);
    const run = await services.runs.load(uuid);
    if (isExecuting(run)) throw unfinished(run);
    const { latestAttempt } = run;
    await services.remover.remove({ what: 'purge', by: caller.user, runs: [uuid] }).catch((error: unknown) => {
      if (!(error instanceof StillInUse)) throw error;
      const message =
        'The logs are gone from every answer, but their bytes stay in the files while something else reads those.';
      throw new Refusal(409, 'STORE_BUSY', message, 'Purge the run again once the backup or other reader has ended.');
    });
    const after = await services.runs.load(uuid);
    // A retry may have begun since the check.
    if (after.attempts.size > 0 && latestAttempt > 0 && !purgeOf(after, latestAttempt)) throw unfinished(after);
    return {
      uuid,
      logs: after.removed?.logs.size ?? 0,
      hints: [
        'Backups, exports and the system that ran it keep their copies. Replace the secret all the same.',
        ...(services.isShared ? SHARED_HINTS : []),
      ],
    };
  },
};
