import type { AgentProvider } from '#catalog/agent-definitions';
import type { JsonObject } from '#operations/json';
import type { Adapter, AgentEvent, Launch } from './adapter.js';

const lineOf = (value: object): string => `${JSON.stringify(value)}\n`;
const amount = (value: unknown): number | undefined => (typeof value === 'number' && value >= 0 ? value : undefined);

function asking(request: object, { supports, model }: AgentProvider): Launch {
  return {
    args: [],
    input: lineOf({ ...request, model }),
    cancel: supports?.cancel ? lineOf({ type: 'cancel' }) : undefined,
  };
}

function eventOf(line: JsonObject): AgentEvent {
  const { type, id, text, name, detail, message } = line;
  if (type === 'session' && typeof id === 'string') return { type, id };
  if (type === 'message' && typeof text === 'string') return { type, text };
  if (type === 'tool' && typeof name === 'string') return { type, name, ...(typeof detail === 'string' && { detail }) };
  if (type === 'error' && typeof message === 'string') return { type, message };
  if (type === 'result') return { type: 'answer', value: { attempt: line.attempt, result: line.result } };
  if (type === 'status') return { type, resumable: line.resumable === true };
  if (type !== 'usage') return { type: 'message', text: JSON.stringify(line) };
  return {
    type,
    inputTokens: amount(line.inputTokens),
    outputTokens: amount(line.outputTokens),
    costUsd: amount(line.costUsd),
  };
}

/** Any command that reads one JSON line and writes Runlens's own events. */
export const ndjson: Adapter = {
  keepsSessionsLocally: false,
  capabilities: ({ supports = {} }) => ({
    start: 'native',
    resume: supports.resume ? 'native' : 'unsupported',
    cancel: supports.cancel ? 'native' : 'emulated',
    status: supports.status ? 'native' : 'emulated',
    schema: 'emulated',
    tools: 'native',
  }),
  start: (assignment, provider) => asking({ type: 'start', ...assignment }, provider),
  resume: (session, assignment, provider) => asking({ type: 'resume', session, ...assignment }, provider),
  status: (session, attempt) => ({ args: [], input: lineOf({ type: 'status', session, attempt }) }),
  reader: () => (line) => [eventOf(line)],
};
