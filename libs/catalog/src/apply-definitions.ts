import type { Caller } from '#operations/caller';
import { Optional, Required, flag, jsonObject, listOf, nested, text } from '#operations/fields';
import { canonicalJson } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, fitRows } from '#operations/paging';
import { InputFault } from '#operations/parse-input';
import { invalid, quote } from '#operations/refusal';
import { MAX_REQUEST_BYTES } from '#operations/toolbox';
import { withoutBackstage } from './backstage.js';
import type { Catalog, Draft } from './catalog.js';
import { keyOf } from './definitions.js';
import type { Defined, Kind } from './definitions.js';
import { keepRunValues } from './entity-updates.js';
import { keepSynced } from './external-definitions.js';
import { linkDefinition } from './link-definition.js';
import { plansAmong, recordWritten } from './plans/record-written.js';
import { invalidDefinition, parseDefinition, readFile } from './read-definitions.js';
import type { Written } from './read-definitions.js';
import { followMembers } from './team-members.js';
import { WRITE_PERMISSIONS, checkWrite, writerSees } from './write-rights.js';

class DefinitionFile {
  @Required(text(4096), 'Shown in errors.') name!: string;
  @Optional(text(MAX_REQUEST_BYTES), 'YAML or JSON.') text?: string;
}

class ApplyBody extends Budgeted {
  @Optional(listOf(jsonObject, 200_000), 'Such as {"kind":"Team","slug":"payments"}.') definitions?: unknown[];
  @Optional(listOf(nested(DefinitionFile), 100_000)) files?: DefinitionFile[];
  @Optional(flag, 'Store nothing, and say which processes and recent runs it would change.', false) dryRun!: boolean;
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

/** What a change would do to one process. */
export interface Impact {
  process: string;
  because: string[];
  /** They keep the definitions that they started with. */
  activeRuns: number;
  /** How many of its recent runs were replayed, how many would have gone another way, and the latest of those. */
  replayed: number;
  changed: number;
  changedRuns: { uuid: string; entity: string | null; status: string; would: string | null; difference: string }[];
}

export interface ApplyAnswer {
  dryRun: boolean;
  created: number;
  updated: number;
  unchanged: number;
  changes: Change[];
  omittedChanges?: number;
  /** Of a dry run. */
  impact?: Impact[];
  omittedImpact?: number;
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
  checkDefinition(this: void, definition: Defined, draft: Draft, caller: Caller): void;
}

export interface ImpactServices {
  impactOf(this: void, changed: Defined[], after: Draft, caller: Caller): Promise<Impact[]>;
}

type Sees = (item: Defined) => boolean;

/** A writer is not shown an entity's relations to hidden ones, and so cannot mean to remove them. */
function keepHiddenRelations(item: Defined<'Entity'>, old: Defined<'Entity'>, draft: Draft, sees: Sees): void {
  const hidden = (old.relations ?? []).filter(
    ({ type, to }) =>
      draft.of('Entity').withKey(to, (other) => !sees(other)) &&
      !item.relations?.some((own) => own.type === type && own.to === to),
  );
  if (hidden.length > 0) item.relations = [...(item.relations ?? []), ...hidden];
}

/** All definitions go into the draft before any is linked, so that their order does not matter. */
function plan(
  given: Written[],
  { catalog, checkDefinition }: ApplyServices,
  draft: Draft,
  caller: Caller,
  sees: Sees,
): Change[] {
  const written = [...given];
  const isReadable = writerSees(caller, catalog);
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
  items.forEach((item, i) => at(written[i]!, () => linkDefinition(item, draft, sees)));
  for (const [user, team] of followMembers(items, catalog, draft)) {
    items.push(user);
    written.push(written[team]!);
  }
  for (const item of items) {
    const old = catalog.of(item.kind).withUuid(item.uuid);
    if (item.kind === 'ExternalService' && old?.kind === item.kind && !old.deleted) keepSynced(item, old);
    // A team's file may repeat the team itself, which its writer can read but not change.
    if (item.kind === 'Team' && old && isReadable(old) && canonicalJson(old) === canonicalJson(item)) continue;
    // An entity that is defined again gets its runs back, so it takes the right to the one that was deleted.
    checkWrite(caller, [old?.deleted && old.kind !== 'Entity' ? undefined : old, catalog], [item, draft]);
  }
  // A fault of an action is told at its own line, before a process that uses it can meet it.
  for (const last of [false, true]) {
    items.forEach(
      (item, i) => (item.kind === 'Process') === last && at(written[i]!, () => checkDefinition(item, draft, caller)),
    );
  }
  const plans = plansAmong(items, draft);
  for (const item of items) {
    const old = catalog.of(item.kind).withReference(item.uuid);
    if (item.kind === 'Entity' && old?.kind === 'Entity') {
      keepRunValues(item, old, draft);
      keepHiddenRelations(item, old, draft, sees);
    }
  }
  recordWritten(plans, catalog, draft, sees);
  return items.flatMap((item): Change[] => {
    const old = catalog.of(item.kind).withReference(item.uuid);
    if (canonicalJson(old) !== canonicalJson(item)) {
      return [{ kind: item.kind, key: keyOf(item), uuid: item.uuid, action: old ? 'updated' : 'created' }];
    }
    draft.changes.delete(item.uuid);
    return [];
  });
}

function looseEndsOf(draft: Draft, sees: Sees): string[] {
  const targets = [...draft.changes.values()].flatMap((item) => (item.kind === 'Entity' ? (item.relations ?? []) : []));
  const loose = [...new Set(targets.map(({ to }) => to))].filter((key) => !draft.of('Entity').withKey(key, sees));
  const named = loose.slice(0, 3).map(quote).join(', ');
  return loose.length > 0
    ? [
        `Relations name ${named}${loose.length > 3 ? ' and more' : ''}, not defined so far, or no access. They take effect once it is defined.`,
      ]
    : [];
}

export const applyDefinitions: Operation<ApplyInput, ApplyServices & ImpactServices> = {
  name: 'apply_definitions',
  description: 'Create or replace definitions of any kind, all or none. It also reads Backstage catalog files.',
  kind: 'write',
  idempotent: true,
  destructive: true,
  collection: 'admin',
  permission: WRITE_PERMISSIONS,
  route: { method: 'POST', path: '/definitions' },
  input: ApplyInput,
  async handle({ body: { definitions = [], files = [], dryRun, maxBytes } }, sender, services): Promise<ApplyAnswer> {
    const given = [
      ...definitions.map((value, i) => ({ value, placeOf: (): string => `definition ${i + 1}` })),
      ...files.flatMap((file) => readFile(file.name, file.text ?? '')),
    ];
    if (given.length === 0) throw invalid('There is no definition to apply.', 'Send body.definitions or body.files.');
    const { catalog } = services;
    const { changes, hints, count, items, after } = await catalog.change((draft) => {
      // A change that was queued before this one may have taken a right away.
      const caller = sender.again();
      const { written, hints: own } = withoutBackstage(given, catalog);
      const known = writerSees(caller, catalog);
      const sees: Sees = (item) => item.kind === 'Resource' || draft.changes.has(item.uuid) || known(item);
      const planned = {
        changes: plan(written, services, draft, caller, sees),
        hints: [...own, ...looseEndsOf(draft, sees)],
        count: written.length,
        items: [...draft.changes.values()],
        after: draft,
      };
      if (dryRun) draft.changes.clear();
      return planned;
    });
    const created = changes.filter(({ action }) => action === 'created').length;
    const counts = {
      dryRun,
      created,
      updated: changes.length - created,
      unchanged: Math.max(0, count - changes.length),
    };
    const impact = dryRun ? await services.impactOf(items, after, sender.again()) : [];
    return fitRows(Math.max(changes.length, impact.length), maxBytes, (shown) => ({
      ...counts,
      ...(hints.length > 0 && { hints }),
      changes: changes.slice(0, shown),
      ...(shown < changes.length && { omittedChanges: changes.length - shown }),
      ...(dryRun && { impact: impact.slice(0, shown) }),
      ...(shown < impact.length && { omittedImpact: impact.length - shown }),
    }));
  },
};
