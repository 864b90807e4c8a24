import type { AgentProvider, Flags } from '#catalog/agent-definitions';
import type { Role } from '#catalog/process-definitions';
import { parseJson } from '#engine/actions/job';
import { objectAt } from '#operations/json';
import type { AgentEvent, Capabilities, Usage } from './adapter.js';

export const TOKEN_VARIABLE = 'RUNLENS_TOKEN';

/** `schema` is emulated because each vendor takes only some schemas. */
export const VENDOR_CAPABILITIES: Capabilities = {
  start: 'native',
  resume: 'native',
  cancel: 'emulated',
  status: 'emulated',
  schema: 'emulated',
  tools: 'native',
};

/** The adapter's defaults, overridden by the provider's flags and then by those of the role. */
export function argsOf(
  defaults: Partial<Flags>,
  { model, flags, roleFlags }: AgentProvider,
  role: Role,
  spell: (name: string, value: Flags[string]) => string[] = flagOf,
): string[] {
  return Object.entries({ ...defaults, '--model': model, ...flags, ...roleFlags?.[role] }).flatMap(([name, value]) =>
    value === undefined ? [] : spell(name, value),
  );
}

export function flagOf(name: string, value: Flags[string]): string[] {
  if (typeof value === 'boolean') return value ? [name] : [];
  return [value].flat().flatMap((one) => [name, String(one)]);
}

export const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');
export const said = (text: unknown): AgentEvent[] => (textOf(text) ? [{ type: 'message', text: textOf(text) }] : []);

/** Turns a conversation's running totals into what has been used since the last. A total that has fallen tells nothing. */
export function meterFrom(spent: Usage = {}): (name: keyof Usage, total: unknown) => number | undefined {
  const last = { ...spent };
  return (name, total) => {
    const before = last[name] ?? 0;
    if (typeof total !== 'number' || total < before) return undefined;
    last[name] = total;
    return Number((total - before).toFixed(9));
  };
}

/** Where the object that closes at `end` opens, or -1. Read backwards, so that no prose before it can mislead. */
function openingOf(text: string, end: number): number {
  let [depth, isQuoted] = [0, false];
  for (let at = end; at >= 0; at--) {
    if (text[at] === '"') {
      let slashes = 0;
      while (text[at - slashes - 1] === '\\') slashes++;
      if (slashes % 2 === 0) isQuoted = !isQuoted;
    } else if (!isQuoted && text[at] === '}') depth++;
    else if (!isQuoted && text[at] === '{' && --depth === 0) return at;
  }
  return -1;
}

/** The last JSON object with a `result` in a model's final text, bare or fenced. Else its last object, to be refused. */
export function answerIn(text: string): AgentEvent[] {
  let other: unknown;
  for (let end = text.lastIndexOf('}'); end > 0;) {
    const start = openingOf(text, end);
    if (start < 0) break;
    const value = parseJson(text.slice(start, end + 1));
    if (objectAt(value).result !== undefined) return [{ type: 'answer', value }];
    other ??= value;
    end = text.lastIndexOf('}', start);
  }
  return other === undefined ? [] : [{ type: 'answer', value: other }];
}
