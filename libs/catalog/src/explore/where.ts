import { DateTime } from 'luxon';
import type { Schema, Shape } from '#operations/fields';
import { canonicalJson, isObject, matchWord, nestsBeyond, stringOf } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { CatalogSight } from '../catalog-sight.js';
import { misfit } from '../definition-parts.js';
import { columnOf } from './columns.js';
import { fieldNamed } from './entity-fields.js';
import type { Field, FieldSource } from './entity-fields.js';
import type { Entity } from './entity-rows.js';

const MAX_LEVELS = 4;
const MAX_CONDITIONS = 20;
const MAX_VALUES = 1000;
const EXAMPLE = '{"field":"team","op":"eq","value":"payments"}, {"and":[…]} or {"or":[…]}';

const ANY = ['eq', 'ne', 'in', 'isEmpty', 'isNotEmpty'] as const;
const TEXT = [...ANY, 'contains', 'containsAny'] as const;
const ORDERED = [...ANY, 'gt', 'gte', 'lt', 'lte', 'between'] as const;
const OPERATORS = [...new Set([...TEXT, ...ORDERED])];
type Operator = (typeof OPERATORS)[number];

export function operatorsFor(type: Field['type']): readonly Operator[] {
  if (type === 'number' || type === 'date') return ORDERED;
  if (type === 'list') return ['contains', 'containsAny', 'isEmpty', 'isNotEmpty'];
  return type === 'string' || type === 'url' || type === 'reference' ? TEXT : ANY;
}

/** Clients reject a schema that refers to itself, so the levels are written out. */
function schemaAt(level: number): Schema {
  const scalars: Schema[] = [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }, { type: 'object' }];
  const value: Schema = { anyOf: [...scalars, { type: 'array', items: { anyOf: scalars } }] };
  const group: Schema = { type: 'array', items: level < 2 ? schemaAt(level + 1) : { type: 'object' } };
  return {
    type: 'object',
    properties: { field: { type: 'string' }, op: { type: 'string', enum: OPERATORS }, value, and: group, or: group },
  };
}

export const whereShape: Shape = {
  schema: schemaAt(1),
  expected: EXAMPLE,
  accepts: (value) => isObject(value) && !nestsBeyond(value, 64),
};

/** Takes an entity's place in the list. */
type Test = (row: number) => boolean;
type Key = string | number | boolean;

const isEmpty = (value: unknown): boolean =>
  value === null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0);

function instantOf(text: string): number {
  // The runtime reads the two usual forms far faster, and reads them as UTC too.
  return /^\d{4}-\d\d-\d\d(?:T[\d:.]+Z)?$/.test(text)
    ? Date.parse(text)
    : DateTime.fromISO(text, { zone: 'utc' }).toMillis();
}

/** The form in which values are compared. Letter case does not count. */
function keyFor(type: Field['type']): (value: unknown) => Key {
  if (type === 'date') return (value) => instantOf(String(value));
  if (type === 'number' || type === 'boolean' || type === 'reference') return (value) => value as Key;
  return (value) => (typeof value === 'string' ? value : canonicalJson(value)).toLowerCase();
}

class Compiler {
  private conditions = 0;

  constructor(
    private readonly sight: CatalogSight,
    private readonly source: FieldSource,
    private readonly entities: readonly Entity[],
  ) {}

  compile(where: unknown, level: number): Test {
    const keys = isObject(where) ? Object.keys(where).filter((key) => where[key] !== null || key === 'value') : [];
    const group = keys.length === 1 && (keys[0] === 'and' || keys[0] === 'or') ? keys[0] : undefined;
    if (!isObject(where) || (!group && !keys.includes('field')))
      throw invalid('where is neither a condition nor a group of them.', `Write ${EXAMPLE}.`);
    if (!group) {
      const stray = keys.find((key) => !['field', 'op', 'value'].includes(key));
      if (stray) throw invalid(`A condition has no ${quote(stray)}.`, suggest(stray, ['field', 'op', 'value']));
      if (++this.conditions > MAX_CONDITIONS)
        throw invalid(`where may hold ${MAX_CONDITIONS} conditions.`, 'Use in for several values of one field.');
      const field = fieldNamed(stringOf(where.field), this.source);
      const holds = this.condition(field, where);
      const { values, codes } = columnOf(this.entities, field);
      // By code: 0 while it has not been asked, then 1 for yes and 2 for no.
      const verdicts = new Uint8Array(values.length);
      return (row) => (verdicts[codes[row]!] ||= holds(values[codes[row]!]) ? 1 : 2) === 1;
    }
    const parts = where[group];
    if (level > MAX_LEVELS) throw invalid(`where may nest ${MAX_LEVELS} levels of and and or.`, 'Flatten it.');
    if (!Array.isArray(parts) || parts.length === 0)
      throw invalid(`${group} takes a list of conditions.`, `Write ${EXAMPLE}.`);
    const tests = parts.map((part) => this.compile(part, level + 1));
    return tests.reduce((a, b) => (group === 'and' ? (row) => a(row) && b(row) : (row) => a(row) || b(row)));
  }

