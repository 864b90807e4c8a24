import { Optional, Required, integer, text } from '#operations/fields';
import { Budgeted } from '#operations/paging';
import { notFound } from '#operations/refusal';
import type { Attempt, RunState } from '../state/run-state.js';

export const RUN_REFERENCE = "Or its start, or the reporter's key.";

export class RunInput extends Budgeted {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Optional(integer(1), 'By default the latest.') attempt?: number;
}

export function attemptOf(run: RunState, number: number = run.latestAttempt): Attempt {
  const attempt = run.attempts.get(number);
  if (attempt) return attempt;
  const known = [...run.attempts.keys()].toSorted((a, b) => a - b).slice(-20);
  throw notFound('Attempt', String(number), `The recorded attempts are: ${known.join(', ')}.`);
}
