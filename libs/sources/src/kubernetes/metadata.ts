import { hash } from 'node:crypto';
import { nestsBeyond, objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { textAt, timeAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

export interface Identity {
  name: string;
  namespace: string | undefined;
  uid: string | undefined;
}

export interface Metadata extends Identity {
  /** `generateName` without the mark at its end. */
  stem: string | undefined;
  createdAt: string | undefined;
  owners: JsonObject[];
  /** An annotation, or else the label of that name, whose value is cut and respelt to fit. */
  tag: (key: string) => string | undefined;
}

/** For a run whose name and uid were edited out: what it was asked to do, and when it began, stay the same. */
function standInName({ metadata, spec, status }: JsonObject): string | undefined {
  const startedAt = timeAt(objectAt(status), 'startTime') ?? timeAt(objectAt(status), 'startedAt');
  if (startedAt === undefined || textAt(objectAt(metadata).uid)) return undefined;
  const { pipelineRef, taskRef, entrypoint, params } = objectAt(spec);
  const names = [objectAt(pipelineRef).name, objectAt(taskRef).name, entrypoint].map(textAt);
  return `unnamed-${hash('sha256', JSON.stringify([startedAt, names, parametersOf(params)])).slice(0, 8)}`;
}

export function metadataOf(object: JsonObject): Metadata {
  const metadata = objectAt(object.metadata);
  const stem = textAt(metadata.generateName)?.trim().replace(/[-.]$/, '') || undefined;
  const name = textAt(metadata.name)?.trim() ?? stem ?? standInName(object);
  if (name === undefined) throw new Unreadable('It has no metadata.name.');
  const [annotations, labels] = [objectAt(metadata.annotations), objectAt(metadata.labels)];
  return {
    name,
    stem,
    namespace: textAt(metadata.namespace)?.trim(),
    uid: textAt(metadata.uid)?.trim(),
    createdAt: timeAt(metadata, 'creationTimestamp'),
    owners: objectsAt(metadata.ownerReferences),
    tag: (key) => textAt(annotations[key]) ?? textAt(labels[key] === true ? 'true' : labels[key]),
  };
}

/** A name is used again after a deletion and in other clusters. Where the uid was edited out, `since` stands for it. */
export function runKey(source: string, { name, namespace = '', uid }: Identity, since = ''): string {
  return `${source}/${uid ?? `${namespace}/${since}`}/${name}`;
}

/** A list of `{name, value}` as an object. Of a repeated name, the last counts. */
export function parametersOf(list: unknown): JsonObject | undefined {
  const given = objectsAt(list).filter(
    ({ name, value }) => textAt(name) !== undefined && value !== undefined && !nestsBeyond(value, 1),
  );
  return given.length > 0
    ? Object.fromEntries(given.map(({ name, value }) => [String(textAt(name)), value]))
    : undefined;
}

/** The first and the last of ISO times in UTC. */
export function spanOf(times: (string | undefined)[]): { first: string | undefined; last: string | undefined } {
  const known = times.filter((time) => time !== undefined).toSorted();
  return { first: known[0], last: known.at(-1) };
}
