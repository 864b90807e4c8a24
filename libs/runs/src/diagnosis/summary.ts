import { shorten } from '#evidence/clean';
import { formatDuration } from '#operations/duration';
import type { RunRow } from '../run-row.js';
import type { RunStatus } from '../statuses.js';
import type { Failure } from '../state/failure.js';
import type { Waiting } from './steps.js';

const VERBS: Record<RunStatus, string> = {
  Created: 'is not known to be running or to have ended',
  Running: 'is running',
  Wait: 'is waiting',
  Paused: 'is paused',
  Completed: 'completed',
  'Partially Completed': 'reached its end with a failure',
  Failed: 'failed',
  Timeout: 'timed out',
  Cancelled: 'was cancelled',
};

const AWAITS: Record<Waiting['kind'], string> = {
  approval: 'awaits an approval',
  decision: 'awaits a decision',
  settlement: 'is in doubt: someone must find out whether its effect took place, and settle it',
  timer: 'awaits a timer',
  retry: 'awaits a retry',
  resume: 'waits to be resumed',
  worker: 'waits for a worker, such as runlens serve',
};

interface Situation {
  row: RunRow;
  failure: Failure | undefined;
  active: string[];
  waits: Waiting[];
  /** For a lost run, its last heartbeat. */
  silentSince: string | null;
  /** What the reporter said of the run's end. */
  endMessage: string | undefined;
}

const name = (text: string): string => `"${shorten(text, 80)}"`;

function detailOf({ failure, active, waits: [wait], silentSince, endMessage }: Situation): string | undefined {
  if (failure?.explained) return shorten(failure.message ?? '', 300);
  if (failure)
    return failure.message && failure.message !== 'Timed out'
      ? `${shorten(failure.message, 200).replace(/\.$/, '')}; the cause is not known.`
      : 'The cause is not known.';
  if (silentSince) return `It is lost: the last heartbeat came at ${silentSince}.`;
  if (wait)
    return `${wait.element ? name(wait.element) : 'It'} ${AWAITS[wait.kind]}${wait.until ? ` until ${wait.until}` : ''}.`;
  if (active.length > 0)
    return `It is at ${name(active[0]!)}${active.length > 1 ? ` and ${active.length - 1} more` : ''}.`;
  return endMessage && shorten(endMessage, 200);
}

export function summaryOf(situation: Situation): string {
  const { row, failure, silentSince } = situation;
  const sentence = [
    shorten(row.process ?? 'The run', 80),
    row.entity && `on ${shorten(row.entity, 80)}`,
    row.attempt > 1 && `(attempt ${row.attempt})`,
    silentSince ? 'has not been heard to finish' : VERBS[situation.waits[0]?.kind === 'worker' ? 'Wait' : row.status],
    failure?.element && `at ${name(failure.element)}`,
    row.durationMs !== null && `after ${formatDuration(row.durationMs)}`,
  ];
  return [`${sentence.filter(Boolean).join(' ')}.`, detailOf(situation)].filter(Boolean).join(' ');
}
