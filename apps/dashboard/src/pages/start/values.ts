import type { Parameter } from '#catalog/process-definitions';
import type { NamedParameter, StepRow } from '#engine/operations/find-processes';
import type { StartForm } from '#engine/operations/get-start-form';
import type { JsonObject } from '#operations/json';

export interface Field extends Parameter {
  id: string;
  label: string;
  /** Where its value stands in the body of a start. */
  path: string[];
  /** What a blocker's `field` calls it, unless it is the choice of a provider. */
  called: string;
  task?: string;
}

/** What a person has entered. A field that they have not touched holds its default. */
export interface Entries {
  texts: ReadonlyMap<string, string>;
  /** Context has no declared types, so the person says which of its fields hold JSON. */
  asJson: ReadonlySet<string>;
  skipped: ReadonlySet<string>;
}

const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function fieldAt(path: string[], { name, ...parameter }: NamedParameter, task?: string): Field {
  return { ...parameter, id: JSON.stringify(path), label: name, path, called: task ? `${task}.${name}` : name, task };
}

function fieldsOfTask({ uuid, properties, providers, defaultProvider }: StepRow): Field[] {
  const own = properties.map((one) => fieldAt(['actions', uuid, one.name], one, uuid));
  if (!providers) return own;
  const choice = fieldAt(
    ['agentProviderRefs', uuid],
    { name: 'Agent provider', type: 'enum', values: providers, default: defaultProvider, required: true },
    uuid,
  );
  return [{ ...choice, called: `the provider of ${uuid}` }, ...own];
}

/** A value comes before those that stand inside it. */
export function fieldsOf({ properties, tasks, context, contextComplete }: StartForm): Field[] {
  const description = 'A JSON object. This process reads paths that are known only as it runs.';
  return [
    ...properties.map((one) => fieldAt(['selectedProperties', one.name], one)),
    ...tasks.flatMap(fieldsOfTask),
    ...(contextComplete ? [] : [fieldAt(['context'], { name: 'Other context', type: 'json', description })]),
    ...context.map(({ name, keys, isList, required }) =>
      fieldAt(['context', ...keys], { name, type: isList ? 'list' : 'string', required }),
    ),
  ];
}

const isLine = (item: unknown): boolean => typeof item === 'string' && /^[^\s[](?:.*\S)?$/.test(item);

export function textOf({ id, type, default: value }: Field, { texts }: Entries): string {
  if (texts.has(id)) return texts.get(id)!;
  if (value === undefined || value === null) return '';
  if (type === 'list' && Array.isArray(value) && value.length > 0 && value.every(isLine)) return value.join('\n');
  return typeof value === 'string' && type !== 'json' ? value : JSON.stringify(value);
}

/** Text that is not of its type is sent as it is, for the server to judge. Only JSON that cannot be read throws. */
function valueOf(text: string, type: Field['type']): unknown {
  const trimmed = text.trim();
  if (type === 'string' || type === 'secret' || type === 'enum') return text === '' ? undefined : text;
  if (trimmed === '') return undefined;
  if (type === 'json' || (type === 'list' && trimmed.startsWith('['))) return JSON.parse(trimmed);
  if (type === 'list') return trimmed.split(/\s*\n\s*/);
  if (type === 'boolean') return trimmed === 'true';
  return type === 'number' && Number.isFinite(Number(trimmed)) ? Number(trimmed) : trimmed;
}

function withValue(holder: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const own = isObject(holder) ? holder : {};
  return { ...own, [key]: withValue(Object.hasOwn(own, key) ? own[key] : undefined, rest, value) };
}

export interface Filled {
  body: JsonObject;
  given: [Field, unknown][];
  /** By field, what could not be read. */
  faults: Map<string, string>;
}

export function fill(form: StartForm, entries: Entries): Filled {
  const skipped = form.skippable.map(({ id }) => id).filter((id) => entries.skipped.has(id));
  const filled: Filled = { body: { skippedElementUuids: skipped }, given: [], faults: new Map() };
  for (const field of fieldsOf(form)) {
    if (field.task !== undefined && skipped.includes(field.task)) continue;
    let value: unknown;
    try {
      value = valueOf(textOf(field, entries), entries.asJson.has(field.id) ? 'json' : field.type);
    } catch (error) {
      filled.faults.set(field.id, `This is not JSON: ${(error as SyntaxError).message}`);
    }
    if (value === undefined) continue;
    filled.given.push([field, value]);
    if (!field.readOnly) filled.body = withValue(filled.body, field.path, value) as JsonObject;
  }
  return filled;
}
