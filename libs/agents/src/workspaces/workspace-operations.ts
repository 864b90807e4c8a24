import { nodesIn } from '#engine/decide/execution';
import { stateOf } from '#engine/engine';
import type { Caller } from '#operations/caller';
import { Optional, Required, integer, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, DEFAULT_MAX_BYTES } from '#operations/paging';
import { Refusal, forbidden, notFound } from '#operations/refusal';
import { waitForEnd } from '#runs/diagnosis/wait-process-run';
import type { AgentServices } from '../agent-services.js';
import { attemptNameOf } from '../tasks/agent-task.js';
import { taskOf } from '../tasks/curated-request-context.js';
import { folderOf, standingOf } from './standing.js';
import { entityOf, runOf } from './workspace-runs.js';
import { isOwner } from './workspaces.js';
import type { Workspace } from './workspaces.js';

const REFERENCE = 'From curated_create_workspace.';

class WorkspaceInput {
  @Required(text(), REFERENCE) workspace_uuid!: string;
}

class GetInput extends Budgeted {
  @Required(text(), REFERENCE) workspace_uuid!: string;
  @Optional(integer(0, 45), 'How long to wait for a provisioning or teardown under way.', 0) wait_seconds!: number;
}

function holds(
  permission: 'read' | 'control:processes',
  { rights }: Caller,
  workspace: Workspace,
  { catalog }: AgentServices,
): boolean {
  return rights.can(permission, entityOf(workspace, catalog) ?? { uuid: '', resource: workspace.resource });
}

/** An agent finds those of its run's initiator, and one whose entity its run is on. */
function find(reference: string, caller: Caller, services: AgentServices): Workspace {
  const workspace = services.workspaces.withId(reference.trim().toLowerCase());
  if (workspace && (isOwner(caller.user, workspace) || holds('read', caller, workspace, services))) return workspace;
  throw notFound('Workspace', reference, 'curated_get_workspace_templates lists those that you hold.');
}

export const curatedGetWorkspace: Operation<GetInput, AgentServices> = {
  name: 'curated_get_workspace',
  description:
    "A workspace's status: provisioning, ready (with its path and store), failed (with failureReason), tearing_down, torn_down or teardown_failed.",
  kind: 'read',
  collection: 'portal',
  input: GetInput,
  async handle({ workspace_uuid: reference, wait_seconds: seconds, maxBytes }, caller, services) {
    const workspace = find(reference, caller, services);
    const run = runOf(workspace, workspace.provisioned ? 'teardown' : 'provision');
    if (seconds > 0 && services.activeRuns.withUuid(run)) await waitForEnd(run, seconds, services);
    await services.follower.catchUp();
    return standingOf(find(reference, caller.again(), services), maxBytes, caller, services);
  },
};

export const curatedAttachWorkspace: Operation<WorkspaceInput, AgentServices> = {
  name: 'curated_attach_workspace',
  description:
    "Within an agent task: have the run's later commands and agents work in a ready workspace. Your own folder stays as it is.",
  kind: 'write',
  idempotent: true,
  collection: 'portal',
  input: WorkspaceInput,
  async handle({ workspace_uuid: reference }, caller, services) {
    const { engine, workspaces, keeper, activeRuns, now } = services;
    const { run, attempt } = taskOf(caller, 'curated_attach_workspace');
    const found = find(reference, caller, services);
    if (!isOwner(caller.user, found))
      throw new Refusal(403, 'FORBIDDEN', "Only its owner's runs may work in a workspace.", 'Create another.');
    const { id } = await keeper.advance(found.id);
    // Within the run's turn, so that this node cannot end the try between the check and the append.
    const workspace = await engine.inTurn(run, async (held) => {
      const state = stateOf(held);
      if (state.ending || !nodesIn(state, 'running').some((node) => attemptNameOf(state, node) === attempt))
        throw new Refusal(409, 'STALE_ATTEMPT', `The try ${attempt} is over.`, 'Only the current try may attach.');
      return workspaces.change(id, 'WorkspaceAttached', (current) => {
        folderOf(current, now());
        if (workspaces.attachedTo(run)?.id === id) return undefined;
        if (activeRuns.uuids().some((other) => workspaces.attachedTo(other)?.id === id))
          throw new Refusal(409, 'WORKSPACE_IN_USE', `Another run is working in ${id}.`, 'Create another.');
        return { run };
      });
    });
    return { uuid: id, run, path: workspace.provisioned!.store.path };
  },
};

export const curatedEndWorkspace: Operation<WorkspaceInput, AgentServices> = {
  name: 'curated_end_workspace',
  description: 'Tear a workspace down before its time is up, or try a failed teardown again. What is in it is lost.',
  kind: 'execute',
  destructive: true,
  collection: 'portal',
  input: WorkspaceInput,
  async handle({ workspace_uuid: reference }, caller, services) {
    const workspace = find(reference, caller, services);
    if (caller.task && workspace.forRun !== caller.task.run)
      throw new Refusal(403, 'FORBIDDEN', 'An agent ends only what its run has created.', 'Leave it to its owner.');
    if (!isOwner(caller.user, workspace) && !holds('control:processes', caller, workspace, services))
      throw forbidden('control:processes', "Ending another user's workspace");
    return standingOf(await services.keeper.end(workspace.id, 'ended'), DEFAULT_MAX_BYTES, caller, services);
  },
};
