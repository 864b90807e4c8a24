import type { Operation } from '#operations/operation';
import type { AgentServices } from './agent-services.js';
import { curatedGetExternalData } from './outside/curated-get-external-data.js';
import { getExternalServices } from './outside/get-external-services.js';
import { curatedRequestContext } from './tasks/curated-request-context.js';
import { getAgentProviders, getAgentTasks } from './tasks/get-agent-tasks.js';

/** This library's operations, in the order that tool lists show them. */
export const AGENT_OPERATIONS: readonly Operation<object, AgentServices>[] = [
  getAgentProviders,
  getAgentTasks,
  curatedRequestContext,
  getExternalServices,
  curatedGetExternalData,
];
