import type { Draft } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { AgentGround, AgentServices, AgentSurroundings, AgentViews } from './agent-services.js';
import { checkPlans } from './plans/check-plans.js';
import { performPlan } from './plans/plan-action.js';
import { planBlockers } from './plans/plan-blockers.js';
import { stalePlans } from './plans/stale-plans.js';
import { performAgent } from './tasks/agent-task.js';
import { checkAgents } from './tasks/check-agents.js';
import { contextBlockers } from './tasks/context-blockers.js';
import { Journal } from './tasks/journal.js';
import { ToolServerChoice } from './tasks/tool-server.js';

/** `verify` and `rebuild` make a second set, so making them must start nothing. */
export function createAgentViews(ground: AgentGround): AgentViews {
  return {
    ...ground,
  };
}

/** Adds this library's part to the live engine. */
export function createAgentServices(surroundings: AgentSurroundings, folder: string): AgentServices {
  const services: AgentServices = {
    ...surroundings,
    journal: new Journal(surroundings.log),
    toolServer: new ToolServerChoice(folder),
    stalePlans: (caller) => stalePlans(caller, surroundings.catalog),
    staleSkills: () => [],
    pinSkills: () => [],
  };
  const { extensions, catalog } = services;
  extensions.performAgent = (job, step) => performAgent(job, step, services);
  extensions.startChecks.push((start) => contextBlockers(start, catalog));
  extensions.performPlan = (action, state) => performPlan(action, state, services);
  extensions.startChecks.push((start) => planBlockers(start, catalog));
  return services;
}

/** The checks of `apply` on this library's definitions. Each throws an InputFault. */
const CHECKS: ((definition: Definition, all: Draft, services: AgentViews) => void)[] = [checkAgents, checkPlans];

export function checkAgentDefinition(definition: Definition, all: Draft, services: AgentViews): void {
  for (const check of CHECKS) check(definition, all, services);
}
