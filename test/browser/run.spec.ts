import { beforeAll, describe, expect, it } from '@jest/globals';
import type { Page } from 'playwright-core';
import { flawsOf, openPage } from '../support/browser.js';
import { failedRun, rest } from '../support/http.js';
import { Cli, until } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const AT = '2026-03-02T10:00:00Z';
let server: Server;
beforeAll(async () => void (server = await new Cli().serve()));

/** Reports the events of one run, and gives its page's address. */
async function report(run: string, events: object[]): Promise<string> {
  const { runs } = await rest(
    server,
    'POST /run-events',
    events.map((event) => ({ run, at: AT, ...event })),
  );
  return `#/runs/${runs[run]}`;
}

const logOf = (page: Page) => page.getByRole('group', { name: 'Log lines' });

/** Waits until the line with this text is drawn inside both the log's frame and the window. */
async function inSight(page: Page, text: string): Promise<number> {
  const line = logOf(page).getByText(text, { exact: true });
  const { y } = await until(async () => {
    const [own, frame] = [await line.boundingBox(), await logOf(page).boundingBox()];
    const bottom = Math.min(frame!.y + frame!.height, page.viewportSize()!.height);
    return own && own.y >= Math.max(0, frame!.y) && own.y + own.height <= bottom + 1 ? own : undefined;
  });
  return y;
}

