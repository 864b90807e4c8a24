import { slug } from '#catalog/definition-parts';
import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { Optional, Required, flag, nested, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { Refusal, invalid, notFound } from '#operations/refusal';
import type { EngineServices } from '../engine-services.js';
import { PLACEHOLDERS, REPLACE_IT } from '../start/placeholders.js';
import { MIN_SECRET_LENGTH } from '../store/secrets.js';
import { unquoted } from './unquoted.js';

const MAX_LENGTH = 65_536;
const SHARED = 'For every run, not only your own. Needs an admin.';

function ownerFor(shared: boolean, { user, rights, tools }: Caller): string | null {
  if (!shared) return user;
  if (!isAdmin(rights))
    throw new Refusal(
      403,
      'FORBIDDEN',
      'A shared secret needs an admin.',
      'Leave shared out for a secret of your own.',
    );
  const terms = tools.get('apply_definitions');
  if (terms && (!terms.confirm || tools.get('set_secret')?.confirm)) return null;
  throw new Refusal(
    403,
    'FORBIDDEN',
    'A shared secret needs the collection admin, without confirmation.',
    'Use a token that has it.',
  );
}

class SetBody {
  @Required(unquoted(text(MAX_LENGTH))) value!: string;
  @Optional(flag, SHARED, false) shared!: boolean;
}

class SetInput {
  @Required(slug) name!: string;
  @Required(unquoted(nested(SetBody))) body!: SetBody;
}

export const setSecret: Operation<SetInput, EngineServices> = {
  name: 'set_secret',
  description: 'Store a credential that actions refer to by name. It is encrypted, and never shown again.',
  kind: 'write',
  idempotent: true,
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  unshown: ['value'],
  route: { method: 'POST', path: '/secrets/:name' },
  input: SetInput,
  async handle({ name, body: { value, shared } }, caller, { secrets }) {
    if (value === PLACEHOLDERS.secret) throw invalid('body.value is the placeholder from a hint.', REPLACE_IT);
    if (value.trim().length < MIN_SECRET_LENGTH) {
      throw invalid(
        `A secret has ${MIN_SECRET_LENGTH} characters or more.`,
        'A shorter one could not be masked in output.',
      );
    }
    await secrets.set(name, ownerFor(shared, caller), value, caller.user);
    return { name, shared };
  },
};

export interface SecretRow {
  name: string;
  shared: boolean;
  setBy: string;
  setAt: string;
}

export const listSecrets: Operation<OffsetPaged, EngineServices> = {
  name: 'list_secrets',
  description: 'The names of your credentials, and for an admin of the shared ones.',
  kind: 'read',
  collection: 'operate',
  permission: 'control:processes',
  route: { method: 'GET', path: '/secrets' },
  input: OffsetPaged,
  handle: (paging, { user, rights }, { secrets }) =>
    pageOfAll(
      secrets.usableBy(user).filter(({ owner }) => owner !== null || isAdmin(rights)),
      paging,
      ({ name, owner, by, setAt }): SecretRow => ({ name, shared: owner === null, setBy: by, setAt: isoTime(setAt) }),
    ),
};

class DeleteInput {
  @Required(slug) name!: string;
  @Optional(flag, SHARED, false) shared!: boolean;
}

export const deleteSecret: Operation<DeleteInput, EngineServices> = {
  name: 'delete_secret',
  description: 'Take a credential out of use.',
  kind: 'write',
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  route: { method: 'DELETE', path: '/secrets/:name' },
  input: DeleteInput,
  async handle({ name, shared }, caller, { secrets }) {
    const owner = ownerFor(shared, caller);
    if (!secrets.has(name, owner))
      throw notFound(shared ? 'Shared secret' : 'Personal secret', name, 'list_secrets gives their names.');
    await secrets.delete(name, owner, caller.user);
    return { name, shared };
  },
};
