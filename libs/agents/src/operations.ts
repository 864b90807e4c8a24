import type { Operation } from '#operations/operation';
import type { AgentServices } from './agent-services.js';
import { curatedRequestContext } from './tasks/curated-request-context.js';
import { getAgentProviders, getAgentTasks } from './tasks/get-agent-tasks.js';
import { curatedCreateWorkspace } from './workspaces/curated-create-workspace.js';
import { curatedGetWorkspaceTemplates } from './workspaces/templates.js';
import { curatedAttachWorkspace, curatedEndWorkspace, curatedGetWorkspace } from './workspaces/workspace-operations.js';

/** This library's operations, in the order that tool lists show them. */
export const AGENT_OPERATIONS: readonly Operation<object, AgentServices>[] = [
  getAgentProviders,
  getAgentTasks,
  curatedRequestContext,
  curatedGetWorkspaceTemplates,
  curatedCreateWorkspace,
  curatedGetWorkspace,
  curatedAttachWorkspace,
  curatedEndWorkspace,
];
