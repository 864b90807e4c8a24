import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { strToU8, zipSync } from 'fflate';
import { at, githubAnnotation, githubJob, githubLog, githubRun } from '../support/github-files.js';
import { Cli, folderWith } from '../support/runlens.js';

const ERROR = 'AssertionError: expected 1999 to equal 2000';
const OTHER_ERROR = 'TypeError: cart is undefined';
const [lint, unit] = [githubJob(8000001, 'lint', 'success'), githubJob(8000002, 'unit', 'failure')];
const jobs = (...list: object[]) => ({ total_count: list.length, jobs: list });

/** Imports files that make one run, and asks about it. */
async function imported(files: Record<string, unknown>, cli = new Cli(), ...flags: string[]) {
  const { runs } = await cli.json(['import', folderWith(files), ...flags]);
  expect(runs).toHaveLength(1);
  return cli.json(['why', runs[0]]);
}

describe('runlens import of GitHub Actions', () => {
  it("matches logs to their jobs, and takes the evidence from the failed step's part alone", async () => {
    const cli = new Cli();
    const run = await imported(
      {
        'run.json': githubRun(),
        'jobs.json': jobs(lint, unit),
        'a.log': githubLog('unit', ERROR),
        'b.log': githubLog('lint', OTHER_ERROR),
      },
      cli,
    );
    expect(run).toMatchObject({ status: 'Failed', process: 'checks', initiator: 'mira', durationMs: 120_000 });
    expect(run.failureReason).toMatchObject({ element: 'unit / Run tests', message: ERROR, exitCode: 3 });
    expect(JSON.stringify(run.failureReason)).not.toMatch(/mirror|clean up|cart/);
    expect(await cli.text(['logs', run.uuid, '--step', 'lint'])).toContain(OTHER_ERROR);
  });

  it.each(['with', 'without'])("reads GitHub's unpacked log archive, %s its whole-job files", async (whole) => {
    const log = githubLog('ci / unit', ERROR);
    const lines = log.split(/(?<=\n)/);
    const run = await imported({
      'run.json': githubRun(),
      'jobs.json': jobs(lint, { ...unit, name: 'ci / unit' }),
      ...(whole === 'with' && { 'logs/0_ci _ unit.txt': log }),
      'logs/ci _ unit/system.txt': `${at('00:02.1234567')} Waiting for a runner\n`,
      'logs/ci _ unit/1_Install.txt': lines.slice(0, 3).join(''),
      'logs/ci _ unit/2_Run tests.txt': lines.slice(3, 6).join(''),
      'logs/ci _ unit/10_Clean up.txt': lines.slice(6).join(''),
    });
    expect(run.failureReason).toMatchObject({ element: 'ci / unit / Run tests', message: ERROR });
  });

  it.each(['with', 'without'])('makes one run of a zipped log archive, %s its JSON', async (json) => {
    const log = githubLog('unit', ERROR);
    const lines = log.split(/(?<=\n)/);
    const files = {
      '0_unit.txt': log,
      '1_lint.txt': `${at('00:05.1234567')} Complete job name: lint\n`,
      'unit/1_Set up job.txt': lines.slice(0, 3).join(''),
      'unit/2_Run tests.txt': lines.slice(3, 6).join(''),
    };
    const zip = zipSync(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [name, strToU8(`\ufeff${text}`)])),
    );
    const documents = json === 'with' && { 'run.json': githubRun(), 'jobs.json': jobs(lint, unit) };
    const run = await imported({ 'logs_55.zip': Buffer.from(zip), ...documents });
    expect(run.failureReason).toMatchObject({ element: 'unit / Run tests', message: ERROR });
    expect(run.unknown.some(({ fact }: any) => fact === 'outcome')).toBe(json === 'without');
  });

  it('never gives a job the log of another', async () => {
    const cli = new Cli();
    const files = folderWith({ 'job.json': unit, 'other.log': githubLog('lint', OTHER_ERROR) });
    const { runs } = await cli.json(['import', files]);
    expect(JSON.stringify(await cli.json(['why', runs[0]]))).not.toContain(OTHER_ERROR);
  });

  it('keeps a rerun as another attempt of the same run, even when it comes first', async () => {
    const cli = new Cli();
    const again = { run_attempt: 2, run_started_at: at('10:00'), updated_at: at('12:00'), conclusion: 'success' };
    await imported({ 'run.json': githubRun(again) }, cli);
    const run = await imported(
      { 'run.json': githubRun(), 'job.json': unit, 'unit.log': githubLog('unit', ERROR) },
      cli,
    );
    expect(run).toMatchObject({ status: 'Completed', attempt: 2, failureReason: null });
    expect((await cli.json(['why', run.uuid, '--attempt', '1'])).failureReason.message).toBe(ERROR);
    expect((await cli.json(['runs', '--failed'])).total).toBe(0);
    expect((await cli.json(['runs', '--failed', '--any-attempt'])).total).toBe(1);
  });

  it('tells a job that ran out of time from one that was cancelled', async () => {
    const message = 'The job has exceeded the maximum execution time of 1m0s';
    const run = await imported({
      'run.json': githubRun(),
      'jobs.json': jobs(lint, githubJob(8000002, 'unit', 'cancelled')),
      '8000002.annotations.json': [githubAnnotation(message), githubAnnotation('The operation was canceled.')],
    });
    expect(run.steps).toContainEqual(expect.objectContaining({ element: 'unit', status: 'Timeout' }));
    expect(run.failureReason.message).toBe(message);
  });

  it('keeps jobs of one name apart, and asks for the id where a log could be of either', async () => {
    const files = { 'run.json': githubRun(), 'jobs.json': jobs({ ...lint, name: 'unit' }, unit) };
    const run = await imported({
      ...files,
      '8000001.log': githubLog('unit', OTHER_ERROR),
      '8000002.log': githubLog('unit', ERROR),
    });
    expect(run.failureReason.message).toBe(ERROR);
    expect(new Set(run.steps.map(({ element }: any) => element)).size).toBe(8);
    const unsure = await new Cli().run(['import', folderWith({ ...files, 'unit.log': githubLog('unit', ERROR) })]);
    expect(unsure).toMatchObject({ code: 1, stderr: expect.stringMatching(/unit\.log was not imported.* id /) });
  });

  it('makes the same run of webhooks and REST answers, in any order', async () => {
    const repository = { full_name: 'acme/shop' };
    const answers = { 'run.json': githubRun(), 'jobs.json': jobs(unit) };
    const hooks = {
      'run.json': {
        action: 'in_progress',
        repository,
        workflow_run: githubRun({ status: 'in_progress', conclusion: null }),
      },
      'queued.json': {
        action: 'queued',
        repository,
        workflow_job: { ...unit, status: 'queued', conclusion: null, steps: [] },
      },
      'done.json': { action: 'completed', repository, workflow_job: unit },
    };
    const inOrder = async (first: Record<string, unknown>, second: Record<string, unknown>) => {
      const cli = new Cli();
      await imported(first, cli);
      return imported(second, cli);
    };
    const [one, other] = await Promise.all([inOrder(answers, hooks), inOrder(hooks, answers)]);
    expect(one).toMatchObject({ status: 'Failed', process: 'checks', failureReason: { element: 'unit / Run tests' } });
    expect(other).toEqual(one);
  });
});

