import type { Operation } from '#operations/operation';
import type { AgentServices } from './agent-services.js';
import { curatedGetSkill, curatedGetSkillFile, curatedGetSkills } from './skills/curated-skills.js';
import { installSkill, listSkills, updateSkill } from './skills/skill-operations.js';
import { curatedGetExternalData } from './outside/curated-get-external-data.js';
import { getExternalServices } from './outside/get-external-services.js';
import { getPlan } from './plans/get-plan.js';
import { curatedRequestContext } from './tasks/curated-request-context.js';
import { getAgentProviders, getAgentTasks } from './tasks/get-agent-tasks.js';
import { curatedGetServiceTemplates } from './templates/curated-get-service-templates.js';
import { curatedCreateWorkspace } from './workspaces/curated-create-workspace.js';
import { curatedGetWorkspaceTemplates } from './workspaces/templates.js';
import { curatedAttachWorkspace, curatedEndWorkspace, curatedGetWorkspace } from './workspaces/workspace-operations.js';

/** This library's operations, in the order that tool lists show them. */
export const AGENT_OPERATIONS: readonly Operation<object, AgentServices>[] = [
  getAgentProviders,
  getAgentTasks,
  getPlan,
  curatedRequestContext,
  curatedGetSkills,
  curatedGetSkill,
  curatedGetSkillFile,
  installSkill,
  listSkills,
  updateSkill,
  curatedGetServiceTemplates,
  getExternalServices,
  curatedGetExternalData,
  curatedGetWorkspaceTemplates,
  curatedCreateWorkspace,
  curatedGetWorkspace,
  curatedAttachWorkspace,
  curatedEndWorkspace,
];
