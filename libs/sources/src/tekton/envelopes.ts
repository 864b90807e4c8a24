import { isObject, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

/** The fields in the body that Tekton posts to its CloudEvents sink. */
export const SINK_KINDS = { pipelineRun: 'PipelineRun', taskRun: 'TaskRun', customRun: 'CustomRun', run: 'Run' };
const RECORD_TYPE = /^tekton\.dev\/\w+\.(\w+Run)$/;

function sinkObjects(body: JsonObject): JsonObject[] {
  return Object.entries(SINK_KINDS).flatMap(([field, kind]) => {
    const object = objectAt(body[field]);
    return isObject(object.metadata) && isObject(object.spec ?? object.status) ? [{ ...object, kind }] : [];
  });
}

/** Tekton Results keeps a run as JSON in base64. Its records of logs and events are left undecoded. */
function recordedObjects({ name, data }: JsonObject): JsonObject[] {
  const { type, value } = objectAt(data);
  const kind = RECORD_TYPE.exec(textAt(type) ?? '')?.[1];
  if (!kind) return [];
  try {
    const object: unknown = typeof value === 'string' ? JSON.parse(Buffer.from(value, 'base64').toString()) : value;
    return [{ ...objectAt(object), kind }];
  } catch {
    throw new Unreadable(`The data.value of the Tekton Results record ${quote(name)} is not JSON in base64.`);
  }
}

export function unwrap(body: JsonObject): JsonObject[] {
  return [...sinkObjects(body), ...[body, ...objectsAt(body.records)].flatMap(recordedObjects)];
}
