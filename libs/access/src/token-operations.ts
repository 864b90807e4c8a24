import { DateTime } from 'luxon';
import type { Catalog } from '#catalog/catalog';
import type { User } from '#catalog/definitions';
import { beyond, grantsOf } from '#catalog/roles';
import { maskTokens } from '#evidence/secret-patterns';
import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { DURATION_FORM, isoTime, parseDuration } from '#operations/duration';
import { Optional, Required, listOf, nested, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { Refusal, invalid, notFound, quote } from '#operations/refusal';
import { toolBeyond, toolsOf } from './collections.js';
import { allBindingsOf, rightsOf } from './rights.js';
import { stateOf } from './tokens.js';
import type { Token, Tokens } from './tokens.js';

const DEFAULT_LIFETIME = '90d';

export interface TokenServices {
  catalog: Catalog;
  tokens: Tokens;
  operations: readonly Operation[];
  now: () => number;
}

export interface TokenRow {
  id: string;
  user: string;
  name: string | null;
  state: string;
  /** Null where it is not narrowed. */
  collections: readonly string[] | null;
  createdAt: string;
  expiresAt: string | null;
}

function rowOf(token: Token, now: number): TokenRow {
  const { id, user, name = null, collections = null, createdAt, expiresAt } = token;
  return {
    id,
    user,
    name,
    state: stateOf(token, now),
    collections,
    createdAt: isoTime(createdAt),
    expiresAt: isoTime(expiresAt),
  };
}

function expiryOf(expires: string, now: number): number {
  if (expires.toLowerCase() === 'never') return Infinity;
  const date = /^\d{4}-/.test(expires) ? DateTime.fromISO(expires, { zone: 'utc' }).toMillis() : NaN;
  const at = now + (parseDuration(expires) ?? date - now);
  if (at > now && DateTime.fromMillis(at).isValid) return at;
  throw invalid(`expires ${quote(expires)} is not a time to come.`, `Use ${DURATION_FORM}, an ISO date, or never.`);
}

function beyondCaller(message: string): Refusal {
  return new Refusal(403, 'FORBIDDEN', message, 'Nobody can grant, or take away, more than they hold. Ask an admin.');
}

function checkHoldsAllOf(user: User, { rights }: Caller, catalog: Catalog): void {
  const excess = beyond(
    rights,
    allBindingsOf(user, catalog).flatMap((binding) => grantsOf(binding, catalog)),
  );
  if (excess) throw beyondCaller(`${user.slug} holds ${excess.permission} where you do not.`);
}

class CreateBody {
  @Required(text()) user!: string;
  @Optional(text(200), 'What it is for.') name?: string;
  @Optional(text(), `A duration, an ISO date or "never". Default ${DEFAULT_LIFETIME}.`) expires?: string;
  @Optional(listOf(text()), 'Default: those of the calling token.') collections?: string[];
}

class CreateInput {
  @Required(nested(CreateBody)) body!: CreateBody;
}

export const createToken: Operation<CreateInput, TokenServices> = {
  name: 'create_token',
  description: 'Make a token for a user. It is shown this once.',
  kind: 'write',
  collection: 'admin',
  permission: 'manage:tokens',
  route: { method: 'POST', path: '/tokens' },
  input: CreateInput,
  async handle({ body }, caller, { catalog, tokens, operations, now }): Promise<TokenRow & { token: string }> {
    const latest = caller.expiresAt ?? Infinity;
    const expiresAt = body.expires
      ? expiryOf(body.expires, now())
      : Math.min(latest, expiryOf(DEFAULT_LIFETIME, now()));
    const { narrowedTo } = caller;
    const collections = body.collections?.length
      ? body.collections.map((name) => catalog.of('Collection').resolve(name).slug)
      : narrowedTo;
    if (expiresAt > latest || collections?.some((collection) => narrowedTo?.includes(collection) === false)) {
      const hint = `Stay within the collections ${(narrowedTo ?? caller.collections).join(', ')} and the expiry ${isoTime(latest) ?? 'never'}.`;
      throw new Refusal(403, 'FORBIDDEN', 'A token cannot make a wider or longer-lived token.', hint);
    }
    const user = catalog.of('User').resolve(body.user);
    checkHoldsAllOf(user, caller, catalog);
    if (!isAdmin(caller.rights)) {
      const { tools } = toolsOf(user, rightsOf(user, catalog), { only: collections }, catalog, operations);
      const wider = toolBeyond(caller, tools);
      if (wider) throw beyondCaller(`${user.slug} has the tool ${wider} on better terms than you have.`);
    }
    const { id, secret } = await tokens.issue({
      user: user.slug,
      name: body.name && maskTokens(body.name),
      collections,
      parent: caller.token,
      expiresAt: Number.isFinite(expiresAt) ? expiresAt : null,
    });
    // Deleting the user meanwhile cannot have revoked a token that was not stored yet.
    if (!catalog.of('User').withKey(user.slug)) await tokens.revoke(id, caller.user);
    return { token: secret, ...rowOf(tokens.withId(id)!, now()) };
  },
};

class ListInput extends OffsetPaged {
  @Optional(text()) user?: string;
}

export const listTokens: Operation<ListInput, TokenServices> = {
  name: 'list_tokens',
  description: 'List tokens, oldest first, without their secrets.',
  kind: 'read',
  collection: 'admin',
  permission: 'manage:tokens',
  route: { method: 'GET', path: '/tokens' },
  input: ListInput,
  handle({ user, ...paging }, _caller, { catalog, tokens, now }) {
    const slug = user && catalog.of('User').resolve(user).slug;
    const all = tokens.all().filter((token) => !slug || token.user === slug);
    return pageOfAll(all, paging, (token) => rowOf(token, now()));
  },
};

class RevokeInput {
  @Required(text(), 'From list_tokens.') token_id!: string;
}

export const revokeToken: Operation<RevokeInput, TokenServices> = {
  name: 'revoke_token',
  description: 'End a token at once.',
  kind: 'write',
  idempotent: true,
  destructive: true,
  collection: 'admin',
  permission: 'manage:tokens',
  route: { method: 'DELETE', path: '/tokens/:token_id' },
  input: RevokeInput,
  async handle({ token_id: reference }, caller, { catalog, tokens, now }): Promise<TokenRow> {
    const token = tokens.withId(reference.toLowerCase()) ?? tokens.withSecret(reference);
    if (!token) throw notFound('Token', reference.slice(0, 12), 'list_tokens gives the ids.');
    const user = catalog.of('User').withKey(token.user);
    if (user) checkHoldsAllOf(user, caller, catalog);
    await tokens.revoke(token.id, caller.user);
    return rowOf(tokens.withId(token.id)!, now());
  },
};
