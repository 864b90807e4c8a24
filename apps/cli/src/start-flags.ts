import type { NamedParameter, ProcessRow } from '#engine/operations/find-processes';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { pairsOf } from './pairs.js';
import { parseJsonArgument } from './settings.js';

export interface StartFlags {
  param?: string[];
  context?: string[];
  skip?: string[];
}

function put(holder: JsonObject, [key = '', ...rest]: string[], value: unknown): JsonObject {
  const inner = Object.hasOwn(holder, key) && isObject(holder[key]) ? holder[key] : {};
  return { ...holder, [key]: rest.length > 0 ? put(inner, rest, value) : value };
}

/** Text that does not read as its type is left as text, for the readiness check to name. */
function typed(text: string, { type }: Partial<NamedParameter> = {}): unknown {
  if (type === 'number') return /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : text;
  if (type === 'boolean') return /^(?:true|false)$/i.test(text) ? /^t/i.test(text) : text;
  if (type === 'list' && !text.trimStart().startsWith('[')) return text.split(',').flatMap((item) => item.trim() || []);
  return type === 'list' || type === 'json' ? parseJsonArgument('--param', text) : text;
}

/** The body of a readiness check or a start, with the process's defaults filled in. */
export function startBody({ param, context, skip }: StartFlags, process: ProcessRow | undefined): JsonObject {
  const { properties = [], steps = [] } = process ?? {};
  let body: JsonObject = {
    selectedProperties: Object.fromEntries(properties.map((one) => [one.name, one.default])),
    skippedElementUuids: skip,
  };
  for (const [name, text] of pairsOf('--param', param)) {
    const own = properties.find((one) => one.name === name);
    const [, task, rest = ''] = (!own && /^([^.]+)\.(.+)$/.exec(name)) || [];
    const ofTask = steps.find(({ uuid }) => uuid === task)?.properties.find((one) => one.name === rest);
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

/** A hint for a tool's caller, reworded for the command line. */
export function asFlags(hint: string): string {
  return hint
    .replace(/, or call set_secret with .*/, '.')
    .replace(/Call wait_process_run with \{"run_uuid":"(\w+).*/, 'Wait for it, or stop it: runlens control $1 stop')
    .replace(/Merge into body: (.*)$/s, (_, patch: string) => {
      const path: string[] = [];
      let value: unknown = JSON.parse(patch);
      while (isObject(value) && Object.keys(value).length === 1) {
        path.push(Object.keys(value)[0]!);
        [value] = Object.values(value);
      }
      const [field, ...names] = path;
      if (field === 'skippedElementUuids') return 'Mend --skip.';
      const flag = `${field === 'context' ? '--context' : '--param'} ${names.join('.')}`;
      return value === null
        ? `Remove ${flag}.`
        : `Add: ${flag}=${typeof value === 'string' ? value : JSON.stringify(value)}`;
    });
}
