import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Cli, ROOT, newFolder } from './runlens.js';
import { answerOf } from './workers.js';

export const SCRIPTED_AGENT = [process.execPath, join(ROOT, 'test/support/scripted-agent.js')];

/** A provider that runs the scripted agent in a folder of its own, and what that agent has been sent and told. */
export function scriptedProvider(slug = 'scripted', fields: any = {}) {
  const [TRACE, cwd] = [join(newFolder(), 'trace.ndjson'), newFolder()];
  const all = (): any[] =>
    existsSync(TRACE)
      ? readFileSync(TRACE, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  return {
    definition: {
      kind: 'AgentProvider',
      slug,
      type: 'command',
      command: SCRIPTED_AGENT,
      cwd,
      ...fields,
      env: { TRACE, ...fields.env },
    },
    cwd,
    all,
    /** Each run of its program. */
    launches: () => all().filter(({ request }) => request),
    /** What its tool calls answered, with or without an envelope. */
    answers: () => all().flatMap((entry) => ('call' in entry ? [entry.answer] : [])),
  };
}

/** An agent action whose prompt is its parameter `script`: see scripted-agent.js. */
export const agentAction = (slug: string, role: string, fields: object = {}) => ({
  kind: 'Action',
  slug,
  type: 'agent',
  role,
  parameters: { script: { type: 'json', required: true } },
  prompt: '{{ action.script | json }}',
  result: { type: 'object' },
  ...fields,
});

/** A real server, called through the official MCP client. A refusal is thrown. */
export async function serveOverMcp(cli = new Cli()) {
  const server = await cli.serve();
  const connect = async (token: string) => {
    const client = new Client({ name: 'e2e', version: '1.0.0' });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/api/v2/mcp`), { requestInit }));
    const call = async (name: string, args: any = {}): Promise<any> =>
      answerOf(await client.callTool({ name, arguments: args }));
    return { client, call };
  };
  const { client, call } = await connect(server.token);
  return {
    ...server,
    cli,
    client,
    call,
    as: async (user: string) => connect((await call('create_token', { body: { user } })).token),
    apply: (...definitions: object[]) => call('apply_definitions', { body: { definitions } }),
    /** The run, once it has ended or needs a person. */
    outcome: (run: string) => call('wait_process_run', { run_uuid: run, timeoutSeconds: 45 }),
  };
}

export type Served = Awaited<ReturnType<typeof serveOverMcp>>;
