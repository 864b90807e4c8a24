import { isoTime } from '#operations/duration';
import { Refusal } from '#operations/refusal';
import type { RunState } from '../state/run-state.js';
import type { LogsRemoved } from './markers.js';

export const EARLIER_RUNS_EXPIRED = 'Older runs have expired under the retention setting, and do not count here.';

export function fateOf({ reason, at }: LogsRemoved): string {
  return reason === 'purged'
    ? `was purged by an admin at ${isoTime(at)}`
    : `expired at ${isoTime(at)}, under the retention setting`;
}

/** What became of the log, if it is gone. */
export function removedLogNotice({ removed }: RunState, stream: string | undefined): string | undefined {
  const marker = removed?.logs.get(stream ?? '');
  return marker && `The log ${fateOf(marker)}.`;
}

export function expiredRefusal(uuid: string, at: number): Refusal {
  const message = `The run ${uuid} expired at ${isoTime(at)}, under the retention setting.`;
  return new Refusal(410, 'EXPIRED', message, 'Only a backup or an export from before then still has it.');
}

export function expiredWindowHint(last: number): string {
  return `Runs from up to ${isoTime(last)} have expired under the retention setting, so counts and rows for that time may be incomplete.`;
}
