import { hash } from 'node:crypto';
import { MASK } from '#evidence/secret-patterns';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { StartFacts } from '../engine-events.js';
import { describe } from './run-state.js';
import type { Attempt, RunState } from './run-state.js';

export interface Inputs {
  parameters: JsonObject;
  context: JsonObject;
  labels: Record<string, string>;
  /** The rest is known only of a run that Runlens executes. */
  start?: Pick<StartFacts, 'plan' | 'actions' | 'skipped' | 'entityValues' | 'redo'>;
}

export function inputsOf(run: RunState, { number, executed }: Attempt): Inputs {
  const { parameters = {}, context = {}, labels = {} } = describe(run, number);
  const start = executed && run.descriptions.find(({ runAttempt = 1, plan }) => runAttempt === number && plan);
  return { parameters, context, labels, start: start as Inputs['start'] };
}

/** The sealed secrets of the events that gave the attempt its inputs. An executed run keeps those of its start. */
export function sealedInputsOf(run: RunState, { number, executed }: Attempt): string[] {
  if (run.sealed.length === 0) return [];
  const described = describe(run, number);
  const fields = (['parameters', 'context', 'labels'] as const).filter((field) =>
    JSON.stringify(described[field] ?? {}).includes(MASK),
  );
  return run.descriptions
    .filter((event) => executed ?? fields.some((field) => event[field] === described[field]))
    .flatMap(({ sealed }) => sealed ?? []);
}

/** A number for a text, which is 0 only for none. */
export function codeOf(text: string | undefined): number {
  return text === undefined ? 0 : hash('sha256', text, 'buffer').readUInt32BE() || 1;
}

/** The same for attempts that were given the same. It is 0 where nothing is known of that, which equals no other. */
export function inputsCodeOf({ parameters, context, labels, start }: Inputs, secrets: string): number {
  const code = labels.uncommitted === undefined ? labels.commit : [labels.commit, labels.uncommitted];
  if (!start && code === undefined && Object.keys(parameters).length + Object.keys(context).length === 0) return 0;
  const own = start && [start.plan, start.actions, start.skipped, start.entityValues.properties];
  return codeOf(canonicalJson([code, parameters, context, own, secrets]));
}
