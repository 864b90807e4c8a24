import { isAdmin } from '#operations/caller';
import type { Caller, Rights } from '#operations/caller';
import { Refusal, forbidden } from '#operations/refusal';
import { CatalogSight } from './catalog-sight.js';
import type { Catalog, Definitions } from './catalog.js';
import { ADMIN, ADMIN_KINDS, OWN_TEAM, keyOf } from './definitions.js';
import type { Defined } from './definitions.js';
import type { Action } from './process-definitions.js';
import { beyond, bindingsOf, grantsOf, permissionsOf, targetsOf } from './roles.js';
import type { Grant } from './roles.js';

export const WRITE_PERMISSIONS = ['manage:definitions', 'manage:entities', 'manage:access'] as const;

/** The permission that writing it takes, and where. */
function needsOf(item: Defined, all: Definitions): Grant[] {
  switch (item.kind) {
    case 'Entity':
      return [{ permission: 'manage:entities', target: item }];
    case 'RoleBinding': {
      // A user's own teams can change, so the binding reaches further than any scope does.
      const targets = item.scope === OWN_TEAM && item.user ? [undefined] : targetsOf(item, all);
      return targets.map((target) => ({ permission: 'manage:access', target }));
    }
    case 'Resource':
    case 'Action':
    case 'Process':
      return [{ permission: 'manage:definitions' }];
    default:
      return [{ permission: ADMIN_KINDS.includes(item.kind) ? 'manage:definitions' : 'manage:access' }];
  }
}

export function mayManage(rights: Rights, item: Defined, all: Definitions): boolean {
  return beyond(rights, needsOf(item, all)) === undefined;
}

/** What a writer may name: what they can read or manage, and the roles. */
export function writerSees(caller: Caller, catalog: Catalog): (item: Defined) => boolean {
  const { rights } = caller;
  const { sees } = CatalogSight.of(caller, catalog);
  return (item) =>
    item.kind === 'Role' ||
    sees(item) ||
    mayManage(rights, item, catalog) ||
    (item.kind === 'Entity' && rights.can('manage:access', item));
}

/** What someone may come to hold, or lose, through this version of a definition. `other` is the version it differs from. */
function grantsThrough(item: Defined, other: Defined | undefined, all: Definitions): Grant[] {
  if (item.kind === 'RoleBinding')
    return needsOf(item, all).flatMap(({ target }) =>
      permissionsOf(item, all).map((permission) => ({ permission, target })),
    );
  if (item.kind === 'Role') return item.permissions.map((permission) => ({ permission }));
  if (item.kind === 'User') return bindingsOf(item, all).flatMap((binding) => grantsOf(binding, all));
  if (item.kind !== 'Entity') return [];
  const old = other?.kind === 'Entity' ? other : undefined;
  const team = old?.team === item.team ? undefined : item.team;
  // An entity that reports had only named takes its runs along into the resource that it is given.
  const resource = old && old.resource !== item.resource ? item.resource : undefined;
  if (team === undefined && resource === undefined) return [];
  const target = old ?? item;
  return all
    .of('RoleBinding')
    .all()
    .filter((binding) =>
      binding.scope === OWN_TEAM
        ? targetsOf(binding, all).some((own) => own?.team === team)
        : resource !== undefined && binding.scope === resource,
    )
    .flatMap((binding) => permissionsOf(binding, all).map((permission) => ({ permission, target })));
}

function isPrivileged({ type, credentials = [] }: Action): boolean {
  return type === 'command' || type === 'agent' || credentials.some(({ personal }) => !personal);
}

/** Whoever writes these chooses the folder that commands work in, and what is run in the admin's name. */
function servesWorkspaces({ kind, slug }: Defined, all: Definitions): boolean {
  if (kind !== 'Process' && kind !== 'Action') return false;
  return all
    .of('WorkspaceTemplate')
    .all()
    .flatMap(({ provision, teardown }) => [provision, teardown])
    .some((name) =>
      kind === 'Process'
        ? name === slug
        : all
            .of('Process')
            .withKey(name)
            ?.elements?.some(({ action }) => action === slug),
    );
}

function needsAdmin(item: Defined, all: Definitions): boolean {
  if (servesWorkspaces(item, all)) return true;
  if (item.kind === 'Action') return isPrivileged(item);
  if (item.kind !== 'Process')
    return ['Collection', ...ADMIN_KINDS].includes(item.kind) || (item.kind === 'User' && item.slug === ADMIN);
  return (item.elements ?? []).some(
    ({ action }) => action !== undefined && isPrivileged(all.of('Action').resolve(action)),
  );
}

/** Refuses a change that the caller may not make. Either version may be missing; each is judged in its own catalog. */
export function checkWrite(
  { rights }: Caller,
  [old, before]: [Defined | undefined, Definitions],
  [item, after]: [Defined | undefined, Definitions],
): void {
  if (isAdmin(rights)) return;
  const what = `${item ? 'Writing' : 'Deleting'} the ${(item ?? old)!.kind} ${keyOf((item ?? old)!)}`;
  for (const [own, other, all] of [
    [item, old, after],
    [old, item, before],
  ] as const) {
    if (!own) continue;
    const lacking = beyond(rights, needsOf(own, all));
    if (lacking) throw forbidden(lacking.permission, what);
    if (needsAdmin(own, all)) {
      throw new Refusal(
        403,
        'FORBIDDEN',
        `${what} needs an admin.`,
        'Commands, agents, shared secrets, sources, notifications, collections, retention, what makes workspaces and the user admin are for admins alone.',
      );
    }
    const excess = own === item || own.kind !== 'Entity' ? beyond(rights, grantsThrough(own, other, all)) : undefined;
    if (excess) {
      const hint = 'Nobody can grant, or take away, more than they hold. Ask an admin.';
      throw new Refusal(
        403,
        'FORBIDDEN',
        `${what} would change who holds ${excess.permission}, which you do not hold there.`,
        hint,
      );
    }
  }
}
