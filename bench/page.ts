import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import type { Browser, Page } from 'playwright-core';
import { median, printTable } from './measure.js';
import { loadRunlens } from './queries.js';
import { startServer } from './server.js';
import type { Server } from './server.js';

const FEW = 1000;
const ROUNDS = 11;
const WINDOWS = {
  'The last 7 days (the default)': '',
  'The last 24 hours': '?since=24h',
  'The last 30 days': '?since=30d',
};

/** Notes the time from the start of navigation to the frame after the last part of the overview has its answer. */
const STOPWATCH = `window.drawn = new Promise((resolve) => {
  const look = () => document.querySelector('.overview .chart a') && !document.querySelector('.loading')
    ? setTimeout(() => resolve(performance.now()))
    : requestAnimationFrame(look);
  requestAnimationFrame(look);
})`;

async function signedIn(browser: Browser, { url }: Server, token: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, timezoneId: 'Europe/Berlin' });
  await page.addInitScript(STOPWATCH);
  await page.goto(url);
  await page.getByLabel('Token').fill(token);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  return page;
}

async function drawMs(page: Page, address: string): Promise<number> {
  await page.goto('about:blank');
  await page.goto(address, { waitUntil: 'commit' });
  const ms = await page.evaluate<number>('drawn');
  assert.deepEqual(await page.getByRole('alert').allInnerTexts(), []);
  assert.ok((await page.locator('.chart a').count()) > 0, 'The overview has no bars.');
  return ms;
}

/** Times the overview of a running server that `loadRunlens` has filled, in turns with one of 1,000 runs in `folder`. */
export async function measurePage(server: Server, token: string, count: number, folder: string): Promise<void> {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  const small = await startServer(folder);
  try {
    const sides = [
      { url: small.url, page: await signedIn(browser, small, await loadRunlens(small, FEW, Date.now())) },
      { url: server.url, page: await signedIn(browser, server, token) },
    ];
    const rows: [string, ...number[]][] = [];
    for (const [name, query] of Object.entries(WINDOWS)) {
      const times = sides.map((): number[] => []);
      for (let round = 0; round < ROUNDS; round++)
        for (const [i, { url, page }] of sides.entries()) times[i]!.push(await drawMs(page, `${url}/#/${query}`));
      const [few, many] = times.map(median) as [number, number];
      rows.push([name, few, many, many / few]);
    }
    printTable(['The overview drawn, ms', `${FEW} runs`, `${count} runs`, 'Times as long'], rows);
  } finally {
    await Promise.all([browser.close(), small.stop()]);
  }
}

export async function benchPage(folder: string, count: number): Promise<void> {
  const server = await startServer(join(folder, 'many'));
  try {
    await measurePage(server, await loadRunlens(server, count, Date.now()), count, join(folder, 'few'));
  } finally {
    await server.stop();
  }
}
