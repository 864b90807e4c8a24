import type { AgentProvider } from '#catalog/agent-definitions';
import type { Role } from '#catalog/process-definitions';
import type { JsonObject } from '#operations/json';

export type Support = 'native' | 'emulated' | 'unsupported';

/** `emulated` is what Runlens does in the provider's place. */
export interface Capabilities {
  start: Support;
  resume: Support;
  /** Emulated: by signals to its process group. */
  cancel: Support;
  /** Emulated: from the events that were recorded before the interruption. */
  status: Support;
  /** Whether the provider holds the model to the answer's schema. Runlens checks it either way. */
  schema: Support;
  /** Whether the provider is connected to Runlens's tools. */
  tools: Support;
}

export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  costUsd?: number;
}

/** What an agent does, in the same words for every provider. */
export type AgentEvent =
  | { type: 'session'; id: string }
  | { type: 'message'; text: string }
  | { type: 'tool'; name: string; detail?: string }
  /** Since the last such event. */
  | ({ type: 'usage' } & Usage)
  /** Its proposal, which should be `{attempt, result}`. The last one counts. */
  | { type: 'answer'; value: unknown }
  /** The task has failed, and why. Trouble that the agent gets over is a message. */
  | { type: 'error'; message: string }
  /** In answer to `status`, where there is no answer yet. */
  | { type: 'status'; resumable: boolean };

/** Runlens's MCP server. Either way it takes the token in the agent's variable RUNLENS_TOKEN. */
export type ToolServer = { url: string } | { command: string; args: string[] };

/** One try of a task. Apart from `tools`, it is the same on every provider. */
export interface Assignment {
  attempt: string;
  role: Role;
  /** All of the rest as one text, for a model. */
  prompt: string;
  instructions: string;
  context: { name: string; hash: string; text: string }[];
  skills: { name: string; version: string; description: string }[];
  /** Why the answer to the try before was refused. */
  refused?: string;
  /** Of `result` alone. */
  resultSchema: JsonObject;
  /** Of `{attempt, result}`. */
  answerSchema: JsonObject;
  tools: ToolServer;
}

/** One run of the provider's program. No secret may stand in its arguments, which other users of the machine can read. */
export interface Launch {
  /** They follow the provider's `command`. */
  args: string[];
  /** Standard input, which then ends unless there is a `cancel`. */
  input: string;
  /** Written to standard input before any signal is sent. */
  cancel?: string;
  /** The provider's own `env` overrides it. */
  env?: Record<string, string>;
  /** By name: files that are put into the scratch folder first. */
  files?: Record<string, string>;
}

/** Translates between Runlens and one kind of agent. It starts no process itself. */
export interface Adapter {
  /** The provider's `command` by default. */
  program?: string[];
  /** Its conversations can be resumed only on the same machine and in the same folder. */
  keepsSessionsLocally: boolean;
  capabilities(provider: AgentProvider): Capabilities;
  /** `scratch` is a private folder that lasts as long as the program runs. */
  start(assignment: Assignment, provider: AgentProvider, scratch: string): Launch;
  resume(session: string, assignment: Assignment, provider: AgentProvider, scratch: string): Launch;
  /** Where that is native. */
  status?(session: string | undefined, attempt: string): Launch;
  /**
   * A reader for one run of the program. It is given each line of output that is a JSON object. `spent` is what the
   * conversation's earlier tries used, for a provider that reports running totals.
   */
  reader(spent?: Usage): (line: JsonObject) => AgentEvent[];
}
