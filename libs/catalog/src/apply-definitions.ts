import { Optional, Required, flag, jsonObject, listOf, nested, text } from '#operations/fields';
import { canonicalJson } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, fitRows } from '#operations/paging';
import { InputFault } from '#operations/parse-input';
import { forbidden, invalid, quote } from '#operations/refusal';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import type { Catalog, Draft } from './catalog.js';
import { keyOf } from './definitions.js';
import type { Defined, Kind } from './definitions.js';
import { keepRunValues } from './entity-updates.js';
import { linkDefinition } from './link-definition.js';
import { invalidDefinition, parseDefinition, readFile } from './read-definitions.js';
import type { Written } from './read-definitions.js';

class DefinitionFile {
  @Required(text(4096), 'Shown in errors.') name!: string;
  @Optional(text(MAX_REQUEST_BYTES), 'YAML or JSON.') text?: string;
}

class ApplyBody extends Budgeted {
  @Optional(listOf(jsonObject, 200_000), 'Such as {"kind":"Team","slug":"payments"}.') definitions?: unknown[];
  @Optional(listOf(nested(DefinitionFile), 100_000)) files?: DefinitionFile[];
  @Optional(flag, 'Check and report, but store nothing.', false) dryRun!: boolean;
}

class ApplyInput {
  @Required(nested(ApplyBody)) body!: ApplyBody;
}

export interface Change {
  kind: Kind;
  key: string;
  uuid: string;
  action: 'created' | 'updated';
}

export interface ApplyAnswer {
  dryRun: boolean;
  created: number;
  updated: number;
  unchanged: number;
  changes: Change[];
  omittedChanges?: number;
  hints?: string[];
}

function at<Result>({ placeOf }: Written, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputFault ? invalidDefinition(placeOf(error.path), error.message, error.hint) : error;
  }
}

export interface ApplyServices {
  catalog: Catalog;
  /** Further checks of a linked definition. It throws an InputFault. */
  checkDefinition(this: void, definition: Defined, draft: Draft): void;
}

/** All definitions go into the draft before any is linked, so that their order does not matter. */
function plan(written: Written[], { catalog, checkDefinition }: ApplyServices, draft: Draft): Change[] {
  const places = new Map<string, Written>();
  const items = written.map((source): Defined => {
    const item = draft.define(at(source, () => parseDefinition(source.value)));
    const first = places.get(item.uuid);
    if (first) {
      const message = `${item.kind} ${keyOf(item)} is already defined at ${first.placeOf([])}.`;
      throw invalidDefinition(source.placeOf([]), message, 'Keep one of them.');
    }
    places.set(item.uuid, source);
    return item;
  });
  items.forEach((item, i) => at(written[i]!, () => linkDefinition(item, draft)));
  // A fault of an action is told at its own line, before a process that uses it can meet it.
  for (const last of [false, true]) {
    items.forEach(
      (item, i) => (item.kind === 'Process') === last && at(written[i]!, () => checkDefinition(item, draft)),
    );
  }
  return items.flatMap((item): Change[] => {
    const old = catalog.of(item.kind).withUuid(item.uuid);
    if (item.kind === 'Entity' && old?.kind === 'Entity') keepRunValues(item, old, draft);
    if (canonicalJson(old) !== canonicalJson(item)) {
      return [{ kind: item.kind, key: keyOf(item), uuid: item.uuid, action: old ? 'updated' : 'created' }];
    }
    draft.changes.delete(item.uuid);
    return [];
  });
}

function looseEndsOf(draft: Draft): string[] {
  const targets = [...draft.changes.values()].flatMap((item) => (item.kind === 'Entity' ? (item.relations ?? []) : []));
  const loose = [...new Set(targets.map(({ to }) => to))].filter((key) => !draft.of('Entity').withKey(key));
  const named = loose.slice(0, 3).map(quote).join(', ');
  return loose.length > 0
    ? [
        `Relations name ${named}${loose.length > 3 ? ' and more' : ''}, not defined so far. They take effect once it is.`,
      ]
    : [];
}

export const applyDefinitions: Operation<ApplyInput, ApplyServices> = {
  name: 'apply_definitions',
  description:
    'Create or replace teams, users, resources, entities, role bindings, actions and processes: all or none.',
  kind: 'write',
  idempotent: true,
  destructive: true,
  collection: 'admin',
  permission: 'manage:definitions',
  route: { method: 'POST', path: '/definitions' },
  input: ApplyInput,
  async handle({ body: { definitions = [], files = [], dryRun, maxBytes } }, caller, services): Promise<ApplyAnswer> {
    if (!caller.rights.can('manage:definitions')) throw forbidden('manage:definitions', 'Applying definitions');
    const written = [
      ...definitions.map((value, i) => ({ value, placeOf: (): string => `definition ${i + 1}` })),
      ...files.flatMap((file) => readFile(file.name, file.text ?? '')),
    ];
    if (written.length === 0) throw invalid('There is no definition to apply.', 'Send body.definitions or body.files.');
    const { changes, hints } = await services.catalog.change((draft) => {
      const planned = { changes: plan(written, services, draft), hints: looseEndsOf(draft) };
      if (dryRun) draft.changes.clear();
      return planned;
    });
    const created = changes.filter(({ action }) => action === 'created').length;
    const counts = { dryRun, created, updated: changes.length - created, unchanged: written.length - changes.length };
    return fitRows(changes.length, maxBytes, (shown) => ({
      ...counts,
      ...(hints.length > 0 && { hints }),
      changes: changes.slice(0, shown),
      ...(shown < changes.length && { omittedChanges: changes.length - shown }),
    }));
  },
};
