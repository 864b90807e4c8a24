import type { Caller } from '#operations/caller';
import { Required, oneOf, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, OffsetPaged, fits, pageOfAll } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import type { ApplyServices } from './apply-definitions.js';
import { CatalogSight } from './catalog-sight.js';
import type { Catalog, Definitions } from './catalog.js';
import { ADMIN_KINDS, KINDS, isBuiltIn, keyOf } from './definitions.js';
import type { Defined, Kind } from './definitions.js';
import { namesOf } from './references.js';
import { WRITE_PERMISSIONS, checkWrite, mayManage, writerSees } from './write-rights.js';

const KIND_NAMES = Object.keys(KINDS) as Kind[];
const REFERENCE = 'Its slug or UUID; for an entity also RESOURCE/SLUG.';

class ListInput extends OffsetPaged {
  @Required(oneOf(KIND_NAMES)) kind!: Kind;
}

class ReadInput extends Budgeted {
  @Required(oneOf(KIND_NAMES)) kind!: Kind;
  @Required(text(), REFERENCE) reference!: string;
}

class DeleteInput {
  @Required(oneOf(KIND_NAMES)) kind!: Kind;
  @Required(text(), REFERENCE) reference!: string;
}

/** A process's graph and an action's requests are for those who may change them. */
export function readable(caller: Caller, catalog: Catalog): (item: Defined) => boolean {
  const sees = writerSees(caller, catalog);
  return (item) =>
    ['Process', 'Action', 'RoleBinding', 'Collection', ...ADMIN_KINDS].includes(item.kind)
      ? mayManage(caller.rights, item, catalog)
      : sees(item);
}

export const listDefinitions: Operation<ListInput, { catalog: Catalog }> = {
  name: 'list_definitions',
  description: 'The definitions of one kind, by key.',
  kind: 'read',
  collection: 'admin',
  permission: WRITE_PERMISSIONS,
  route: { method: 'GET', path: '/definitions/:kind' },
  input: ListInput,
  handle: (input, caller, { catalog }) =>
    pageOfAll(catalog.of(input.kind).sorted().filter(readable(caller, catalog)), input, (item) => ({
      uuid: item.uuid,
      key: keyOf(item),
      name: item.name ?? null,
    })),
};

export const getDefinition: Operation<ReadInput, { catalog: Catalog }> = {
  name: 'get_definition',
  description: 'One definition, in the form that apply_definitions takes.',
  kind: 'read',
  collection: 'admin',
  permission: WRITE_PERMISSIONS,
  route: { method: 'GET', path: '/definitions/:kind/:reference' },
  input: ReadInput,
  handle({ kind, reference, maxBytes }, caller, { catalog }) {
    const item = catalog.of(kind).resolve(reference, readable(caller, catalog));
    const {
      uuid,
      setByRuns: _setByRuns,
      synced: _synced,
      planRecord: _planRecord,
      ...definition
    }: JsonObject = Object.fromEntries(Object.entries(item));
    const sight = CatalogSight.of(caller, catalog);
    if (item.kind === 'Entity' && !sight.seesAll) {
      const shown = item.relations?.filter(({ to }) => catalog.of('Entity').withKey(to, writerSees(caller, catalog)));
      definition.relations = shown?.length ? shown : undefined;
    }
    if (fits({ uuid, definition }, maxBytes)) return { uuid, definition };
    // A part of a definition, applied again, would lose the rest.
    throw invalid(`The definition is larger than ${maxBytes} bytes.`, 'Raise maxBytes, up to 1048576.');
  },
};

/** The bindings that are of it or over it. Left behind, they would come back to life with a namesake. */
export function bindingsOn(item: Defined, all: Definitions): Defined[] {
  const field = ({ User: 'user', Team: 'team', Entity: 'scope', Resource: 'scope' } as const)[item.kind as string];
  return field
    ? all
        .of('RoleBinding')
        .all()
        .filter((binding) => binding[field] === keyOf(item))
    : [];
}

export interface DeleteServices extends ApplyServices {
  /** Ends what a user has outside the catalog, so that a later namesake does not inherit it. */
  retireUser(this: void, user: string, by: string): Promise<void>;
}

function checkDeletion(item: Defined, caller: Caller, catalog: Catalog): void {
  checkWrite(caller, [item, catalog], [undefined, catalog]);
  if (isBuiltIn(item))
    throw new Refusal(
      409,
      'BUILT_IN',
      `The ${item.kind} ${item.slug} is built in.`,
      'Leave it, or change it with apply.',
    );
  const users = KIND_NAMES.flatMap((kind): Defined[] => catalog.of(kind).all()).filter((other) =>
    namesOf(other, item.kind).includes(keyOf(item)),
  );
  if (users.length === 0) return;
  const seen = users.filter(writerSees(caller, catalog)).slice(0, 5);
  const hint = `Change or delete ${seen.map((other) => `the ${other.kind} ${keyOf(other)}`).join(', ') || 'what refers to it'} first.`;
  throw new Refusal(409, 'IN_USE', `Other definitions refer to the ${item.kind} ${keyOf(item)}.`, hint);
}

export const deleteDefinition: Operation<DeleteInput, DeleteServices> = {
  name: 'delete_definition',
  description:
    'Delete a definition that nothing refers to, with the role bindings that are of it or over it. Its runs stay.',
  kind: 'write',
  destructive: true,
  collection: 'admin',
  permission: WRITE_PERMISSIONS,
  route: { method: 'DELETE', path: '/definitions/:kind/:reference' },
  input: DeleteInput,
  async handle({ kind, reference }, { user, again }, { catalog, retireUser }) {
    const checked = (): Defined => {
      const caller = again();
      const item = catalog.of(kind).resolve(reference, writerSees(caller, catalog));
      checkDeletion(item, caller, catalog);
      return item;
    };
    const own = kind === 'User' && checked().slug === user;
    // First, so that no crash leaves a token for a namesake. Whoever deletes themselves needs theirs until it is done.
    if (kind === 'User' && !own) await retireUser(checked().slug, user);
    const gone = await catalog.change((draft) => {
      const item = checked();
      for (const each of [item, ...bindingsOn(item, catalog)]) draft.delete(each);
      return { kind, key: keyOf(item), uuid: item.uuid, deleted: true };
    });
    // Again, for what was made meanwhile.
    if (kind === 'User') await retireUser(gone.key, user);
    return gone;
  },
};
