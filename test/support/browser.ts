import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { afterAll, afterEach, expect } from '@jest/globals';
import { chromium } from 'playwright-core';
import type { Browser, BrowserContext, BrowserContextOptions, Page } from 'playwright-core';
import type { Server } from './runlens.js';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const contexts: BrowserContext[] = [];
const faults: string[] = [];
let browser: Promise<Browser> | undefined;

// No page may throw, break its content policy, open a dialog of the browser's, or ask anything of another origin.
afterEach(async () => {
  await Promise.all(contexts.splice(0).map((context) => context.close()));
  expect(faults.splice(0)).toEqual([]);
});
afterAll(async () => (await browser)?.close());

/** A page in a profile of its own, which is closed after the test. CHROMIUM names the browser, or else PATH does. */
export async function blankPage({ url }: Pick<Server, 'url'>, options: BrowserContextOptions = {}): Promise<Page> {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const context = await (
    await (browser ??= chromium.launch({ executablePath }))
  ).newContext({ timezoneId: 'Europe/Berlin', ...options });
  contexts.push(context);
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`A dialog: ${dialog.message()}`));
  page.on('console', (message) => /Content.Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on(
    'request',
    (request) =>
      request
        .url()
        .replace(/^blob:/, '')
        .startsWith(url) || faults.push(`A request to ${request.url()}`),
  );
  return page;
}

/** The page at `hash`, signed in with the server's token or another. */
export async function openPage(
  server: Server,
  hash = '#/',
  { token = server.token, ...options }: BrowserContextOptions & { token?: string } = {},
) {
  const page = await blankPage(server, options);
  await page.goto(`${server.url}/${hash}`);
  await page.getByLabel('Token').fill(token);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

/** What axe finds serious or critical on the page as it stands, in light and in dark, and whether it is wider than its window. */
export async function flawsOf(page: Page): Promise<string[]> {
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  await page.evaluate(AXE);
  const flaws: string[] = [];
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations }: any = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
    for (const { id, impact, nodes } of violations)
      if (impact === 'serious' || impact === 'critical') flaws.push(`${colorScheme} ${id}: ${nodes[0].html}`);
  }
  return (await page.evaluate('document.documentElement.scrollWidth > innerWidth'))
    ? [...flaws, 'It scrolls sideways.']
    : flaws;
}
