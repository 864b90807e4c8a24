import type { Permission, Rights, Target } from '#operations/caller';
import type { Definitions } from './catalog.js';
import { OWN_TEAM } from './definitions.js';
import type { RoleBinding, User } from './definitions.js';

/** They are about no one resource or entity, so a binding with a scope does not give them. */
const GLOBAL_ONLY: readonly Permission[] = ['manage:definitions', 'manage:tokens', 'read:audit'];

export type Binding = Pick<RoleBinding, 'role' | 'scope' | 'team' | 'user'>;

/** One permission over one target, or globally. */
export interface Grant {
  permission: Permission;
  target?: Target;
}

export function bindingsOf({ slug, teams = [] }: User, all: Definitions): Binding[] {
  return all
    .of('RoleBinding')
    .all()
    .filter(({ user, team }) => user === slug || (team !== undefined && teams.includes(team)));
}

/** A resource or a team stands as a target that has nothing else. */
export function targetsOf({ scope, team, user = '' }: Binding, all: Definitions): (Target | undefined)[] {
  if (scope === undefined) return [undefined];
  if (scope !== OWN_TEAM) return [all.of('Entity').withKey(scope) ?? { uuid: '', resource: scope }];
  return (team ? [team] : (all.of('User').withKey(user)?.teams ?? [])).map((own) => ({
    uuid: '',
    resource: '',
    team: own,
  }));
}

export function permissionsOf({ role, scope }: Binding, all: Definitions): Permission[] {
  return (all.of('Role').withKey(role)?.permissions ?? []).filter(
    (permission) => !scope || !GLOBAL_ONLY.includes(permission),
  );
}

export function grantsOf(binding: Binding, all: Definitions): Grant[] {
  return targetsOf(binding, all).flatMap((target) =>
    permissionsOf(binding, all).map((permission) => ({ permission, target })),
  );
}

/** The first of the grants that these rights do not hold. */
export function beyond(rights: Rights, grants: Grant[]): Grant | undefined {
  return grants.find(({ permission, target }) => !rights.can(permission, target));
}
