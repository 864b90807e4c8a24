import type { Definitions } from '#catalog/catalog';
import type { Collection, Definition, User } from '#catalog/definitions';
import { PORTAL_READS, isAdmin } from '#operations/caller';
import type { Caller, Rights } from '#operations/caller';
import type { Operation } from '#operations/operation';
import { InputFault } from '#operations/parse-input';
import { Refusal, quote } from '#operations/refusal';
import { holdsPermissionFor } from '#operations/registry';
import { suggest } from '#operations/suggest';

/** It tells how a held call came out, so it comes with any collection that holds calls. */
const FOLLOW_UP = 'get_confirmation';

export interface Narrowing {
  /** The token's collections. */
  only?: readonly string[];
  within?: readonly string[];
}

export function operationsIn({ slug, tools }: Collection, operations: readonly Operation[]): Operation[] {
  return operations.filter(
    ({ name, collection, defined }) =>
      defined?.holders.includes(slug) || (tools ? tools.includes(name) : !defined && collection === slug),
  );
}

/** With neither users nor teams, it is for everyone. */
export function mayUse(
  { enabled = true, users = [], teams = [] }: Pick<Collection, 'enabled' | 'users' | 'teams'>,
  user: { slug: string; teams?: readonly string[] },
): boolean {
  return (
    enabled &&
    (users.length + teams.length === 0 || users.includes(user.slug) || teams.some((team) => user.teams?.includes(team)))
  );
}

/** A call needs confirmation unless one of the caller's collections offers its tool without. */
export function toolsOf(
  user: User,
  rights: Rights,
  { only, within }: Narrowing,
  catalog: Definitions,
  operations: readonly Operation[],
): Pick<Caller, 'tools' | 'collections'> {
  const tools = new Map<string, { confirm: boolean; readsOnly?: true }>();
  const isWhole = ({ collection }: Operation): boolean => within?.includes(collection) ?? true;
  const isForReading = (operation: Operation): boolean =>
    operation.collection === 'portal' &&
    within!.includes(PORTAL_READS) &&
    (operation.kind === 'read' || 'onlyReads' in operation);
  const collections: string[] = [];
  for (const collection of catalog.of('Collection').all()) {
    if (!mayUse(collection, user) || only?.includes(collection.slug) === false) continue;
    const offered = operationsIn(collection, operations).filter(
      (operation) =>
        (isWhole(operation) || isForReading(operation)) &&
        holdsPermissionFor(operation, { rights }) &&
        (operation.defined?.isFor(user, rights) ?? true),
    );
    if (offered.length > 0) collections.push(collection.slug);
    for (const operation of offered) {
      const { name, kind, collection: home } = operation;
      const held = collection.confirm === true && kind !== 'read' && home !== 'confirm';
      if (kind !== 'read' && !isWhole(operation)) tools.set(name, { confirm: false, readsOnly: true });
      else tools.set(name, { confirm: held && (tools.get(name)?.confirm ?? true) });
    }
  }
  if ([...tools.values()].some(({ confirm }) => confirm)) tools.set(FOLLOW_UP, { confirm: false });
  return { tools, collections };
}

/** The first of the tools that the caller lacks, or has only with a confirmation that these go without. */
export function toolBeyond({ tools: own }: Caller, tools: Caller['tools']): string | undefined {
  return [...tools].find(
    ([name, { confirm }]) => name !== FOLLOW_UP && (!own.has(name) || (own.get(name)!.confirm && !confirm)),
  )?.[0];
}

/** Joining a team gives its collections and services, so whoever adds a member must have their tools on the same terms. */
export function checkJoining(
  definition: Definition,
  caller: Caller,
  catalog: Definitions,
  operations: readonly Operation[],
): void {
  if (definition.kind !== 'User' || isAdmin(caller.rights)) return;
  const before = catalog.of('User').withKey(definition.slug) ?? { kind: 'User', slug: definition.slug };
  const service = catalog
    .of('ExternalService')
    .all()
    .find(
      (one) =>
        mayUse(one, definition) && !mayUse(one, before) && !mayUse(one, { slug: caller.user, teams: caller.teams }),
    );
  if (service)
    throw new Refusal(
      403,
      'FORBIDDEN',
      `Those teams would give ${definition.slug} an outside service that you may not use.`,
      'Nobody can grant more than they hold. Ask an admin.',
    );
  const only = catalog
    .of('Collection')
    .all()
    .flatMap((collection) => (mayUse(collection, before) ? [] : [collection.slug]));
  const wider = toolBeyond(caller, toolsOf(definition, caller.rights, { only }, catalog, operations).tools);
  if (wider)
    throw new Refusal(
      403,
      'FORBIDDEN',
      `Those teams would give ${definition.slug} the tool ${wider} on better terms than you have.`,
      'Nobody can grant more than they hold. Ask an admin.',
    );
}

export function checkCollection(
  definition: Definition,
  { narrowedTo, tools: own }: Caller,
  operations: readonly Operation[],
): void {
  if (definition.kind !== 'Collection') return;
  const { slug, tools, enabled, users, teams, confirm, external = [] } = definition;
  const names = operations.map(({ name }) => name);
  tools?.forEach((tool, i) => {
    if (!names.includes(tool))
      throw new InputFault(['tools', i], `There is no tool ${quote(tool)}.`, suggest(tool, names));
  });
  const offered = operationsIn(definition, operations);
  if (offered.length + external.length === 0)
    throw new InputFault([], `The collection ${slug} has no tools.`, 'List them in tools.');
  if ((slug === 'admin' || slug === 'confirm') && (enabled === false || (tools ?? users ?? teams))) {
    throw new InputFault(
      [],
      `Changing that of the collection ${slug} could lock every admin out.`,
      'Narrow tokens instead.',
    );
  }
  const wider = narrowedTo && offered.find(({ name }) => !own.has(name) || (own.get(name)!.confirm && !confirm));
  // What a later sync brings is not known yet.
  if (wider || (narrowedTo && external.length > 0))
    throw new Refusal(
      403,
      'FORBIDDEN',
      `This token cannot offer ${wider?.name ?? 'external tools'} on better terms than it has.`,
      'Use a token that is not narrowed.',
    );
}
