import type { Catalog } from '#catalog/catalog';
import type { User } from '#catalog/definitions';
import { COLLECTIONS } from '#operations/caller';
import type { Caller, Rights } from '#operations/caller';
import { Refusal } from '#operations/refusal';
import { rightsOf } from './rights.js';
import { stateOf } from './tokens.js';
import type { TokenTerms, Tokens } from './tokens.js';

function unauthenticated(message: string): Refusal {
  const hint = 'Send "Authorization: Bearer TOKEN". An admin makes a token with: runlens token create --user NAME';
  return new Refusal(401, 'UNAUTHENTICATED', message, hint);
}

/** Tells who is calling and what they hold. `within` narrows their collections further. */
export class Access {
  private readonly rights = new Map<string, Rights>();
  private rightsRevision = -1;

  constructor(
    private readonly catalog: Catalog,
    private readonly tokens: Tokens,
    private readonly now: () => number,
  ) {}

  callerWithToken(secret: string | undefined, within?: readonly string[]): Caller {
    if (!secret) throw unauthenticated('No token was sent.');
    const token = this.tokens.withSecret(secret);
    const user = token && this.catalog.of('User').withKey(token.user);
    if (!token || !user) throw unauthenticated('The token is not known here.');
    const state = stateOf(token, this.now());
    if (state !== 'active') throw unauthenticated(`The token is ${state}.`);
    return this.callerOf(user, token, within);
  }

  /** For those who can read the data folder, and so need no token. */
  callerNamed(reference: string, within?: readonly string[]): Caller {
    return this.callerOf(this.catalog.of('User').resolve(reference), { expiresAt: null }, within);
  }

  private callerOf(user: User, terms: Omit<TokenTerms, 'user'>, within: readonly string[] = COLLECTIONS): Caller {
    if (this.rightsRevision !== this.catalog.revision) this.rights.clear();
    this.rightsRevision = this.catalog.revision;
    const rights = this.rights.get(user.slug) ?? rightsOf(user, this.catalog);
    this.rights.set(user.slug, rights);
    const collections = (terms.collections ?? COLLECTIONS).filter((collection) => within.includes(collection));
    return { user: user.slug, teams: user.teams ?? [], rights, collections, expiresAt: terms.expiresAt };
  }
}
