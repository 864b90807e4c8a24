import { readFileSync } from 'node:fs';
import { beforeAll, expect, it } from '@jest/globals';
import { flawsOf, openPage } from '../support/browser.js';
import { rest } from '../support/http.js';
import { Cli } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const MARKUP = '<img src=x onerror=alert(1)>';
let server: Server;
beforeAll(async () => void (server = await new Cli().serve()));

function report(runs: number[], status = 'Completed') {
  const events = runs.flatMap((i) => {
    const base = { run: `run-${i}`, at: new Date(Date.now() - (500 - i) * 60_000).toISOString() };
    return [
      { ...base, type: 'RunStarted', process: `job-${i}` },
      ...(status === 'Failed' ? [{ ...base, type: 'StepFinished', step: '=1+1', status, message: MARKUP }] : []),
      { ...base, type: 'RunFinished', status },
    ];
  });
  return rest(server, 'POST /run-events', events);
}

it('says how to get runs in, follows them as they come, holds later pages still, and exports', async () => {
  const page = await openPage(server);
  await page.getByText('runlens import PATH').waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await report([0], 'Failed');
  await page.getByRole('link', { name: MARKUP }).waitFor();

  await page.getByRole('link', { name: 'Runs', exact: true }).click();
  await report(Array.from({ length: 104 }, (_, i) => i + 1));
  await page.getByRole('heading', { name: '105 runs' }).waitFor();
  const names = () => page.locator('tbody td:nth-child(2)').allInnerTexts();
  const turn = async (name: string, shown: string) => {
    await page.getByRole('link', { name, exact: true }).click();
    await page.getByText(shown).waitFor();
  };
  await turn('Next', '51–100 of 105');
  const second = await names();
  await report([200]);
  await turn('Next', '101–105 of 105');
  await turn('Previous', '51–100 of 105');
  await page.reload();
  await page.getByText('51–100 of 105').waitFor();
  expect([second[0], await names()]).toEqual(['job-54', second]);
  await turn('First', '1–50 of 106');

  await page.getByRole('button', { name: 'Any failure' }).click();
  await page.getByRole('cell', { name: MARKUP }).waitFor();
  await page.getByRole('heading', { name: '1 run' }).waitFor();
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Export CSV' }).click(),
  ]);
  expect(
    readFileSync(await file.path(), 'utf8')
      .split('\r\n')
      .slice(1),
  ).toEqual([expect.stringContaining(`"'=1+1: ${MARKUP}"`), '']);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByRole('button', { name: 'Filter and group' }).click();
  expect(await flawsOf(page)).toEqual([]);
  await page.getByRole('textbox', { name: 'Label' }).fill('branch=none');
  await page.keyboard.press('Enter');
  await page.getByText('No runs match.').waitFor();
});
