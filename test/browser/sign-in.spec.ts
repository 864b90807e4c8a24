import { beforeAll, describe, expect, it } from '@jest/globals';
import { blankPage, flawsOf, openPage } from '../support/browser.js';
import { rest } from '../support/http.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const cli = new Cli();
let server: Server;
beforeAll(async () => void (server = await cli.serve()));

describe('signing in', () => {
  it('works once by the link that a local start prints', async () => {
    const [link] = await server.printed(/http\S+sign-in\S+/);
    const [first, second] = [await blankPage(server), await blankPage(server)];
    await first.goto(link);
    await first.getByRole('link', { name: 'admin' }).waitFor();
    expect(first.url()).toBe(`${server.url}/#/`);
    await second.goto(link);
    expect(await second.getByRole('alert').innerText()).toContain('has been used');
    expect(await flawsOf(second)).toEqual([]);
  });

  it('leaves the token nowhere that a script can read, and a cookie that is of no use alone', async () => {
    const page = await openPage(server);
    const [cookie] = await page.context().cookies();
    const readable = await page.evaluate<string>('JSON.stringify([document.cookie, localStorage, sessionStorage])');
    expect([cookie!.httpOnly, cookie!.sameSite, (readable + cookie!.value).includes(server.token)]).toEqual([
      true,
      'Strict',
      false,
    ]);
    const csrf = await page.evaluate<string>('Object.values(localStorage)[0]');
    const statusWith = async (headers: Record<string, string>) =>
      (await fetch(`${server.url}/api/v2/me`, { headers: { cookie: `${cookie!.name}=${cookie!.value}`, ...headers } }))
        .status;
    const tries = [
      {},
      { 'runlens-csrf': 'guess' },
      { 'runlens-csrf': csrf, origin: 'http://127.0.0.1:1' },
      { 'runlens-csrf': csrf },
    ];
    expect(await Promise.all(tries.map(statusWith))).toEqual([401, 401, 403, 200]);
  });

  it('shows a tab nothing of the last user once another tab has changed who is signed in', async () => {
    await rest(server, 'POST /definitions', { definitions: [{ kind: 'User', slug: 'vic' }] });
    const { token } = await rest(server, 'POST /tokens', { user: 'vic', collections: ['diagnose'] });
    const stayed = await openPage(server);
    const other = await stayed.context().newPage();
    await other.goto(`${server.url}/#/?tz=`);
    await other.route(/\/session$/, (route) => route.abort(), { times: 1 });
    await other.getByRole('button', { name: 'Sign out' }).click();
    await other.getByLabel('Token').fill(token);
    await other.getByRole('button', { name: 'Sign in' }).click();
    await stayed.getByRole('link', { name: 'vic', exact: true }).waitFor({ timeout: 10_000 });
    await other.getByRole('link', { name: 'vic', exact: true }).waitFor();
    expect(await flawsOf(other)).toEqual([]);
    expect(await other.getByRole('main').innerText()).not.toContain('timezone');
  });

  it('lets caches keep the files of the page, and no answer', async () => {
    const asset = /assets\/[^"]+\.js/.exec(await (await fetch(server.url)).text())![0];
    const policyOf = async (path: string) =>
      (await fetch(`${server.url}/${path}`, { headers: { authorization: `Bearer ${server.token}` } })).headers.get(
        'cache-control',
      );
    expect(await Promise.all(['api/v2/me', asset].map(policyOf))).toEqual([
      'no-store',
      expect.stringContaining('immutable'),
    ]);
  });

  it('ends with its token, or by signing out', async () => {
    const { id, token } = await cli.json(['token', 'create', '--user', 'admin']);
    const [revoked, left] = [await openPage(server, '#/', { token }), await openPage(server)];
    await cli.text(['token', 'revoke', id]);
    await revoked.reload();
    await left.getByRole('button', { name: 'Sign out' }).click();
    for (const page of [revoked, left]) await page.getByLabel('Token').waitFor();
    expect(await left.context().cookies()).toEqual([]);
  });
});
