import { execFileSync } from 'node:child_process';
import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { newFolder, until } from '../support/runlens.js';
import { KEEPS_RESPONSE, eachWithWorker, factsOf } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
eachWithWorker((own) => (lens = own));

const command = (argv: string[], more: object = {}) => ({ type: 'command', command: argv, ...more });
const shell = (script: string, more?: object) => command(['sh', '-c', script], more);
const node = (script: string, more?: object) => command([process.execPath, '-e', script], more);
const responseOf = async ({ uuid }: any) => (await lens.store(uuid)).response;
const firstLine = (run: string) => until(async () => (await lens.log(run).catch(() => []))[0]);

/** The processes of the group that have not ended. */
function membersOf(group: string): string[] {
  const rows = execFileSync('ps', ['-A', '-o', 'pgid=,stat='], { encoding: 'utf8' }).split('\n');
  return rows.filter((row) => new RegExp(`^ *${group} +[^Z ]`).test(row));
}

describe('a command', () => {
  it('gets each argument as it is, with no shell between', async () => {
    const text = 'a b; echo $HOME `id` "*" > out';
    await lens.define(command(['printf', '[%s]', '{{ context.text }}', '', '$HOME']), KEEPS_RESPONSE);
    const run = await lens.outcome(await lens.start({ context: { text } }));
    expect(await responseOf(run)).toMatchObject({ exitCode: 0, stdout: `[${text}][][$HOME]` });
  });

  it("has its own variables and folder, no input, and nothing else of the worker's", async () => {
    const cwd = realpathSync(newFolder());
    await lens.setSecret('deployer', 'plum-orchard');
    const script = `const { env } = process;
      console.log(JSON.stringify([Object.keys(env), env.TARGET, env.PASS.length, process.cwd(), fs.readFileSync(0, 'utf8')]))`;
    const fields = { cwd, env: { TARGET: '{{ entity.slug }}' }, credentials: [{ secret: 'deployer', env: 'PASS' }] };
    const [names, ...rest] = (await responseOf(await lens.perform(node(script, fields), KEEPS_RESPONSE))).body;
    const own = names.filter((name: string) => !/^(?:PATH|HOME|LANG|TZ|TMPDIR|__CF_\w+)$/.test(name));
    expect([own, ...rest]).toEqual([['TARGET', 'PASS', 'RUNLENS_IDEMPOTENCY_KEY'], 'api', 12, cwd, '']);
  });

  it('has its output in the log while it runs', async () => {
    const cwd = newFolder();
    await lens.define(shell('echo begun; until [ -e go ]; do sleep 0.05; done; printf done >&2', { cwd }));
    const run = await lens.start();
    expect([await firstLine(run), (await lens.get(run)).status]).toEqual(['begun', 'Running']);
    writeFileSync(join(cwd, 'go'), '');
    expect([(await lens.outcome(run)).status, await lens.log(run)]).toEqual(['Completed', ['begun', 'done']]);
  });

  it('ends its step although something that it started keeps its output open', async () => {
    const { uuid, status } = await lens.perform(shell('sleep 120 & echo $!'));
    process.kill(Number(await firstLine(uuid)));
    expect(status).toBe('Completed');
  });

  it('may print far more than the worker holds, and loses none of it', async () => {
    const lines = 400_000;
    const script = `yes "${'compiling a module '.repeat(10)}" | head -n ${lines}; echo "Error: disk is full"; exit 1`;
    const { logs } = lens.instance.services;
    const append = logs.append.bind(logs);
    let largest = 0;
    logs.append = (stream, chunks, redactor) => {
      largest = Math.max(largest, chunks[0]!.bytes.length);
      return append(stream, chunks, redactor);
    };
    const { uuid, failure } = await lens.perform(shell(script));
    expect(failure).toBe('step: Error: disk is full');
    expect((await lens.call('get_run_log', { run_uuid: uuid })).totalLines).toBe(lines + 1);
    expect(largest).toBeLessThan(5 * 2 ** 20);
  });

  it('loses no last line while the log is slow to take what came before', async () => {
    const { logs } = lens.instance.services;
    const append = logs.append.bind(logs);
    let delayMs = 3000;
    logs.append = async (...args) => {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      delayMs = 0;
      return append(...args);
    };
    // The first line occupies the log, the second fills what may wait, and the third is left in the pipe.
    const script = `echo begun; sleep 0.2; head -c 4200000 /dev/zero | tr '\\0' ' '; echo; sleep 0.2; echo last`;
    expect(await lens.log((await lens.perform(shell(script))).uuid, { tail: 1 })).toEqual(['last']);
  });

  it.each([
    ['éé', { exitCode: 0, stdout: 'éé', body: 'éé' }],
    ['ééé', { exitCode: 0 }],
  ])('with a limit of 5 bytes and the output %s responds with %j', async (text, response) => {
    const run = await lens.perform(command(['echo', text], { maxResponseBytes: 5 }), KEEPS_RESPONSE);
    expect([await responseOf(run), await lens.log(run.uuid)]).toEqual([response, [text]]);
  });
});

