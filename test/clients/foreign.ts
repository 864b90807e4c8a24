import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { McpClient } from '../support/mcp-clients.js';
import { ROOT, folderWith, launch, run } from '../support/runlens.js';
import type { Ended } from '../support/runlens.js';

const HERE = join(ROOT, 'test/clients');
/** Runs the other projects' programs. Runlens itself stays on the Node that its SQLite was built for. */
const NODE = process.env.CLIENTS_NODE ?? process.execPath;

export function runInstalled(program: string, args: string[], env?: Record<string, string>): Promise<Ended> {
  return run(NODE, [join(HERE, 'node_modules/.bin', program), ...args], { env });
}

/** The Inspector's CLI, on what `runlens connect claude-code` printed. Each request is a process of its own. */
export function inspector(configuration: string, token: string, era: 'legacy' | 'modern'): McpClient {
  const file = join(folderWith({ 'mcp.json': configuration.replace('${RUNLENS_TOKEN}', token) }), 'mcp.json');
  const ask = async (...args: string[]) => {
    const { stdout, stderr, code } = await runInstalled(
      'mcp-inspector',
      ['--cli', '--config', file, '--server', 'runlens', '--protocol-era', era, '--format', 'json', ...args],
      { MCP_INSPECTOR_SECRET_STORE: 'memory' },
    );
    const result = stdout && JSON.parse(stdout).result;
    if (code !== 0 && !result?.isError) throw new Error(`The Inspector exited with ${code}: ${stderr}`);
    return result;
  };
  return {
    // With --strict it fails on a schema that some client would not take.
    listTools: () => ask('--method', 'tools/list', '--strict'),
    callTool: ({ name, arguments: args }) =>
      ask('--method', 'tools/call', '--tool-name', name, '--tool-args-json', JSON.stringify(args)),
    close: async () => {},
  };
}

/** DeepSeek Harness's client, on what `runlens connect deepseek-harness` printed. */
export function deepSeekHarness(configuration: string, token: string): McpClient {
  const prefix = 'mcp__runlens__';
  const profile = folderWith({ 'cordis.patch.yml': configuration });
  // The loader looks for plugins beside the profile.
  symlinkSync(join(HERE, 'node_modules'), join(profile, 'node_modules'), 'junction');
  const file = join(profile, 'cordis.patch.yml');
  const harness = launch(NODE, [join(HERE, 'deepseek-harness.js'), file], { env: { RUNLENS_TOKEN: token } });
  let lastId = 0;
  const ask = async (request: object) => {
    const id = `call-${++lastId}`;
    harness.child.stdin.write(`${JSON.stringify({ id, ...request })}\n`);
    const [line] = await harness.printed(new RegExp(`^\\{"id":"${id}".*\n`, 'm'));
    return JSON.parse(line).result;
  };
  return {
    listTools: async () => ({
      tools: (await ask({})).tools.map(({ name }: { name: string }) => ({ name: name.replace(prefix, '') })),
    }),
    callTool: (params) => ask({ ...params, name: prefix + params.name }),
    async close() {
      harness.child.stdin.end();
      await harness.ended;
    },
  };
}
