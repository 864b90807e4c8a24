import { isoTime } from '#operations/duration';
import { Optional, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { invalid } from '#operations/refusal';
import { instantOf, zoneNamed } from '#operations/window';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { diagnose, diagnoseAsOf } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import { RunInput, attemptOf } from './run-input.js';

class GetRunInput extends RunInput {
  @Optional(text(50), 'An ISO time: how the run stood then.') asOf?: string;
}

export const getProcessRun: Operation<GetRunInput, RunServices> = {
  name: 'get_process_run',
  description:
    'What happened in one run: a summary, the failing step with the log lines that show why, what it waits on, and what is not known.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid' },
  input: GetRunInput,
  async handle({ run_uuid: reference, attempt, asOf, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    if (asOf === undefined)
      return fitDiagnosis(await diagnose(run, attemptOf(run, attempt), caller, services), maxBytes);

    const time = instantOf('asOf', asOf, zoneNamed('UTC'), 'Use a time such as 2026-05-25T09:30:00Z.');
    if (time > services.now())
      throw invalid(`asOf ${isoTime(time)} is in the future.`, 'Leave it out for the present.');
    const past = await services.runs.asOf(run, time);
    const { firstAt } = attemptOf(run, attempt ?? Math.min(...run.attempts.keys()));
    if (!past.attempts.has(attempt ?? past.latestAttempt))
      throw invalid(`It had not begun by ${isoTime(time)}.`, `Its first event is at ${isoTime(firstAt)}.`);
    return fitDiagnosis(await diagnoseAsOf(past, attemptOf(past, attempt), time, caller, services), maxBytes);
  },
};
