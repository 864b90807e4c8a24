import { Optional, nested } from '#operations/fields';
import type { Operation } from '#operations/operation';
import type { RunServices } from '../run-services.js';
import { DrillBody } from './list-input.js';
import { listRuns } from './list-process-runs.js';

class DrillInput {
  @Optional(nested(DrillBody), '', {}) body!: DrillBody;
}

export const drillProcessRuns: Operation<DrillInput, RunServices> = {
  name: 'drill_process_runs',
  description:
    'list_process_runs with three more filters, which lead to the runs behind a group by step, a group under null, or a flaky step of get_failure_report.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/process-runs/drill' },
  input: DrillInput,
  handle: ({ body }, caller, services) => listRuns(body, caller, services),
};
