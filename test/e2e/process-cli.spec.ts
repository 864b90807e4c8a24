import { beforeAll, describe, expect, it } from '@jest/globals';
import { startExamples } from '../support/examples.js';
import type { Examples } from '../support/examples.js';
import { BIN, Cli, run, runlens } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const DEFINITIONS = `
kind: Process
slug: typed
name: Typed Things
resources: [services]
parameters:
  count: {type: number}
  dry: {type: boolean}
  zones: {type: list, default: [a b, "it's"]}
  limits: {type: json, default: {cpu: 2}}
elements:
  - {id: grow, type: task, action: scale, next: [keep]}
  - {id: keep, type: template, to: seen, template: {process: '{{ process }}', change: '{{ context.change.id }}'}}
---
{kind: Action, slug: scale, type: noop, parameters: {by: {type: number, required: true}, tags: {type: list, default: [x]}}}
---
kind: Process
slug: hinted
resources: [services]
parameters:
  note: {type: string, required: true, default: "it's $HOME"}
  limits: {type: json, required: true, default: {cpu: 2}}
elements: [{id: grow, type: task, action: scale, store: [{path: change, value: '{{ context.change.id }}'}]}]
---
{kind: Process, slug: hold, resources: [services], elements: [{id: hold, type: timer, delay: 1h}]}
---
{kind: Process, slug: ask, resources: [services], elements: [{id: pick, type: decision, answers: [left, right]}]}
`;
const UUID = /^[\da-f-]{36}$/;

let examples: Examples;
beforeAll(async () => {
  examples = await startExamples();
});

async function prepared(cli: Cli) {
  await cli.text(['apply', '-f', examples.folder]);
  await cli.text(['apply', '-f', '-'], { input: DEFINITIONS });
  await cli.text(['secret', 'set', 'example-service', '--shared'], { input: `${examples.token}\n` });
}

describe('on a data folder with no server', () => {
  const cli = new Cli();
  beforeAll(() => prepared(cli));

  it('check lists every blocker with the flag that mends it, and exits with 1', async () => {
    const { code, stdout } = await cli.run(['check', 'deploy', 'ledger', '-p', 'colour=red']);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^PARAMETER_MISSING .*\n.*Add: --param 'version=<text>'\nPARAMETER_INVALID .*\n.*Remove --param colour\.\nCONTEXT_MISSING .*\n.*Add: --context 'ticket=<value>'\n$/,
    );
    const json = await cli.run(['check', 'deploy', 'ledger', '--json']);
    expect([json.code, JSON.parse(json.stdout).blockers.length]).toEqual([1, 2]);
  });

  it("call --help describes a tool's arguments, and without a tool the command", async () => {
    expect(await cli.text(['call', 'run_process', '--help'])).toMatch(
      /Start a process.*\n {4}selectedProperties \(object\): Parameter.*\n {2}entity_uuid \(string, required\)/s,
    );
    expect(await cli.text(['call', '--help'])).toContain('call any tool');
    expect(await cli.run(['call', 'run_proces', '-h'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean run_process'),
    });
  });

  it('check tells of an approval that nobody may give', async () => {
    const elements = [{ id: 'grow', type: 'task', action: 'scale', with: { by: 1 }, approval: { users: ['admin'] } }];
    const input = JSON.stringify({ kind: 'Process', slug: 'lonely', resources: ['services'], elements });
    await cli.text(['apply', '-'], { input });
    expect(await cli.run(['check', 'lonely', 'ledger'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('nobody may give'),
    });
  });

  it('check exits with 0 when ready, and tells of an approval', async () => {
    expect(await cli.text(['check', 'deploy', 'ledger', '-p', 'version=1', '--context', 'ticket=T'])).toBe(
      'Ready. It has a task that needs an approval.\n',
    );
  });

  it("check's flags work when pasted into a shell", async () => {
    const { stdout } = await cli.run(['check', 'hinted', 'ledger', '-p', 'note=', '-p', 'limits=null']);
    const flags = [...stdout.matchAll(/Add: (.*)$/gm)].map(([, flag]) => flag!.replace(/<\w+>/, '1')).join(' ');
    expect(flags).toContain(`--param 'limits={"cpu":2}'`);
    const pasted = await run('sh', [
      '-c',
      `"$@" ${flags}`,
      'sh',
      process.execPath,
      BIN,
      '--data',
      cli.data,
      'check',
      'hinted',
      'ledger',
    ]);
    expect([pasted.code, pasted.stdout]).toEqual([0, 'Ready.\n']);
  });

  it('run reads each flag as its type, and fills in defaults', async () => {
    const flags = ['-p', 'count=1e3', '-p', 'dry=TRUE', '-p', 'Grow.by=2', '--context', 'change.id:=7'];
    const { uuid } = await cli.json(['run', 'typed things', 'ledger', ...flags, '--follow']);
    const { store } = JSON.parse(
      await cli.text(['call', 'curated_get_process_instance', JSON.stringify({ instance_uuid: uuid })]),
    );
    expect(store.seen).toEqual({
      process: { count: 1000, dry: true, zones: ['a b', "it's"], limits: { cpu: 2 } },
      change: 7,
    });
  });

  it('run prints the UUID and that no worker is there, and control --follow then does the work', async () => {
    const { code, stdout, stderr } = await cli.run(['run', 'provision', 'ledger', '-p', 'queues=a, b']);
    expect([code, stdout.trim(), stderr]).toEqual([
      0,
      expect.stringMatching(UUID),
      expect.stringContaining('No worker'),
    ]);
    await cli.text(['control', stdout.slice(0, 8), 'pause']);
    expect(await cli.text(['control', stdout.slice(0, 8), 'resume', '--follow'])).toMatch(
      /queue\[1\] +Success[^]*completed/,
    );
    expect((await examples.state()).things).toContainEqual({ id: 'queues/ledger-b', name: 'ledger-b' });
  });

  it('run --follow exits with 1 for a run that fails, and shows why', async () => {
    const flags = ['-p', 'version=2-bad', '--context', 'ticket=T', '--skip', 'soak', '-f'];
    const { code, stdout } = await cli.run(['run', 'deploy', 'api-gateway', ...flags]);
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/soak +Skipped[^]*roll-back +Success[^]*failed at "health".*31%/),
    ]);
  });

  it('run --follow takes an approval from a second terminal, and exits with 0', async () => {
    const following = cli.start(['run', 'deploy', 'ledger', '-p', 'version=3', '--context', 'ticket=T', '--follow']);
    const [, id] = await following.printed(/runlens decide (\w+) approve/);
    const own = await cli.run(['decide', id!, 'approve']);
    expect([own.code, own.stderr]).toEqual([1, expect.stringContaining('cannot approve')]);
    await cli.text(['--as', 'dev1', 'decide', id!, 'approve', '--comment', 'Fine']);
    expect(await following.ended).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/approved by dev1[^]*completed/),
    });
  });

  it('run --follow leaves the run going when it is interrupted', async () => {
    const following = cli.start(['run', 'hold', 'api-gateway', '--follow']);
    const [, uuid] = await following.printed(/^Run (\S+)\n[^]*waits until/);
    expect(await following.stop('SIGINT')).toMatchObject({ code: 1, stderr: expect.stringContaining('not stopped') });
    expect((await cli.json(['control', uuid!, 'stop'])).status).toBe('Cancelled');
  });
});

