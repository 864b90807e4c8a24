import type { Catalog } from '#catalog/catalog';
import type { User } from '#catalog/definitions';
import type { Caller, Origin, Rights, TaskGrant } from '#operations/caller';
import type { Operation } from '#operations/operation';
import { Refusal } from '#operations/refusal';
import { toolsOf } from './collections.js';
import type { RateLimit } from './rate-limit.js';
import { rightsOf } from './rights.js';
import { heldInTask } from './task-caller.js';
import { stateOf } from './tokens.js';
import type { Token, Tokens } from './tokens.js';

const KEPT_CALLERS = 10_000;

function unauthenticated(message: string): Refusal {
  const hint = 'Send "Authorization: Bearer TOKEN". An admin makes a token with: runlens token create --user NAME';
  return new Refusal(401, 'UNAUTHENTICATED', message, hint);
}

/** Tells who is calling and what they hold. `within` narrows them to the tools of some built-in collections. */
export class Access {
  private readonly rights = new Map<string, Rights>();
  private readonly callers = new Map<string, Caller>();
  private revision = -1;

  constructor(
    private readonly catalog: Catalog,
    private readonly tokens: Tokens,
    private readonly operations: () => readonly Operation[],
    private readonly rateLimit: RateLimit,
    private readonly now: () => number,
    private readonly isUnfinished: (task: TaskGrant) => boolean,
  ) {}

  /** Each use counts as one call against the token's rate limit. */
  admit(secret: string | undefined, within?: readonly string[]): Caller {
    if (!secret) throw unauthenticated('No token was sent.');
    const caller = this.callerWith(this.tokens.withSecret(secret), within);
    this.rateLimit.spend(caller.token!);
    return caller;
  }

  /** For those who can read the data folder, and so need no token. */
  callerNamed(reference: string, within?: readonly string[]): Caller {
    return this.callerOf(this.catalog.of('User').resolve(reference), undefined, within);
  }

  /** The one who made an earlier call, with what they hold now. */
  callerFrom({ user, token, within }: Origin): Caller {
    if (token !== undefined) return this.callerWith(this.tokens.withId(token), within);
    // By key alone: the slug of a deleted user may be the name of another.
    const known = this.catalog.of('User').withKey(user);
    if (!known) throw unauthenticated(`The user ${user} has been deleted.`);
    return this.callerOf(known, undefined, within);
  }

  /** For when the catalog has been loaded again, and may differ although its revision does not. */
  forget(): void {
    this.revision = -1;
  }

  /** Counts the further calls of a request that holds several. */
  charge({ token }: Caller, calls: number): void {
    if (token !== undefined && calls > 0) this.rateLimit.spend(token, calls);
  }

  private callerWith(token: Token | undefined, within: readonly string[] | undefined): Caller {
    const user = token && this.catalog.of('User').withKey(token.user);
    if (!token || !user) throw unauthenticated('The token is not known here.');
    const state = stateOf(token, this.now());
    if (state !== 'active') throw unauthenticated(`The token is ${state}.`);
    // A worker that was killed has not revoked it.
    if (token.task && !this.isUnfinished(token.task)) throw unauthenticated('The run of this token has ended.');
    return this.callerOf(user, token, within);
  }

  private callerOf(user: User, token: Token | undefined, within: readonly string[] | undefined): Caller {
    if (this.revision !== this.catalog.revision) this.rights.clear();
    if (this.revision !== this.catalog.revision || this.callers.size > KEPT_CALLERS) this.callers.clear();
    this.revision = this.catalog.revision;
    const key = JSON.stringify([user.slug, token?.id, within]);
    let caller = this.callers.get(key);
    if (caller) return caller;
    const rights = this.rights.get(user.slug) ?? rightsOf(user, this.catalog);
    this.rights.set(user.slug, rights);
    const only = token?.collections;
    const operations = this.operations();
    const origin = { user: user.slug, token: token?.id, within };
    caller = {
      ...origin,
      teams: user.teams ?? [],
      rights,
      ...toolsOf(user, rights, { only, within }, this.catalog, operations),
      narrowedTo: only && within ? only.filter((name) => within.includes(name)) : (only ?? within),
      ...(token?.task &&
        heldInTask(
          token.task,
          only!,
          [user, rights],
          this.catalog,
          operations.filter(({ defined }) => defined?.forAgents ?? true),
        )),
      expiresAt: token?.expiresAt ?? null,
      again: () => this.callerFrom(origin),
    };
    this.callers.set(key, caller);
    return caller;
  }
}
