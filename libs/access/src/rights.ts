import type { Definitions } from '#catalog/catalog';
import { ADMIN, OWN_TEAM } from '#catalog/definitions';
import type { Role, RoleBinding, User } from '#catalog/definitions';
import { PERMISSIONS } from '#operations/caller';
import type { Permission, Rights } from '#operations/caller';

const GRANTS: Record<Role, readonly Permission[]> = {
  viewer: ['read'],
  operator: ['read', 'control:processes'],
  reporter: ['report:runs'],
  admin: PERMISSIONS,
};

/** Over one resource or entity these would let the holder grant themselves the rest. */
const GLOBAL_ONLY: readonly Permission[] = ['manage:definitions', 'manage:tokens'];

interface Reach {
  global: boolean;
  resources: Set<string>;
  entities: Set<string>;
  teams: Set<string>;
}

export function rightsOf({ slug, teams = [] }: User, catalog: Definitions): Rights {
  const bindings: Pick<RoleBinding, 'role' | 'scope' | 'team'>[] = catalog
    .of('RoleBinding')
    .all()
    .filter(({ user, team }) => user === slug || (team !== undefined && teams.includes(team)));
  if (slug === ADMIN) bindings.unshift({ role: 'admin' });

  const reaches = new Map<Permission, Reach>();
  for (const { role, scope, team } of bindings) {
    for (const permission of GRANTS[role]) {
      if (scope && GLOBAL_ONLY.includes(permission)) continue;
      const reach = reaches.get(permission) ?? {
        global: false,
        resources: new Set(),
        entities: new Set(),
        teams: new Set(),
      };
      reaches.set(permission, reach);
      const entity = scope && catalog.of('Entity').withKey(scope);
      if (!scope) reach.global = true;
      else if (scope === OWN_TEAM) for (const own of team ? [team] : teams) reach.teams.add(own);
      else if (entity) reach.entities.add(entity.uuid);
      else reach.resources.add(scope);
    }
  }

  return {
    roles: bindings.map(({ role, scope = 'global' }) => ({ role, scope: scope === OWN_TEAM ? 'ownTeam' : scope })),
    canSomewhere: (permission) => reaches.has(permission),
    can: (permission, target) => {
      const reach = reaches.get(permission);
      if (!reach || reach.global || !target) return reach?.global === true;
      const { resource, uuid, team } = target;
      return reach.resources.has(resource) || reach.entities.has(uuid) || (team !== undefined && reach.teams.has(team));
    },
  };
}
