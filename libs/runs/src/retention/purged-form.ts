import type { StoredEvent } from '#event-log/event-log';
import { MASK } from '#evidence/secret-patterns';
import type { JsonObject } from '#operations/json';
import type { StoreChange } from '../state/store-changes.js';
import { RUN_EXPIRED, isPurge } from './markers.js';

/** A command's output is its log and also its response, which reaches these by way of the store. */
const RENDERED = new Set(['effect', 'values', 'items', 'hidden']);

/**
 * An event's data without anything that may repeat a line of a log. What a message was drawn from cannot be told once
 * it has been cut, joined or decoded, so every message goes, apart from the engine's own words on the run as a whole.
 */
export function purgedForm(type: string, data: JsonObject, executed: boolean): JsonObject {
  if (executed && !('step' in data)) return data;
  const isEnding = type === 'StepFinished' || type === 'RunFinished';
  const kept = Object.fromEntries(
    Object.entries(data).filter(([field]) => !RENDERED.has(field) && !(isEnding && field === 'message')),
  );
  if (data.store)
    kept.store = (data.store as StoreChange[]).map(({ path }) => ({
      op: 'set',
      path: path.split('.')[0],
      value: MASK,
    }));
  if (data.update) kept.update = { properties: {} };
  if (type === 'DecisionRequested') kept.facts = { ...(data.facts as JsonObject), question: undefined };
  return kept;
}

/** A run's whole stream as it is once its markers have been carried out, whether or not they have been yet. */
export function asRemoved(stream: StoredEvent[]): StoredEvent[] {
  const expiry = stream.findLastIndex(({ type }) => type === RUN_EXPIRED);
  const events = stream.slice(Math.max(0, expiry)) as StoredEvent<JsonObject>[];
  const executed = events.some(({ data }) => data.plan);
  const purge = events.findLastIndex(isPurge);
  return events.map((event, i) =>
    i < purge ? Object.assign({}, event, { data: purgedForm(event.type, event.data, executed) }) : event,
  );
}
