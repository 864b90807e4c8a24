import { httpTarget, secretsFor, stdioTarget } from './targets.js';
import type { Http, Reference, Setup, Stdio } from './targets.js';

/** An expression that DeepSeek Harness evaluates as it loads its configuration. */
export class Expression {
  constructor(readonly source: string) {}
}

export interface McpClient {
  /** The name to type, and then others that are taken for it. */
  names: [string, ...string[]];
  title: string;
  /** Where the configuration belongs. */
  place: string;
  format: 'json' | 'yaml';
  secrets: 'environment' | 'prompt' | 'pasted';
  refer: Reference;
  /** Its configuration file takes only commands, so it reaches a server through `runlens mcp --url`. */
  bridged?: true;
  wrap(target: Stdio | Http, secrets: string[]): object;
}

export const placeholder = (variable: string): string => `PASTE_${variable}_HERE`;

function written(form: (variable: string) => string): Reference {
  return (variable, prefix = '') => prefix + form(variable);
}

const typed = (target: Stdio | Http): object => ({ type: 'url' in target ? 'http' : 'stdio', ...target });
const common = (runlens: object): object => ({ mcpServers: { runlens } });

const CLAUDE_CODE: McpClient = {
  names: ['claude-code'],
  title: 'Claude Code',
  place: ".mcp.json in the project's root",
  format: 'json',
  secrets: 'environment',
  refer: written((variable) => `\${${variable}}`),
  wrap: (target) => common(typed(target)),
};

export const CLIENTS: readonly McpClient[] = [
  CLAUDE_CODE,
  {
    names: ['claude-desktop'],
    title: 'Claude Desktop',
    place: 'claude_desktop_config.json (Settings > Developer > Edit Config), and restart the app',
    format: 'json',
    secrets: 'pasted',
    refer: written(placeholder),
    bridged: true,
    wrap: common,
  },
  {
    names: ['cursor'],
    title: 'Cursor',
    place: '~/.cursor/mcp.json, or .cursor/mcp.json in a project',
    format: 'json',
    secrets: 'environment',
    refer: written((variable) => `\${env:${variable}}`),
    wrap: (target) => common('url' in target ? target : typed(target)),
  },
  {
    names: ['vs-code', 'visual-studio-code'],
    title: 'VS Code',
    place: '.vscode/mcp.json in a workspace, or the mcp.json of your user profile',
    format: 'json',
    secrets: 'prompt',
    refer: written((variable) => `\${input:${variable}}`),
    wrap: (target, secrets) => ({
      ...(secrets.length > 0 && {
        inputs: secrets.map((id) => ({ type: 'promptString', id, description: id, password: true })),
      }),
      servers: { runlens: typed(target) },
    }),
  },
  {
    names: ['lm-studio'],
    title: 'LM Studio',
    place: 'mcp.json (Program > Install > Edit mcp.json)',
    format: 'json',
    secrets: 'pasted',
    refer: written(placeholder),
    wrap: common,
  },
  {
    names: ['opencode'],
    title: 'OpenCode',
    place: '~/.config/opencode/opencode.json, or opencode.json in a project',
    format: 'json',
    secrets: 'environment',
    refer: written((variable) => `{env:${variable}}`),
    // The form of OpenCode 1, which OpenCode 2 also reads. Left on, `oauth` turns a 401 into a sign-in.
    wrap: (target) => ({
      mcp: {
        runlens:
          'url' in target
            ? { type: 'remote', ...target, oauth: false }
            : { type: 'local', command: [target.command, ...target.args], environment: target.env },
      },
    }),
  },
  {
    names: ['deepseek-harness', 'deepseek', 'dsh'],
    title: 'DeepSeek Harness',
    place: 'cordis.patch.yml in $DSH_HOME (by default ~/.dsh), or a file that you give to dsh --patch',
    format: 'yaml',
    secrets: 'environment',
    refer: (variable, prefix) =>
      new Expression(prefix ? `\`${prefix}\${process.env.${variable}}\`` : `process.env.${variable}`),
    wrap: (target) => {
      const config = { serverName: 'runlens', transport: 'url' in target ? 'streamable-http' : 'stdio', ...target };
      return [{ insert: [{ id: 'mcp-runlens', name: '@deepseek-ai/dsh-mcp-client', config }] }];
    },
  },
];

/** It refers to secrets by name, and never holds one. */
export function configurationOf(client: McpClient, setup: Setup, allowWrite = false): object {
  const target =
    setup.url && !client.bridged
      ? httpTarget(setup.url, allowWrite, client.refer, setup.portal)
      : stdioTarget(setup, allowWrite, client.refer);
  return client.wrap(target, secretsFor(setup));
}

/** The form that most clients take. */
export function commonConfiguration(setup: Setup): object {
  return configurationOf(CLAUDE_CODE, setup);
}
