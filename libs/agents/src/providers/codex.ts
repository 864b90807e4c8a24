import { join } from 'node:path';
import type { AgentProvider, Flags } from '#catalog/agent-definitions';
import { objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Adapter, AgentEvent, Assignment, Launch, ToolServer } from './adapter.js';
import { isStrict } from './schema-subsets.js';
import { TOKEN_VARIABLE, VENDOR_CAPABILITIES, answerIn, argsOf, flagOf, meterFrom, said, textOf } from './vendor.js';

const NO_OTHER_CONTEXT: Flags = {
  '--ignore-user-config': true,
  project_doc_max_bytes: 0,
  'skills.include_instructions': false,
  'features.memories': false,
  'features.apps': false,
  'features.plugins': false,
  'features.hooks': false,
  web_search: 'disabled',
};

/** A name without a dash is a key of Codex's configuration. Such JSON is TOML too. */
const spell = (name: string, value: Flags[string]): string[] =>
  name.startsWith('-') ? flagOf(name, value) : ['--config', `${name}=${JSON.stringify(value)}`];

function serverOf(tools: ToolServer): Flags {
  const settings = {
    ...tools,
    ...('url' in tools ? { bearer_token_env_var: TOKEN_VARIABLE } : { env_vars: [TOKEN_VARIABLE] }),
    required: true,
    // Nobody is there to approve a call, and the token limits what one can do.
    default_tools_approval_mode: 'approve',
  };
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [`mcp_servers.runlens.${key}`, value]));
}

/** Every flag precedes the subcommand, after which Codex takes only some. */
function launch(subcommand: string[], assignment: Assignment, provider: AgentProvider, scratch: string): Launch {
  const { role, prompt, answerSchema, tools } = assignment;
  const defaults = {
    '--json': true,
    '--skip-git-repo-check': true,
    '--sandbox': role === 'implementer' ? 'workspace-write' : 'read-only',
    // A rule can let a command out of the sandbox.
    '--ignore-rules': true,
    approval_policy: 'never',
    'shell_environment_policy.ignore_default_excludes': false,
    ...NO_OTHER_CONTEXT,
    ...serverOf(tools),
    '--output-schema': isStrict(answerSchema) && join(scratch, 'answer.json'),
  };
  return {
    args: ['exec', ...argsOf(defaults, provider, role, spell), ...subcommand, '-'],
    input: prompt,
    files: { 'answer.json': JSON.stringify(answerSchema) },
  };
}

function toolOf(item: JsonObject): AgentEvent[] {
  const used = (name: string, detail = ''): AgentEvent[] => [{ type: 'tool', name, detail }];
  const { type, command, server, tool, changes, query } = item;
  if (type === 'command_execution') return used('shell', textOf(command));
  if (type === 'mcp_tool_call') return used(`mcp__${textOf(server)}__${textOf(tool)}`, JSON.stringify(item.arguments));
  if (type === 'file_change')
    return used(
      'edit',
      objectsAt(changes)
        .map(({ path }) => textOf(path))
        .join(' '),
    );
  return type === 'web_search' ? used(type, textOf(query)) : [];
}

export const codex: Adapter = {
  program: ['codex'],
  keepsSessionsLocally: true,
  capabilities: () => VENDOR_CAPABILITIES,
  start: (...all) => launch([], ...all),
  resume: (session, ...rest) => launch(['resume', session], ...rest),
  reader(spent) {
    const since = meterFrom(spent);
    const begun = new Set<unknown>();
    let finalText = '';
    return (line) => {
      const [item, usage] = [objectAt(line.item), objectAt(line.usage)];
      switch (line.type) {
        case 'thread.started':
          return [{ type: 'session', id: textOf(line.thread_id) }];
        case 'item.started':
          begun.add(item.id);
          return toolOf(item);
        case 'item.completed':
          if (item.type === 'agent_message') return said((finalText = textOf(item.text)));
          return [
            ...(begun.delete(item.id) ? [] : toolOf(item)),
            ...said(item.message ?? objectAt(item.error).message),
          ];
        // Also sent for a request that is then tried again. Only `turn.failed` is the end.
        case 'error':
          return said(line.message);
        case 'turn.failed':
          return [{ type: 'error', message: textOf(objectAt(line.error).message) || 'Its turn failed.' }];
        case 'turn.completed':
          return [
            {
              type: 'usage',
              inputTokens: since('inputTokens', usage.input_tokens),
              outputTokens: since('outputTokens', usage.output_tokens),
            },
            ...answerIn(finalText),
          ];
        default:
          return [];
      }
    };
  },
};
