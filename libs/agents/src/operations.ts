import type { Operation } from '#operations/operation';
import type { AgentServices } from './agent-services.js';
import { getPlan } from './plans/get-plan.js';
import { curatedRequestContext } from './tasks/curated-request-context.js';
import { getAgentProviders, getAgentTasks } from './tasks/get-agent-tasks.js';

/** This library's operations, in the order that tool lists show them. */
export const AGENT_OPERATIONS: readonly Operation<object, AgentServices>[] = [
  getAgentProviders,
  getAgentTasks,
  getPlan,
  curatedRequestContext,
];
