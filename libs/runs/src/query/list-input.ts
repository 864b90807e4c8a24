import { labelValue } from '#catalog/definition-parts';
import { Optional, Required, either, fieldsOf, flag, mapOf, oneOf, oneOrMore, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { matchWord, stringOf } from '#operations/json';
import { Paged } from '#operations/paging';
import { suggest } from '#operations/suggest';
import { BOUND } from '#operations/window';
import type { Bound } from '#operations/window';
import { CONDITIONS, RUN_STATUSES } from '../statuses.js';
import type { Condition, RunStatus } from '../statuses.js';

export const TIME_GROUPS = ['hour', 'day', 'week', 'month'] as const;
const GROUPS = [
  'status',
  'process',
  'initiator',
  'entity',
  'team',
  'source',
  'failure',
  'step',
  ...TIME_GROUPS,
] as const;
export type GroupName = (typeof GROUPS)[number] | `labels.${string}`;

export class Context {
  @Required(oneOf(['me', 'myTeams'])) context!: 'me' | 'myTeams';
}

const names = oneOrMore(text());
const people = oneOrMore(either(text(), Context));
const group: Shape = {
  schema: { type: 'string' },
  expected: `one of ${GROUPS.join(', ')} or labels.NAME`,
  accepts: (value) =>
    typeof value === 'string' && (GROUPS.some((name) => name === value) || /^labels\..{1,500}$/.test(value)),
  normalise: (value) => (typeof value === 'string' && matchWord(GROUPS, value)) || value,
  hint: (value) => suggest(stringOf(value), [...GROUPS, 'labels.NAME']),
};

export class RunFilter extends Paged {
  @Optional(names, 'Takes * as in deploy*.') process?: string[];
  @Optional(names) entity?: string[];
  @Optional(names) resource?: string[];
  @Optional(people, "The entity's present team.") team?: (string | Context)[];
  @Optional(people, 'As team.') initiator?: (string | Context)[];
  @Optional(names, 'Such as github, exec or report.') source?: string[];
  @Optional(mapOf(oneOrMore(labelValue)), 'Such as {"branch":"main"}.') labels?: Record<string, string[]>;
  @Optional(BOUND, 'An ISO date or time, {"last":"24h"}, or a calendar period, which alone means just that period.')
  since?: Bound;
  @Optional(BOUND, 'As since, but excluded. A period means its start.') until?: Bound;
  @Optional(text(64), 'IANA name.', 'UTC') timezone!: string;
  @Optional(oneOf(['started', 'finished']), '', 'started') timeField!: 'started' | 'finished';
}

export class ListBody extends RunFilter {
  @Optional(oneOrMore(oneOf(RUN_STATUSES))) status?: RunStatus[];
  @Optional(names, 'A fingerprint.') failure?: string[];
  @Optional(oneOrMore(oneOf(CONDITIONS))) condition?: Condition[];
  @Optional(flag, 'Match every attempt, so that a rerun hides no failure.', false) anyAttempt!: boolean;
  @Optional(oneOrMore(group, 2), `${GROUPS.join(', ')}, labels.NAME, or a list of two.`) groupBy?: GroupName[];
  @Optional(flag, 'Add the failure rate and p50 and p95 duration.', false) metrics!: boolean;
  @Optional(flag, '', false) countOnly!: boolean;
  @Optional(text(1_000_000), 'The nextCursor of the page before.') cursor?: string;
}

const OPTIONAL_FACTS = ['process', 'initiator', 'entity', 'team', 'source', 'failure', 'step'] as const;
export type OptionalFact = (typeof OPTIONAL_FACTS)[number] | `labels.${string}`;
const optionalFact: Shape = {
  ...group,
  expected: `one of ${OPTIONAL_FACTS.join(', ')} or labels.NAME`,
  accepts: (value) => group.accepts(value) && !['status', ...TIME_GROUPS].includes(value as string),
  hint: (value) => suggest(stringOf(value), [...OPTIONAL_FACTS, 'labels.NAME']),
};

/** These filters are kept apart from the list's own, so that the tool list of `diagnose` stays small. */
export class DrillBody extends ListBody {
  @Optional(names, 'The step that failed, exactly as a group has it.') step?: string[];
  @Optional(names, 'A step that failed and also passed with nothing changed.') flakyStep?: string[];
  @Optional(oneOrMore(optionalFact), 'What the runs have no value for, such as team or labels.NAME.')
  without?: OptionalFact[];
}

/** Declares a field as the lists have it. */
export const AsInLists: PropertyDecorator = (target, name) => {
  const { shape, description, default: fallback } = fieldsOf(DrillBody).get(String(name))!;
  Optional(shape, description, fallback)(target, name);
};
