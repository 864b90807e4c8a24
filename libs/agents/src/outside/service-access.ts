import { mayUse } from '#access/collections';
import type { Definitions } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import type { ExternalService } from '#catalog/external-definitions';
import type { Credential } from '#catalog/process-definitions';
import type { Secrets } from '#engine/store/secrets';
import type { Caller, Permission, Rights } from '#operations/caller';
import { Refusal, forbidden } from '#operations/refusal';

export type Service = Defined<'ExternalService'>;

export interface OutsideServices {
  catalog: Definitions;
  secrets: Secrets;
}

/** One who only reports runs has no use of a service. */
export const USERS: readonly Permission[] = ['read', 'control:processes'];

export function usableBy({ user, teams, task }: Caller): (service: ExternalService) => boolean {
  return (service) => mayUse(service, { slug: user, teams }) && !(task && service.agents === 'none');
}

export function holdsWriteRight({ entities = [] }: ExternalService, rights: Rights, catalog: Definitions): boolean {
  return (
    rights.can('control:processes') ||
    entities.some((key) => rights.can('control:processes', catalog.of('Entity').withKey(key)))
  );
}

/** An agent reads what others wrote, which may steer it, so it writes only where an admin has said so. */
export function writeRefusal(
  service: ExternalService,
  { task, rights }: Caller,
  catalog: Definitions,
): Refusal | undefined {
  if (task && service.agents !== 'write')
    return new Refusal(
      403,
      'FORBIDDEN',
      `An agent task may only read from ${service.slug}.`,
      'Put the change into your result. An admin can allow writes with agents: write on the service.',
    );
  return holdsWriteRight(service, task?.rights ?? rights, catalog)
    ? undefined
    : forbidden('control:processes', `Writing to ${service.slug}`);
}

/** Where a shared one is allowed and set, it comes first, as it does for an action. */
export function ownerOf({ secret, personal }: Credential, user: string, secrets: Secrets): 'shared' | 'own' | null {
  if (personal === false && secrets.has(secret, null)) return 'shared';
  return secrets.has(secret, user) ? 'own' : null;
}

export function howToSet({ secret, personal }: Credential, { user, rights, task }: Caller): string {
  const needs = (task?.rights ?? rights).canSomewhere('control:processes') ? '' : ' That needs control:processes.';
  const shared = personal === false ? ' An admin can add --shared, for everyone.' : '';
  return `As ${user}, set it on the dashboard's Profile page, or run: runlens secret set ${secret}.${needs}${shared}`;
}

function valueOf(credential: Credential, user: string, secrets: Secrets): string | undefined {
  return secrets.valueOf({ secret: credential.secret, personal: credential.personal !== false }, user)?.trim();
}

/** What must be masked: the credentials, also as some JSON writers spell them, and the password inside a Basic one. */
export function secretsOf({ credentials = [] }: ExternalService, user: string, secrets: Secrets): string[] {
  return credentials.flatMap((credential) => {
    const value = valueOf(credential, user, secrets);
    if (value === undefined) return [];
    const pair = /^basic\b/i.test(credential.prefix ?? '') ? Buffer.from(value, 'base64').toString() : '';
    // Some services take the key as the user's name, with no password.
    return [value, value.replaceAll('/', '\\/'), pair, pair.slice(pair.indexOf(':') + 1) || pair.slice(0, -1)];
  });
}

/** The headers that carry the caller's credentials. It throws if one is missing. */
export function credentialsFor(service: ExternalService, caller: Caller, secrets: Secrets): Record<string, string> {
  return Object.fromEntries(
    (service.credentials ?? []).map((credential) => {
      const { secret, header, prefix = header ? '' : 'Bearer ' } = credential;
      const value = valueOf(credential, caller.user, secrets);
      if (value !== undefined && /^[ -~]+$/.test(value))
        return [header?.toLowerCase() ?? 'authorization', prefix + value];
      const fault = value === undefined ? 'is not set' : 'has characters that a header cannot carry';
      const message = `The request was not sent: the credential ${secret} for ${service.slug} ${fault}.`;
      throw new Refusal(
        409,
        value === undefined ? 'CREDENTIAL_MISSING' : 'CREDENTIAL_INVALID',
        message,
        howToSet(credential, caller),
        { sent: false },
      );
    }),
  );
}
