import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import type { JsonObject } from '#operations/json';

export interface StartValues {
  parameters: JsonObject;
  /** By task. */
  actions: Record<string, JsonObject>;
  context: JsonObject;
  skipped: string[];
  /** By agent task. */
  providers: JsonObject;
}

/** What the caller's tool calls each argument, so that a hint can be followed to the letter. */
export type Spelling = Record<keyof StartValues | 'idempotencyKey', string> & { holder: string };

export interface StartRequest {
  process: Defined<'Process'>;
  entity: Defined<'Entity'>;
  caller: Caller;
  values: StartValues;
  spelling: Spelling;
  /** Whether parameters that are left out take their defaults. */
  fillDefaults?: boolean;
  idempotencyKey?: string;
  basis?: string;
}

export const BLOCKER_CODES = [
  'IDEMPOTENCY_CONFLICT',
  'EXTERNAL_PROCESS',
  'PROCESS_NOT_BOUND',
  'DEFINITION_INVALID',
  'SKIP_INVALID',
  'PARAMETER_MISSING',
  'PARAMETER_INVALID',
  'CONTEXT_MISSING',
  'AGENT_PROVIDER_MISSING',
  'CREDENTIAL_MISSING',
  'PLAN_STALE',
  'ENTITY_STATUS',
  'ALREADY_RUNNING',
  'CONCURRENCY_LIMIT',
] as const;

export interface Blocker {
  code: (typeof BLOCKER_CODES)[number];
  message: string;
  hint: string;
  field?: string;
  /** A run that stands in the way, if the caller may see it. */
  run?: string;
}

/** The end of a hint that shows the mended part of the call. */
export function mergeHint({ holder }: Spelling, path: string[], value: unknown): string {
  return `Merge into ${holder}: ${JSON.stringify(path.reduceRight((inner, key) => ({ [key]: inner }), value))}`;
}