  private condition(field: Field, { op: given, value }: JsonObject): (own: unknown) => boolean {
    const { type } = field;
    const allowed = operatorsFor(type);
    const op = typeof given === 'string' ? matchWord(allowed, given) : undefined;
    if (!op)
      throw invalid(
        `op must be one of ${allowed.join(', ')} for ${field.name}, not ${quote(given)}.`,
        'Use one of those.',
      );
    if (op === 'isEmpty' || op === 'isNotEmpty') return (own) => isEmpty(own) === (op === 'isEmpty');

    const takesList = op === 'in' || op === 'containsAny' || op === 'between';
    if (value === undefined || value === null)
      throw invalid(`${op} on ${field.name} needs a value.`, 'To find those without one, use isEmpty.');
    if (Array.isArray(value) && !takesList && type !== 'json')
      throw invalid(`${op} takes one value.`, 'For a list, use in or containsAny.');
    const list: unknown[] = takesList && Array.isArray(value) ? value : [value];
    if (op === 'between' && list.length !== 2)
      throw invalid('between takes two values.', 'Send [least, greatest]. Both are included.');
    if (list.length > MAX_VALUES) throw invalid(`A condition may hold ${MAX_VALUES} values.`, 'Split the query.');
    const searches = op === 'contains' || op === 'containsAny';
    const keyOf = keyFor(searches ? 'string' : type);
    const wanted = list.flatMap((one) => this.valuesOf(one, field, searches)).map(keyOf);
    const matches = matcherOf(op, type, wanted, keyOf);
    return (own) => (own === null ? op === 'ne' : matches(own));
  }

  /** What one given value stands for: a context may be several, and a name is turned into its key. */
  private valuesOf(given: unknown, { name, type, values = [] }: Field, searches: boolean): readonly unknown[] {
    const { sight } = this;
    if (isObject(given) && type !== 'json' && 'context' in given) {
      const context = matchWord(['me', 'myTeams'], stringOf(given.context));
      if (!context || !['reference', 'string', 'list'].includes(type))
        throw invalid(
          `${name} cannot be held to that context.`,
          'Use {"context":"me"} or {"context":"myTeams"}, on text.',
        );
      return name === 'owner' || (context === 'me' && name !== 'team') ? sight.people(context) : sight.myTeams();
    }
    if (type === 'list' || type === 'json') return [given];
    if (typeof given === 'object')
      throw invalid(`${name} cannot be held to an object or to null.`, 'Give a plain value.');
    const text = typeof given === 'string' ? given : JSON.stringify(given);
    if (searches || type === 'string' || type === 'url') return [text];
    if (type === 'reference') {
      if (name === 'uuid') return [sight.entity(text).uuid];
      return [
        (name === 'owner'
          ? sight.catalog.of('User').resolve(text, sight.sees)
          : name === 'team'
            ? sight.team(text)
            : sight.resource(text)
        ).slug,
      ];
    }
    const spelled = {
      number: text.trim() ? Number(text) : NaN,
      boolean: { true: true, false: false }[text.toLowerCase()],
      enum: matchWord(values, text),
    };
    const value = type in spelled ? spelled[type as keyof typeof spelled] : text;
    const expected = misfit(value, { type, values });
    if (expected) throw invalid(`${name} is held to ${quote(given)}, which is not ${expected}.`, `Give ${expected}.`);
    return [value];
  }
}

function matcherOf(
  op: Operator,
  type: Field['type'],
  wanted: Key[],
  keyOf: (value: unknown) => Key,
): (value: unknown) => boolean {
  const set = new Set(wanted);
  const [first, second] = wanted as [Key, Key];
  if (op === 'contains' || op === 'containsAny') {
    if (type === 'list') return (value) => [value].flat().some((item) => set.has(keyOf(item)));
    return (value) => {
      const text = String(keyOf(value));
      return wanted.some((part) => text.includes(String(part)));
    };
  }
  const tests: Partial<Record<Operator, (key: Key) => boolean>> = {
    ne: (key) => !set.has(key),
    gt: (key) => key > first,
    gte: (key) => key >= first,
    lt: (key) => key < first,
    lte: (key) => key <= first,
    between: (key) => key >= first && key <= second,
  };
  const test = tests[op] ?? ((key: Key): boolean => set.has(key));
  return (value) => test(keyOf(value));
}

/** The entities that a `where` holds for. */
export function matching(
  entities: readonly Entity[],
  where: unknown,
  sight: CatalogSight,
  source: FieldSource,
): Entity[] {
  const test = new Compiler(sight, source, entities).compile(where, 1);
  return entities.filter((_, row) => test(row));
}
