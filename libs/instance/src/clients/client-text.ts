import { stringify } from 'yaml';
import type { ScalarTag } from 'yaml';
import { Expression, configurationOf, placeholder } from './mcp-clients.js';
import type { McpClient } from './mcp-clients.js';
import type { Setup } from './targets.js';

const JS_TAG: ScalarTag = {
  tag: 'tag:yaml.org,2002:js',
  identify: (value) => value instanceof Expression,
  resolve: (source) => new Expression(source),
  stringify: ({ value }) => JSON.stringify((value as Expression).source),
};

export function howToSupply({ title, secrets }: McpClient, variable: string): string {
  if (secrets === 'environment') return `Set ${variable} in the environment that ${title} starts in.`;
  if (secrets === 'prompt') return `${title} asks for ${variable} when it first connects.`;
  return `Replace ${placeholder(variable)} with its value, and keep that file private.`;
}

/** The configuration as it stands in the client's file. */
export function configurationText(client: McpClient, setup: Setup, allowWrite: boolean): string {
  const configuration = configurationOf(client, setup, allowWrite);
  return client.format === 'yaml'
    ? stringify(configuration, { customTags: [JS_TAG], lineWidth: 0 }).trimEnd()
    : JSON.stringify(configuration, null, 2);
}
