import { beforeAll, describe, expect, it } from '@jest/globals';
import type { Page } from 'playwright-core';
import { flawsOf, openPage } from '../support/browser.js';
import { rest } from '../support/http.js';
import { Cli, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

let server: Server;
beforeAll(async () => {
  server = await new Cli().serve(['--demo']);
  const body = { process: 'release', status: ['Completed', 'Failed', 'Wait'] };
  await until(async () => (await rest(server, 'POST /process-runs/query', body)).total === 3);
});

const card = (page: Page, name: string | RegExp) => page.getByRole('region', { name });

/** The links that a selector finds, each with the count that it shows. */
async function countsOf(page: Page, selector: string): Promise<[href: string, count: string][]> {
  await page.locator(selector).first().waitFor();
  const links = await page
    .locator(selector)
    .evaluateAll((all) => all.map((a: any) => [a.getAttribute('href'), a.ariaLabel?.split(': ')[1] ?? a.innerText]));
  return links.map(([href, text]) => [href, /\d+/.exec(text)![0]]);
}

async function expectToLead(page: Page, links: [string, string][]): Promise<void> {
  for (const [href, count] of links) {
    await page.goto(`${server.url}/#/nowhere`);
    await page.getByText('No such page').waitFor();
    await page.goto(`${server.url}/${href}`);
    expect([href, await page.getByRole('heading', { level: 2 }).innerText()]).toEqual([
      href,
      expect.stringMatching(`^${count} `),
    ]);
  }
}

describe('the overview', () => {
  it('leads from each count to exactly its runs, in a zone with half hours', async () => {
    const page = await openPage(server, '#/?tz=Asia/Kolkata&team=payments');
    const [bars, counts] = [await countsOf(page, '.chart a'), await countsOf(page, '.overview-count a')];
    const links = [
      bars[0]!,
      bars[4]!,
      bars.at(-1)!,
      ...counts.slice(0, 2),
      ...(await countsOf(page, '.overview-figures div:nth-child(2) a, .chart-legend a:first-child')),
      ...(await countsOf(page, '.overview-pair:first-child a')),
    ];
    await page.getByLabel('Window').selectOption('24h');
    await card(page, 'Runs by hour').waitFor();
    const hours = await countsOf(page, '.chart a');
    expect(await page.locator('.chart-periods text').first().textContent()).toMatch(/^\d\d:00$/);
    expect(await page.locator('.chart-counts text').first().textContent()).toBe('0');
    await expectToLead(page, [...links, hours[0]!, hours.at(-1)!]);
  });

  it("opens an incident's run, and shows what waits on admin and what is stale", async () => {
    const page = await openPage(server);
    await card(page, 'Waiting on me').getByRole('link', { name: 'Approve promote' }).waitFor();
    await card(page, 'Waiting on me').getByRole('link', { name: 'Confirm curated_run_process' }).waitFor();
    await card(page, 'Stale sources').getByText('example').waitFor();
    expect(await flawsOf(page)).toEqual([]);
    await page.locator('.chart a[tabindex="0"]').press('ArrowRight');
    expect(await page.locator('.chart-told').innerText()).toBe(
      await page.locator('.chart a').nth(1).getAttribute('aria-label'),
    );
    await card(page, 'Incidents').getByRole('link', { name: 'GET /refunds answered 500' }).click();
    const { items } = await rest(server, 'POST /process-runs/query', { process: 'release', status: 'Failed' });
    expect(page.url()).toContain(`#/runs/${items[0].uuid}`);
  });

  it('leads to the causing line, marked in the log, in two clicks', async () => {
    const page = await openPage(server);
    const cause = 'GET /refunds answered 500';
    await card(page, 'Incidents').getByRole('link', { name: cause }).click();
    await page
      .getByRole('group', { name: 'Evidence' })
      .getByRole('link', { name: /cause$/ })
      .click();
    const marked = page.getByLabel('Log lines').locator('[aria-current]');
    await marked.getByText(cause).waitFor();
    const line = /[?&]line=(\d+)/.exec(page.url())![1];
    expect(await marked.getByRole('link').innerText()).toBe(line);
    await until(async () => {
      const { y, height } = (await marked.boundingBox())!;
      return y >= 0 && y + height <= page.viewportSize()!.height;
    });
  });

  it('shows a viewer on a phone only their own, and says what is wrong with a filter', async () => {
    const { token } = await rest(server, 'POST /tokens', { user: 'dev2' });
    const page = await openPage(server, '#/', { token, viewport: { width: 390, height: 800 } });
    await page.getByText('Nothing waits on you.').waitFor();
    expect(await flawsOf(page)).toEqual([]);
    expect(await page.getByRole('main').innerText()).not.toMatch(/ledger|checkout|api-gateway/);
    await page.getByLabel('Process').fill('deplyo');
    await page.keyboard.press('Enter');
    expect(await page.getByRole('alert').first().innerText()).toContain('deploy');
    expect(page.url()).toContain('process=deplyo');
  });
});

it("links a hint to a page in place of a tool, and gives its time in the page's zone", async () => {
  const page = await openPage(server, '#/runs?tz=UTC');
  const { items } = await rest(server, 'GET /sources');
  const hint = page.locator('.notice');
  expect(await hint.innerText()).toContain(` at ${items[0].lastSyncAt.slice(0, 19).replace('T', ' ')},`);
  await hint.getByRole('link', { name: 'Overview page' }).click();
  await card(page, 'Stale sources').getByText('example').waitFor();
});

it('leads from each group of the list to exactly its runs', async () => {
  const page = await openPage(server, '#/runs?groupBy=step&groupBy=team');
  const links: [string, string][] = [];
  for (const query of ['groupBy=step&groupBy=team', 'groupBy=week&groupBy=month&since=9d', 'groupBy=labels.branch']) {
    await page.goto(`${server.url}/#/runs?${query}`);
    await page.getByRole('columnheader', { name: /groupBy=([^&]+)/.exec(query)![1] }).waitFor();
    const own = await page
      .locator('[data-name=Runs] a')
      .evaluateAll((all) => all.map((a: any): [string, string] => [a.hash, a.innerText]));
    links.push(own[0]!, own.at(-1)!);
  }
  expect(await flawsOf(page)).toEqual([]);
  await expectToLead(page, links);
});
