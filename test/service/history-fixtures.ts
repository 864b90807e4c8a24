import { iso } from './fixtures.js';

export const BROKEN = 'ERROR: relation "users" does not exist';
const ORIGIN = Date.parse('2026-05-25T00:00:00Z');

/** So many minutes into 25 May, the day of the test's clock. */
export const minute = (minutes: number) => iso(ORIGIN + minutes * 60_000);

export interface Outcome extends Record<string, unknown> {
  /** The failure's message. With neither this nor `status`, the attempt passes. */
  error?: string;
  status?: string;
  log?: string;
  step?: string;
  runAttempt?: number;
}

/** An attempt of `deploy` on `ledger` with one step, which takes half a minute. Other fields go to its start. */
export function ran(run: string, minutes: number, outcome: Outcome = {}) {
  const { error, status = error ? 'Failed' : 'Completed', log, step = 'build', runAttempt, ...start } = outcome;
  const [begin, end] = [minutes, minutes + 0.5].map((own) => ({ run, runAttempt, at: minute(own) }));
  const stepStatus = { Completed: 'Success', 'Partially Completed': 'Failed' }[status] ?? status;
  return [
    { ...begin, type: 'RunStarted', process: 'deploy', entity: 'ledger', ...start },
    { ...begin, type: 'StepStarted', step },
    ...(log === undefined ? [] : [{ ...begin, type: 'LogAppended', step, text: log, offset: 0 }]),
    { ...end, type: 'StepFinished', step, status: stepStatus, message: error },
    { ...end, type: 'RunFinished', status },
  ];
}

export const failed = (run: string, minutes: number, outcome: Outcome = {}) =>
  ran(run, minutes, { error: BROKEN, ...outcome });

export const commit = (sha: string, branch?: string) => ({ labels: { commit: sha, ...(branch && { branch }) } });
