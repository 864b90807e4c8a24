import { beforeAll, describe, expect, it } from '@jest/globals';
import { blankPage, flawsOf, openPage } from '../support/browser.js';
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
