import type { Parameter } from '#catalog/process-definitions';
import type { NewEvent, StoredEvent } from '#event-log/event-log';
import type { Sealer } from '#event-log/sealer';
import { shorten } from '#evidence/clean';
import type { Redactor } from '#evidence/redactor';
import { MASK } from '#evidence/secret-patterns';
import type { JsonObject } from '#operations/json';
import type { StoreChange } from '#runs/state/store-changes';
import type { Event } from '../decide/execution.js';
import { actionOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';

const TEXT_LENGTH = 65_536;

type Redact = (value: never, redactor: Redactor, plan: Plan) => unknown;

function mapValues<From, To>(values: Record<string, From>, map: (value: From, key: string) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, map(value, key)]));
}

function parameterValues(values: JsonObject, declared: Record<string, Parameter> = {}, redactor: Redactor): JsonObject {
  return mapValues(values, (value, name) => (declared[name]?.type === 'secret' ? MASK : redactor.value(value, name)));
}

/** A merge stays one, so that readers keep the keys that it leaves alone. */
function masked({ op, value }: StoreChange, redactor: Redactor): unknown {
  return op === 'merge' ? redactor.value(mapValues(value as JsonObject, () => MASK)) : MASK;
}

const json: Redact = (value, redactor) => redactor.value(value);
const prose = (text: string, redactor: Redactor): string => shorten(redactor.text(text), TEXT_LENGTH);

/** The fields that the engine reads back, and how each is shown. */
const READ_BACK: Record<string, Redact> = {
  parameters: (values: JsonObject, redactor, plan) => parameterValues(values, plan.process.parameters, redactor),
  actions: (tasks: Record<string, JsonObject>, redactor, plan) =>
    mapValues(tasks, (values, id) =>
      parameterValues(values, actionOf(plan, plan.nodes.get(id)!)?.parameters, redactor),
    ),
  store: (changes: StoreChange[], redactor) =>
    changes.map((change) => ({
      ...change,
      value: change.secret ? masked(change, redactor) : redactor.value(change.value, change.path.split('.').at(-1)),
    })),
  context: json,
  effect: json,
  values: json,
  items: json,
  update: json,
};

/** Anyone who may read the run sees these fields, so secrets are masked in them and kept, sealed, beside them. */
export function storedForm({ type, ...fields }: Event, plan: Plan, redactor: Redactor, sealer: Sealer): NewEvent {
  const { secrets, ...data } = fields as JsonObject & { secrets?: string[] };
  let hidden: JsonObject | undefined;
  for (const [name, value] of Object.entries(data)) {
    if (value === undefined) continue;
    if (name === 'message' || name === 'comment') data[name] = prose(value as string, redactor);
    if (name === 'facts') {
      data.facts = mapValues(value as JsonObject, (fact, key) =>
        typeof fact === 'string' && (key === 'comment' || key === 'question') ? prose(fact, redactor) : fact,
      );
    }
    if (!Object.hasOwn(READ_BACK, name)) continue;
    data[name] = READ_BACK[name]!(value as never, redactor, plan);
    if (JSON.stringify(data[name]) !== JSON.stringify(value)) (hidden ??= {})[name] = value;
  }
  if (secrets?.length) data.sealed = sealer.sealJson(secrets);
  if (hidden) data.hidden = sealer.sealJson(hidden);
  return { type, version: 1, data };
}

export function openEvent({ type, data }: StoredEvent, sealer: Sealer): Event {
  const { hidden, sealed, ...fields } = data as { hidden?: string; sealed?: string };
  return {
    type,
    ...fields,
    ...(hidden && (sealer.openJson(hidden) as JsonObject)),
    ...(sealed && { secrets: sealer.openJson(sealed) }),
  } as Event;
}
