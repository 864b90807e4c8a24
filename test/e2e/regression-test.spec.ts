import { mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { githubJob, githubLog, githubRun } from '../support/github-files.js';
import { Cli, ROOT, folderWith, newFolder, run } from '../support/runlens.js';

const definitions = (region: string) => `
{kind: Resource, slug: services}
---
{kind: Entity, resource: services, slug: ledger}
---
{kind: Action, slug: ship, type: command, command: [touch, '{{ process.region }}.shipped']}
---
kind: Process
slug: deploy
resources: [services]
parameters: {region: {type: string, required: true}}
elements:
  - {id: gate, type: exclusive, cases: [{when: 'process.region == "${region}"', next: ship}], next: [refuse]}
  - {id: ship, type: task, action: ship}
  - {id: refuse, type: error, message: 'No cluster in <{{ process.region }}>'}
`;

const cli = new Cli();
let tarball: string;
let failed: string;

beforeAll(async () => {
  const packed = newFolder();
  await run('npm', ['pack', '--ignore-scripts', '--pack-destination', packed], {
    cwd: ROOT,
    env: { RUNLENS_INSTALLING: '1' },
  });
  tarball = join(packed, readdirSync(packed)[0]!);
  await cli.text(['apply', '-'], { input: definitions('EU') });
  await cli.run(['run', 'deploy', 'ledger', '-p', 'region=eu']);
  failed = (await cli.json(['runs', '--failed'])).items[0].uuid;
});

/** A project with the tarball unpacked in it. Its dependencies and Jest are the checkout's, since installing compiles SQLite. */
async function project(type: string) {
  const cwd = folderWith({ 'package.json': { name: 'shop', type }, 'ops/deploy.yaml': definitions('EU') });
  const own = join(cwd, 'node_modules/runlens');
  mkdirSync(own, { recursive: true });
  await run('tar', ['-xzf', tarball, '--strip-components=1', '-C', own]);
  symlinkSync(join(ROOT, 'node_modules'), join(own, 'node_modules'));
  const flags = type === 'module' ? ['--experimental-vm-modules'] : [];
  return {
    cwd,
    jest: () => run(process.execPath, [...flags, join(ROOT, 'node_modules/jest/bin/jest.js'), '-i'], { cwd }),
  };
}

it('packs the page, with every file that it names', async () => {
  const page = join((await project('module')).cwd, 'node_modules/runlens/dist/page');
  const named = readFileSync(join(page, 'index.html'), 'utf8').match(/(?<=assets\/)[^"]+/g)!;
  expect(named).toContainEqual(expect.stringMatching(/\.js$/));
  expect(readdirSync(join(page, 'assets'))).toEqual(expect.arrayContaining(named));
});

describe('export --jest', () => {
  it.each(['commonjs', 'module'])('gives a %s project a test that is red until the gateway is mended', async (type) => {
    const { cwd, jest } = await project(type);
    await cli.text(['export', failed, '--jest', 'test/runs'], { cwd });
    const red = await jest();
    expect([red.code, red.stderr]).toEqual([
      1,
      expect.stringMatching(/ends as Failed at refuse: No cluster in <eu>\n +gate +Success +→ refuse/),
    ]);
    writeFileSync(join(cwd, 'ops/deploy.yaml'), definitions('eu'));
    expect(await jest()).toMatchObject({ code: 0, stderr: expect.stringContaining('1 passed') });
    expect(readdirSync(cwd)).not.toContain('eu.shipped');
  });

  it('pins the diagnosis of an imported run, beside a test that loads the client', async () => {
    const { cwd, jest } = await project('commonjs');
    const files = {
      'run.json': githubRun(),
      'job.json': githubJob(8000002, 'unit', 'failure'),
      'a.log': githubLog('unit', 'TypeError: cart is undefined'),
    };
    await cli.text(['import', folderWith(files)]);
    const [test] = /\S+\.test\.js/.exec(await cli.text(['export', '7000001', '--jest', '.'], { cwd }))!;
    writeFileSync(
      join(cwd, 'client.test.js'),
      "test('loads', () => expect(Object.keys(require('runlens/client'))).not.toEqual([]));",
    );
    expect(readFileSync(join(cwd, test), 'utf8')).toContain('cart is undefined');
    expect(await jest()).toMatchObject({ code: 0, stderr: expect.stringContaining('2 passed') });
  });
});

describe('an exported run', () => {
  let cwd: string;
  beforeAll(async () => {
    cwd = folderWith({
      'run.ndjson': await cli.text(['export', failed]),
      'cut.ndjson': '{"a":1}',
      'new.yaml': definitions('eu'),
    });
  });
  const offline = (...args: string[]) => new Cli(join(cwd, 'never')).run(args, { cwd });

  it('is diagnosed offline, and imported, as it was in its store', async () => {
    const { uuid, source, summary, failureReason, steps } = await cli.json(['why', failed]);
    expect(JSON.parse((await offline('why', 'run.ndjson', '--json')).stdout)).toMatchObject({
      uuid,
      source,
      summary,
      failureReason,
      steps,
    });
    expect(readdirSync(cwd)).not.toContain('never');
    expect(await new Cli().text(['import', 'run.ndjson'], { cwd })).toContain(summary);
  });

  it('replays, with exit code 1 and JUnit XML for a divergence, and a path for a what-if', async () => {
    expect(await offline('replay', 'run.ndjson')).toMatchObject({ code: 0 });
    const { code, stdout } = await offline('replay', '.', '--against', 'new.yaml', '--junit', 'out/junit.xml');
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/not a recording[^]*expected +gate goes to refuse\n +got +gate goes to ship/),
    ]);
    expect(readFileSync(join(cwd, 'out/junit.xml'), 'utf8')).toContain('tests="2" failures="1" errors="1"');
    const whatIf = await offline('replay', 'run.ndjson', '-p', 'region=EU', '--outcome', 'ship=Success');
    expect(whatIf).toMatchObject({ code: 0, stdout: expect.stringMatching(/ends as Completed[^]*touch EU.shipped/) });
  });
});
