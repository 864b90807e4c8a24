import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { rest } from '../support/http.js';
import { BIN, Cli, folderWith, newFolder, run, runlens, until } from '../support/runlens.js';
import type { Options, Server } from '../support/runlens.js';

const cli = new Cli();
let server: Server;
beforeAll(async () => void (server = await cli.serve()));

const sh = (name: string, script: string) => ['exec', '--process', name, '--', 'sh', '-c', script];

async function recorded(name: string) {
  const { items } = await rest(server, 'POST /process-runs/query', { process: name });
  expect(items).toHaveLength(1);
  return rest(server, `GET /process-runs/${items[0].uuid}`);
}

/** Runs a shell line in which "$@" is runlens exec around the script. */
function inShell(line: string, name: string, script: string, options?: Options) {
  return run('sh', ['-c', line, 'sh', process.execPath, BIN, '--data', cli.data, ...sh(name, script)], options);
}

describe('runlens exec', () => {
  it.each([
    [0, 'Completed'],
    [2, 'Failed'],
    [255, 'Failed'],
  ])('passes on both outputs and exit code %d, and records the run as %s', async (code, status) => {
    const ended = await cli.run(sh(`exit-${code}`, `echo out; echo err > /dev/stderr; exit ${code}`));
    expect(ended).toMatchObject({ code, stdout: 'out\n', stderr: 'err\n' });
    expect(await recorded(`exit-${code}`)).toMatchObject({ status, source: 'exec', initiator: 'admin' });
  });

  it('passes binary input and output unchanged', async () => {
    const input = randomBytes(300_000);
    const { bytes, stderr } = await cli.run(sh('binary', 'cat'), { input });
    expect([bytes.equals(input), stderr]).toEqual([true, '']);
    expect((await recorded('binary')).status).toBe('Completed');
  });

  it('leaves the options after -- to the command', async () => {
    const words = ['--url', '--help', '', 'a b', '--', '$HOME'];
    expect(await cli.text(['exec', '--process', 'words', '--', 'printf', '%s|', ...words])).toBe(`${words.join('|')}|`);
  });

  it('keeps the order of two outputs that go to one place', async () => {
    const { stdout } = await inShell('"$@" 2>&1', 'order', 'for i in 1 2 3; do echo o$i; echo e$i >&2; done');
    expect(stdout).toBe('o1\ne1\no2\ne2\no3\ne3\n');
  });

  it.each<[NodeJS.Signals, string]>([
    ['SIGTERM', 'Failed'],
    ['SIGINT', 'Cancelled'],
  ])('passes %s on, dies of it too, and records the run as %s', async (signal, status) => {
    const exec = cli.start(sh(signal, 'echo ready; exec sleep 60'));
    await exec.printed(/ready/);
    expect((await exec.stop(signal)).signal).toBe(signal);
    expect((await recorded(signal)).status).toBe(status);
  });

  it('lets the command handle a signal', async () => {
    const exec = cli.start(sh('trap', 'trap "echo bye; exit 7" TERM; echo ready; while :; do sleep 0.05; done'));
    await exec.printed(/ready/);
    expect(await exec.stop()).toMatchObject({ code: 7, stdout: 'ready\nbye\n' });
  });

  it('exits as a shell would for a command that crashes', async () => {
    expect((await cli.run(sh('crash', 'ulimit -c 0; kill -SEGV $$'))).code).toBe(139);
    expect((await recorded('crash')).failureReason.message).toContain('SIGSEGV');
  });

  it.each([
    ['absent', 'no-such-command', 127, 'command not found'],
    ['denied', './notes', 126, 'permission denied'],
    ['misplaced', './notes/tool', 126, 'not a directory'],
  ])('records a command that is %s', async (name, command, code, reason) => {
    const ended = await cli.run(['exec', '--process', name, '--', command], { cwd: folderWith({ notes: '' }) });
    expect(ended).toMatchObject({ code, stderr: `runlens: ${command}: ${reason}\n` });
    expect((await recorded(name)).failureReason).toMatchObject({ exitCode: code, message: `${command}: ${reason}` });
  });

  it('ends the command when its reader has had enough', async () => {
    expect(await inShell('"$@" | head -n 2', 'head', 'exec yes')).toMatchObject({ stdout: 'y\ny\n', stderr: '' });
    expect((await recorded('head')).finishedAt).not.toBeNull();
  });

  it('loses nothing to a reader that starts after the command has ended', async () => {
    const { stdout } = await inShell('"$@" | (sleep 2.5; wc -c)', 'slow', 'seq 25000');
    expect(Number(stdout)).toBe(138_894);
  });

  it('passes and records a large output, and finds the error in its middle', async () => {
    const script =
      'seq -f "compiled module %.0f" 200000; echo "fatal error: out of memory"; seq -f "removed file %.0f" 200000; exit 1';
    expect((await cli.run(sh('large', script))).stdout.split('\n')).toHaveLength(400_002);
    const { failureReason, unknown } = await recorded('large');
    expect([failureReason.message, failureReason.logTail.at(-1), unknown]).toEqual([
      'fatal error: out of memory',
      'removed file 200000',
      [],
    ]);
  });

  it('neither waits for a process left in the background nor cuts off its output', async () => {
    const cwd = newFolder();
    const script = '(for i in $(seq 400); do [ -e go ] || sleep 0.05; done; echo late; touch survived) & echo early';
    const exec = cli.start(sh('background', script), { cwd });
    await until(() => exec.child.exitCode === 0);
    expect((await recorded('background')).status).toBe('Completed');
    writeFileSync(join(cwd, 'go'), '');
    expect((await exec.ended).stdout).toBe('early\nlate\n');
    expect(existsSync(join(cwd, 'survived'))).toBe(true);
  });

  it('labels the run with the commit and the branch', async () => {
    const cwd = newFolder();
    const script =
      'git init -qb topic && git -c user.name=t -c user.email=t@example.test commit -q --allow-empty -m t && git rev-parse HEAD';
    const commit = (await run('sh', ['-c', script], { cwd })).stdout.trim();
    await cli.text(['exec', '--process', 'labelled', '--label', 'tier=a=b', '--', 'true'], { cwd });
    expect((await recorded('labelled')).labels).toEqual({ commit, branch: 'topic', tier: 'a=b' });
  });

  it('takes an uncommitted edit for other inputs, and a file that the command leaves for none', async () => {
    const cwd = newFolder();
    const script =
      'git init -q && echo good > code && git add code && git -c user.name=t -c user.email=t@example.test commit -qm t';
    await run('sh', ['-c', script], { cwd });
    const runWith = async (code: string) => {
      writeFileSync(join(cwd, 'code'), code);
      await cli.run(sh('edited', 'touch left-$$; grep -q good code'), { cwd });
      const { items } = await rest(server, 'POST /process-runs/query', { process: 'edited' });
      return rest(server, `GET /process-runs/${items[0].uuid}`);
    };
    expect((await runWith('good\n')).labels.uncommitted).toBeUndefined();
    const { uuid, labels, history, rerun } = await runWith('bad\n');
    const differs = [{ field: 'labels.uncommitted', was: null, now: expect.stringMatching(/^[\da-f]{12}$/) }];
    expect(history).toMatchObject({ kind: 'new', lastSuccess: { differs } });
    expect(rerun.worthwhile).toBe('unknown');
    expect(await cli.text(['why', uuid])).toContain('safe: unknown. Runlens only recorded this command');
    expect((await rest(server, `GET /process-runs/${uuid}/comparison`)).inputs).toEqual(differs);
    expect((await rest(server, 'POST /failure-report', { process: 'edited' })).flakySteps).toEqual([]);
    expect(await runWith('bad\n')).toMatchObject({ labels, rerun: { worthwhile: 'no' } });
    expect((await runWith('worse\n')).rerun.worthwhile).toBe('unknown');
  });
});

