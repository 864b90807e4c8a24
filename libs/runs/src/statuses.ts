/** From best to worst, as are the ended statuses of steps. */
export const ENDED_RUN_STATUSES = ['Completed', 'Cancelled', 'Partially Completed', 'Failed', 'Timeout'] as const;
export const RUN_STATUSES = ['Created', 'Running', 'Wait', 'Paused', ...ENDED_RUN_STATUSES] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];
export type EndedRunStatus = (typeof ENDED_RUN_STATUSES)[number];

/** What `--failed` and failure rates count. */
export const FAILED_RUN_STATUSES: readonly RunStatus[] = ['Failed', 'Timeout', 'Partially Completed'];

export const ENDED_STEP_STATUSES = ['Unknown', 'Skipped', 'Success', 'Cancelled', 'Failed', 'Timeout'] as const;
export type EndedStepStatus = (typeof ENDED_STEP_STATUSES)[number];
export const STEP_STATUSES = [
  'Created',
  'Unapproved',
  'Running',
  'Waiting',
  'Retrying',
  ...ENDED_STEP_STATUSES,
] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];

export const CONDITIONS = ['retrying', 'awaitingApproval', 'lost', 'inDoubt'] as const;
export type Condition = (typeof CONDITIONS)[number];

export function isStepFailure(status: StepStatus | undefined): boolean {
  return status === 'Failed' || status === 'Timeout';
}
