import type { Operation } from '#operations/operation';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { diagnose } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import { RunInput, attemptOf } from './run-input.js';

export const getProcessRun: Operation<RunInput, RunServices> = {
  name: 'get_process_run',
  description:
    'What happened in one run: a summary, the failing step with the log lines that show why, what it waits on, and what is not known.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid' },
  input: RunInput,
  async handle({ run_uuid: reference, attempt, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    return fitDiagnosis(await diagnose(run, attemptOf(run, attempt), caller, services), maxBytes);
  },
};
