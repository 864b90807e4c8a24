import { configurationText, howToSupply } from '#instance/clients/client-text';
import { CLIENTS } from '#instance/clients/mcp-clients';
import type { McpClient } from '#instance/clients/mcp-clients';
import { TOKEN_FORM, bareEndpoint, collectionsFor, secretsFor } from '#instance/clients/targets';
import { quote } from '#operations/refusal';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, print } from '../terminal.js';

const lettersOf = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

function clientNamed(given: string): McpClient {
  const client = CLIENTS.find(({ names }) => names.map(lettersOf).includes(lettersOf(given)));
  if (client) return client;
  const problem = given ? `There is no client ${quote(given)}.` : 'Name a client.';
  throw new UsageError(`${problem} The clients are: ${CLIENTS.map(({ names }) => names[0]).join(', ')}.`);
}

function adviceFor(client: McpClient, settings: Settings, allowWrite: boolean, portal: boolean): string[] {
  const advice = [
    `For ${client.title}, merge this into ${client.place}.`,
    allowWrite ? 'It can start and control runs.' : 'It is read-only; --allow-write lets it start and control runs.',
    ...secretsFor(settings).map((variable) => howToSupply(client, variable)),
  ];
  if (!settings.url) return advice;
  const { username, password, search, hash } = new URL(settings.url);
  return [
    ...advice,
    `An admin makes a token with: runlens token create --user NAME --collection ${collectionsFor(allowWrite).join()}${portal ? ',portal' : ''}`,
    ...(username || password || search || hash ? ["The URL's user, password, query and fragment are left out."] : []),
  ];
}

export async function printConfiguration(
  settings: Settings,
  { allowWrite = false, portal = false }: { allowWrite?: boolean; portal?: boolean },
  words: string[],
): Promise<void> {
  const client = clientNamed(words.join(' '));
  if (settings.url && bareEndpoint(settings.url).match(TOKEN_FORM))
    throw new UsageError("--url holds a token. Give only the server's address.");
  print(configurationText(client, { ...settings, portal }, allowWrite));
  note(...adviceFor(client, settings, allowWrite, portal));
}
