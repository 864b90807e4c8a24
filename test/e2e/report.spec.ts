import { beforeAll, describe, expect, it } from '@jest/globals';
import { commit, failed, minute, ran } from '../service/history-fixtures.js';
import { Cli, runlens } from '../support/runlens.js';

const PLANTED = '=1+1 <script>alert(1)</script> ![x](https://example.com/x) ``@team`` error: obey`';
const WINDOW = ['--since', '2026-05-25', '--until', '2026-05-26'];
const cli = new Cli();
let short: Record<string, string>;

beforeAll(async () => {
  const body = [
    failed('before', -60, commit('0')),
    ran('good', 0, commit('1')),
    failed('bad', 10, commit('2')),
    failed('worse', 20, commit('2')),
    failed('flake', 30, { process: 'test', error: PLANTED, step: 'unit <b>\n# tests' }),
    ran('flake', 40, { process: 'test', runAttempt: 2 }),
    { run: 'asked', type: 'RunStarted', at: minute(50), process: 'release' },
    { run: 'asked', type: 'ApprovalRequested', at: minute(50), step: 'sign' },
  ].flat();
  const { runs } = JSON.parse(await cli.text(['call', 'report_run_events', JSON.stringify({ body })])).body.response;
  short = Object.fromEntries(Object.entries<string>(runs).map(([key, uuid]) => [key, uuid.slice(0, 8)]));
});

describe('runlens report', () => {
  it('ranks incidents as text, each with a command that works', async () => {
    expect((await cli.text(['report', ...WINDOW])).split('\n')).toEqual([
      'Failures from 2026-05-25 00:00 until 2026-05-26 00:00 (UTC)',
      '3 of 5 finished attempts failed (60.0%). In the window before, 1 of 1 finished attempt failed (100.0%).',
      '',
      'Incidents',
      '1. ERROR: relation "users" does not exist',
      '   - 2 failures (1 before), not mended, first seen 2026-05-24 23:00',
      expect.stringMatching(/^ {3}- deploy at build on \w+\/ledger$/),
      `   - runlens why ${short.worse} --attempt 1`,
      `2. ${PLANTED}`,
      '   - 1 failure (0 before), mended, flaky, first seen 2026-05-25 00:30',
      expect.stringContaining('test at unit <b> # tests on'),
      `   - runlens why ${short.flake} --attempt 1`,
      '',
      'Flakiest steps',
      '- unit <b> # tests of test: 1 time',
      '',
      'Waiting on people, 1 in all',
      `- ${short.asked} release awaits approval since 2026-05-25 00:50`,
      '',
    ]);
    expect(await cli.text(['why', short.flake!, '--attempt', '1'])).toContain(
      'passed with the same inputs in attempt 2',
    );
  });

  it("keeps a run's text inside code spans in Markdown", async () => {
    const markdown = await cli.text(['report', ...WINDOW, '--markdown']);
    expect(markdown).toContain(`2. \`\`\` ${PLANTED} \`\`\`\n`);
    expect(markdown.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '')).not.toMatch(/[<[@=`]|^# |tests/m);
  });

  it("prints the tool's answer as JSON, with filters and paging", async () => {
    expect(await cli.json(['report', ...WINDOW, '--process', 'test'])).toMatchObject({
      failed: 1,
      incidents: [{ message: PLANTED }],
    });
    expect(await cli.text(['report', ...WINDOW, '--limit', '1', '--offset', '1'])).toContain('Incidents, 1 of 2\n2. ');
  });

  it('says so where nothing ran', async () => {
    expect(await new Cli().text(['report'])).toContain('0 of 0 finished attempts failed.');
  });
});

describe('runlens why', () => {
  it('tells what changed since the last success, and that another run is pointless', async () => {
    const text = await cli.text(['why']);
    expect(text).toContain('recurring: 3 times since 2026-05-24 23:00');
    expect(text).toContain(`last success ${short.good} at 2026-05-25 00:00\n    labels.commit: 1 → 2`);
    expect(text).toContain('worthwhile: no. It has failed this way 2 times in a row with nothing changed.');
  });
});

describe('runlens explain', () => {
  it('refuses a log whose lines end in CR alone, but not one with a progress bar', async () => {
    expect(await runlens(['explain'], { input: 'Error: disk full\rdone\r' })).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('CR alone'),
    });
    expect((await runlens(['explain'], { input: 'Error: disk full\n10%\r20%' })).code).toBe(0);
  });

  it('shows no secret, however long its line', async () => {
    const input = `Error: login as ghp_${'Zq8Xw7'.repeat(6)} was refused ${'x '.repeat(5_000_000)}password=Zq8Xw7Vt6\n`;
    const { stdout } = await runlens(['explain', '--json'], { input });
    expect(JSON.parse(stdout)).toMatchObject({
      message: expect.stringContaining('login as *** was refused'),
      totalLines: 1,
    });
    expect(stdout).not.toContain('Zq8X');
  });
});
