import { isObject, matchWord, nestsBeyond, stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { ENGINE_SOURCE } from '../engine-events.js';
import type { EventBody, LogBody } from '../events.js';
import { ENDED_RUN_STATUSES, ENDED_STEP_STATUSES } from '../statuses.js';

export const MAX_RUN_ATTEMPTS = 1000;
export const NAME_LENGTH = 500;
const MAX_LABELS = 64;
const MAX_DEPTH = 32;
const ISO_TIME = /^(\d{4}-\d\d-(\d\d))[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|[+-]\d\d(?::?\d\d)?)$/i;

/** How nearly every sender writes a time. It needs no taking apart, up to the last day that every month has. */
const USUAL_TIME = /^\d{4}-\d\d-(?:[01]\d|2[0-8])T\d\d:\d\d:\d\d(?:\.\d{1,9})?Z$/;

export type CheckedEvent = (EventBody | LogBody) & { run: string; at: number; id?: string; runAttempt?: number };

/** `read` gives the value to keep, or undefined for a wrong one. class-validator is too slow for bulk events. */
interface Rule {
  expected: string;
  read(value: unknown, sender: string): unknown;
  required?: true;
}

/** Epoch milliseconds of an ISO time that states its offset. */
export function instantOf(value: unknown): number | undefined {
  if (typeof value === 'string' && USUAL_TIME.test(value)) {
    const usual = Date.parse(value);
    return usual >= 0 ? usual : undefined;
  }
  const [, date, day, time, zone] = (typeof value === 'string' && ISO_TIME.exec(value)) || [];
  if (!zone) return undefined;
  const offset = zone.length === 3 ? `${zone}:00` : zone.toUpperCase();
  const at = Date.parse(`${date}T${time}${offset}`);
  // Date.parse rolls 30 February over into March.
  const real = Number(day) < 29 || new Date(`${date}T00:00Z`).getUTCDate() === Number(day);
  return at >= 0 && real ? at : undefined;
}

const required = (rule: Rule): Rule => ({ ...rule, required: true });
const whole = (min: number, max: number): Rule => ({
  expected: `a whole number from ${min} to ${max}`,
  read: (value) => (Number.isInteger(value) && Number(value) >= min && Number(value) <= max ? value : undefined),
});
const word = (values: readonly string[]): Rule => {
  // Folding is slow, and gRPC's enums come in capitals.
  const usual = new Map(values.flatMap((own) => [own, own.toUpperCase()].map((spelling) => [spelling, own])));
  return {
    expected: `one of ${values.join(', ')}`,
    read: (value) => (typeof value === 'string' ? (usual.get(value) ?? matchWord(values, value)) : undefined),
  };
};
const name: Rule = {
  expected: `text of 1 to ${NAME_LENGTH} characters`,
  read(value) {
    if (Number.isSafeInteger(value)) return String(value);
    return typeof value === 'string' && value.length <= NAME_LENGTH && value.trim() ? value : undefined;
  },
};
const anyText: Rule = { expected: 'text', read: (value) => (typeof value === 'string' ? value : undefined) };
const flag: Rule = { expected: 'true or false', read: (value) => (typeof value === 'boolean' ? value : undefined) };
const time: Rule = {
  expected: 'an ISO time since 1970 with its offset, such as 2026-05-24T23:30:00Z',
  read: instantOf,
};
const timeText: Rule = { ...time, read: (value) => instantOf(value) && new Date(instantOf(value)!).toISOString() };
const object: Rule = {
  expected: `an object nested at most ${MAX_DEPTH} deep`,
  read: (value) => (isObject(value) && !nestsBeyond(value, MAX_DEPTH) ? value : undefined),
};
const labels: Rule = {
  expected: `an object of at most ${MAX_LABELS} names and values, each of at most ${NAME_LENGTH} characters`,
  read(value) {
    const entries = isObject(value) ? Object.entries(value).filter(([, item]) => item !== null) : undefined;
    if (!entries || entries.length > MAX_LABELS || entries.some(([, item]) => typeof item === 'object'))
      return undefined;
    const texts = entries.map(([key, item]) => [key, String(item)]);
    return texts.flat().every((text) => text.length <= NAME_LENGTH) ? Object.fromEntries(texts) : undefined;
  },
};
const person: Rule = {
  expected: `${name.expected}, or {"context":"me"}`,
  read: (value, sender) => (isObject(value) && value.context === 'me' ? sender : name.read(value, sender)),
};

const ENVELOPE = { run: required(name), at: required(time), id: name, runAttempt: whole(1, MAX_RUN_ATTEMPTS) };
const DESCRIPTION = {
  process: name,
  processName: name,
  entity: name,
  entityName: name,
  team: name,
  initiator: person,
  source: {
    expected: `${name.expected}, other than ${ENGINE_SOURCE}`,
    read: (value, sender) =>
      stringOf(value).trim().toLowerCase() === ENGINE_SOURCE ? undefined : name.read(value, sender),
  } satisfies Rule,
  url: anyText,
  parameters: object,
  context: object,
  labels,
};
const STEP = {
  step: required(name),
  attempt: whole(1, Number.MAX_SAFE_INTEGER),
  uncounted: flag,
  title: name,
  parent: name,
};
const ENDING = { message: anyText, inferred: flag };
const WAIT = { ...STEP, facts: object };

const RULES: Record<CheckedEvent['type'], Record<string, Rule>> = {
  RunStarted: { ...DESCRIPTION, process: required(name), inferred: flag },
  RunDescribed: DESCRIPTION,
  StepQueued: STEP,
  StepStarted: STEP,
  LogAppended: { ...STEP, text: required(anyText), offset: whole(0, 2 ** 40) },
  StepFinished: {
    ...STEP,
    ...ENDING,
    status: required(word(ENDED_STEP_STATUSES)),
    exitCode: whole(-(2 ** 31), 2 ** 32),
    tolerated: flag,
  },
  RetryScheduled: { ...STEP, attempt: required(STEP.attempt), nextAt: timeText },
  ApprovalRequested: WAIT,
  ApprovalDecided: WAIT,
  TimerSet: WAIT,
  TimerFired: WAIT,
  Heartbeat: {
    step: name,
    ttlSeconds: required({
      expected: 'seconds, above 0 and up to a year',
      read: (value) => (typeof value === 'number' && value > 0 && value <= 31_622_400 ? value : undefined),
    }),
  },
  RunFinished: { ...ENDING, status: required(word(ENDED_RUN_STATUSES)), cause: name, resumable: flag },
};

export const EVENT_TYPES = Object.keys(RULES) as CheckedEvent['type'][];
export const EVENT_FIELDS = new Map(
  EVENT_TYPES.map((type) => [type, new Map(Object.entries<Rule>({ ...ENVELOPE, ...RULES[type] }))]),
);
const NEEDED = new Map(
  [...EVENT_FIELDS].map(([type, rules]) => [type, [...rules].filter(([, rule]) => rule.required)]),
);

/** A reported event in its one spelling, so that equal events have equal content. */
export function checkEvent(raw: unknown, sender: string): CheckedEvent {
  if (!isObject(raw)) throw invalid('An event must be a JSON object.', 'Send an object with run, type and at.');
  const type = typeof raw.type === 'string' ? matchWord(EVENT_TYPES, raw.type) : undefined;
  if (!type) {
    const message = raw.type === undefined ? 'type is required.' : `Unknown type ${quote(raw.type)}.`;
    throw invalid(message, suggest(typeof raw.type === 'string' ? raw.type : '', EVENT_TYPES));
  }
  const rules = EVENT_FIELDS.get(type)!;
  const event: JsonObject = { type };
  const facts: [string, unknown][] = [];
  for (const field in raw) {
    const rule = rules.get(field);
    const value = raw[field];
    if (field === 'type' || (rule && (value === null || value === undefined || (value === '' && field !== 'text'))))
      continue;
    if (rule) event[field] = readField(field, rule, value, sender);
    else if (rules.has('facts')) facts.push([field, value]);
    else throw invalid(`${type} has no field ${quote(field)}.`, suggest(field, rules.keys()));
  }
  if (facts.length > 0)
    event.facts = readField('facts', object, { ...(event.facts as object), ...Object.fromEntries(facts) }, sender);
  for (const [field, rule] of NEEDED.get(type)!) {
    if (event[field] === undefined) throw invalid(`${type} needs ${field}.`, `Set ${field} to ${rule.expected}.`);
  }
  if (event.attempt === 1) delete event.attempt;
  if (event.runAttempt === 1) delete event.runAttempt;
  return event as unknown as CheckedEvent;
}

function readField(field: string, rule: Rule, value: unknown, sender: string): unknown {
  const read = rule.read(value, sender);
  if (read !== undefined) return read;
  const got =
    typeof value === 'object' || (typeof value === 'string' && value.length > 40) ? '' : `, not ${quote(value)}`;
  throw invalid(`${field} must be ${rule.expected}${got}.`, `Mend ${field}.`);
}
