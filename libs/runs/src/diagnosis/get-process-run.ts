import { isoTime } from '#operations/duration';
import { Optional, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { invalid } from '#operations/refusal';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { pastOf } from './as-of.js';
import { diagnose, diagnoseAsOf } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import { RunInput, attemptOf } from './run-input.js';

class GetRunInput extends RunInput {
  @Optional(text(50), 'An ISO time or event number: how it stood then.') asOf?: string;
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

    const past = await pastOf(run, asOf, services);
    if (!past.run.attempts.has(attempt ?? past.run.latestAttempt)) {
      const { firstAt } = attemptOf(run, attempt ?? Math.min(...run.attempts.keys()));
      throw invalid(
        `It had not begun by ${past.byTime ? isoTime(past.time) : `event ${asOf}`}.`,
        `Its first event is at ${isoTime(firstAt)}.`,
      );
    }
    return fitDiagnosis(await diagnoseAsOf(past, attemptOf(past.run, attempt), run, caller, services), maxBytes);
  },
};
