import type { Draft } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { AgentGround, AgentServices, AgentSurroundings, AgentViews } from './agent-services.js';
import { checkSkillReferences, pinSkills, skillBlockers } from './skills/action-skills.js';
import { Skills } from './skills/skills.js';
import { checkOutside } from './outside/check-outside.js';
import { performAgent } from './tasks/agent-task.js';
import { checkAgents } from './tasks/check-agents.js';
import { contextBlockers } from './tasks/context-blockers.js';
import { Journal } from './tasks/journal.js';
import { ToolServerChoice } from './tasks/tool-server.js';
import { templateBlockers } from './templates/template-blockers.js';
import { checkServiceTemplate } from './templates/versions.js';

/** `verify` and `rebuild` make a second set, so making them must start nothing. */
export function createAgentViews(ground: AgentGround): AgentViews {
  return {
    ...ground,
    skills: ground.follower.add((db) => new Skills(ground.log, ground.follower, db)),
  };
}

/** Adds this library's part to the live engine. */
export function createAgentServices(surroundings: AgentSurroundings, folder: string): AgentServices {
  const services: AgentServices = {
    ...surroundings,
    journal: new Journal(surroundings.log),
    toolServer: new ToolServerChoice(folder),
    pinSkills: (references, earlier) => pinSkills(surroundings.skills, references, earlier),
  };
  const { extensions, catalog } = services;
  extensions.performAgent = (job, step) => performAgent(job, step, services);
  extensions.startChecks.push((start) => contextBlockers(start, catalog));
  extensions.startChecks.push((start) => skillBlockers(start, services.skills));
  extensions.startChecks.push((start) => templateBlockers(start, catalog));
  return services;
}

/** The checks of `apply` on this library's definitions. Each throws an InputFault. */
const CHECKS: ((definition: Definition, all: Draft, services: AgentViews) => void)[] = [checkAgents, checkSkillReferences, checkServiceTemplate, checkOutside];

export function checkAgentDefinition(definition: Definition, all: Draft, services: AgentViews): void {
  for (const check of CHECKS) check(definition, all, services);
}
