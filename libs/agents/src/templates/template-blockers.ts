import { closest } from 'fastest-levenshtein';
import type { Definitions } from '#catalog/catalog';
import { slugOf } from '#catalog/slug';
import type { Intended } from '#engine/extensions';
import { API_SPELLING } from '#engine/operations/run-process';
import { checkForm } from '#engine/start/check-form';
import { mergeHint } from '#engine/start/start-request';
import type { Blocker, Spelling } from '#engine/start/start-request';
import { canonicalJson, isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { DESCRIPTIVE } from './curated-get-service-templates.js';
import { templatesIn } from './versions.js';
import type { Template } from './versions.js';

const NEEDED = ['templateId', 'version', 'source', 'values'];
const MAX_NAMES = 1000;

type Mend = (path: string[], value: unknown) => string;

/** Other processes may mean something else by context.template, so only what is plainly a service template counts. */
function looksLikeOne(given: unknown, catalog: Definitions): boolean {
  if (!isObject(given) || typeof given.templateId !== 'string' || !('source' in given)) return false;
  const byId = templatesIn(catalog);
  return byId.has(slugOf(given.templateId)) || (byId.size > 0 && NEEDED.every((key) => key in given));
}

/** The codes of parameters come before CONTEXT_MISSING, whose hints know nothing of templates. */
function blocker(isMissing: boolean, path: string[], fault: string, hint: string): Blocker {
  const field = ['context', 'template', ...path].join('.');
  return { code: isMissing ? 'PARAMETER_MISSING' : 'PARAMETER_INVALID', field, message: `${field} ${fault}.`, hint };
}

function chosen(given: JsonObject, byId: Map<string, Template[]>, mend: Mend): Template | Blocker {
  const refuse = (key: string, fault: string, names: string[], { templateId, version, source }: Template): Blocker => {
    const own = given[key] ?? undefined;
    const hint = `${suggest(typeof own === 'string' ? own : '', names)} curated_get_service_templates describes them. ${mend([], { templateId, version, source })}`;
    return blocker(own === undefined, [key], own === undefined ? 'is required' : `is ${quote(own)}, ${fault}`, hint);
  };
  const id = typeof given.templateId === 'string' ? slugOf(given.templateId).slice(0, 200) : '';
  const versions = byId.get(id);
  const ids = [...byId.keys()];
  if (!versions) return refuse('templateId', 'which is no service template', ids, byId.get(closest(id, ids))![0]!);
  const wanted = typeof given.version === 'object' ? undefined : String(given.version as string).toLowerCase();
  const numbers = versions.map(({ version }) => version);
  const found = versions.find(({ version }) => version.toLowerCase() === wanted);
  return found ?? refuse('version', `which is no version of ${id}`, numbers, versions[0]!);
}

/** Steps read the context as it was sent, so what they may rely on must be the template's own, to the letter. */
function fieldBlockers(given: JsonObject, template: Template, mend: Mend): Blocker[] {
  const known: string[] = [...NEEDED, ...DESCRIPTIVE];
  const isSent = (key: string): boolean => (given[key] ?? null) !== null;
  const fixed = (['templateId', 'version', 'source', 'language'] as const)
    .filter((key) => (isSent(key) ? given[key] !== template[key] : key !== 'language'))
    .map((key) => {
      const fault = isSent(key) ? `is not that of ${template.templateId} ${template.version}` : 'is required';
      return blocker(!isSent(key), [key], fault, mend([key], template[key] ?? null));
    });
  const unknown = Object.keys(given)
    .filter((key) => isSent(key) && !known.includes(key))
    .slice(0, MAX_NAMES)
    .map((key) => blocker(false, [key], 'is no field of a template', `${suggest(key, NEEDED)} ${mend([key], null)}`));
  return [...fixed, ...unknown];
}

function valueBlockers(
  sent: unknown,
  template: Template,
  start: Intended,
  spelling: Spelling,
  catalog: Definitions,
): Blocker[] {
  const path = [spelling.context, 'template', 'values'];
  if (!isObject(sent) || Object.keys(sent).length > MAX_NAMES) {
    const hint = isObject(sent) ? mergeHint(spelling, path, null) : mergeHint(spelling, path, {});
    return [blocker(sent === undefined, ['values'], `must be an object with at most ${MAX_NAMES} names`, hint)];
  }
  const form = { declared: template.values ?? {}, given: sent, path, prefix: 'context.template.values' };
  const { values, blockers } = checkForm(form, { spelling, caller: start.caller, fillDefaults: true }, catalog);
  // The check gives each value with its default and in its one spelling, which the context has to match.
  const unlike = Object.entries(values).flatMap(([name, value]) => {
    const own = Object.hasOwn(sent, name) ? sent[name] : null;
    if (canonicalJson(own) === canonicalJson(value)) return [];
    const isMissing = own === null || own === '';
    const fault = isMissing ? `is not given, and its default is ${quote(value)}` : `must be spelled ${quote(value)}`;
    return [blocker(isMissing, ['values', name], fault, mergeHint(spelling, [...path, name], value))];
  });
  return [...blockers, ...unlike];
}

function blockersOf(start: Intended, spelling: Spelling, catalog: Definitions): Blocker[] {
  const byId = templatesIn(catalog);
  if (byId.size === 0) {
    const message = `${start.process.slug} takes a service template, and none is defined.`;
    return [{ code: 'DEFINITION_INVALID', message, hint: 'An admin has to apply a ServiceTemplate.' }];
  }
  const { template: sent } = start.values.context;
  const given = isObject(sent) ? sent : {};
  const mend: Mend = (path, value) => mergeHint(spelling, [spelling.context, 'template', ...path], value);
  const template = chosen(given, byId, mend);
  if ('code' in template) return [template];
  return [
    ...fieldBlockers(given, template, mend),
    ...valueBlockers(given.values ?? undefined, template, start, spelling, catalog),
  ];
}

/** What is wrong with context.template, where it stands for a service template. */
export function templateBlockers(start: Intended, catalog: Definitions): Blocker[] {
  const { plan, values, spelling } = start;
  if (!(plan.process.serviceTemplate ?? looksLikeOne(values.context.template, catalog))) return [];
  if (spelling) return blockersOf(start, spelling, catalog);
  // A run that began with a context.template of another meaning is not held to a template that came later.
  if (!plan.process.serviceTemplate) return [];
  const hint = 'The template has changed since this run began. Start a new run.';
  return blockersOf(start, API_SPELLING, catalog).map((one) => ({ ...one, hint }));
}
