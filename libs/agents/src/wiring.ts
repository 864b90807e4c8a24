import type { Draft } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { AgentGround, AgentServices, AgentSurroundings, AgentViews } from './agent-services.js';
import { checkSkillReferences, pinSkills, skillBlockers } from './skills/action-skills.js';
import { Skills } from './skills/skills.js';
import { staleSkills } from './skills/stale-skills.js';
import { misfitOf } from './json-schema.js';
import { checkOutside } from './outside/check-outside.js';
import { checkPlans } from './plans/check-plans.js';
import { performPlan } from './plans/plan-action.js';
import { planBlockers } from './plans/plan-blockers.js';
import { stalePlans } from './plans/stale-plans.js';
import { performAgent } from './tasks/agent-task.js';
import { checkAgents } from './tasks/check-agents.js';
import { contextBlockers } from './tasks/context-blockers.js';
import { Journal } from './tasks/journal.js';
import { ToolServerChoice } from './tasks/tool-server.js';
import { templateBlockers } from './templates/template-blockers.js';
import { checkServiceTemplate } from './templates/versions.js';
import { Keeper } from './workspaces/keeper.js';
import { folderOf } from './workspaces/standing.js';
import { checkWorkspaceTemplate } from './workspaces/templates.js';
import { workspaceBlockers } from './workspaces/workspace-runs.js';
import { Workspaces } from './workspaces/workspaces.js';

/** `verify` and `rebuild` make a second set, so making them must start nothing. */
export function createAgentViews(ground: AgentGround): AgentViews {
  return {
    ...ground,
    skills: ground.follower.add((db) => new Skills(ground.log, ground.follower, db)),
    workspaces: ground.follower.add((db) => new Workspaces(ground.log, ground.follower, db)),
  };
}

/** Adds this library's part to the live engine. */
export function createAgentServices(surroundings: AgentSurroundings, folder: string): AgentServices {
  const services: AgentServices = {
    ...surroundings,
    journal: new Journal(surroundings.log),
    toolServer: new ToolServerChoice(folder),
    pinSkills: (references, earlier) => pinSkills(surroundings.skills, references, earlier),
    keeper: new Keeper(surroundings),
    stalePlans: (caller) => stalePlans(caller, surroundings.catalog),
    staleSkills: (caller) => staleSkills(caller, surroundings),
  };
  const { extensions, catalog } = services;
  extensions.performAgent = (job, step) => performAgent(job, step, services);
  extensions.misfitOf = ({ result }, response) => result && misfitOf(result, response?.result, 'response.result');
  extensions.startChecks.push((start) => contextBlockers(start, catalog));
  extensions.startChecks.push((start) => skillBlockers(start, services.skills));
  extensions.startChecks.push((start) => templateBlockers(start, catalog));
  extensions.startChecks.push((start) => workspaceBlockers(start, services.workspaces));
  extensions.directoryOf = (run) => {
    const workspace = services.workspaces.attachedTo(run);
    return workspace && folderOf(workspace, services.now());
  };
  extensions.performPlan = (action, state) => performPlan(action, state, services);
  extensions.startChecks.push((start) => planBlockers(start, catalog));
  return services;
}

/** The checks of `apply` on this library's definitions. Each throws an InputFault. */
const CHECKS: ((definition: Definition, all: Draft, services: AgentViews) => void)[] = [
  checkAgents,
  checkSkillReferences,
  checkServiceTemplate,
  checkOutside,
  checkWorkspaceTemplate,
  checkPlans,
];

export function checkAgentDefinition(definition: Definition, all: Draft, services: AgentViews): void {
  for (const check of CHECKS) check(definition, all, services);
}
