import { Redactor } from '#evidence/redactor';
import { Optional, Required, text } from '#operations/fields';
import { jsonBytes } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted } from '#operations/paging';
import type { RunServices } from '../run-services.js';
import { valueAt } from '../state/store-changes.js';
import { findRun } from '../visibility.js';
import { fitStore } from './get-run-store.js';
import { RUN_REFERENCE, attemptOf } from './run-input.js';
import { briefDiagnosis } from './standing.js';

const OMISSION_BYTES = 250;

class InstanceInput extends Budgeted {
  @Required(text(), RUN_REFERENCE) instance_uuid!: string;
  @Optional(text(), 'Give only this part of the store, such as release.id.') store_path?: string;
}

export const curatedGetProcessInstance: Operation<InstanceInput, RunServices> = {
  name: 'curated_get_process_instance',
  description: "A run's status, times, active elements, store and failure reason. get_process_run tells more.",
  kind: 'read',
  collection: 'diagnose',
  input: InstanceInput,
  async handle({ instance_uuid: reference, store_path: path, maxBytes }, caller, services) {
    const run = await findRun(reference, caller, services);
    const all = attemptOf(run).executed?.store ?? {};
    // A value may have been stored before it was known to be a secret.
    const wanted = new Redactor(services.runs.secretsOf(run)).knownIn(
      path ? { [path]: valueAt(all, path) ?? null } : all,
    );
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
    } = await briefDiagnosis(run, maxBytes, caller, services);
    const answer = {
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
    };
    const { store, left } = fitStore(wanted, maxBytes - jsonBytes([answer, omitted]) - OMISSION_BYTES);
    const storeKeys = `${left.length} left out, such as ${left[0]}. Raise maxBytes, or use store_path.`;
    return { ...answer, store, omitted: left.length > 0 ? { ...omitted, storeKeys } : omitted };
  },
};
