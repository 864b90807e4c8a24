import type { AgentProvider } from '#catalog/agent-definitions';
import type { Adapter } from './adapter.js';
import { ndjson } from './ndjson.js';

export const ADAPTERS = { command: ndjson } as Record<AgentProvider['type'], Adapter>;
