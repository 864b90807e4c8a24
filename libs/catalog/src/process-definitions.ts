import {
  Optional,
  Required,
  anyJson,
  flag,
  integer,
  jsonObject,
  listOf,
  mapOf,
  nested,
  oneOf,
  text,
} from '#operations/fields';
import type { Shape } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import { Named, VALUE_TYPES, slug, duration } from './definition-parts.js';
import type { Typed, ValueType } from './definition-parts.js';

export const MAX_ITERATIONS = 10_000;
const MAX_ELEMENTS = 1000;

export const ELEMENT_TYPES = [
  'task',
  'exclusive',
  'parallel',
  'loop',
  'template',
  'timer',
  'decision',
  'error',
  'end',
] as const;
export type ElementType = (typeof ELEMENT_TYPES)[number];
export const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'] as const;
export const ROLES = ['planner', 'implementer', 'reviewer'] as const;
export type Role = (typeof ROLES)[number];
const ACTION_TYPES = ['http', 'command', 'agent', 'plan', 'noop'] as const;
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

const scalarText = (maxLength: number): Shape => ({
  ...text(maxLength),
  schema: { anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }] },
  normalise: (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  literal: true,
});
export const template = scalarText(65_536);
const word = scalarText(200);
const matching = (pattern: RegExp, expected: string): Shape => ({
  ...text(),
  expected,
  accepts: (value) => typeof value === 'string' && pattern.test(value),
});
const id = matching(/^[\w-]{1,100}$/, 'an id of letters, digits, - and _');
/** An element's own `next` is a list, so a list of one is an easy slip. */
const oneId: Shape = {
  ...id,
  normalise: (value) => id.normalise?.(Array.isArray(value) && value.length === 1 ? value[0] : value),
  hint: (value) =>
    Array.isArray(value) ? 'A case takes one id, not a list. To start several, lead to a parallel element.' : undefined,
};
const storePath = matching(/^[\w-]{1,100}(?:\.[\w-]{1,100}){0,15}$/, 'a path in the store, such as release.id');
const isTemplate = (value: unknown): boolean => typeof value === 'string' && /\{[{%]/.test(value);
const data: Shape = { ...anyJson, schema: {}, literal: true };

export class Parameter implements Typed {
  @Required(oneOf([...VALUE_TYPES, 'entity', 'secret'])) type!: ValueType;
  @Optional(text(4000)) description?: string;
  @Optional(listOf(word), 'For an enum.') values?: string[];
  @Optional(flag) required?: boolean;
  @Optional(data) default?: unknown;
  @Optional(flag, 'It always has its default.') readOnly?: boolean;
  @Optional(text(), 'For an entity: the resource it must be of.') resource?: string;
}

export class StoreRule {
  @Optional(oneOf(['set', 'append', 'merge', 'delete']), '', 'set') op!: 'set' | 'append' | 'merge' | 'delete';
  @Required(storePath) path!: string;
  @Optional(data) value?: unknown;
  @Optional(template, 'A condition.') when?: string;
  @Optional(flag, 'The value is stored encrypted and shown masked.') secret?: boolean;
}

/** Who may decide. With neither users nor teams, anyone who may control the run. */
export class Deciders {
  @Optional(listOf(text())) users?: string[];
  @Optional(listOf(text())) teams?: string[];
}

export class Approval extends Deciders {
  @Optional(integer(1, 100), 'How many people must approve.', 1) required!: number;
  @Optional(flag) allowInitiator?: boolean;
  @Optional(duration) timeout?: string;
}

class Probe {
  @Required(template) url!: string;
  @Optional(mapOf(template)) headers?: Record<string, string>;
}

class HttpRequest extends Probe {
  @Optional(oneOf(METHODS), '', 'GET') method!: (typeof METHODS)[number];
  @Optional(data, 'Sent as JSON.') body?: unknown;
  @Optional(mapOf(template), 'Sent URL-encoded.') form?: Record<string, string>;
}

export class Credential {
  @Required(slug, 'As given to runlens secret set.') secret!: string;
  @Optional(flag, "Only the initiator's own will do, not a shared one.") personal?: boolean;
  @Optional(id, 'For http. By default Authorization, with the prefix "Bearer ".') header?: string;
  @Optional(text()) prefix?: string;
  @Optional(id, 'For a command: the variable.') env?: string;
}

export class Retry {
  @Required(integer(0, 1000)) retries!: number;
  @Optional(duration, 'Doubles with each retry.', '1s') baseDelay!: string;
  @Optional(duration, '', '1h') maxDelay!: string;
}

class EntityUpdate {
  @Optional(template) status?: string;
  @Optional(jsonObject) properties?: JsonObject;
}

export class Action extends Named {
  @Required(text()) kind!: 'Action';
  @Required(slug) slug!: string;
  @Required(oneOf(ACTION_TYPES)) type!: (typeof ACTION_TYPES)[number];
  @Optional(mapOf(nested(Parameter)), 'Templates read them as action.NAME.') parameters?: Record<string, Parameter>;
  @Optional(nested(HttpRequest)) request?: HttpRequest;
  @Optional(nested(Probe), 'A GET that tells whether the effect took place: 2xx for yes, 404 for no.') probe?: Probe;
  @Optional(listOf(template), 'The program and its arguments. No shell reads them.') command?: string[];
  @Optional(mapOf(template)) env?: Record<string, string>;
  @Optional(text(4096)) cwd?: string;
  @Optional(oneOf(ROLES), "It decides which part of the process's agentContext the agent is given.") role?: Role;
  @Optional(template, 'What the agent is to do.') prompt?: string;
  @Optional(jsonObject, "The JSON Schema of the agent's result.") result?: JsonObject;
  @Optional(listOf(text()), 'Those that a start may choose. The first is the default.') providers?: string[];
  @Optional(listOf(text()), 'Whose tools the agent may call.') collections?: string[];
  @Optional(listOf(text(), 50), 'Each NAME, NAME@LABEL or NAME@VERSION.') skills?: string[];
  @Optional(flag, "It goes on with the run's latest conversation in the same role.") continues?: boolean;
  @Optional(oneOf(['check', 'record']), "Whether the run's entity is a complete plan, or what it now rests on.")
  plan?: 'check' | 'record';
  @Optional(listOf(nested(Credential))) credentials?: Credential[];
  @Optional(nested(Retry)) retry?: Retry;
  @Optional(duration) timeout?: string;
  @Optional(flag, 'Safe to send again under the same Idempotency-Key.') idempotent?: boolean;
  @Optional(integer(1, 16_777_216)) maxResponseBytes?: number;
  @Optional(listOf(text()), 'What it changes. Parallel branches may not share one.') mutates?: string[];
  @Optional(listOf(word), 'The statuses that the entity may have.') entityStatus?: string[];
  @Optional(nested(EntityUpdate), 'Made once it has succeeded.') updateEntity?: EntityUpdate;
  @Optional(nested(Approval)) approval?: Approval;
}

class Case {
  @Optional(template, 'A condition.') when?: string;
  @Optional(listOf(oneOf(['Success', 'Failed', 'Timeout', 'Skipped'])), "The previous step's status.")
  status?: string[];
  @Required(oneId) next!: string;
}

export class Schedule {
  @Required(matching(/^(?:[01]?\d|2[0-3]):[0-5]\d$/, 'a time of day, such as "09:30"')) at!: string;
  @Optional(text(), '', 'UTC') timezone!: string;
  @Optional(listOf(oneOf(WEEKDAYS))) weekday?: (typeof WEEKDAYS)[number][];
  @Optional(integer(1, 31), 'A shorter month uses its last day.') dayOfMonth?: number;
  @Optional(integer(1, 366), "Counted from the day of the run's start.") everyDays?: number;
}

class Repair {
  @Required(storePath, "Where each round's review stores its list of findings.") findings!: string;
  @Required(storePath, 'Where the loop stores its reason, round and open findings.') to!: string;
}

const iterations = integer(0, MAX_ITERATIONS);

export class Element extends Named {
  @Required(id) id!: string;
  @Required(oneOf(ELEMENT_TYPES)) type!: ElementType;
  @Optional(listOf(id, MAX_ELEMENTS), 'Several start in parallel. For an exclusive gateway: where no case fits.')
  next?: string[];
  @Optional(text()) action?: string;
  @Optional(jsonObject, "Values for the action's parameters.") with?: JsonObject;
  @Optional(listOf(nested(StoreRule))) store?: StoreRule[];
  @Optional(nested(Approval)) approval?: Approval;
  @Optional(listOf(text())) mutates?: string[];
  @Optional(flag) tolerateFailure?: boolean;
  @Optional(flag) skippable?: boolean;
  @Optional(listOf(nested(Case))) cases?: Case[];
  @Optional(oneOf(['all', 'any'])) join?: 'all' | 'any';
  @Optional(oneOf(['success', 'ending'])) on?: 'success' | 'ending';
  @Optional(id, "The first element of a loop's body.") body?: string;
  @Optional({
    schema: { anyOf: [iterations.schema, { type: 'string' }] },
    expected: `${iterations.expected}, or a template`,
    normalise: iterations.normalise,
    accepts: (value) => iterations.accepts(value) || isTemplate(value),
  })
  count?: number | string;
  @Optional({
    ...data,
    schema: { anyOf: [{ type: 'array' }, { type: 'string' }] },
    expected: `a list of at most ${MAX_ITERATIONS} items, or a template that gives one`,
    accepts: (value) =>
      Array.isArray(value) ? value.length <= MAX_ITERATIONS && data.accepts(value) : isTemplate(value),
  })
  over?: unknown;
  @Optional(nested(Repair), 'Repeats the body until its review finds nothing, for three rounds at most.')
  repair?: Repair;
  @Optional(data) template?: unknown;
  @Optional(storePath, 'Where the result or answer is stored.') to?: string;
  @Optional({
    ...duration,
    expected: `${duration.expected}, or a template`,
    accepts: (value) => duration.accepts(value) || isTemplate(value),
  })
  delay?: string;
  @Optional({
    ...nested(Schedule),
    expected: 'an object with at, timezone, and one of weekday, dayOfMonth and everyDays',
    hint: () => "Cron is not read. For 02:00 each day, write {at: '02:00', everyDays: 1}.",
  })
  schedule?: Schedule;
  @Optional(template) question?: string;
  @Optional(listOf(word, 100)) answers?: string[];
  @Optional(nested(Deciders)) deciders?: Deciders;
  @Optional(template) message?: string;
}

/** Where a text comes from: exactly one of `document`, `file` and `store`. */
export class ContextSource {
  @Optional(template, 'An entity.') document?: string;
  @Optional(text(200), 'Of the document. Default: text.') property?: string;
  @Optional(template, 'A path within the folder that the agent works in.') file?: string;
  @Optional(storePath) store?: string;
  @Optional(text(200), 'The Markdown heading whose part is given.') section?: string;
}

export class ContextItem extends ContextSource {
  @Required(id) name!: string;
  @Optional(flag, '', true) required!: boolean;
  @Optional(flag, 'The document is a plan, and all that it rests on is given in its place.') basis?: boolean;
}

const contextItems = listOf(nested(ContextItem), 100);

class AgentContext {
  @Optional(contextItems) planner?: ContextItem[];
  @Optional(contextItems) implementer?: ContextItem[];
  @Optional(contextItems) reviewer?: ContextItem[];
}

export class Process extends Named {
  @Required(text()) kind!: 'Process';
  @Required(slug) slug!: string;
  @Optional(listOf(text()), 'Whose entities it runs on.') resources?: string[];
  @Optional(mapOf(nested(Parameter)), 'Templates read them as process.NAME.') parameters?: Record<string, Parameter>;
  @Optional(
    listOf(nested(Element), MAX_ELEMENTS),
    'The first is the start. Without any, another system runs the process.',
  )
  elements?: Element[];
  @Optional(duration) timeout?: string;
  @Optional(nested(AgentContext), 'What the agents in each role are given.') agentContext?: AgentContext;
  @Optional(flag, 'Whether context.template must be a service template.') serviceTemplate?: boolean;
  @Optional(integer(1, 10_000), 'How many of its runs may be unfinished at once.') concurrency?: number;
  @Optional(listOf(word), 'The statuses that the entity may have at the start.') entityStatus?: string[];
}