describe('runlens exec with secrets in its environment', () => {
  const [head, tail] = ['plum-orchard', '-velvet-93817'];
  const secret = head + tail;
  const script = [
    'echo "plain $DEPLOY_TOKEN"',
    'printf "me:%s" "$DEPLOY_TOKEN" | base64',
    'printf %.12s "$DEPLOY_TOKEN"; sleep 0.7; echo between >&2; echo "${DEPLOY_TOKEN#????????????}"',
    'exit 1',
  ].join('\n');
  const leaks = (text: string) => [head, tail, btoa(secret).slice(0, 16)].filter((form) => text.includes(form));

  it('files the run under the names that it was given, even where a password is the same word', async () => {
    const env = { DB_PASSWORD: 'postgres' };
    await cli.text(['exec', '--process', 'postgres-backup', '--entity', 'postgres', '--', 'true'], { env });
    expect(await recorded('postgres-backup')).toMatchObject({ process: 'postgres-backup', entity: 'postgres' });
  });

  it('shows them, but stores them neither in the folder nor in the file that it keeps', async () => {
    const env = { DEPLOY_TOKEN: secret };
    const [shown, refused] = await Promise.all([
      cli.run([...sh('secret', script), secret], { env }),
      cli.run(['--token', 'wrong-token', ...sh('secret', script), secret], { env }),
    ]);
    expect(shown.stdout).toBe(`plain ${secret}\n${btoa(`me:${secret}`)}\n${secret}\n`);
    const diagnosis = await recorded('secret');
    expect(diagnosis.failureReason.logTail).toHaveLength(4);
    expect(leaks(JSON.stringify(diagnosis))).toEqual([]);
    const files = readdirSync(cli.data).map((name) => join(cli.data, name));
    for (const path of [...files.filter((file) => statSync(file).isFile()), /import (.*)/.exec(refused.stderr)![1]!])
      expect([path, leaks(readFileSync(path, 'latin1'))]).toEqual([path, []]);
  });
});

describe('runlens exec with a server', () => {
  const script = 'echo "Error: disk full"; exit 9';

  it('reports to it', async () => {
    const env = { RUNLENS_URL: server.url, RUNLENS_TOKEN: server.token };
    expect(await runlens(sh('remote', script), { env })).toMatchObject({ code: 9, stderr: '' });
    expect((await recorded('remote')).failureReason.message).toBe('Error: disk full');
  });

  it.each([
    ['down', 'Cannot reach'],
    ['hanging', 'did not answer'],
    ['refusing', 'token'],
  ])('that is %s runs the command all the same, and keeps a file to import', async (state, reason) => {
    const other = state === 'refusing' ? server : await new Cli().serve();
    if (state === 'down') await other.stop();
    if (state === 'hanging') other.child.kill('SIGSTOP');
    const ended = await runlens(['--url', other.url, '--token', 'wrong-token', ...sh(state, script)]);
    expect(ended).toMatchObject({ code: 9, stdout: 'Error: disk full\n', stderr: expect.stringContaining(reason) });
    await cli.text(['import', /runlens import (.*)/.exec(ended.stderr)![1]!]);
    expect((await recorded(state)).failureReason).toMatchObject({ message: 'Error: disk full', exitCode: 9 });
  });
});
