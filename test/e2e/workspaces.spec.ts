import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { agentAction, scriptedProvider, serveOverMcp } from '../support/agents.js';
import type { Served } from '../support/agents.js';
import { Cli, ROOT, folderWith, newFolder, until } from '../support/runlens.js';

const [repository, trees] = [folderWith({ 'README.md': 'Hello\n' }), realpathSync(newFolder())];
const git = (...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], { cwd: repository }).toString();
const agent = scriptedProvider();
const WORKSPACE = { workspace_uuid: '$uuid' };

let lens: Served;
const get = (id: string) => lens.call('curated_get_workspace', { workspace_uuid: id, wait_seconds: 20 });

beforeAll(async () => {
  for (const args of ['init -q', 'add .', 'commit -qm First']) git(...args.split(' '));
  lens = await serveOverMcp();
  const text = readFileSync(join(ROOT, 'examples/agents/worktree/worktree.yaml'), 'utf8')
    .replaceAll('/srv/git/app', repository)
    .replaceAll('/srv/worktrees', trees);
  await lens.call('apply_definitions', { body: { files: [{ name: 'worktree.yaml', text }] } });
});
afterAll(() => lens.stop());

it('takes a ref that looks like an option for a ref, and tells why it failed', async () => {
  const { items } = await lens.call('curated_get_workspace_templates');
  expect(items).toMatchObject([{ provider: 'git-worktree', parameters: [{ name: 'ref', default: 'HEAD' }] }]);
  const { uuid } = await lens.call('curated_create_workspace', {
    provider: 'git-worktree',
    parameters: { ref: '--all' },
  });
  expect(await get(uuid)).toMatchObject({
    status: 'failed',
    failureReason: { message: 'Error: --all names no commit' },
  });
  await until(async () => (await get(uuid)).tornDown);
  expect(readdirSync(trees)).toEqual([]);
});

it('has later steps work in the worktree that an agent attached, and removes it after a restart past its TTL', async () => {
  const script = [
    { call: 'curated_create_workspace', args: { ttl_hours: 1 } },
    { call: 'curated_get_workspace', args: { ...WORKSPACE, wait_seconds: 20 } },
    { call: 'curated_attach_workspace', args: WORKSPACE },
    { result: {} },
  ];
  const writes = [{ write: 'agent.txt', text: 'Mine' }, { result: {} }];
  await lens.apply(
    agent.definition,
    agentAction('act', 'implementer', { collections: ['portal'] }),
    { kind: 'Action', slug: 'copy', type: 'command', command: ['cp', 'README.md', 'copy.md'] },
    { kind: 'Resource', slug: 'services' },
    { kind: 'Entity', resource: 'services', slug: 'api' },
    {
      kind: 'Process',
      slug: 'change',
      resources: ['services'],
      elements: [
        { id: 'prepare', type: 'task', action: 'act', with: { script }, next: ['ask'] },
        { id: 'ask', type: 'decision', question: 'Go on?', answers: ['yes', 'no'], to: 'answer', next: ['copy'] },
        { id: 'copy', type: 'task', action: 'copy', next: ['write'] },
        { id: 'write', type: 'task', action: 'act', with: { script: writes } },
      ],
    },
  );
  const context = { workspace: { provider: 'git-worktree' } };
  const { instanceUUID: run } = await lens.call('curated_run_process', { process: 'change', entity: 'api', context });
  await lens.outcome(run);
  const [, { uuid, status, path }, attached] = agent.answers();
  expect([status, attached]).toEqual(['ready', { uuid, run, path }]);

  await lens.stop('SIGKILL');
  lens = await serveOverMcp(lens.cli);
  await lens.call('decide_approval', { run_uuid: run, body: { decision: 'yes' } });
  expect((await lens.outcome(run)).status).toBe('Completed');
  expect(git('-C', path, 'status', '--porcelain')).toBe('?? agent.txt\n?? copy.md\n');

  // The server comes back on a machine whose clock is two hours on.
  await lens.stop();
  const later = folderWith({ 'later.cjs': 'const { now } = Date; Date.now = () => now() + 7_200_000;' });
  lens = await serveOverMcp(new Cli(lens.cli.data, { NODE_OPTIONS: `--require ${join(later, 'later.cjs')}` }));
  await until(async () => (await get(uuid)).status === 'torn_down');
  expect([existsSync(path), git('worktree', 'list').includes(path), git('branch', '-l', 'workspace/*')]).toEqual([
    false,
    false,
    '',
  ]);

  await lens.call('control_process_run', { run_uuid: run, body: { action: 'restart' } });
  expect((await lens.outcome(run)).failureReason.message).toMatch(/is gone: it expired/);
});
