import type { Catalog, Definitions } from '#catalog/catalog';
import { ADMIN, OWN_TEAM } from '#catalog/definitions';
import type { User } from '#catalog/definitions';
import { bindingsOf, permissionsOf, targetsOf } from '#catalog/roles';
import type { Binding } from '#catalog/roles';
import type { Permission, Rights } from '#operations/caller';

interface Reach {
  global: boolean;
  resources: Set<string>;
  entities: Set<string>;
  teams: Set<string>;
}

/** The user admin has the admin role without a binding. */
export function allBindingsOf(user: User, catalog: Definitions): Binding[] {
  return [...(user.slug === ADMIN ? [{ role: 'admin' }] : []), ...bindingsOf(user, catalog)];
}

export function rightsOf(user: User, catalog: Catalog): Rights {
  const bindings = allBindingsOf(user, catalog);
  const reaches = new Map<Permission, Reach>();
  for (const binding of bindings) {
    const targets = targetsOf(binding, catalog);
    for (const permission of permissionsOf(binding, catalog)) {
      const reach = reaches.get(permission) ?? {
        global: false,
        resources: new Set(),
        entities: new Set(),
        teams: new Set(),
      };
      reaches.set(permission, reach);
      for (const target of targets) {
        if (!target) reach.global = true;
        else if (target.uuid) reach.entities.add(target.uuid);
        else if (target.team) reach.teams.add(target.team);
        else reach.resources.add(target.resource);
      }
    }
  }

  return {
    revision: catalog.revision,
    roles: bindings.map(({ role, scope = 'global' }) => ({ role, scope: scope === OWN_TEAM ? 'ownTeam' : scope })),
    canSomewhere: (permission) => reaches.has(permission),
    can: (permission, target) => {
      const reach = reaches.get(permission);
      if (!reach || reach.global || !target) return reach?.global === true;
      const { resource, uuid, team } = target;
      return (team !== undefined && reach.teams.has(team)) || reach.resources.has(resource) || reach.entities.has(uuid);
    },
  };
}
