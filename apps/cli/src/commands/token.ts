import type { TokenRow } from '#access/token-operations';
import { allPages, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { clock, localZone, print, printJson, table } from '../terminal.js';

interface Options {
  user?: string;
  name?: string;
  expires?: string;
  collection?: string[];
  json?: boolean;
}

export async function createToken(settings: Settings, { collection, json, ...same }: Options): Promise<void> {
  const answer = await withCalls(settings, (call) =>
    call<{ token: string }>('create_token', { body: { ...same, collections: collection } }),
  );
  if (json) printJson(answer);
  else print(answer.token);
}

export async function listTokens(settings: Settings, { user, json }: Options): Promise<void> {
  const items = await withCalls(settings, (call) => allPages<TokenRow>(call, 'list_tokens', { user }));
  if (json) return printJson({ items, total: items.length });
  const time = clock(localZone());
  const rows = items.map((token) => [
    token.id,
    token.user,
    token.state,
    token.expiresAt ? time(token.expiresAt) : 'never',
    token.collections?.join() ?? 'all',
    token.name ?? '',
  ]);
  print(...(await table(['ID', 'USER', 'STATE', 'EXPIRES', 'COLLECTIONS', 'NAME'], rows)));
}

export async function revokeToken(settings: Settings, _options: Options, reference: string): Promise<void> {
  const { id, user } = await withCalls(settings, (call) => call<TokenRow>('revoke_token', { token_id: reference }));
  print(`Revoked the token ${id} of ${user}.`);
}
