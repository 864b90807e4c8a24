import { join } from 'node:path';
import type { AgentProvider } from '#catalog/agent-definitions';
import { objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Adapter, AgentEvent, Assignment, Launch, ToolServer } from './adapter.js';
import { isDraft07 } from './schema-subsets.js';
import { TOKEN_VARIABLE, VENDOR_CAPABILITIES, answerIn, argsOf, meterFrom, said, textOf } from './vendor.js';

/** Under either permission mode, Bash runs only what Claude Code itself knows to be within that mode. */
const READING_TOOLS = 'Read,Glob,Grep,Bash';

/** These have no flag but --bare, which also turns off a subscription's login. */
const NO_OTHER_CONTEXT = {
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  // Or an @path in a document would bring that file in.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
};

/** Claude Code fills the variable in, so the token is never on disk. */
function serverOf(tools: ToolServer): object {
  const token = `\${${TOKEN_VARIABLE}}`;
  return 'url' in tools
    ? { type: 'http', ...tools, headers: { Authorization: `Bearer ${token}` } }
    : { type: 'stdio', ...tools, env: { [TOKEN_VARIABLE]: token } };
}

function start({ role, prompt, answerSchema, tools }: Assignment, provider: AgentProvider, scratch: string): Launch {
  const edits = role === 'implementer';
  const defaults = {
    '--print': true,
    '--output-format': 'stream-json',
    '--verbose': true,
    // No file tool is allowed by name, since that would allow it outside the folder too.
    '--permission-mode': edits ? 'acceptEdits' : 'dontAsk',
    '--tools': edits ? `${READING_TOOLS},Edit,Write` : READING_TOOLS,
    '--allowedTools': 'mcp__runlens',
    '--mcp-config': join(scratch, 'mcp.json'),
    '--strict-mcp-config': true,
    '--setting-sources': '',
    '--disable-slash-commands': true,
    '--json-schema': isDraft07(answerSchema) && JSON.stringify(answerSchema),
  };
  return {
    args: argsOf(defaults, provider, role),
    input: prompt,
    env: NO_OTHER_CONTEXT,
    files: { 'mcp.json': JSON.stringify({ mcpServers: { runlens: serverOf(tools) } }) },
  };
}

function systemEvents({ subtype, session_id: id, mcp_servers: servers, error }: JsonObject): AgentEvent[] {
  if (subtype === 'api_retry') return said(`It tries a request again: ${textOf(error)}`);
  if (subtype !== 'init') return [];
  const lost = objectsAt(servers).filter(({ status }) => status !== 'connected' && status !== 'pending');
  return [
    { type: 'session', id: textOf(id) },
    ...lost.flatMap(({ name, status }) => said(`The MCP server ${textOf(name)} is not connected: ${textOf(status)}`)),
  ];
}

function blockEvents({ type, text, name, input }: JsonObject): AgentEvent[] {
  if (type === 'tool_use') return [{ type: 'tool', name: textOf(name), detail: JSON.stringify(input) }];
  return type === 'text' ? said(text) : [];
}

/** A failed request to the model ends with the subtype `success` and `is_error`. */
function endingOf({ subtype, is_error: failed, result, errors, structured_output: value }: JsonObject): AgentEvent[] {
  if (subtype === 'success' && !failed) return value ? [{ type: 'answer', value }] : answerIn(textOf(result));
  const causes = [result, errors].flat().map(textOf).filter(Boolean);
  return [{ type: 'error', message: causes.join('\n') || `Claude Code ended with ${textOf(subtype)}.` }];
}

/** Of the whole conversation, over all its models. Claude counts cached input apart. */
function tokensOf({ modelUsage }: JsonObject, ...names: string[]): number | undefined {
  const counts = objectsAt(Object.values(objectAt(modelUsage))).flatMap((usage) => names.map((name) => usage[name]));
  return counts.length > 0
    ? counts.reduce<number>((sum, count) => sum + (typeof count === 'number' ? count : 0), 0)
    : undefined;
}

export const claudeCode: Adapter = {
  program: ['claude'],
  keepsSessionsLocally: true,
  capabilities: () => VENDOR_CAPABILITIES,
  start,
  resume(session, ...rest) {
    const launch = start(...rest);
    return { ...launch, args: [...launch.args, '--resume', session] };
  },
  reader(spent) {
    const since = meterFrom(spent);
    return (line) => {
      if (line.type === 'system') return systemEvents(line);
      if (line.type === 'assistant') return objectsAt(objectAt(line.message).content).flatMap(blockEvents);
      if (line.type !== 'result') return [];
      const input = tokensOf(line, 'inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens');
      return [
        ...objectsAt(line.permission_denials).flatMap(({ tool_name: name }) => said(`It was denied ${textOf(name)}.`)),
        {
          type: 'usage',
          inputTokens: since('inputTokens', input),
          outputTokens: since('outputTokens', tokensOf(line, 'outputTokens')),
          costUsd: since('costUsd', line.total_cost_usd),
        },
        ...endingOf(line),
      ];
    };
  },
};