describe('runlens import of other files', () => {
  it('makes one run of a plain log, however often it comes, and invents no start', async () => {
    const cli = new Cli();
    const log = `compiling\r\n${ERROR}\r\ndone\r\n`;
    const run = await imported({ 'nightly.log': log }, cli);
    expect(run).toMatchObject({
      status: 'Failed',
      process: 'nightly',
      startedAt: null,
      failureReason: { message: ERROR },
    });
    expect((await imported({ 'nightly.log.gz': gzipSync(log) }, cli)).uuid).toBe(run.uuid);
  });

  it('takes the verdict of a plain log from --status', async () => {
    const run = await imported({ 'a.log': `${ERROR}\n` }, new Cli(), '--status', 'completed', '--process', 'backup');
    expect(run).toMatchObject({ status: 'Completed', process: 'backup' });
  });

  it('names each file that it cannot read, and loads the others', async () => {
    const bad = {
      'cut.json': '{"id": 1, "workflow_id"',
      'empty.log': '',
      'package.json': { name: 'shop' },
      'time.json': githubRun({ id: 2, updated_at: '02/03/2026' }),
      'attempt.json': githubRun({ id: 3, run_attempt: 'second' }),
      'events.ndjson': '{"run":"a","type":"RunExploded","at":"2026-03-02T10:00:00Z"}\n',
      'packed.log.gz': 'not gzip',
    };
    const folder = folderWith({ ...bad, 'run.json': githubRun() });
    const { code, stdout, stderr } = await new Cli().run(['import', '--json', folder, join(folder, 'absent.json')]);
    expect(code).toBe(1);
    for (const name of [...Object.keys(bad), 'absent.json']) expect(stderr).toContain(`${name} was not imported.`);
    expect(JSON.parse(stdout).runs).toHaveLength(1);
  });
});
