import { Refusal } from '#operations/refusal';
import { ENDED_RUN_STATUSES } from '../statuses.js';
import type { RunStatus } from '../statuses.js';

const GOING = ['Created', 'Running', 'Wait'] as const;

/** The statuses from which each control is allowed. `settle` also needs a step in doubt. */
export const TRANSITIONS = {
  pause: GOING,
  resume: ['Paused'],
  stop: [...GOING, 'Paused'],
  settle: [...GOING, 'Paused'],
  retry: ['Failed', 'Timeout', 'Cancelled'],
  restart: ENDED_RUN_STATUSES,
} satisfies Record<string, readonly RunStatus[]>;

export type Control = keyof typeof TRANSITIONS;
export const CONTROLS = Object.keys(TRANSITIONS) as Control[];

export interface ControlState {
  status: RunStatus;
  inDoubt: boolean;
}

export function allowedControls({ status, inDoubt }: ControlState): Control[] {
  return CONTROLS.filter(
    (control) => (TRANSITIONS[control] as readonly RunStatus[]).includes(status) && (control !== 'settle' || inDoubt),
  );
}

export function checkTransition(control: Control, state: ControlState): void {
  const allowed = allowedControls(state);
  if (allowed.includes(control)) return;
  // The engine does not tell Created, Running and Wait apart as answers do, and the table does not at all.
  const standing = allowed.includes('pause') ? 'the run is under way' : `the run's status is ${state.status}`;
  const why = control === 'settle' ? 'no step is in doubt' : standing;
  throw new Refusal(409, 'ILLEGAL_TRANSITION', `Cannot ${control}: ${why}.`, `Allowed now: ${allowed.join(', ')}.`);
}
