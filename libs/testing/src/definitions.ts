import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Draft } from '#catalog/catalog';
import type { Defined, Definition } from '#catalog/definitions';
import { linkDefinition } from '#catalog/link-definition';
import { invalidDefinition, parseDefinition, readFile } from '#catalog/read-definitions';
import type { Written } from '#catalog/read-definitions';
import { namesOf } from '#catalog/references';
import { slugOf } from '#catalog/slug';
import { checkDefinition, checkedPlan } from '#engine/plan/check-process';
import { planOf } from '#engine/plan/plan';
import type { Pinned, Plan } from '#engine/plan/plan';
import { isObject, stringOf } from '#operations/json';
import { InputFault } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { Definitions } from './types.js';

/** The path itself, or for a folder the YAML and JSON files below it, leaving out hidden ones. */
export function definitionFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter(
      (entry) =>
        !/^(?:\.|node_modules$)/.test(entry.name) && (entry.isDirectory() || /\.(?:ya?ml|json)$/i.test(entry.name)),
    )
    .map(({ name }) => join(path, name))
    .toSorted()
    .flatMap(definitionFiles);
}

export function readDefinitions(given: Definitions): Written[] {
  return ([given].flat() as (string | object)[]).flatMap((one, i): Written[] =>
    typeof one === 'string'
      ? definitionFiles(one).flatMap((path) => readFile(path, readFileSync(path, 'utf8')))
      : [{ value: one, placeOf: () => `definition ${i + 1}` }],
  );
}

/** The slugs of the definitions of that kind, with where each is written. */
export function ofKind(written: Written[], kind: 'Process' | 'Action'): [slug: string, Written][] {
  return written.flatMap((one): [string, Written][] => {
    const { kind: own, slug } = isObject(one.value) ? one.value : { kind: '', slug: '' };
    return stringOf(own).trim().toLowerCase() === kind.toLowerCase() ? [[slugOf(stringOf(slug)), one]] : [];
  });
}

function sole(written: Written[], kind: 'Process' | 'Action', slug: string): Written | undefined {
  const [first, second] = ofKind(written, kind).flatMap(([own, one]) => (own === slug ? [one] : []));
  if (!first || !second) return first;
  throw invalidDefinition(
    second.placeOf([]),
    `${kind} ${slug} is already defined at ${first.placeOf([])}.`,
    'Keep one of them.',
  );
}

function at<Result>({ placeOf }: Written, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputFault ? new Error(`${placeOf(error.path)}: ${error.message} ${error.hint}`) : error;
  }
}

/** A simulation needs nothing of what a process or action names besides actions, except that they exist. */
function defineNamed(item: Defined, draft: Draft): void {
  for (const kind of ['Team', 'User', 'Resource', 'Entity', 'AgentProvider', 'Collection'] as const) {
    for (const name of namesOf(item, kind)) {
      const [, resource = 'entities', slug = ''] = /^(?:([^/]+)\/)?(.+)/s.exec(slugOf(name ?? '')) ?? [];
      if (slug && !draft.of(kind).find(name!))
        draft.define({ kind, slug, ...(kind === 'Entity' && { resource }) } as Definition);
    }
  }
}

const asWritten = ({ uuid: _uuid, ...value }: object & { uuid?: string }): Written => ({
  value,
  placeOf: () => 'the recording',
});

/** The process with its actions, checked as `apply` checks them. What the definitions lack is taken from `pinned`. */
export function planFrom(written: Written[], process: string | undefined, pinned?: Pinned): Plan {
  const slugs = ofKind(written, 'Process').map(([own]) => own);
  const slug = process === undefined ? (slugs.length === 1 ? slugs[0]! : '') : slugOf(process);
  const touches = pinned?.actions.some((action) => sole(written, 'Action', action.slug));
  const source = sole(written, 'Process', slug) ?? (touches ? asWritten(pinned!.process) : undefined);
  if (!source) {
    const what =
      process === undefined ? 'Name the process to simulate.' : `The definitions hold no process ${quote(process)}.`;
    throw new Error(`${what} ${suggest(slug, slugs)}`);
  }
  const draft = new Draft();
  const define = (one: Written): [Defined, Written] => [
    draft.define(at(one, () => parseDefinition(structuredClone(one.value)))),
    one,
  ];
  const main = define(source);
  const actions = [...new Set(namesOf(main[0], 'Action').flatMap((name) => (name ? slugOf(name) : [])))].flatMap(
    (name) => {
      const kept = pinned?.actions.find((action) => action.slug === name);
      const called = ofKind(written, 'Action').find(
        ([, { value }]) => slugOf(stringOf((value as { name?: string }).name)) === name,
      );
      const one = sole(written, 'Action', name) ?? called?.[1] ?? (kept && asWritten(kept));
      return one ? [define(one)] : [];
    },
  );
  for (const [item, one] of [...actions, main]) {
    defineNamed(item, draft);
    at(one, () => linkDefinition(item, draft));
    if (item.kind === 'Action') at(one, () => checkDefinition(item, draft));
  }
  const defined = main[0] as Defined<'Process'>;
  if (!defined.elements?.length)
    throw new Error(`The process ${defined.slug} has no elements, so there is nothing to simulate.`);
  return planOf(at(source, () => checkedPlan(defined, draft)));
}
