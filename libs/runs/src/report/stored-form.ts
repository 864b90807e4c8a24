import { hash } from 'node:crypto';
import { readable, shorten } from '#evidence/clean';
import { Redactor } from '#evidence/redactor';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { RunEvent, StepFields } from '../events.js';
import { EVENT_FIELDS } from './check-event.js';
import type { CheckedEvent } from './check-event.js';
import type { Subject } from './subjects.js';

const STORED_TEXT_LENGTH = 65_536;
const KEPT_FIELDS = new Set(['type', 'status', 'nextAt']);
const DROPPED_FIELDS = new Set(['run', 'id', 'team', 'processName', 'entityName']);
const SORTED_FIELDS = new Map<unknown, [field: string, label: string][]>(
  [...EVENT_FIELDS].map(([type, rules]) => [
    type,
    ['type', ...rules.keys()].toSorted().map((field) => [field, `"${field}":`]),
  ]),
);
const patterns = new Redactor();

type Identified = RunEvent & { identity: string };

export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 16);
}

/**
 * A step's id as stored. It cannot depend on which secrets are known so far, or one step would become two, and ids that
 * differ only in a masked part must stay apart.
 */
export function stepIdOf(step: string): string {
  const masked = patterns.text(step);
  return masked === step || masked === readable(step) ? masked : `${masked} #${digest(step).slice(0, 4)}`;
}

export function stepFieldsOf({ step, attempt, uncounted, title, parent }: StepFields, redactor: Redactor): StepFields {
  return {
    step: stepIdOf(step),
    attempt,
    uncounted,
    title: title && redactor.text(title),
    parent: parent && stepIdOf(parent),
  };
}

function redacted(event: CheckedEvent, redactor: Redactor): JsonObject {
  const stored: JsonObject = {};
  for (const field in event) {
    if (DROPPED_FIELDS.has(field)) continue;
    const value: unknown = event[field as keyof CheckedEvent];
    if (KEPT_FIELDS.has(field) || typeof value === 'number' || typeof value === 'boolean') stored[field] = value;
    else if (typeof value !== 'string') stored[field] = redactor.value(value);
    else if (field === 'step' || field === 'parent' || field === 'cause') stored[field] = stepIdOf(value);
    else stored[field] = shorten(redactor.text(value), STORED_TEXT_LENGTH);
  }
  return stored;
}

/** The same text as `canonicalJson` gives, without sorting and quoting the same few field names for every event. */
function contentOf(stored: JsonObject): string {
  let text = '';
  for (const [field, label] of SORTED_FIELDS.get(stored.type)!) {
    const value = stored[field];
    if (value !== undefined)
      text += (text ? ',' : '{') + label + (typeof value === 'number' ? value : canonicalJson(value));
  }
  return `${text}}`;
}

/**
 * The event as it is stored. Its identity comes from the content with secret-looking parts masked, so that it is no
 * help in guessing them, and is the same whatever secrets of the run were known when it came.
 */
export function storedForm(event: CheckedEvent, redactor: Redactor, subject: Subject | undefined): Identified {
  const plain = redacted(event, patterns);
  const identity = digest(event.id === undefined ? contentOf(plain) : `id ${event.id}`);
  const stored = redactor.knownCount > 0 ? redacted(event, redactor) : plain;
  if (subject) Object.assign(stored, subject);
  stored.identity = identity;
  return stored as unknown as Identified;
}
