import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AgentProvider } from '#catalog/agent-definitions';
import { performCommand } from '#engine/actions/command-action';
import { parseJson } from '#engine/actions/job';
import type { Job } from '#engine/actions/job';
import type { Outcome } from '#engine/decide/tasks';
import { shorten } from '#evidence/clean';
import type { Redactor } from '#evidence/redactor';
import { isObject } from '#operations/json';
import { ADAPTERS } from '../providers/adapters.js';
import type { AgentEvent, Launch, Usage } from '../providers/adapter.js';

const DETAIL_LENGTH = 300;
const MAX_SESSIONS = 10;
const SESSION_ID = /^\w[\w.:/-]{0,199}$/;

export interface Conversation {
  provider: AgentProvider;
  cwd: string;
  env?: Record<string, string>;
  /** What each earlier try of a resumed conversation used. */
  spent?: Usage[];
  launch(this: void, scratch: string): Launch;
  /** Nothing further is read until it resolves. */
  onSession?(this: void, id: string): Promise<void>;
}

export interface Heard {
  /** How its program ended. */
  exit: Outcome;
  /** The conversations that it named. */
  sessions: string[];
  answer?: { value: unknown };
  error?: string;
  resumable?: boolean;
  usage?: Usage;
}

function lineOf(event: AgentEvent, redactor: Redactor): string | undefined {
  if (event.type === 'message') return event.text;
  if (event.type === 'error') return `Error: ${event.message}`;
  if (event.type !== 'tool') return undefined;
  // Masked before it is cut, because half of a secret is not found.
  return `> ${event.name} ${shorten(redactor.text(event.detail ?? '').replaceAll(/\s+/g, ' '), DETAIL_LENGTH)}`.trim();
}

function added(sum: Usage = {}, { inputTokens, outputTokens, costUsd }: Usage): Usage {
  const known = Object.entries({ inputTokens, outputTokens, costUsd }).filter(([, amount]) => amount !== undefined);
  return {
    ...sum,
    ...Object.fromEntries(known.map(([name, amount]) => [name, (sum[name as keyof Usage] ?? 0) + amount!])),
  };
}

/** Runs the provider's program once. What the agent says and does becomes the step's log. */
export async function converse(job: Job, known: Redactor, conversation: Conversation): Promise<Heard> {
  const { provider, cwd, env, spent = [], launch, onSession } = conversation;
  const adapter = ADAPTERS[provider.type];
  const [read, heard] = [adapter.reader(spent.reduce(added, {})), { sessions: [] } as Omit<Heard, 'exit'>];
  const hear = async (lines: string): Promise<void> => {
    for (const line of lines.split('\n').filter((own) => own.trim())) {
      const value = parseJson(line);
      for (const event of isObject(value) ? read(value) : [{ type: 'message', text: line } as const]) {
        if (event.type === 'answer') heard.answer = event;
        if (event.type === 'error') heard.error = event.message;
        if (event.type === 'status') heard.resumable = event.resumable;
        if (event.type === 'usage') heard.usage = added(heard.usage, event);
        // It may become an argument of the program.
        if (event.type === 'session' && !heard.sessions.includes(event.id) && SESSION_ID.test(event.id)) {
          if (heard.sessions.length === MAX_SESSIONS) heard.error = `It named more than ${MAX_SESSIONS} conversations.`;
          else {
            heard.sessions.push(event.id);
            await onSession?.(event.id);
          }
        }
        const text = lineOf(event, known);
        // A result that is stored as a secret may be in anything that it says.
        if (text && !job.secretResponse) await job.log.write(`${text.trimEnd()}\n`);
      }
    }
  };
  const scratch = await mkdtemp(join(tmpdir(), 'runlens-agent-'));
  try {
    const { args, input, cancel, files = {}, env: defaults } = launch(scratch);
    for (const [name, text] of Object.entries(files)) await writeFile(join(scratch, name), text);
    const effect = {
      argv: [...(provider.command ?? adapter.program!), ...args],
      env: { ...defaults, ...provider.env, ...env },
    };
    job.beforeSend();
    if (job.signal.aborted)
      return { ...heard, exit: { kind: 'absent', message: 'It was cut off before its agent was started.' } };
    const exit = await performCommand({ ...job, effect, workspace: cwd }, { input, farewell: cancel, hear });
    return { ...heard, exit };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
