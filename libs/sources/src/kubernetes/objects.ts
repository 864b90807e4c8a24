import { isObject, matchWord, objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';

/** The custom resources of one system. */
export interface Resources<Item> {
  group: string;
  /** The kinds that are runs. */
  runs: readonly string[];
  /** The kinds that only define runs. */
  definitions: readonly string[];
  /** What to export in place of a document that tells of no run. */
  advice: string;
  /** The objects in an envelope of the system's own. */
  unwrap?(value: JsonObject): JsonObject[];
  /** Servers and clients often leave `kind` out, so it must be told from the content. */
  kindOf(object: JsonObject): string | undefined;
  read(object: JsonObject, kind: string): Item;
}

/** The objects in lists, watch events and CloudEvents, however these are nested. */
function objectsIn(values: unknown[], { unwrap }: Pick<Resources<unknown>, 'unwrap'>): JsonObject[] {
  const objects: JsonObject[] = [];
  // A set is iterated as it grows, and ends the rings that YAML aliases can form.
  const pending = new Set(values);
  for (const value of pending) {
    if (Array.isArray(value)) for (const item of value) pending.add(item);
    if (!isObject(value)) continue;
    const isResource = isObject(value.metadata) || (isObject(value.spec) && isObject(value.status));
    if (isResource && !('items' in value)) objects.push(value);
    else {
      const data = 'specversion' in value ? value.data : undefined;
      for (const inner of [value.items, value.result, value.object, data, unwrap?.(value)]) pending.add(inner);
    }
  }
  return objects;
}

/** A manifest gets its creation time and status only from a cluster. */
function wasSubmitted({ metadata, status }: JsonObject): boolean {
  const told = [objectAt(metadata).creationTimestamp, ...Object.values(objectAt(status))];
  return told.some((value) => (isObject(value) ? Object.keys(value).length > 0 : Boolean(value)));
}

function label(object: JsonObject, kind: string): string {
  const { name, generateName } = objectAt(object.metadata);
  const known = textAt(name) ?? textAt(generateName);
  return known === undefined ? `A ${kind}` : `The ${kind} ${quote(known)}`;
}

/** Undefined for another system's object. A kind that only looks like one of these is refused, not passed over. */
function kindIn(object: JsonObject, resources: Resources<unknown>): string | undefined {
  const plain = (value: unknown): string | undefined => textAt(value)?.normalize('NFKC').trim();
  const [version, given] = [plain(object.apiVersion), plain(object.kind)];
  if (version !== undefined && version.split('/')[0]!.toLowerCase() !== resources.group) return undefined;
  if (given === undefined) return resources.kindOf(object);
  const kinds = [...resources.runs, ...resources.definitions];
  const kind = matchWord(kinds, given);
  const meant = kind ?? matchWord(kinds, given.replace(/\W/g, ''));
  if (meant !== kind) throw new Unreadable(`kind is ${quote(given)}. Write it as ${meant}.`);
  return kind;
}

/** Reads the system's runs among a file's documents. Definitions beside them are passed over, and refused alone. */
export function readResources<Item>(values: unknown[], resources: Resources<Item>): Item[] {
  const items: Item[] = [];
  let noRun: string | undefined;
  let mayHoldOthers = false;
  for (const object of objectsIn(values, resources)) {
    const kind = kindIn(object, resources) ?? '';
    if (resources.definitions.includes(kind)) noRun ??= `${label(object, kind)} is a definition, not a run.`;
    else if (!resources.runs.includes(kind)) mayHoldOthers ||= wasSubmitted(object);
    else if (!wasSubmitted(object)) noRun ??= `${label(object, kind)} has no status: it is a manifest, not a run.`;
    else {
      try {
        items.push(resources.read(object, kind));
      } catch (error) {
        throw error instanceof Unreadable ? new Unreadable(`${label(object, kind)}: ${error.message}`) : error;
      }
    }
  }
  if (noRun && items.length === 0 && !mayHoldOthers) throw new Unreadable(`${noRun} ${resources.advice}`);
  return items;
}
