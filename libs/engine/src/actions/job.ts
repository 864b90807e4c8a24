import type { Action, Credential } from '#catalog/process-definitions';
import { nestsBeyond } from '#operations/json';
import type { Effect } from '#runs/engine-events';
import type { Outcome } from '../decide/tasks.js';
import type { StepLogger } from './step-logger.js';

export const DEFAULT_RESPONSE_BYTES = 1024 * 1024;
const MAX_DEPTH = 200;

/** Why an effect under way was cut off. */
export type CutOff = 'timeout' | 'stop' | 'shutdown';

/** One sending of an effect. */
export interface Job {
  action: Action;
  effect: Effect;
  idempotencyKey: string;
  credentials: (Credential & { value: string })[];
  /** Its reason is a CutOff. */
  signal: AbortSignal;
  timeout: string;
  /** Whether the response holds a secret, and so must stay out of the log. */
  secretResponse: boolean;
  log: StepLogger;
}

/** The outcome of an effect that was cut off after it may have begun. */
export function cutOffOutcome({ signal, timeout }: Job): Outcome & { kind: 'unknown' } {
  const reason = signal.reason as CutOff;
  if (reason === 'timeout') return { kind: 'unknown', status: 'Timeout', message: `It timed out after ${timeout}.` };
  const message =
    reason === 'stop' ? 'It was cut off because the run is ending.' : 'Runlens stopped while it was under way.';
  return { kind: 'unknown', status: 'Failed', message, blameless: true };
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
