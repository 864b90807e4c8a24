import { Refusal } from '#operations/refusal';
import { VERSION } from '#operations/version';

export const HELLO = {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'runlens-doctor', version: VERSION },
};

/** In the order of their checks. Each says what it found, and throws if it fails. */
export type Layers = Record<string, () => Promise<string>>;

export interface RpcAnswer {
  id?: unknown;
  result?: unknown;
  error?: { code?: unknown; message?: string; hint?: string };
}

/** One MCP connection, made as a client makes it. A failure is thrown as a refusal, whose hint is the remedy. */
export interface Session {
  ask(method: string, params: object): Promise<unknown>;
  notify(method: string): Promise<void>;
  close(): Promise<void>;
}

/** The way to a data folder or to a server. */
export interface Link {
  /** What the sessions go over. */
  transport: string;
  /** Says what is there, or throws why nothing is. */
  checkProcess(): Promise<string>;
  open(): Session;
}

export function finding(message: string, remedy: string): Refusal {
  return new Refusal(503, 'CHECK_FAILED', message, remedy);
}
