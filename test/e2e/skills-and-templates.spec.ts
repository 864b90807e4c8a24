import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { agentAction, scriptedProvider, serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { Cli, ROOT, environment, folderWith, launch, newFolder, runlens } from '../support/runlens.js';

const home = newFolder();
let lens: Served;
beforeAll(async () => {
  symlinkSync(join(ROOT, 'examples'), join(home, 'examples'));
  const cli = new Cli();
  const serve = cli.serve.bind(cli);
  cli.serve = () => serve([], { cwd: home });
  lens = await serveOverMcp(cli);
  const files = ['catalog.yaml', 'agents/scaffold/scaffold.yaml'].map((name) => ({
    name,
    text: readFileSync(join(ROOT, 'examples', name), 'utf8').replace('http://127.0.0.1:7411', lens.url),
  }));
  await lens.call('apply_definitions', { body: { files } });
});
afterAll(() => lens.stop());

const skill = (...args: string[]) => runlens(['--url', lens.url, '--token', lens.token, 'skill', ...args]);
const main = (body: string) => `---\nname: style\ndescription: Our style.\nallowed-tools: run_process\n---\n${body}`;

it('installs a checkout, and gives an agent only the version that its action names', async () => {
  const folder = folderWith({
    'SKILL.md': main('One.'),
    'docs/a.md': 'A',
    'logo.png': Buffer.of(137, 0),
    '.env': 'A=1',
  });
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: folder, env: environment(), stdio: 'pipe' }).toString().trim();
  git('init');
  git('remote', 'add', 'origin', 'https://ann:hunter22@git.example.com/style.git');
  git('add', '.');
  git('-c', 'user.name=Ann', '-c', 'user.email=ann@example.com', 'commit', '-m', 'Add');
  expect(await skill('install', folder)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"logo.png" is binary'),
  });
  const install = async (...args: string[]) =>
    JSON.parse((await skill('install', folder, '--text-only', '--json', ...args)).stdout);
  const origin = 'https://git.example.com/style.git';
  expect((await install('--label', 'stable')).provenance).toEqual({
    origin,
    ref: git('rev-parse', 'HEAD'),
    license: null,
  });
  writeFileSync(join(folder, 'SKILL.md'), main('Two.'));
  expect(await install()).toMatchObject({ version: '2', provenance: { origin, ref: null } });
  symlinkSync(join(folder, '.env'), join(folder, 'link.md'));
  expect((await skill('install', folder, '--text-only')).stderr).toContain('"link.md" is no path within the skill');
  await lens.cli.text(['skill', 'install', join(ROOT, 'examples/agents/skills/release-notes')]);
  expect((await lens.call('curated_get_skills')).total).toBe(2);
  expect((await lens.call('curated_get_skill', { name: 'style' })).instructions).toBe('Two.');

  const agent = scriptedProvider();
  const script = [
    { call: '' },
    { call: 'curated_get_skills', args: { label: 'none' } },
    { call: 'curated_get_skill', args: { name: 'style', label: '2' } },
    { call: 'curated_get_skill', args: { name: 'release-notes' } },
    ...['docs/a.md', 'logo.png', '.env', '../x'].map((path) => ({
      call: 'curated_get_skill_file',
      args: { name: 'style', path },
    })),
    { result: {} },
  ];
  await lens.apply(
    agent.definition,
    agentAction('write', 'planner', { providers: ['scripted'], skills: ['style@stable'] }),
    {
      kind: 'Process',
      slug: 'write',
      resources: ['services'],
      elements: [{ id: 'a', type: 'task', action: 'write', with: { script } }],
    },
  );
  const start = () => lens.call('curated_run_process', { process: 'write', entity: 'ledger' });
  expect((await lens.outcome((await start()).instanceUUID)).status).toBe('Completed');
  const [tools, ...answers] = agent.answers();
  expect(tools).not.toContain('run_process');
  expect(answers).toMatchObject([
    { items: [{ name: 'style', version: '1' }] },
    { version: '1', instructions: 'One.' },
    { code: 'NOT_FOUND', hint: 'Choose from: style.' },
    { text: 'A' },
    { code: 'BINARY_FILE' },
    { code: 'NOT_FOUND' },
    { code: 'PATH_OUTSIDE_BUNDLE' },
  ]);
  expect((await skill('retire', 'style', 'stable')).stdout).toMatch(/style +1 +retired +stable/);
  await expect(start()).rejects.toThrow('DEFINITION_INVALID');
});

it('scaffolds a service that runs from the example template, and registers it', async () => {
  await lens.call('set_secret', { name: 'runlens', body: { value: lens.token } });
  const [item] = (await lens.call('curated_get_service_templates')).items;
  const make = async (name: string, more: object = {}) => {
    const template = { ...item, values: { name, port: 0 }, ...more };
    const started = await lens.call('curated_run_process', {
      process: 'new-service',
      entity: 'shop',
      context: { template },
    });
    return lens.outcome(started.instanceUUID);
  };
  await expect(make('refunds', { source: newFolder() })).rejects.toThrow('PARAMETER_INVALID');
  expect(await make('refunds')).toMatchObject({ status: 'Completed' });
  const service = launch(process.execPath, [join(home, 'scaffolded/refunds/server.js')]);
  const [, url] = await service.printed(/listening on (\S+)\n/);
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ service: 'refunds' });
  await service.stop();
  expect(
    (await lens.call('get_definition', { kind: 'Entity', reference: 'services/refunds' })).definition,
  ).toMatchObject({
    team: 'payments',
    relations: [{ type: 'part_of', to: 'platforms/shop' }],
  });

  expect((await make('../x')).failureReason.message).toContain('lower-case letters');
  expect((await make('ledger')).failureReason.message).toContain('already has a service ledger');
  expect([readdirSync(join(home, 'scaffolded')), existsSync(join(home, 'x'))]).toEqual([['refunds'], false]);
  expect(await lens.call('get_resource_entities', { resource_uuid: 'services' })).toHaveLength(3);
});
