import { unescape } from 'node:querystring';
import { TOKEN_FORM } from '#instance/clients/targets';
import { variable } from '../settings.js';
import type { Settings } from '../settings.js';

/** Masking anything shorter would garble the text, and hide nothing. */
const SHORTEST_SECRET = 4;

function secretsInUrl(address: string | undefined): string[] {
  if (!address || !URL.canParse(address)) return [];
  const { username, password, search, hash } = new URL(address);
  const values = `${search.slice(1)}&${hash.slice(1)}`.split('&').map((pair) => pair.replace(/^[^=]*=/, ''));
  // Beside a password, the user is only a name.
  return [password || username, ...values].map((value) => unescape(value));
}

/** A server's address is read as text: one that names several hosts, or has a bare / in its password, is no URL. */
function passwordsIn(address = ''): string[] {
  const found = [/\/\/[^:]*:(.*)@/s.exec(address), ...address.matchAll(/[?&]\w*password=([^&]*)/gi)];
  return found.flatMap((match) => (match ? [match[1]!, unescape(match[1]!)] : []));
}

/** Masks every secret that this command was given, used or not, and whatever has the form of a token or a password. */
export function maskerFor({ url, token, encryptionKey }: Settings): (text: string) => string {
  const secrets = [token, encryptionKey, variable('TOKEN'), ...secretsInUrl(url), ...secretsInUrl(variable('URL'))]
    .concat(passwordsIn(variable('EVENT_LOG')), passwordsIn(variable('REDIS')))
    .filter((secret): secret is string => secret !== undefined && secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .toSorted((a, b) => b.length - a.length);
  return (text) =>
    secrets
      .reduce((masked, secret) => masked.replaceAll(secret, '***'), text)
      .replace(TOKEN_FORM, '***')
      .replace(/\/\/[^\s/@]+@/g, '//***@');
}
