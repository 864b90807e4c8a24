import type { Catalog } from '#catalog/catalog';
import { shorten } from '#evidence/clean';
import { Redactor, secretsIn } from '#evidence/redactor';
import { MASK } from '#evidence/secret-patterns';
import { fieldsOf } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { isObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { decodeJsonText } from '#operations/parse-input';

const REDACTED_LENGTH = 4000;
/** The arguments of a start that hold parameter values, and how many levels below them the names stand. */
const PARAMETER_LEVELS = new Map([
  ['selectedProperties', 1],
  ['properties', 1],
  ['actions', 2],
]);
const patterns = new Redactor();

export interface Room {
  textLength: number;
  /** How many values are kept in all. */
  values: number;
  depth: number;
}

/** Where a value stands in a call. */
interface Place {
  depth: number;
  /** What the tool expects there. Missing inside free-form JSON. */
  shape?: Partial<Shape>;
  /** 1 where its members are the values of parameters. */
  levelsToParameters?: number;
}

const secrecies = new WeakMap<Catalog, { revision: number; byName: Map<string, boolean> }>();

/** A call may be refused before it is known which process it means, so a name that is a secret of any counts. */
function secrecyOfParameters(catalog: Catalog): Map<string, boolean> {
  let known = secrecies.get(catalog);
  if (known?.revision !== catalog.revision) {
    const byName = new Map<string, boolean>();
    for (const { parameters = {} } of [...catalog.of('Process').all(), ...catalog.of('Action').all()]) {
      for (const [name, { type }] of Object.entries(parameters))
        byName.set(name.toLowerCase(), type === 'secret' || byName.get(name.toLowerCase()) === true);
    }
    secrecies.set(catalog, (known = { revision: catalog.revision, byName }));
  }
  return known.byName;
}

/** A call's arguments as others may see them: cut to size, and with secrets masked. */
export function shownArguments(
  operation: Operation,
  args: unknown,
  room: Room,
  catalog: Catalog,
  known: string[] = [],
): unknown {
  const secrecy = operation.permission === 'control:processes' ? secrecyOfParameters(catalog) : undefined;
  const secrets = [...known];
  let left = room.values;

  const member = (name: string, value: unknown, { depth, shape, levelsToParameters: levels }: Place): unknown => {
    left--;
    const field = shape?.dto && fieldsOf(shape.dto).get(name);
    const isSecret = field ? undefined : secrecy?.get(name.toLowerCase());
    if (isSecret === true || ((shape?.dto || depth === 0) && operation.unshown?.includes(name))) {
      if (typeof value === 'string' && value.length < REDACTED_LENGTH) secrets.push(value);
      return MASK;
    }
    // Under a mistyped name may stand a secret that nothing marks as one.
    if (shape?.dto ? !field : levels === 1 && isSecret === undefined) return MASK;
    if (depth === 0 && operation.defined?.takes(name) === false) return MASK;
    return cut(value, {
      depth: depth + 1,
      shape: field?.shape ?? shape?.item ?? shape?.values,
      levelsToParameters: field ? secrecy && PARAMETER_LEVELS.get(name) : levels && levels - 1,
    });
  };

  const cut = (given: unknown, place: Place): unknown => {
    const value = place.shape ? decodeJsonText(given, place.shape) : given;
    const { item, schema } = place.shape ?? {};
    if (value === null || value === undefined) return value;
    if (item && !Array.isArray(value)) return cut(value, { ...place, shape: item });
    if (schema?.type === 'object' && !isObject(value)) return MASK;
    if (typeof value === 'string') {
      const most = Math.max(REDACTED_LENGTH, 2 * room.textLength);
      return value.length > most ? `${value.slice(0, Math.max(0, value.lastIndexOf(' ', most)))}…` : value;
    }
    if (typeof value !== 'object') return value;
    if (place.depth === room.depth) return '…';
    const names = Object.keys(value);
    const kept: [string, unknown][] = [];
    for (const name of names) {
      if (left <= 0) break;
      kept.push([
        name.slice(0, Math.max(REDACTED_LENGTH, room.textLength)),
        member(name, Reflect.get(value, name), place),
      ]);
    }
    if (kept.length < names.length) kept.push(['…', `${names.length - kept.length} more`]);
    return isObject(value) ? Object.fromEntries(kept) : kept.map(([, inner]) => inner);
  };

  const shown = cut(args ?? {}, {
    depth: 0,
    shape: { dto: operation.defined ? undefined : operation.input, schema: { type: 'object' } },
  });
  const all = secrets.concat(secretsIn(shown));
  return brief((all.length > 0 ? new Redactor(all) : patterns).value(shown), room.textLength);
}

function brief(value: unknown, length: number): unknown {
  if (typeof value === 'string') return shorten(value, length);
  if (Array.isArray(value)) return value.map((item) => brief(item, length));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [shorten(key, length), brief(item, length)]))
    : value;
}
