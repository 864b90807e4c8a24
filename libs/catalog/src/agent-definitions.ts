import { Optional, Required, flag, listOf, mapOf, nested, oneOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { Named, slug } from './definition-parts.js';
import { Credential, template } from './process-definitions.js';

export const PROVIDER_TYPES = ['claude-code', 'codex', 'command'] as const;

export type Flags = Record<string, string | number | boolean | string[]>;

const isText = (value: unknown): boolean => typeof value === 'string' && template.accepts(value);
const flagValue: Shape = {
  schema: {
    anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }, { type: 'array', items: { type: 'string' } }],
  },
  expected: 'text, a number, true, false or a list of texts',
  accepts: (value) => typeof value === 'boolean' || Number.isFinite(value) || [value].flat().every(isText),
};

class RoleFlags {
  @Optional(mapOf(flagValue)) planner?: Flags;
  @Optional(mapOf(flagValue)) implementer?: Flags;
  @Optional(mapOf(flagValue)) reviewer?: Flags;
}

/** What a command that speaks NDJSON can do besides starting. */
class Abilities {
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
  @Optional(mapOf(flagValue), "For a vendor type. Each replaces Runlens's flag of that name, and false removes it.")
  flags?: Flags;
  @Optional(nested(RoleFlags), 'They override flags.') roleFlags?: RoleFlags;
  @Optional(mapOf(template)) env?: Record<string, string>;
  @Optional(text(4096), 'Where it works while the run has no workspace.') cwd?: string;
  @Optional(listOf(nested(Credential))) credentials?: Credential[];
  @Optional(nested(Abilities), 'For the type command.') supports?: Abilities;
}
