import type { CustomTool } from '#catalog/external-definitions';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { invalid } from '#operations/refusal';
import type { HttpCall } from './call-http.js';

export const PLACEHOLDER = /\{([\w-]+)\}/g;
const ALONE = /^\{([\w-]+)\}$/;

/** The arguments that a path, query or body names. */
export function namesIn(part: unknown): string[] {
  if (typeof part === 'string') return [...part.matchAll(PLACEHOLDER)].map(([, name]) => name!);
  return typeof part === 'object' && part !== null ? Object.values(part).flatMap(namesIn) : [];
}

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** One pass, so that nothing in an argument is read as a placeholder. What names a missing argument is left out. */
function filled(part: unknown, args: Map<string, unknown>): unknown {
  if (Array.isArray(part)) return part.map((item) => filled(item, args)).filter((item) => item !== undefined);
  if (isObject(part)) return Object.fromEntries(Object.entries(part).map(([key, item]) => [key, filled(item, args)]));
  if (typeof part !== 'string') return part;
  if (namesIn(part).some((name) => !args.has(name))) return undefined;
  const [, alone] = ALONE.exec(part) ?? [];
  return alone ? args.get(alone) : part.replace(PLACEHOLDER, (_, name: string) => asText(args.get(name)));
}

/** An argument that the definition places nowhere goes into the body, or into the query where there is none. */
export function requestOf({ method, path, query, body }: CustomTool, given: JsonObject): HttpCall {
  const args = new Map(Object.entries(given));
  const placed = namesIn([path, query, body]);
  const rest = Object.fromEntries([...args].filter(([name]) => !placed.includes(name)));
  const hasBody = body !== undefined || (method !== 'GET' && method !== 'DELETE');
  const segment = (_: string, name: string): string => {
    const value = args.get(name) ?? '';
    if (value !== '' && typeof value !== 'object') return encodeURIComponent(asText(value).toWellFormed());
    throw invalid(`${name} is a part of the path.`, `Set ${name} to a number, or to text that is not empty.`);
  };
  // What the definition fixes comes last, so that no argument can replace it.
  return {
    method,
    path: path.replace(PLACEHOLDER, segment),
    query: { ...(!hasBody && rest), ...(filled(query ?? {}, args) as JsonObject) },
    body: hasBody ? { ...rest, ...(filled(body ?? {}, args) as JsonObject) } : undefined,
  };
}
