import { isoTime } from '#operations/duration';
import { Optional, text } from '#operations/fields';
import { invalid } from '#operations/refusal';
import type { RunServices } from '../run-services.js';
import type { Attempt, RunState } from '../state/run-state.js';
import { pastOf } from './as-of.js';
import type { Past } from './as-of.js';
import { RunInput, attemptOf } from './run-input.js';

export const AS_OF = 'An ISO time or event number: how it stood then.';

export class MomentInput extends RunInput {
  @Optional(text(50), AS_OF) asOf?: string;
}

/** One attempt, as it stands or as it stood. */
export interface Moment {
  run: RunState;
  attempt: Attempt;
  past?: Past;
}

export async function momentOf(
  run: RunState,
  { attempt, asOf }: Pick<MomentInput, 'attempt' | 'asOf'>,
  services: RunServices,
): Promise<Moment> {
  if (asOf === undefined) return { run, attempt: attemptOf(run, attempt) };
  const past = await pastOf(run, asOf, services);
  if (!past.run.attempts.has(attempt ?? past.run.latestAttempt)) {
    const { firstAt } = attemptOf(run, attempt ?? Math.min(...run.attempts.keys()));
    throw invalid(
      `It had not begun by ${past.byTime ? isoTime(past.time) : `event ${asOf}`}.`,
      `Its first event is at ${isoTime(firstAt)}.`,
    );
  }
  return { run: past.run, attempt: attemptOf(past.run, attempt), past };
}
