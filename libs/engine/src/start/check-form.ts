import type { Definitions } from '#catalog/catalog';
import type { Parameter } from '#catalog/process-definitions';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { howToGive, readValue } from './parameter-value.js';
import { mergeHint } from './start-request.js';
import type { Blocker, StartRequest } from './start-request.js';

/** The parameters of the process, of one task's action, or of a service template. */
export interface Form {
  declared: Record<string, Parameter>;
  given: JsonObject;
  /** Where the values stand in the call. */
  path: string[];
  task?: string;
  /** What stands before a name in a blocker. By default, the task. */
  prefix?: string;
  /** The names that the process itself gives to the action. */
  fixed?: JsonObject;
  /** A skipped task needs no values, but a wrong one is still a mistake. */
  skipped?: boolean;
}

/** The values in their one spelling, and what is wrong with the others. */
export function checkForm(
  { declared, given, path, task, prefix = task, fixed = {}, skipped }: Form,
  { spelling, fillDefaults, caller }: Pick<StartRequest, 'spelling' | 'fillDefaults' | 'caller'>,
  catalog: Definitions,
): { values: JsonObject; blockers: Blocker[] } {
  const viewpoint = { catalog, rights: caller.rights };
  const blockers: Blocker[] = [];
  const add = (code: Blocker['code'], field: string, message: string, hint: string): void => {
    blockers.push({ code, message, hint, field });
  };
  const values: [string, unknown][] = [];
  const fieldOf = (name: string): string => (prefix ? `${prefix}.${name}` : name);
  const open = Object.keys(declared).filter((name) => !Object.hasOwn(fixed, name));
  for (const [name, value] of Object.entries(given)) {
    if (value === null || open.includes(name)) continue;
    const message = Object.hasOwn(fixed, name)
      ? `The process sets ${fieldOf(name)} itself.`
      : `There is no parameter ${quote(fieldOf(name))}.`;
    add(
      'PARAMETER_INVALID',
      fieldOf(name),
      message,
      `${suggest(name, open)} ${mergeHint(spelling, [...path, name], null)}`,
    );
  }
  for (const name of open) {
    const parameter = declared[name]!;
    const { required, readOnly, default: fallback } = parameter;
    const own = Object.hasOwn(given, name) && given[name] !== '' ? given[name] : null;
    const value = own ?? ((readOnly || fillDefaults) && !skipped ? fallback : undefined);
    const refuse = (code: Blocker['code'], message: string, nearest?: string): void => {
      const { advice, example } = howToGive(parameter, viewpoint);
      const hint = example === undefined ? [advice] : [nearest, advice, mergeHint(spelling, [...path, name], example)];
      add(code, fieldOf(name), `The parameter ${fieldOf(name)} ${message}.`, hint.filter(Boolean).join(' '));
    };
    if (value === undefined) {
      // An action's default is part of what the process does, so nobody has to ask for it.
      if (required && !skipped && !(task && fallback !== undefined)) refuse('PARAMETER_MISSING', 'is required');
      continue;
    }
    const read = readValue(name, value, parameter, viewpoint);
    if (readOnly && canonicalJson(value) !== canonicalJson(fallback)) refuse('PARAMETER_INVALID', 'is read-only');
    else if ('fault' in read && own === null && parameter.type === 'entity')
      refuse('PARAMETER_INVALID', 'has a default that is no entity which you may see');
    else if ('fault' in read) refuse('PARAMETER_INVALID', read.fault, read.hint);
    else values.push([name, read.value]);
  }
  return { values: Object.fromEntries(values), blockers };
}
