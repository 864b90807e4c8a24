import { basename } from 'node:path';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import type { Description } from '#runs/events';
import { instantOf } from '#runs/report/check-event';
import { Unreadable } from './source-file.js';

export function textAt(value: unknown): string | undefined {
  return (typeof value === 'string' && value.trim() !== '') || typeof value === 'number' ? String(value) : undefined;
}

/** A field's time as ISO text in UTC. Undefined if it has none; a time that is written another way is refused. */
export function timeAt(holder: JsonObject, field: string): string | undefined {
  const value = textAt(holder[field]);
  // Programs in Go write their language's zero time for what never happened.
  if (value === undefined || value.startsWith('0001-')) return undefined;
  const at = instantOf(value.trim().replace(/ UTC$/i, 'Z'));
  if (at === undefined) throw new Unreadable(`${field} is ${quote(value)}, which is not an ISO time with an offset.`);
  return new Date(at).toISOString();
}

/** The numbers in a log's path that may be its job's id, likeliest first. */
export function idsIn(path: string): string[] {
  return [...(basename(path).match(/\d+/g) ?? []), ...(path.match(/\d{6,}/g) ?? []).toReversed()];
}

/** The entity of a repository, given with its owner or groups, as in `acme/shop`. */
export function repositoryEntity(path: string | undefined): Pick<Description, 'entity' | 'entityName'> {
  return path === undefined ? {} : { entity: `repositories/${path}`, entityName: path.split('/').at(-1) };
}

export function namespaceEntity(name: string | undefined): Pick<Description, 'entity' | 'entityName'> {
  return name === undefined ? {} : { entity: `namespaces/${name}`, entityName: name };
}

export function labelsOf(labels: Record<string, string | undefined>): Record<string, string> | undefined {
  const known = Object.entries(labels).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}
