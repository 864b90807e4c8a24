import { Optional, Required, flag, listOf, mapOf, nested, oneOf, text } from '#operations/fields';
import { Named, slug } from './definition-parts.js';
import { Credential, template } from './process-definitions.js';

export const PROVIDER_TYPES = ['claude-code', 'codex', 'command'] as const;

/** What a command that speaks NDJSON can do besides starting. */
export class Abilities {
  @Optional(flag, 'It goes on with a conversation that it has named.') resume?: boolean;
  @Optional(flag, 'It tells how an interrupted task stands.') status?: boolean;
  @Optional(flag, 'It ends when it is sent a cancel line.') cancel?: boolean;
}

export class AgentProvider extends Named {
  @Required(text()) kind!: 'AgentProvider';
  @Required(slug) slug!: string;
  @Required(oneOf(PROVIDER_TYPES)) type!: (typeof PROVIDER_TYPES)[number];
  @Optional(listOf(template), 'The program and its first arguments. A vendor type has its own by default.')
  command?: string[];
  @Optional(text(200)) model?: string;
  @Optional(mapOf(template)) env?: Record<string, string>;
  @Optional(text(4096), 'Where it works while the run has no workspace.') cwd?: string;
  @Optional(listOf(nested(Credential))) credentials?: Credential[];
  @Optional(nested(Abilities), 'For the type command.') supports?: Abilities;
}
