import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { parse } from 'yaml';
import { responseOf } from '../support/mcp-clients.js';
import { Cli, environment, newFolder, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

type Secrets = Record<string, string>;

const filled = (text: string, form: RegExp, secrets: Secrets) =>
  JSON.parse(text.replace(form, (_, name: string) => secrets[name] ?? ''));
const PASTED = /PASTE_(\w+)_HERE/g;

/** How each client finds its server in a configuration, and fills in its secrets. */
const READERS: Record<string, (text: string, secrets: Secrets) => any> = {
  'claude-code': (text, secrets) => filled(text, /\$\{(\w+)\}/g, secrets).mcpServers.runlens,
  'claude-desktop': (text, secrets) => filled(text, PASTED, secrets).mcpServers.runlens,
  cursor: (text, secrets) => filled(text, /\$\{env:(\w+)\}/g, secrets).mcpServers.runlens,
  'vs-code'(text, secrets) {
    const asked = (JSON.parse(text).inputs ?? []).map(({ id, password }: any) => [id, password && secrets[id]]);
    return filled(text, /\$\{input:(\w+)\}/g, Object.fromEntries(asked)).servers.runlens;
  },
  'lm-studio': (text, secrets) => filled(text, PASTED, secrets).mcpServers.runlens,
  opencode(text, secrets) {
    const entry = filled(text, /\{env:(\w+)\}/g, secrets).mcp.runlens;
    if (entry.type === 'remote') return entry;
    return { command: entry.command[0], args: entry.command.slice(1), env: entry.environment };
  },
  'deepseek-harness'(text, env) {
    const resolve = (source: string) => runInNewContext(source, { process: { env } });
    return parse(text, { customTags: [{ tag: 'tag:yaml.org,2002:js', resolve }] })[0].insert[0].config;
  },
};

/** Who the official client is taken for, and whether it may write, with one server's entry. */
async function seenWith({ url, headers, command, args, env }: any): Promise<{ user: string; writes: boolean }> {
  const client = new Client({ name: 'e2e', version: '1' });
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new StdioClientTransport({ command, args, env: environment({ PATH: '', ...env }), cwd: newFolder() }),
  );
  try {
    const { user } = responseOf(await client.callTool({ name: 'describe_me', arguments: {} }));
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).not.toContain('apply_definitions');
    return { user: user.slug, writes: tools.some(({ annotations }) => !annotations?.readOnlyHint) };
  } finally {
    await client.close();
  }
}

const cli = new Cli(join(newFolder(), 'my "data": #1'));
let server: Server;
let token: string;

beforeAll(async () => {
  server = await cli.serve();
  await cli.text(['apply', '-f', '-'], { input: '{kind: User, slug: dev1}' });
  token = (await cli.text(['token', 'create', '--user', 'dev1'])).trim();
});

describe.each(Object.entries(READERS))('runlens connect %s', (name, read) => {
  it("prints what connects to a folder, as the token's user, without the token", async () => {
    const { stdout, stderr } = await cli.run(['connect', name, '--token', token]);
    expect(stdout + stderr).not.toContain(token);
    expect(await seenWith(read(stdout, { RUNLENS_TOKEN: token }))).toEqual({ user: 'dev1', writes: false });
  });

  it("prints what connects to a server, read-only even with an admin's token, and says where it belongs", async () => {
    const env = { RUNLENS_TOKEN: server.token };
    const { code, stdout, stderr } = await runlens(['connect', name, '--url', server.url], { env });
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/\.(json|yml)\b[^]*RUNLENS_TOKEN/) });
    expect(stdout + stderr).not.toContain(server.token);
    expect('url' in read(stdout, env)).toBe(name !== 'claude-desktop');
    expect(await seenWith(read(stdout, env))).toEqual({ user: 'admin', writes: false });
  });
});

describe('runlens connect', () => {
  const read = READERS.cursor!;

  it('adds the tools that write with --allow-write, over both transports', async () => {
    for (const place of [
      ['--data', cli.data],
      ['--url', `${server.url}/api/v2/mcp/`],
    ]) {
      const { stdout } = await runlens(['connect', 'cursor', '--allow-write', ...place]);
      expect(await seenWith(read(stdout, { RUNLENS_TOKEN: server.token }))).toEqual({ user: 'admin', writes: true });
    }
  });

  it('keeps --as', async () => {
    expect((await seenWith(read(await cli.text(['connect', 'cursor', '--as', 'dev1']), {}))).user).toBe('dev1');
  });

  it("does not fall back to admin when the token's variable is missing", async () => {
    const entry = read(await cli.text(['connect', 'cursor', '--token', token]), {});
    await expect(seenWith(entry)).rejects.toThrow('RUNLENS_TOKEN is not set');
  });

  it('refers to an encryption key that is not in the folder', async () => {
    const env = { RUNLENS_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
    const sealed = new Cli();
    await sealed.text(['runs'], { env });
    const text = await sealed.text(['connect', 'cursor'], { env });
    expect(text).not.toContain(env.RUNLENS_ENCRYPTION_KEY);
    expect((await seenWith(read(text, env))).user).toBe('admin');
  });

  it.each([`http://me:TOKEN@127.0.0.1:7411/?token=TOKEN#TOKEN`, `http://127.0.0.1:7411/TOKEN`])(
    'prints no token from %s',
    async (url) => {
      const { stdout, stderr } = await runlens(['connect', 'claude-desktop', '--url', url.replaceAll('TOKEN', token)]);
      expect(stdout + stderr).not.toContain(token);
    },
  );

  it('takes a name however it is written', async () => {
    const texts = await Promise.all(
      [['vs-code'], ['VSCode'], ['VS Code'], ['vs', 'code']].map((name) => cli.text(['connect', ...name])),
    );
    expect(new Set(texts).size).toBe(1);
  });

  it.each([[['emacs']], [[]]])('lists the clients for the name %j', async (name) => {
    const listing = expect.stringContaining(Object.keys(READERS).join(', '));
    expect(await cli.run(['connect', ...name])).toMatchObject({ code: 2, stdout: '', stderr: listing });
  });

  it("agrees with the server's welcome, whose two configurations connect", async () => {
    const [, ...lines] = await server.printed(/^ +(\{"mcpServers".*)\n.*\n +(\{"mcpServers".*)\n/m);
    expect(JSON.parse(lines[0]!)).toEqual(JSON.parse(await cli.text(['connect', 'claude-code'])));
    for (const line of lines) {
      const entry = READERS['claude-code']!(line, { RUNLENS_TOKEN: server.token });
      expect(await seenWith(entry)).toEqual({ user: 'admin', writes: false });
    }
  });
});
