export const PERMISSIONS = [
  'read',
  'control:processes',
  'report:runs',
  'manage:entities',
  'manage:access',
  'manage:definitions',
  'manage:tokens',
  'read:audit',
] as const;
export type Permission = (typeof PERMISSIONS)[number];

/** Every operation belongs to one of these. Definitions can change them, and add others. */
export const COLLECTIONS = ['diagnose', 'explore', 'operate', 'portal', 'admin', 'confirm'] as const;
export type BuiltInCollection = (typeof COLLECTIONS)[number];

/** In a connection's `within`: of the collection `portal`, only the calls that change nothing. */
export const PORTAL_READS = 'portal:read';
export type Within = readonly (BuiltInCollection | typeof PORTAL_READS)[];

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
  /** Of the catalog that they were worked out from. */
  readonly revision: number;
  /** The bindings behind these rights. */
  readonly roles: readonly { role: string; scope: string }[];
}

export function isAdmin(rights: Rights): boolean {
  return PERMISSIONS.every((permission) => rights.can(permission));
}

/** What a call came with. It is enough to tell again, later, who is calling. */
export interface Origin {
  user: string;
  /** Missing for one who can read the data folder. */
  token?: string;
  /** The connection takes only tools that belong to these built-in collections. */
  within?: readonly string[];
}

/** The agent task that a token was made for. */
export interface TaskGrant {
  run: string;
  /** The UUID of the run's entity. */
  entity: string;
  /** Names this try of the task, which the agent's result must repeat. */
  attempt: string;
  role: string;
  /** The only skills that it may read. */
  skills: { name: string; version: string }[];
}

export interface Caller extends Origin {
  /** An agent's `rights` only let it read its run's entity. Those of the run's initiator are here. */
  task?: TaskGrant & { rights: Rights };
  teams: readonly string[];
  /** The same object for as long as the catalog stays the same, so that it can key a cache. */
  rights: Rights;
  /** The tools that the caller may call, and for each whether a person must confirm the call. */
  tools: ReadonlyMap<string, { confirm: boolean; readsOnly?: true }>;
  collections: readonly string[];
  /** Where the token or the connection is narrowed: the collections that it is narrowed to. */
  narrowedTo: readonly string[] | undefined;
  /** When the caller's token ends, in epoch milliseconds; null if never. */
  expiresAt: number | null;
  /** The caller as things stand now, for a call that has waited. It throws if the token has ended. */
  again(this: void): Caller;
}
