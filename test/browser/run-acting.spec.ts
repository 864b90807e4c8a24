import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Page } from 'playwright-core';
import { CATALOG, HOLD, deploy, openService, task } from '../service/starts-fixtures.js';
import type { Service } from '../service/starts-fixtures.js';
import { flawsOf, openPage } from '../support/browser.js';
import { rest, rpc } from '../support/http.js';
import { Cli, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

let server: Server;
let service: Service;
beforeAll(async () => {
  [server, service] = await Promise.all([new Cli().serve(), openService()]);
  await rest(server, 'POST /definitions', { definitions: [...CATALOG, service.action('charge')] });
});
afterAll(() => service.close());

const tokenOf = async (user: string): Promise<string> => (await rest(server, 'POST /tokens', { user })).token;

async function start(slug: string, elements: object[]): Promise<string> {
  await rest(server, 'POST /definitions', { definitions: [deploy({ slug, elements })] });
  const call = { name: 'curated_run_process', arguments: { process: slug, entity: 'ledger' } };
  return JSON.parse((await rpc(server, 'tools/call', call)).json.result.content[0].text).instanceUUID;
}

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const confirm = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name }).click();
const becomes = (page: Page, status: string) => page.locator('.run-lead').getByText(status, { exact: true }).waitFor();

function gate() {
  let release!: () => void;
  return { promise: new Promise<void>((resolve) => (release = resolve)), release };
}

async function act(page: Page, name: string): Promise<void> {
  await button(page, name).click();
  await confirm(page, name);
}

describe('acting on a run', () => {
  it('lets an approver approve, after asking, and offers a viewer nothing', async () => {
    const run = await start('ship', [
      task('build', { next: ['release'], store: [{ path: 'image', value: 'v7' }] }),
      task('release', { approval: { teams: ['leads'] } }),
    ]);
    const viewer = await openPage(server, `#/runs/${run}`, { token: await tokenOf('vic') });
    await viewer.getByRole('group', { name: 'Process graph' }).getByText('Unapproved · task').waitFor();
    expect(await viewer.getByRole('main').getByRole('button').allInnerTexts()).toEqual(['Export']);

    const page = await openPage(server, `#/runs/${run}`, { token: await tokenOf('bob') });
    await page.getByRole('group', { name: 'Process graph' }).waitFor();
    expect(await flawsOf(page)).toEqual([]);
    await button(page, 'Approve').click();
    await page.getByRole('dialog').getByLabel('Comment').fill('Looks right');
    expect((await rest(server, `GET /process-runs/${run}`)).status).toBe('Wait');
    await confirm(page, 'Approve');
    await becomes(page, 'Completed');
    await becomes(viewer, 'Completed');
    const { items } = await rest(server, `GET /process-runs/${run}/events`);
    expect(items.find(({ type }: any) => type === 'ApprovalDecided').facts).toMatchObject({
      by: 'bob',
      comment: 'Looks right',
    });
    await page.getByRole('link', { name: 'Store' }).click();
    await page.getByText('v7').waitFor();
  });

  it('closes a question about an effect that someone else has since sent again', async () => {
    const own = await openService();
    own.script.push('drop', 'drop');
    await rest(server, 'POST /definitions', { definitions: [own.action('refund')] });
    const run = await start('undo', [task('refund', { action: 'refund' })]);
    const page = await openPage(server, `#/runs/${run}`);
    await button(page, 'It did not take place').click();
    // The page is to miss the moment between the two doubts.
    const { promise: inDoubtAgain, release } = gate();
    await page.route(/process-runs\/[\da-f-]{36}\?/, (route) => inDoubtAgain.then(() => route.continue()));
    await rest(server, `POST /process-runs/${run}/control`, { action: 'settle', outcome: 'notApplied' });
    await until(
      async () => own.paths.length === 2 && (await rest(server, `GET /process-runs/${run}`)).waitingOn.length > 0,
    );
    release();
    await page
      .getByRole('dialog')
      .waitFor({ state: 'hidden', timeout: 10_000 })
      .finally(() => own.close());
    expect(await button(page, 'It did not take place').count()).toBe(1);
  });

  it('shows a change that came while an older answer was on its way', async () => {
    const run = await start('linger', [HOLD]);
    const page = await openPage(server, '#/tools');
    const [asked, stopped] = [gate(), gate()];
    await page.route(
      /process-runs\/[\da-f-]{36}\?/,
      async (route) => {
        const response = await route.fetch();
        asked.release();
        await stopped.promise;
        await route.fulfill({ response });
      },
      { times: 1 },
    );
    await page.goto(`${server.url}/#/runs/${run}`);
    await asked.promise;
    await rest(server, `POST /process-runs/${run}/control`, { action: 'stop' });
    await page.waitForTimeout(2500);
    stopped.release();
    await page.locator('.run-lead').getByText('Cancelled', { exact: true }).waitFor({ timeout: 10_000 });
    expect(await button(page, 'Stop').count()).toBe(0);
  });

  it('settles, decides, pauses, resumes and stops, and warns of side effects before a restart', async () => {
    service.script.push('drop');
    const answers = Array.from({ length: 10 }, (_, i) => `zone-${i}`);
    const run = await start('bill', [
      task('charge', { action: 'charge', next: ['where'] }),
      { id: 'where', type: 'decision', question: 'Where to?', answers, to: 'zone', next: ['hold'] },
      HOLD,
    ]);
    const page = await openPage(server, `#/runs/${run}`);
    await button(page, 'It took place').click();
    await page.getByLabel('Response').fill('{oops');
    await confirm(page, 'It took place');
    expect(await page.getByRole('alert').innerText()).toContain('not JSON');
    await page.getByLabel('Response').fill('{"id": 1}');
    await confirm(page, 'It took place');
    await act(page, 'zone-9');
    await page.getByText('Waits for a timer').waitFor();
    for (const name of ['Pause', 'Resume', 'Stop']) await act(page, name);
    await becomes(page, 'Cancelled');

    await button(page, 'Restart').click();
    expect(await page.getByRole('dialog').innerText()).toMatch(
      /from the start: no[^]*charge took place; not idempotent/,
    );
    expect(await flawsOf(page)).toEqual([]);
    await confirm(page, 'Cancel');
    await button(page, 'Retry').click();
    expect(await page.getByRole('dialog').innerText()).toContain('No side effect would be repeated.');
    await confirm(page, 'Retry');
    await page.getByRole('link', { name: 'Attempt 2' }).waitFor();
    expect(service.paths).toEqual(['/charge']);
  });
});
