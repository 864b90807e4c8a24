import { Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted } from '#operations/paging';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { diagnose } from './diagnose.js';
import { fitDiagnosis } from './fit-diagnosis.js';
import { RUN_REFERENCE, attemptOf } from './run-input.js';

class InstanceInput extends Budgeted {
  @Required(text(), RUN_REFERENCE) instance_uuid!: string;
}

export const curatedGetProcessInstance: Operation<InstanceInput, RunServices> = {
  name: 'curated_get_process_instance',
  description: "A run's status, times, active elements, store and failure reason. get_process_run tells more.",
  kind: 'read',
  collection: 'diagnose',
  input: InstanceInput,
  async handle({ instance_uuid: reference, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    const whole = await diagnose(run, attemptOf(run), services);
    const unshown = { steps: [], parameters: null, context: null, labels: {}, next: [], otherAttempts: undefined };
    const {
      uuid,
      status,
      process,
      entity,
      startedAt,
      finishedAt,
      durationMs,
      activeElements,
      failureReason,
      unknown,
      omitted,
    } = fitDiagnosis({ ...whole, ...unshown }, maxBytes);
    // Only a run that Runlens executes has a store; a reported one has nothing in it.
    return {
      uuid,
      status,
      process,
      entity,
      startedAt,
      finishedAt,
      durationMs,
      activeElements,
      store: {},
      failureReason,
      unknown,
      omitted,
    };
  },
};
