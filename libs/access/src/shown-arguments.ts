import type { Catalog } from '#catalog/catalog';
import { shorten } from '#evidence/clean';
import { Redactor, secretsIn } from '#evidence/redactor';
import { MASK } from '#evidence/secret-patterns';
import { isObject } from '#operations/json';
import type { Call } from '#operations/registry';

const MAX_DEPTH = 12;
const REDACTED_LENGTH = 4000;
const patterns = new Redactor();

export interface Room {
  textLength: number;
  /** How many values are kept in all. */
  values: number;
}

const secretNames = new WeakMap<Catalog, { revision: number; names: Set<string> }>();

/** A call may be refused before it is known which process it means, so a name that is a secret of any counts. */
function secretParameters(catalog: Catalog): Set<string> {
  let known = secretNames.get(catalog);
  if (known?.revision !== catalog.revision) {
    const all = [...catalog.of('Process').all(), ...catalog.of('Action').all()].flatMap(({ parameters = {} }) =>
      Object.entries(parameters),
    );
    known = {
      revision: catalog.revision,
      names: new Set(all.flatMap(([name, { type }]) => (type === 'secret' ? [name.toLowerCase()] : []))),
    };
    secretNames.set(catalog, known);
  }
  return known.names;
}

function decoded(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return `(${text.length} characters of broken JSON)`;
  }
}

/** A call's arguments as others may see them: cut to size, and with secrets masked. */
export function shownArguments(
  { operation, args }: Pick<Call, 'operation' | 'args'>,
  room: Room,
  catalog: Catalog,
): unknown {
  const hidden = secretParameters(catalog);
  const secrets: string[] = [];
  let left = room.values;
  const cut = (value: unknown, name: string, depth: number): unknown => {
    left--;
    if (operation?.unshown?.includes(name) || hidden.has(name.toLowerCase())) {
      if (typeof value === 'string' && value.length < REDACTED_LENGTH) secrets.push(value);
      return MASK;
    }
    if (typeof value === 'string') {
      // Some clients send an object as text.
      if (/^\s*[[{]/.test(value) && name !== 'text' && depth < 3) return cut(decoded(value), '', depth + 1);
      const most = Math.max(REDACTED_LENGTH, 2 * room.textLength);
      return value.length > most ? `${value.slice(0, Math.max(0, value.lastIndexOf(' ', most)))}…` : value;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth === MAX_DEPTH) return '…';
    const entries = Object.entries(value);
    const kept: [string, unknown][] = [];
    for (const [key, inner] of entries) {
      if (left <= 0) break;
      kept.push([shorten(key, 200), cut(inner, key, depth + 1)]);
    }
    if (kept.length < entries.length) kept.push(['…', `${entries.length - kept.length} more`]);
    return isObject(value) ? Object.fromEntries(kept) : kept.map(([, inner]) => inner);
  };
  const shape = cut(args ?? {}, '', 0);
  secrets.push(...secretsIn(shape));
  return brief((secrets.length > 0 ? new Redactor(secrets) : patterns).value(shape), room.textLength);
}

function brief(value: unknown, length: number): unknown {
  if (typeof value === 'string') return shorten(value, length);
  if (Array.isArray(value)) return value.map((item) => brief(item, length));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, brief(item, length)]))
    : value;
}
