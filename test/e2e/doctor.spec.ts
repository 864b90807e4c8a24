import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { failedRun, ndjson, rest } from '../support/http.js';
import { listen, proxyTo } from '../support/proxy.js';
import type { Passing } from '../support/proxy.js';
import { Cli, folderWith, newFolder, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const LAYERS = ['process', 'transport', 'token', 'discovery', 'arguments', 'read', 'rights', 'reconnection'];
const PEOPLE = `{kind: User, slug: nobody}
---
{kind: User, slug: reader}
---
{kind: RoleBinding, slug: reads, role: viewer, user: reader}`;

const cli = new Cli();
let server: Server;

beforeAll(async () => {
  server = await cli.serve();
  await cli.text(['apply', '-f', '-'], { input: PEOPLE });
  await rest(server, 'POST /run-events', ndjson(failedRun('r1')));
});

const tokenOf = async (user: string, ...flags: string[]) =>
  (await cli.text(['token', 'create', '--user', user, ...flags])).trim();
const at = (url: string, token = server.token) => ['--url', url, '--token', token];
const behind = async (meddle: (passing: Passing) => unknown) => at(await proxyTo(server.url, meddle));

/** The layer that fails, with its words. Those before it must have passed, and those after it been skipped. */
async function failure(flags: string[], env?: Record<string, string>): Promise<string> {
  const { code, stdout } = await runlens(['doctor', '--json', ...flags], { env });
  const { ok, failed, checks } = JSON.parse(stdout);
  const index = LAYERS.indexOf(failed);
  expect({ code, ok }).toEqual({ code: 1, ok: false });
  expect(checks.map(({ status }: any) => status)).toEqual(
    LAYERS.map((_, i) => (i < index ? 'ok' : i > index ? 'skipped' : 'failed')),
  );
  return `${failed}: ${checks[index].detail} ${checks[index].remedy}`;
}

describe('runlens doctor, where all is well', () => {
  it.each([
    ['a served folder', () => ['--data', cli.data, '--allow-write']],
    ['an empty folder', () => ['--data', newFolder()]],
    ['a server', () => [...at(server.url), '--allow-write']],
  ])('passes every layer of %s', async (_, flags) => {
    const { code, stdout } = await runlens(['doctor', ...flags()]);
    expect(stdout.match(/(?<=^ok +)\w+/gm)).toEqual(LAYERS);
    expect(code).toBe(0);
  });

  it('calls only tools that read', async () => {
    const called = new Set<string>();
    const flags = await behind(({ message }) => message.method === 'tools/call' && called.add(message.params.name));
    expect((await runlens(['doctor', '--allow-write', ...flags])).code).toBe(0);
    expect([...called]).toEqual(['describe_me', 'list_process_runs', 'get_process_run']);
  });
});

describe('runlens doctor on a folder', () => {
  it('finds no store in a mistyped folder, and makes none', async () => {
    const folder = join(newFolder(), 'typo');
    expect(await failure(['--data', folder])).toMatch(/^process: .* holds no Runlens data/);
    expect(existsSync(folder)).toBe(false);
  });

  it('finds the wrong encryption key', async () => {
    const other = new Cli();
    await other.text(['runs']);
    const env = { RUNLENS_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
    expect(await failure(['--data', other.data], env)).toMatch(/^process: RUNLENS_ENCRYPTION_KEY is not the key/);
  });

  it.each([
    ['console.log("hello")', /^transport: .*not JSON-RPC.*NODE_OPTIONS/],
    ['process.exit(7)', /^transport: .*exit code 7/],
  ])('finds a preloaded %s', async (code, expected) => {
    const folder = folderWith({ 'preload.cjs': `if (process.argv.includes('mcp')) ${code}` });
    const env = { NODE_OPTIONS: `--require ${join(folder, 'preload.cjs')}` };
    expect(await failure(['--data', cli.data], env)).toMatch(expected);
  });

  it.each([
    [['--token', 'wrong'], /^token: The token is not known here.*token create/],
    [['--as', 'ghost'], /^token: .*"ghost".*Give --as/],
    [['--as', 'nobody'], /^rights: nobody lacks the permission read.*viewer/],
    [['--as', 'reader', '--allow-write'], /^rights: reader lacks the permission control:processes.*operator/],
  ])('finds what is wrong with %j', async (flags, expected) => {
    expect(await failure(['--data', cli.data, ...flags])).toMatch(expected);
  });
});

describe('runlens doctor on a server', () => {
  const rewriting = (method: string, change: (result: any) => void) => async (passing: Passing) => {
    if (passing.message.method !== method) return;
    const answer = await passing.ask();
    change(answer.result);
    passing.response.end(JSON.stringify(answer));
  };

  it.each<[string, () => Promise<string[]>, RegExp]>([
    [
      'that has stopped',
      async () => {
        const other = await new Cli().serve();
        await other.stop();
        return at(other.url);
      },
      /^process: Cannot reach .*ECONNREFUSED.*runlens serve/,
    ],
    ['that hangs', async () => [...at(await listen(() => {})), '--timeout', '1'], /^process: .*within 1 s/],
    ['gone from behind its proxy', () => behind(({ response }) => response.writeHead(502).end()), /^process: .*502/],
    ['asked for TLS', async () => at(server.url.replace('http', 'https')), /^transport: TLS .*plain HTTP/],
    [
      'that is another program',
      async () => at(await listen((_, out) => out.end('<p>'))),
      /^transport: .*not as Runlens/,
    ],
    [
      'that has moved',
      () => behind(({ response }) => response.writeHead(308, { location: server.url }).end()),
      /^transport: .*redirects/,
    ],
    [
      'under a name it does not know',
      () => behind(({ headers }) => (headers.host = 'ci.test')),
      /^transport: .*--public-url/,
    ],
    ['with no token', async () => ['--url', server.url], /^token: No token was sent.*RUNLENS_TOKEN/],
    ['with a token that no header can hold', async () => at(server.url, 'two\nlines…'), /^token: .*not known/],
    [
      'with a revoked token',
      async () => {
        const token = await tokenOf('reader');
        await cli.text(['token', 'revoke', token]);
        return at(server.url, token);
      },
      /^token: The token is revoked/,
    ],
    [
      'whose proxy drops the token',
      () => behind(({ headers }) => delete headers.authorization),
      /^token: .*did not arrive/,
    ],
    [
      'that limits the rate',
      () => behind(({ message, response }) => message.method && response.writeHead(429, { 'retry-after': 7 }).end()),
      /^token: .*rate limit.*Wait 7 seconds/,
    ],
    [
      'with a token for no collection that reads',
      async () => at(server.url, await tokenOf('admin', '--collection', 'admin')),
      /^discovery: .*--collection diagnose/,
    ],
    [
      'whose gateway drops schemas',
      () => behind(rewriting('tools/list', ({ tools }) => delete tools[0].inputSchema)),
      /^discovery: .*lack a schema/,
    ],
    [
      'whose gateway drops unknown arguments',
      () => behind(({ message }) => message.method === 'tools/call' && (message.params.arguments = {})),
      /^arguments: .*did not refuse/,
    ],
    [
      'that fails to read a run',
      () =>
        behind(({ message, response }) => message.params?.name === 'get_process_run' && response.writeHead(500).end()),
      /^read: .*HTTP 500/,
    ],
    ['as a user with no role', async () => at(server.url, await tokenOf('nobody')), /^rights: .*permission read/],
    [
      'with a read-only token, for writing',
      async () => [...at(server.url, await tokenOf('admin', '--collection', 'diagnose')), '--allow-write'],
      /^rights: .*collection operate/,
    ],
    [
      'whose proxy drops what makes a connection read-only',
      () => behind(({ headers }) => delete headers['runlens-collections']),
      /^rights: .*tools that write/,
    ],
    [
      'that takes one connection only',
      async () => {
        let greetings = 0;
        return behind(
          ({ message, response }) => message.method === 'initialize' && ++greetings > 1 && response.destroy(),
        );
      },
      /^reconnection: Cannot reach/,
    ],
  ])('%s names the layer and its remedy', async (_, flags, expected) => {
    expect(await failure(await flags())).toMatch(expected);
  });
});

describe('runlens doctor --report', () => {
  it('saves what --json prints, with nothing of a run', async () => {
    const file = join(newFolder(), 'report.json');
    const { stdout } = await runlens(['doctor', ...at(server.url), '--json', '--report', file]);
    expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ ...JSON.parse(stdout), ok: true, failed: null });
    expect(stdout).not.toMatch(/rlt_|orders|deploy/);
  });

  it('holds no secret of the flags, the URL or the environment, even where a server repeats them', async () => {
    const secrets = ['flag/secret', 'env-secret', 'url p@ssword', 'query-secret', server.token];
    const echo = await listen(({ headers }, response) => {
      const message = `Saw ${headers.authorization} ${secrets.join(' ')}`;
      response.writeHead(403).end(JSON.stringify({ error: { code: 'NO', message, hint: message } }));
    });
    const url = `${echo.replace('//', '//me:url%20p%40ssword@')}/${server.token}?access_token=query-secret`;
    const file = join(newFolder(), 'report.json');
    const { code, stdout, stderr } = await runlens(['doctor', ...at(url, 'flag/secret'), '--report', file], {
      env: { RUNLENS_TOKEN: 'env-secret' },
    });
    const report = readFileSync(file, 'utf8');
    expect({ code, failed: JSON.parse(report).failed }).toEqual({ code: 1, failed: 'transport' });
    expect(stdout).toContain('The first layer that fails is transport. Saw Bearer ***');
    expect(stdout + stderr + report).not.toMatch(/secret|ssword|rlt_/);
  });
});
