import type { Catalog } from '#catalog/catalog';
import { PERMISSIONS } from '#operations/caller';
import type { Permission, Rights } from '#operations/caller';
import { isoTime } from '#operations/duration';
import type { Operation } from '#operations/operation';
import { Budgeted, fitRows } from '#operations/paging';

export interface Me {
  user: { uuid: string; slug: string; name: string | null };
  teams: readonly string[];
  roles: Rights['roles'];
  permissions: Permission[];
  collections: readonly string[];
  tokenExpiresAt: string | null;
  now: string;
}

export const describeMe: Operation<Budgeted, { catalog: Catalog; now: () => number }> = {
  name: 'describe_me',
  description: 'Who you are: your teams, roles and permissions, and the present time.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/me' },
  input: Budgeted,
  handle({ maxBytes }, { user, teams, rights, collections, expiresAt }, { catalog, now }): Me {
    const { uuid, name = null } = catalog.of('User').resolve(user);
    const permissions = PERMISSIONS.filter((permission) => rights.canSomewhere(permission));
    return fitRows(rights.roles.length, maxBytes, (shown) => ({
      user: { uuid, slug: user, name },
      teams,
      roles: rights.roles.slice(0, shown),
      ...(shown < rights.roles.length && { omitted: [`${rights.roles.length - shown} roles: raise maxBytes.`] }),
      permissions,
      collections,
      tokenExpiresAt: isoTime(expiresAt),
      now: isoTime(now()),
    }));
  },
};
