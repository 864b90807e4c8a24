import { Redactor } from '#evidence/redactor';
import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { purgeOf } from '../retention/evolve-removed.js';
import { fateOf } from '../retention/notices.js';
import type { RunServices } from '../run-services.js';
import { findRun } from '../visibility.js';
import { MomentInput, momentOf } from './moment.js';

const HINT_BYTES = 500;

export interface StoreAnswer {
  /** Null for a run that another system executes. */
  store: JsonObject | null;
  hints: string[];
}

/** The keys that fit, smallest first, and the names of the others. */
export function fitStore(store: JsonObject, bytes: number): { store: JsonObject; left: string[] } {
  const sizes = new Map(Object.entries(store).map((entry) => [entry[0], jsonBytes(entry)]));
  const left = new Set(
    [...sizes].toSorted((a, b) => a[1] - b[1]).flatMap(([key, size]) => ((bytes -= size) < 0 ? [key] : [])),
  );
  return { store: Object.fromEntries(Object.entries(store).filter(([key]) => !left.has(key))), left: [...left] };
}

export const getRunStore: Operation<MomentInput, RunServices> = {
  name: 'get_run_store',
  description: 'What the steps of a run that Runlens executes have stored, in any attempt and at any point of it.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/process-runs/:run_uuid/store' },
  input: MomentInput,
  async handle(input, caller, services): Promise<StoreAnswer> {
    const run = await findRun(input.run_uuid, caller, services);
    const { executed, number } = (await momentOf(run, input, services)).attempt;
    if (!executed) return { store: null, hints: ['Runlens only records this run, so it has no store.'] };
    // A value may have been stored before it was known to be a secret.
    const masked = new Redactor(services.runs.secretsOf(run)).knownIn(executed.store);
    const { store, left } = fitStore(masked, input.maxBytes - HINT_BYTES);
    const purge = purgeOf(run, number);
    const hints = [
      purge && `What its steps stored ${fateOf(purge)}.`,
      left.length > 0 && `Keys left out: ${left.length}, such as ${left[0]}. Raise maxBytes, or use export_run.`,
    ];
    return { store, hints: hints.filter((hint) => typeof hint === 'string') };
  },
};
