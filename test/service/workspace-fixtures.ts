import { tmpdir } from 'node:os';
import type { Lens } from '../support/open-instance.js';
import { deploy, eventually, task } from './starts-fixtures.js';

const onBoxes = (slug: string, elements: object[], fields: object = {}) =>
  deploy({ slug, resources: ['boxes'], elements, ...fields });

export const STORES = task('make', { store: [{ path: 'path', value: '{{ process.path }}' }] });
export const up = (elements: object[] = [STORES]) =>
  onBoxes('up', elements, { parameters: { path: { type: 'string', required: true, default: tmpdir() } } });
export const down = (elements: object[] = [task('remove')]) => onBoxes('down', elements);
export const box = (fields: object = {}) => ({
  kind: 'WorkspaceTemplate',
  slug: 'box',
  resource: 'boxes',
  provision: 'up',
  teardown: 'down',
  teams: ['payments'],
  ...fields,
});
export const BOXES = [{ kind: 'Resource', slug: 'boxes' }, up(), down(), box()];

/** A run whose step is under way until the run is stopped, and a token such as an agent of that step has. */
export async function taskUnderWay(lens: Lens, user = 'ann', entity = 'ledger') {
  const { dispatcher, tokens, engine } = lens.instance.services;
  await lens.apply(
    { kind: 'Action', slug: 'linger', type: 'command', command: ['sleep', '20'] },
    deploy({ slug: 'lingers', elements: [task('a', { action: 'linger' })] }),
  );
  await dispatcher.start();
  const { instanceUUID: run } = await lens.call('curated_run_process', { process: 'lingers', entity }, user);
  await eventually(() => engine.inTurn(run, async ({ state }) => state!.steps.get('a')?.phase === 'running'));
  const tokenOf = async (attempt: string) => {
    const grant = { run, entity: '', attempt, role: 'planner', skills: [] };
    return (await tokens.issue({ user, collections: ['portal'], task: grant, expiresAt: null })).secret;
  };
  const stop = () => lens.call('control_process_run', { run_uuid: run, body: { action: 'stop' } });
  return { run, tokenOf, token: await tokenOf('1/a/1'), stop };
}

/** Calls each tool that takes a workspace, and leaves no worker behind. */
export async function attachThrough(call: (name: string, args: object, token?: string) => Promise<any>, lens: Lens) {
  await lens.apply(...BOXES);
  const workspace = { workspace_uuid: (await call('curated_create_workspace', { provider: 'box' })).uuid };
  await call('curated_get_workspace', workspace);
  const { token, stop } = await taskUnderWay(lens, 'admin');
  await lens.call('curated_get_workspace', { ...workspace, wait_seconds: 10 });
  await call('curated_attach_workspace', workspace, token);
  await stop();
  await lens.instance.services.dispatcher.stop(1000);
  await call('curated_end_workspace', workspace);
}
