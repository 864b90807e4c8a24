export const PERMISSIONS = ['read', 'control:processes', 'report:runs', 'manage:definitions', 'manage:tokens'] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const COLLECTIONS = ['diagnose', 'explore', 'operate', 'admin'] as const;
export type Collection = (typeof COLLECTIONS)[number];

/** An entity, as far as rights go. */
export interface Target {
  uuid: string;
  resource: string;
  team?: string;
}

export interface Rights {
  /** Without a target, whether the permission is held globally. */
  can(permission: Permission, target?: Target): boolean;
  canSomewhere(permission: Permission): boolean;
  /** The bindings behind these rights. */
  readonly roles: readonly { role: string; scope: string }[];
}

export interface Caller {
  user: string;
  teams: readonly string[];
  /** The same object for as long as the catalog stays the same, so that it can key a cache. */
  rights: Rights;
  collections: readonly Collection[];
  /** When the caller's token ends, in epoch milliseconds; null if never. */
  expiresAt: number | null;
}
