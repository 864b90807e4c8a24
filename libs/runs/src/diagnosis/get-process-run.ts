import type { Operation } from '#operations/operation';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { diagnose, diagnoseAsOf } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import { MomentInput, momentOf } from './moment.js';

export const getProcessRun: Operation<MomentInput, RunServices> = {
  name: 'get_process_run',
  description:
    'What happened in one run: a summary, the failing step with the log lines that show why, what it waits on, and what is not known.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid' },
  input: MomentInput,
  async handle({ run_uuid: reference, attempt, asOf, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    const { past, attempt: own } = await momentOf(run, { attempt, asOf }, services);
    const whole = past ? diagnoseAsOf(past, own, run, caller, services) : diagnose(run, own, caller, services);
    return fitDiagnosis(await whole, maxBytes);
  },
};
