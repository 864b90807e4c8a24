import { DURATION_FORM, parseDuration } from '#operations/duration';
import { Optional, Required, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { Named } from './definition-parts.js';

/** A store has at most one, so that no forgotten second one can remove more than the first says. */
export const RETENTION_SLUG = 'default';

const HOUR_MS = 3_600_000;

// The floor also catches `6m` written for six months.
const age: Shape = {
  ...text(),
  expected: `${DURATION_FORM}, and at least an hour (m is minutes; six months are 183d)`,
  accepts: (value) => typeof value === 'string' && (parseDuration(value) ?? 0) >= HOUR_MS,
};

export class Retention extends Named {
  @Required(text()) kind!: 'Retention';
  @Optional(oneOf([RETENTION_SLUG]), '', RETENTION_SLUG) slug!: string;
  @Optional(age, 'How long after a run has finished its logs are removed.') logs?: string;
  @Optional(age, 'How long after a run has finished all of it is removed.') runs?: string;
}
