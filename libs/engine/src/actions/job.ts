import type { Action, Credential } from '#catalog/process-definitions';
import { nestsBeyond } from '#operations/json';
import type { Effect } from '#runs/engine-events';
import type { Outcome } from '../decide/tasks.js';
import type { StepLogger } from './step-logger.js';

export const DEFAULT_RESPONSE_BYTES = 1024 * 1024;
const MAX_DEPTH = 200;

/** Why an effect under way was cut off. `lease` is where another worker has taken the step over, or soon may. */
export type CutOff = 'timeout' | 'stop' | 'shutdown' | 'lease';

const WHY = {
  stop: 'It was cut off because the run is ending.',
  shutdown: 'Runlens stopped while it was under way.',
  lease: 'The lease of its worker lapsed while it was under way.',
};

export type Interruption = keyof typeof WHY;

/** The outcome of an effect that Runlens itself cut off, or lost sight of. */
export function interrupted(reason: Interruption): Outcome & { kind: 'unknown' } {
  return { kind: 'unknown', status: 'Failed', message: WHY[reason], blameless: true };
}

/** One sending of an effect. */
export interface Job {
  action: Action;
  effect: Effect;
  idempotencyKey: string;
  credentials: (Credential & { value: string })[];
  /** Its reason is a CutOff. */
  signal: AbortSignal;
  /** Comes at the last moment before the effect leaves, and aborts the signal if it must not. */
  beforeSend(this: void): void;
  timeout: string;
  /** Where a command or an agent works, if the run has a workspace. */
  workspace?: string;
  /** Whether the response holds a secret, and so must stay out of the log. */
  secretResponse: boolean;
  log: StepLogger;
}

/** The outcome of an effect that was cut off after it may have begun. */
export function cutOffOutcome({ signal, timeout }: Job): Outcome & { kind: 'unknown' } {
  const reason = signal.reason as CutOff;
  if (reason === 'timeout') return { kind: 'unknown', status: 'Timeout', message: `It timed out after ${timeout}.` };
  return interrupted(reason);
}

/** Undefined for what is not JSON, or nests too deeply to be walked. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return nestsBeyond(value, MAX_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}
