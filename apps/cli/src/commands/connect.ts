import { stringify } from 'yaml';
import type { ScalarTag } from 'yaml';
import { quote } from '#operations/refusal';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, print } from '../terminal.js';
import { CLIENTS, Expression, configurationOf, placeholder } from './connect-clients.js';
import type { McpClient } from './connect-clients.js';
import { TOKEN_FORM, bareEndpoint, collectionsFor, secretsFor } from './connect-target.js';

const JS_TAG: ScalarTag = {
  tag: 'tag:yaml.org,2002:js',
  identify: (value) => value instanceof Expression,
  resolve: (source) => new Expression(source),
  stringify: ({ value }) => JSON.stringify((value as Expression).source),
};

const lettersOf = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

function clientNamed(given: string): McpClient {
  const client = CLIENTS.find(({ names }) => names.map(lettersOf).includes(lettersOf(given)));
  if (client) return client;
  const problem = given ? `There is no client ${quote(given)}.` : 'Name a client.';
  throw new UsageError(`${problem} The clients are: ${CLIENTS.map(({ names }) => names[0]).join(', ')}.`);
}

function howToSupply({ title, secrets }: McpClient, variable: string): string {
  if (secrets === 'environment') return `Set ${variable} in the environment that ${title} starts in.`;
  if (secrets === 'prompt') return `${title} asks for ${variable} when it first connects.`;
  return `Replace ${placeholder(variable)} with its value, and keep that file private.`;
}

function adviceFor(client: McpClient, settings: Settings, allowWrite: boolean): string[] {
  const advice = [
    `For ${client.title}, merge this into ${client.place}.`,
    allowWrite ? 'It can start and control runs.' : 'It is read-only; --allow-write lets it start and control runs.',
    ...secretsFor(settings).map((variable) => howToSupply(client, variable)),
  ];
  if (!settings.url) return advice;
  const { username, password, search, hash } = new URL(settings.url);
  return [
    ...advice,
    `An admin makes a token with: runlens token create --user NAME --collection ${collectionsFor(allowWrite).join()}`,
    ...(username || password || search || hash ? ["The URL's user, password, query and fragment are left out."] : []),
  ];
}

export async function printConfiguration(
  settings: Settings,
  { allowWrite = false }: { allowWrite?: boolean },
  words: string[],
): Promise<void> {
  const client = clientNamed(words.join(' '));
  if (settings.url && bareEndpoint(settings.url).match(TOKEN_FORM))
    throw new UsageError("--url holds a token. Give only the server's address.");
  const configuration = configurationOf(client, settings, allowWrite);
  print(
    client.format === 'yaml'
      ? stringify(configuration, { customTags: [JS_TAG], lineWidth: 0 }).trimEnd()
      : JSON.stringify(configuration, null, 2),
  );
  note(...adviceFor(client, settings, allowWrite));
}