describe('on a server', () => {
  const cli = new Cli();
  let server: Server;
  const remote = (args: string[], input?: string) =>
    runlens(['--url', server.url, '--token', server.token, ...args], { input });
  const json = async (args: string[]) => JSON.parse((await remote([...args, '--json'])).stdout);

  beforeAll(async () => {
    server = await cli.serve();
    await prepared(cli);
  });

  it('run gives the same run for the same key, and a second start says how to stop the first', async () => {
    const keyed = ['run', 'hold', 'ledger', '--idempotency-key', 'k'];
    const { instanceUUID } = await json(keyed);
    expect(await remote(keyed)).toMatchObject({ code: 0, stdout: `${instanceUUID}\n`, stderr: '' });
    const hint = expect.stringContaining(`runlens control ${instanceUUID.slice(0, 8)} stop`);
    expect(await remote(['run', 'hold', 'ledger'])).toMatchObject({ code: 1, stdout: '', stderr: hint });
  });

  it('control says how the run stands, and exits with 1 and the remedy where it is refused', async () => {
    const { instanceUUID: first } = await json(['run', 'hold', 'api-gateway']);
    expect(await remote(['control', first, 'resume'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Allowed now: pause, stop.'),
    });
    expect(await remote(['control', first, 'stop', '--comment', 'Too soon'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/was cancelled.*Stopped by admin: Too soon/),
    });
    const { instanceUUID: second } = await json(['run', 'hold', 'api-gateway']);
    expect((await remote(['control', first, 'retry'])).stderr).toContain(`runlens control ${second.slice(0, 8)} stop`);
  });

  it('decide takes one of the answers, once', async () => {
    const { instanceUUID: uuid } = await json(['run', 'ask', 'ledger']);
    expect(await remote(['decide', uuid, 'up'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('left, right'),
    });
    expect(await json(['decide', uuid, 'left', '--step', 'pick', '--follow'])).toMatchObject({
      status: 'Completed',
      ended: true,
    });
    expect((await remote(['decide', uuid, 'right'])).code).toBe(1);
  });

  it('secret stores, lists and deletes, and never shows a value', async () => {
    expect(await remote(['secret', 'set', 'mine'], 'hunter2-hunter2\n')).toMatchObject({
      code: 0,
      stdout: 'Stored mine, for the runs that you start.\n',
    });
    expect((await remote(['secret', 'list'])).stdout).toMatch(
      /^NAME +KIND +SET +BY\nexample-service +shared .* admin\nmine +personal .* admin\n$/,
    );
    expect((await remote(['secret', 'delete', 'mine', '--shared'])).code).toBe(1);
    expect((await remote(['secret', 'delete', 'mine'])).code).toBe(0);
    expect(await json(['secret', 'list'])).toMatchObject({
      total: 1,
      items: [{ name: 'example-service', shared: true }],
    });
  });

  it.each([
    ['run deploy', 2, 'entity'],
    ['run deploy ledger -p version', 2, 'name=value'],
    ['check deploy ledger --context ticket:={', 2, 'not valid JSON'],
    ['control any paws', 2, 'pause'],
    ['control any settle', 2, 'notApplied'],
    ['secret set empty', 2, 'empty'],
    ['run deplyo ledger --follow', 1, 'Did you mean deploy?'],
    ['check deploy ledgr', 1, 'Did you mean ledger?'],
    ['run deploy ledger', 1, "--param 'version=<text>'"],
  ])('%s exits with %d', async (line, code, words) => {
    expect(await remote(line.split(' '))).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(words) });
  });
});
