import { isObject, nestsBeyond } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, quote } from '#operations/refusal';
import { ENGINE_SOURCE } from '#runs/engine-events';
import type { RunEvent } from '#runs/events';
import { checkEvent } from '#runs/report/check-event';
import { ENDED_RUN_STATUSES } from '#runs/statuses';

const MAX_DEPTH = 80;

/** An event as its run stored it, with its entity's key for a UUID, and its number in the run. */
export type RecordedEvent = RunEvent & { number: number };

type Test = (value: unknown) => boolean;
const text: Test = (value) => typeof value === 'string';
const count: Test = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const flag: Test = (value) => typeof value === 'boolean';
const maybe =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);
const list =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
const having =
  (tests: Record<string, Test>): Test =>
  (value) =>
    isObject(value) && Object.entries(tests).every(([name, test]) => test(value[name]));

const [object, texts] = [maybe(isObject), maybe(list(text))];
const change: Test = (value) =>
  having({ op: (op) => /^(?:set|append|merge|delete)$/.test(text(op) ? (op as string) : ''), path: text })(value) &&
  /^[^.]+(?:\.[^.]+){0,15}$/.test((value as JsonObject).path as string);
const STORE = { store: maybe(list(change)), storeBytes: maybe(count) };
const SAID = { facts: having({ by: text }) };
const DECIDED = { facts: having({ by: text, decision: text }) };

/** By type: the reported type whose fields it has, and what only the engine adds to those. */
const ADDED: Record<string, [like: string, fields: Record<string, Test>]> = {
  RunStarted: [
    'RunStarted',
    {
      plan: maybe(text),
      entityValues: object,
      actions: object,
      providers: object,
      skipped: texts,
      redo: texts,
      comment: maybe(text),
    },
  ],
  RunFinished: ['RunFinished', { redo: texts }],
  RunPaused: ['RunDescribed', SAID],
  RunResumed: ['RunDescribed', SAID],
  RunEnding: ['RunDescribed', { status: (status) => ENDED_RUN_STATUSES.some((one) => one === status), message: text }],
  StepStarted: [
    'StepStarted',
    {
      effect: object,
      values: object,
      leaseSeconds: maybe(count),
      logged: maybe(flag),
      idempotent: maybe(flag),
      count: maybe(count),
      items: maybe(Array.isArray),
    },
  ],
  StepFinished: ['StepFinished', { route: texts, effectUnknown: maybe(flag), ...STORE }],
  IterationStarted: ['StepQueued', { index: count, ...STORE }],
  DecisionRequested: [
    'StepQueued',
    { facts: having({ approvers: isObject, answers: list(text), question: maybe(text) }) },
  ],
  ApprovalGiven: ['StepQueued', DECIDED],
  DecisionMade: ['StepQueued', DECIDED],
  StepInterrupted: ['StepQueued', { message: text, blameless: maybe(flag) }],
  StepInDoubt: ['StepQueued', { message: text, blameless: maybe(flag) }],
  StepSettled: ['StepQueued', { facts: having({ by: text, outcome: text }) }],
  EntityUpdateDue: ['StepQueued', { update: isObject, ...STORE }],
};

/** Views fold these events as they do the engine's own, so nothing may pass that the engine could not have written. */
export function checkRecorded(raw: unknown): RecordedEvent {
  if (!isObject(raw) || !text(raw.type) || !count(raw.number)) throw invalid('An event needs a type and a number.', '');
  if (nestsBeyond(raw, MAX_DEPTH)) throw invalid(`It nests deeper than ${MAX_DEPTH} levels.`, '');
  const { number, ...fields } = raw;
  const type = raw.type as string;
  const [like, tests = {}] = Object.hasOwn(ADDED, type) ? ADDED[type]! : [type];
  const added: JsonObject = {};
  for (const [name, test] of Object.entries(tests)) {
    if (!test(fields[name])) throw invalid(`${type} cannot have ${quote(fields[name])} as its ${name}.`, '');
    if (fields[name] !== undefined) added[name] = fields[name];
    delete fields[name];
  }
  if (added.plan !== undefined && !added.entityValues) throw invalid('RunStarted has a plan, and no entityValues.', '');
  // A first try is stored without its number.
  if (type === 'RetryScheduled') fields.attempt ??= 1;
  if (fields.source === ENGINE_SOURCE) {
    added.source = fields.source;
    delete fields.source;
  }
  const { run: _run, id: _id, ...checked } = checkEvent({ ...fields, type: like, run: 'recorded' }, '');
  return { ...checked, ...(like !== type && { type }), ...added, number } as RecordedEvent;
}
