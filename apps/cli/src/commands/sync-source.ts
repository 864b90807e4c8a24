import { randomBytes } from 'node:crypto';
import type { Source } from '#catalog/source-definition';
import { Refusal } from '#operations/refusal';
import type { SourceRow } from '#sources/sync/source-operations';
import { addressOf } from '#sources/sync/target';
import type { Target } from '#sources/sync/target';
import { ROOMY, allPages } from '../connect.js';
import type { Call } from '../connect.js';

/** The Source of this very target, if there is one and the caller may read it. */
export async function savedSource(call: Call, target: Target): Promise<Source | undefined> {
  try {
    const rows = await allPages<SourceRow>(call, 'list_sources', {});
    const row = rows.find(
      ({ type, path, apiUrl }) =>
        type === target.type && path && addressOf({ ...target, path, apiUrl }) === addressOf(target),
    );
    const args = { kind: 'Source', reference: row?.slug, ...ROOMY };
    return row && (await call<{ definition: Source }>('get_definition', args)).definition;
  } catch (error) {
    if (error instanceof Refusal && [403, 404].includes(error.status)) return undefined;
    throw error;
  }
}

/** The definition to save. Its dry run refuses a caller who may not, before any work is done. */
export async function plannedSource(
  call: Call,
  target: Target,
  saved: Source | undefined,
  since: string | undefined,
  token: string | undefined,
): Promise<Source> {
  const { type, path, apiUrl } = target;
  const host = apiUrl === undefined ? type : new URL(apiUrl).hostname;
  const slug = saved?.slug ?? `${host}-${path}`.toLowerCase().replaceAll('/', '-');
  const { user } = await call<{ user: { slug: string } }>('describe_me', {});
  const source = Object.assign({ kind: 'Source', slug, type, path, apiUrl, user: user.slug }, saved, {
    since: since ?? saved?.since,
    tokenSecret: saved?.tokenSecret ?? (token && `${slug}-token`),
    webhookSecret: saved?.webhookSecret ?? `${slug}-webhook`,
  }) as Source;
  const { updated } = await call<{ updated: number }>('apply_definitions', {
    body: { definitions: [source], dryRun: true },
  });
  if (updated > 0 && !saved)
    throw new Error(`The source ${slug} exists, and syncs something else. Define this one with apply.`);
  return source;
}

/** Gives the webhook's secret, if it is new. */
export async function saveSource(
  call: Call,
  source: Source,
  saved: Source | undefined,
  token: string | undefined,
): Promise<string | undefined> {
  const secret = saved?.webhookSecret ? undefined : randomBytes(24).toString('hex');
  for (const [name, value] of [
    [source.tokenSecret, token],
    [source.webhookSecret, secret],
  ])
    if (value) await call('set_secret', { name, body: { value, shared: true } });
  await call('apply_definitions', { body: { definitions: [source] } });
  return secret;
}
