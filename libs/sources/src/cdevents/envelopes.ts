import { refuseCrowdedJson } from '#operations/crowded-json';
import { isObject, objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

const RUN_TYPE = /^dev\.cdevents\.(pipelinerun|taskrun)\.(queued|started|finished)(?:\.|$)/i;

export interface RunEvent {
  kind: 'pipelinerun' | 'taskrun';
  predicate: 'queued' | 'started' | 'finished';
  at: string;
  /** The subject's id, which is unique within its source. */
  id: string;
  source: string;
  content: JsonObject;
}

export function isCloudEvent(value: unknown): value is JsonObject {
  return isObject(value) && textAt(value.specversion) !== undefined && textAt(value.type) !== undefined;
}

/** The type of a CDEvent, bare or in a CloudEvent. Undefined for anything else. */
export function cdTypeOf(value: unknown): string | undefined {
  const { context, data, type } = objectAt(value);
  const types = isCloudEvent(value) ? [objectAt(objectAt(data).context).type, type] : [objectAt(context).type];
  return types.map((own) => textAt(own)?.trim()).find((own) => /^dev\.cdeventsx?\./i.test(own ?? ''));
}

function dataOf({ data, data_base64: encoded, id }: JsonObject): JsonObject {
  const value = typeof encoded === 'string' ? Buffer.from(encoded, 'base64').toString() : data;
  if (typeof value === 'string') refuseCrowdedJson(value);
  try {
    return objectAt(typeof value === 'string' ? JSON.parse(value.replace(/^\ufeff/, '')) : value);
  } catch {
    throw new Unreadable(`The data of the CloudEvent ${quote(id)} is not valid JSON.`);
  }
}

/** Undefined for all but the events of pipeline runs and task runs, whose data alone is decoded. */
export function runEventOf(value: unknown): RunEvent | undefined {
  const type = cdTypeOf(value);
  const [, kind, predicate] = RUN_TYPE.exec(type?.toLowerCase() ?? '') ?? [];
  if (!kind) return undefined;
  const envelope = isCloudEvent(value) ? value : {};
  const event = isCloudEvent(value) ? dataOf(value) : objectAt(value);
  const [context, subject] = [objectAt(event.context), objectAt(event.subject)];
  const needed = (field: string, found: string | undefined): string => {
    if (found === undefined) throw new Unreadable(`An event of the type ${quote(type)} has no ${field}.`);
    return found;
  };
  return {
    kind: kind as RunEvent['kind'],
    predicate: predicate as RunEvent['predicate'],
    id: needed('subject.id', textAt(subject.id)),
    at: needed('context.timestamp', timeAt(context, 'timestamp') ?? timeAt(envelope, 'time')),
    source: needed('context.source', textAt(subject.source) ?? textAt(context.source) ?? textAt(envelope.source)),
    content: objectAt(subject.content),
  };
}