describe('a command that fails', () => {
  it('has the telling line as its reason, in its evidence and in its list row', async () => {
    const line = 'ERROR: relation "users" does not exist';
    const run = await lens.perform(shell(`seq 300; echo '${line}'; seq 300; exit 3`));
    expect(run.failureReason).toMatchObject({
      message: line,
      exitCode: 3,
      finalMessage: expect.stringMatching(/code 3/),
    });
    expect(run.failureReason.evidence.flatMap(({ lines }: any) => lines)).toContain(line);
    expect((await lens.list()).items).toMatchObject([{ status: 'Failed', failure: `step: ${line}` }]);
  });

  it('in silence has its cause unknown', async () => {
    const run = await lens.perform(shell('exit 3'));
    expect([run.failure, factsOf(run)]).toEqual(['step: Exited with code 3', ['log', 'cause']]);
  });

  it('to start says what is missing', async () => {
    expect((await lens.perform(command(['no-such-program']))).failure).toMatch(/no-such-program could not be started/);
    const cwd = join(newFolder(), 'gone');
    expect((await lens.perform(shell('true', { cwd }))).failureReason.message).toContain(cwd);
  });

  it('by a signal has its effect unknown, and is not repeated', async () => {
    const run = await lens.perform(shell('kill -KILL $$', { retry: { retries: 1 } }));
    expect([run.failureReason.exitCode, run.steps[0].attempts]).toEqual([137, 1]);
    expect(factsOf(run)).toContain('sideEffect');
  });

  it.each([
    [2, 'Failed'],
    [3, 'Completed'],
  ])('in two ways shows both errors, with %i retries and the run %s', async (retries, status) => {
    const [firstError, error] = ['TypeError: x is undefined', 'Error: release already exists'];
    const script = `echo >> tries; echo starting; case $(($(wc -l < tries))) in
      1) echo '${firstError}'; exit 1;; 2|3) echo '${error}'; exit 1;; esac`;
    const run = await lens.perform(shell(script, { cwd: newFolder(), retry: { retries, baseDelay: '1ms' } }));
    expect(run).toMatchObject({ status, steps: [{ attempts: retries + 1, firstError, error }] });
    if (status === 'Failed') expect(run.failureReason).toMatchObject({ firstError, message: error });
    expect(await lens.log(run.uuid, { stepAttempt: 1 })).toEqual(['starting', firstError]);
  });
});

describe("a command's whole process group", () => {
  /** It prints its group's id once one child, which ignores SIGTERM, and another are there. */
  const FAMILY = `trap 'echo cleaning up; exit' TERM; sleep 120 & (trap '' TERM; echo $$; sleep 120) & wait`;

  it.each([
    ['a timeout', { timeout: '2s' }, () => undefined, 'Timeout'],
    ['a stop', {}, (run: string) => lens.control(run, 'stop'), 'Cancelled'],
    ['a shutdown', {}, () => lens.instance.windDown(0), 'Unknown'],
  ])('is ended on %s, with time to clean up', async (_, fields, end, status) => {
    await lens.define(shell(FAMILY, fields));
    const uuid = await lens.start();
    const group = await firstLine(uuid);
    await end(uuid);
    const run = await lens.outcome(uuid);
    expect([run.steps[0].status, await lens.log(uuid)]).toEqual([status, [group, 'cleaning up']]);
    expect(factsOf(run)).toContain('sideEffect');
    await until(() => membersOf(group).length === 0);
  });
});

describe('whether a failed command is safe to run again', () => {
  it('is unknown once it has started, and the retry is still allowed', async () => {
    const { uuid, rerun } = await lens.perform(shell('test -e done || { touch done; exit 1; }', { cwd: newFolder() }));
    expect(rerun).toMatchObject({
      safe: 'unknown',
      safeFromStart: 'unknown',
      reasons: { safe: expect.stringContaining('may have done part of its work') },
      repeats: [{ element: 'step', on: 'retry', tookPlace: null, partly: true }],
    });
    await lens.control(uuid, 'retry');
    expect((await lens.outcome(uuid)).status).toBe('Completed');
  });

  it('stays unknown after a retry that could not start it', async () => {
    const program = join(newFolder(), 'once');
    writeFileSync(program, '#!/bin/sh\nrm "$0"\nexit 1\n', { mode: 0o755 });
    const { uuid } = await lens.perform(command([program]));
    await lens.control(uuid, 'retry');
    const { failure, rerun } = await lens.outcome(uuid);
    expect([failure, rerun.safe]).toEqual([expect.stringContaining('could not be started'), 'unknown']);
  });

  it.each([
    ['is idempotent', shell('exit 1', { idempotent: true })],
    ['never started', command(['runlens-no-such-program'])],
  ])('is yes where it %s', async (_, action) => {
    expect((await lens.perform(action)).rerun.safe).toBe('yes');
  });
});
