import { isCollection, isMap, isNode, isScalar, visit } from 'yaml';
import type { Document } from 'yaml';
import { isObject, matchWord } from '#operations/json';
import { InputFault, parseInput } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { Refusal, messageOf, quote } from '#operations/refusal';
import { YamlTooLarge, yamlDocuments } from '#operations/yaml';
import { suggest } from '#operations/suggest';
import { KINDS } from './definitions.js';
import type { Definition, Kind } from './definitions.js';

/** A definition as it was sent, which can say where each of its parts stands. */
export interface Written {
  value: unknown;
  placeOf(this: void, path: Path): string;
}

export function invalidDefinition(place: string, message: string, hint: string): Refusal {
  return new Refusal(400, 'DEFINITION_INVALID', `${place}: ${message}`, `${hint} Nothing was applied.`);
}

/** The definitions in a YAML or JSON file: documents that are each one definition or a list of them. */
export function readFile(name: string, saved: string): Written[] {
  const text = saved.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const placeAt = (offset: number): string => `${name}:${text.slice(0, offset).split('\n').length}`;
  const written: Written[] = [];
  let end = 0;
  try {
    for (const document of yamlDocuments(text)) {
      const [error] = document.errors;
      if (error) throw invalidDefinition(placeAt(error.pos[0]), `${error.message}.`, 'Mend the YAML or JSON.');
      refuseMisreadings(document, placeAt);
      const placeOf = placesIn(text.slice(end, document.range[2]), end, placeAt);
      end = document.range[2];
      const value = valueOf(document, placeOf);
      if (Array.isArray(value))
        value.forEach((item: unknown, i) => written.push({ value: item, placeOf: (path) => placeOf([i, ...path]) }));
      else if (value !== null) written.push({ value, placeOf });
    }
  } catch (error) {
    throw error instanceof YamlTooLarge ? invalidDefinition(placeAt(error.offset), error.message, error.hint) : error;
  }
  return written;
}

/** Only a fault needs a place, so the document is parsed again then. Kept, it would take a hundred times its text. */
function placesIn(source: string, start: number, placeAt: (offset: number) => string): Written['placeOf'] {
  return (path) => {
    const [document] = yamlDocuments(source);
    return placeAt(start + offsetOf(document!, path));
  };
}

/** YAML takes these without a word, and they would be stored as something else than was meant. */
function refuseMisreadings(document: Document, placeAt: (offset: number) => string): void {
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value))
          throw invalidDefinition(placeAt(key.range![0]), 'Map keys must be unique.', 'Mend the YAML or JSON.');
        seen.add(key.value);
      }
    },
    Pair(_, { key }) {
      if (!isCollection(key)) return;
      const hint = "Put a template in quotes: '{{ process.version }}'.";
      throw invalidDefinition(placeAt(key.range![0]), 'YAML reads this as a mapping inside a key.', hint);
    },
    Scalar(_, { value, source, range }) {
      if (typeof value !== 'number' || Number.isFinite(value)) return;
      throw invalidDefinition(placeAt(range![0]), `JSON cannot hold the number ${source}.`, 'Put it in quotes.');
    },
  });
}

function valueOf(document: Document, placeOf: Written['placeOf']): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw invalidDefinition(placeOf([]), `${messageOf(error)}.`, 'Mend the YAML aliases.');
  }
}

/** Where the deepest part of the path that exists begins. */
function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

export function parseDefinition(value: unknown): Definition {
  const kinds = Object.keys(KINDS) as Kind[];
  if (!isObject(value) || typeof value.kind !== 'string') {
    throw new InputFault([], 'A definition is a mapping with a kind.', `Give it one of: ${kinds.join(', ')}.`);
  }
  const kind = matchWord(kinds, value.kind);
  if (!kind) throw new InputFault(['kind'], `Unknown kind ${quote(value.kind)}.`, suggest(value.kind, kinds));
  const { scope } = value;
  if (scope === null || scope === '') {
    // Taken as left out, this would grant the role everywhere.
    throw new InputFault(['scope'], 'scope is empty.', 'Name a scope, or remove the field for a global binding.');
  }
  return parseInput<Definition>(KINDS[kind], { ...value, kind });
}
