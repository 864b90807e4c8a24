import type { NamedParameter, ProcessRow } from '#engine/operations/find-processes';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import { pairsOf } from './pairs.js';
import { parseJsonArgument } from './settings.js';

export interface StartFlags {
  param?: string[];
  context?: string[];
  skip?: string[];
  provider?: string[];
}

function put(holder: JsonObject, [key = '', ...rest]: string[], value: unknown): JsonObject {
  const inner = Object.hasOwn(holder, key) && isObject(holder[key]) ? holder[key] : {};
  return { ...holder, [key]: rest.length > 0 ? put(inner, rest, value) : value };
}

/** Text that does not read as its type is left as text, for the readiness check to name. */
export function typed(text: string, { type }: Partial<Pick<NamedParameter, 'type'>> = {}): unknown {
  if (type === 'number') return /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : text;
  if (type === 'boolean') return /^(?:true|false)$/i.test(text) ? /^t/i.test(text) : text;
  if (type === 'list' && !text.trimStart().startsWith('[')) return text.split(',').flatMap((item) => item.trim() || []);
  return type === 'list' || type === 'json' ? parseJsonArgument('--param', text) : text;
}

/** The body of a readiness check or a start, with the process's defaults filled in. */
export function startBody({ param, context, skip, provider }: StartFlags, process: ProcessRow | undefined): JsonObject {
  const { properties = [], steps = [] } = process ?? {};
  let body: JsonObject = {
    selectedProperties: Object.fromEntries(properties.map((one) => [one.name, one.default])),
    skippedElementUuids: skip,
    agentProviderRefs: Object.fromEntries([
      ...steps.flatMap(({ uuid, defaultProvider }) => (defaultProvider ? [[uuid, defaultProvider] as const] : [])),
      ...pairsOf('--provider', provider),
    ]),
  };
  for (const [name, text] of pairsOf('--param', param)) {
    const own = properties.find((one) => one.name === name);
    const [, task, rest = ''] = (!own && /^([^.]+)\.(.+)$/.exec(name)) || [];
    const ofTask = (
      steps.find(({ uuid }) => uuid === task) ?? steps.find(({ uuid }) => uuid.toLowerCase() === task?.toLowerCase())
    )?.properties.find((one) => one.name === rest);
    body = put(body, task ? ['actions', task, rest] : ['selectedProperties', name], typed(text, own ?? ofTask));
  }
  for (const [path, text] of pairsOf('--context', context)) {
    body = put(
      body,
      ['context', ...path.replace(/:$/, '').split('.')],
      path.endsWith(':') ? parseJsonArgument('--context', text) : text,
    );
  }
  return body;
}

function forShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** The flag that does what merging the patch into the body would. */
function flagFor(patch: JsonObject): string {
  const [field, held] = Object.entries(patch)[0]!;
  if (field === 'skippedElementUuids') return 'Mend --skip.';
  const depth = field === 'context' ? Infinity : field === 'actions' ? 2 : 1;
  const names: string[] = [];
  let value = held;
  while (isObject(value) && names.length < depth) {
    names.push(Object.keys(value)[0]!);
    [value] = Object.values(value);
  }
  const [flag, name] = [{ context: '--context', agentProviderRefs: '--provider' }[field] ?? '--param', names.join('.')];
  if (value === null) return `Remove ${flag} ${name}.`;
  const given = typeof value === 'string' ? `=${value}` : `${field === 'context' ? ':' : ''}=${JSON.stringify(value)}`;
  return `Add: ${flag} ${forShell(name + given)}`;
}

function commandFor(tool: string, args: string): string {
  const { process, entity } = JSON.parse(args) as { process?: string; entity: string };
  return ['runlens', ...(process ? ['run', process, entity] : ['call', tool, args])].map(forShell).join(' ');
}

/** A hint for a tool's caller, reworded for the command line. */
export function asFlags(hint: string): string {
  return hint
    .replace(/, or call set_secret with .*/, '.')
    .replace(/Call wait_process_run with \{"run_uuid":"(\w+).*/, 'Wait for it, or stop it: runlens control $1 stop')
    .replace(
      /Call (curated_run_process|get_plan) with (\{".*)/,
      (_, tool: string, args: string) => `Run: ${commandFor(tool, args)}`,
    )
    .replace('a new idempotencyKey', 'a new --idempotency-key')
    .replace(
      /^(.*)Merge into body: (\{".*)$/s,
      (_, words: string, patch: string) => words + flagFor(JSON.parse(patch) as JsonObject),
    );
}

/** Throws the error again, with a refusal's hint reworded. */
export function rethrowAsFlags(error: unknown): never {
  throw error instanceof Refusal ? new Refusal(error.status, error.code, error.message, asFlags(error.hint)) : error;
}
