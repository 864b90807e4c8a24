import { Optional, Required, flag, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { invalid } from '#operations/refusal';
import { configurationText, howToSupply } from './client-text.js';
import { CLIENTS } from './mcp-clients.js';
import { TOKEN, TOKEN_FORM, bareEndpoint, collectionsFor } from './targets.js';

const PROGRAM = 'runlens';

export interface ClientRow {
  client: string;
  title: string;
  configuration: string;
  advice: string[];
  /** What its token needs. */
  collections: string[];
}

class ClientsInput extends OffsetPaged {
  @Required(text(2000), "This server's address, as the client reaches it.") url!: string;
  @Optional(flag, 'Lets the client start and control runs.', false) allowWrite!: boolean;
}

export const getClientConfigurations: Operation<ClientsInput> = {
  name: 'get_client_configurations',
  description: 'What each known MCP client needs in its configuration to reach this server. It holds no token.',
  kind: 'read',
  collection: 'explore',
  unshown: ['url'],
  route: { method: 'GET', path: '/client-configurations' },
  input: ClientsInput,
  handle({ url, allowWrite, ...paging }) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url) || bareEndpoint(url).match(TOKEN_FORM))
      throw invalid('url must be an http:// or https:// address, without a token.', "Give only the server's address.");
    return pageOfAll(CLIENTS, paging, (client): ClientRow => ({
      client: client.names[0],
      title: client.title,
      configuration: configurationText(client, { url, folder: '', program: PROGRAM }, allowWrite),
      advice: [
        `Merge this into ${client.place}.`,
        howToSupply(client, TOKEN),
        ...(client.bridged
          ? [
              `Install Runlens on that machine. ${client.title} lacks your shell's PATH, so give the full path of ${PROGRAM}; runlens connect ${client.names[0]} --url ${bareEndpoint(url)} prints it there.`,
            ]
          : []),
      ],
      collections: collectionsFor(allowWrite),
    }));
  },
};