describe('the page of a reported run', () => {
  it('leads from the evidence to the causing line in one click', async () => {
    const [cause, filler] = ['ERROR: relation "orders" does not exist', 'applying\n'.repeat(2000)];
    const events = failedRun('cause', AT, { url: 'https://ci.example.com/1' }).map((event) =>
      'text' in event ? { ...event, text: `${filler}${cause}\n${filler}` } : event,
    );
    const page = await openPage(server, await report('cause', events));
    await page.getByRole('group', { name: 'Timeline' }).getByRole('link', { name: 'migrate' }).waitFor();
    expect(await page.getByRole('link', { name: 'Open the original' }).getAttribute('href')).toBe(
      'https://ci.example.com/1',
    );
    expect(await page.getByRole('group', { name: 'Process graph' }).count()).toBe(0);
    expect(await page.getByRole('button', { name: /Retry|Restart/ }).count()).toBe(0);
    await page
      .getByRole('group', { name: 'Evidence' })
      .getByRole('link', { name: /cause$/ })
      .click();
    await inSight(page, cause);
    expect(await logOf(page).locator('[aria-current]').innerText()).toBe(`2001\n${cause}`);
    await page.getByRole('button', { name: 'Start' }).click();
    await page.getByRole('link', { name: /cause$/ }).click();
    await inSight(page, cause);
    await page.reload();
    await inSight(page, cause);
    expect(await flawsOf(page)).toEqual([]);

    await page.getByRole('button', { name: 'Export' }).click();
    const saved = page.waitForEvent('download');
    await page.getByRole('dialog').getByRole('button', { name: 'Export' }).click();
    expect((await (await (await saved).createReadStream()).toArray()).join('')).toContain('"runlens":"recording"');

    await page.getByRole('link', { name: 'Go through its events' }).click();
    await page.getByRole('slider').fill('2');
    await page.getByText('StepStarted · migrate').waitFor();
    await page.getByRole('region', { name: 'Summary' }).getByText('Running', { exact: true }).waitFor();
  });

  it('reaches any of a million lines, draws only those in sight, and follows new ones', async () => {
    let hash = await report('long', [{ type: 'RunStarted', process: 'build' }]);
    for (let part = 0; part < 4; part++) {
      const text = Array.from({ length: 250_000 }, (_, i) => `row ${part * 250_000 + i + 1}\n`).join('');
      hash = await report('long', [{ type: 'LogAppended', step: 'make', text }]);
    }
    const page = await openPage(server, `${hash}?step=make&line=654321`);
    const before = await inSight(page, 'row 654321');
    await logOf(page).evaluate((box) => box.scrollBy(0, 100));
    await until(async () => (await inSight(page, 'row 654321')) === before - 100);
    expect(await logOf(page).getByRole('link').count()).toBeLessThan(100);
    expect(await logOf(page).evaluate((box) => box.scrollHeight)).toBeLessThan(17_000_000);
    await logOf(page).evaluate((box) => box.scrollTo(0, box.scrollHeight));
    await inSight(page, 'row 1000000');
    await logOf(page).evaluate((box) => box.scrollTo(0, 0));
    await inSight(page, 'row 1');

    await page.getByLabel('Follow').check();
    await report('long', [{ type: 'LogAppended', step: 'make', text: 'the newest\n' }]);
    await inSight(page, 'the newest');
    await page.getByLabel('Search the log').fill('ROW 99999');
    await page.keyboard.press('Enter');
    await page.getByText('11 matching lines').waitFor();
    await page.getByRole('button', { name: 'Next match' }).click();
    await inSight(page, 'row 999990');
  });

  it('finds one step among thousands, and the log of each of its tries', async () => {
    const flaky = { step: 'shard 2500', type: 'LogAppended' };
    const hash = await report('wide', [
      { type: 'RunStarted', process: 'shards' },
      ...Array.from({ length: 3000 }, (_, i) => ({ type: 'StepFinished', step: `shard ${i}`, status: 'Success' })),
      { ...flaky, text: 'first try\n' },
      { ...flaky, text: 'second try\n', attempt: 2 },
    ]);
    const page = await openPage(server, hash);
    const timeline = page.getByRole('group', { name: 'Timeline' });
    await timeline.evaluate((box) => box.scrollTo(0, box.scrollHeight));
    await timeline.getByText('shard 2999').waitFor();
    expect(await timeline.getByText('shard').count()).toBeLessThan(100);
    await page.getByLabel('Status of the steps').selectOption('Running');
    await timeline.getByRole('link', { name: 'shard 2500' }).click();
    await inSight(page, 'second try');
    await page.getByLabel('Try', { exact: true }).selectOption('1');
    await inSight(page, 'first try');
  });

  it('keeps hostile text inert, on a phone too', async () => {
    const html = '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">x</a>';
    const text = `${html} \u001b[31mred\u001b[0m \u001b]8;;javascript:alert(4)\u0007link\u202eevil`;
    const [long, step] = ['w'.repeat(200_000), `${text}${'s'.repeat(60)}`];
    const start = { type: 'RunStarted', process: 'hostile', url: 'javascript:alert(5)' };
    await report('calm', [
      start,
      { type: 'LogAppended', step, text: 'ok\n' },
      { type: 'RunFinished', status: 'Completed' },
    ]);
    const later = { at: '2026-03-02T11:00:00Z' };
    const hash = await report(
      'hostile',
      [
        {
          ...start,
          labels: { branch: text, [html]: long.slice(0, 450) },
          parameters: { text, long: long.slice(0, 9000) },
        },
        { type: 'LogAppended', step, text: `${text}\n${long}\nError: ${text}\n` },
        { type: 'StepFinished', step, status: 'Failed', message: `${text}\n${long.slice(0, 5000)}` },
        { type: 'RunFinished', status: 'Failed' },
      ].map((event) => ({ ...event, ...later })),
    );
    const page = await openPage(server, hash, { viewport: { width: 390, height: 800 } });
    const details = page.getByRole('region', { name: 'Details' });
    for (const view of ['Steps', 'Comparison', 'Inputs', 'Log']) {
      await page.getByRole('link', { name: view, exact: true }).click();
      await details.locator('[aria-current=page]', { hasText: view }).waitFor();
      await details.getByText('<script>').filter({ visible: true }).first().waitFor();
      expect(await page.locator('main :is(img, script, a[href]:not([href^="#/"]))').count()).toBe(0);
      const shown = await page.locator('main').innerText();
      expect([view, ...['\u001b', '\u202e'].filter((mark) => shown.includes(mark))]).toEqual([view]);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
    }
    await logOf(page).getByRole('link', { name: 'Line 2' }).click();
    expect((await page.getByLabel('The chosen line, wrapped').innerText()).length).toBeGreaterThan(30_000);
    expect(await flawsOf(page)).toEqual([]);
  });
});
