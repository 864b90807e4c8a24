import type { AgentProvider } from '#catalog/agent-definitions';
import type { Adapter } from './adapter.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { ndjson } from './ndjson.js';

export const ADAPTERS: Record<AgentProvider['type'], Adapter> = { 'claude-code': claudeCode, codex, command: ndjson };
