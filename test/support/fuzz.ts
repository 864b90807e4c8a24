import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Refusal } from '#operations/refusal';
import { unwrap } from '#operations/toolbox';
import { Mutator } from './mutator.js';
import type { Lens } from './open-instance.js';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const RUNS = Number(process.env.FUZZ_RUNS ?? 20);
/** Of processor time, which a busy machine does not stretch. */
const CASE_LIMIT_MS = 3000;
export const FUZZ_TIMEOUT_MS = 60_000 + RUNS * 1000;

/** Each case has a token of its own, so that one that turns up names its case. */
const secretOf = (n: number) => `ghp_Zq7${'x8Kp'.repeat(7)}${String(n).padStart(5, '0')}`;
const PLANTED = /ghp_Zq7(?:x8Kp){7}(\d{5})/g;

export interface Target<Input> {
  /** `n` is the number of the case, for ids that no other case has. */
  make(mutate: Mutator, n: number): Input;
  /** Gives the answer, or throws a refusal. */
  send(input: Input): unknown;
  /** How many cases it gets for each of FUZZ_RUNS. */
  weight?: number;
}

const isRefusal = (error: unknown): error is Refusal => error instanceof Refusal && error.status < 500;

/** Reads what has been accepted in every way that a user would. */
async function readBack(lens: Lens, seen: Set<string>): Promise<unknown[]> {
  const { items } = await lens.list({ limit: 500, maxBytes: 1_000_000 });
  const answers: unknown[] = [];
  for (const { uuid } of items.filter((run: any) => !seen.has(run.uuid))) {
    seen.add(uuid);
    answers.push(await lens.get(uuid));
    for (const name of ['get_run_steps', 'get_run_events', 'get_run_log', 'compare_process_runs', 'export_run']) {
      const answer = lens.call(name, { run_uuid: uuid });
      answers.push(await answer.catch((error: unknown) => (isRefusal(error) ? error.problem : Promise.reject(error))));
    }
  }
  return [items, answers];
}

/**
 * Sends changed input, case after case, to one store. Gives what went wrong, each fault once and with its first input,
 * and how many cases were accepted.
 */
export async function fuzz<Input>(lens: Lens, target: Target<Input>) {
  const draws = fc.noBias(fc.array(fc.nat(), { minLength: 256, maxLength: 256 }));
  const cases = fc.sample(draws, { seed: SEED, numRuns: Math.ceil(RUNS * (target.weight ?? 1)) });
  const [inputs, faults, seen] = [[] as Input[], new Map<string, string>(), new Set<string>()];
  const note = (fault: string, n: number, detail = '') => {
    if (!faults.has(fault))
      faults.set(fault, `${fault} (seed ${SEED}, case ${n}) ${detail}\n${JSON.stringify(inputs[n])}`);
  };
  const search = (where: string, text: string, except = -1) => {
    for (const { 1: n, index } of text.matchAll(PLANTED)) {
      if (Number(n) === except) continue;
      const before = text.slice(Math.max(0, index - 80), index);
      note(`The secret is in ${where}, after ${JSON.stringify(before.slice(-14))}`, Number(n), JSON.stringify(before));
    }
  };
  const attempt = async (n: number, work: () => unknown, mayRefuse: boolean): Promise<boolean> => {
    try {
      // The answer to a case may repeat what that very call sent, such as the key of a run. No other answer may.
      search('an answer', JSON.stringify(await work()) ?? '', mayRefuse ? n : -1);
      return true;
    } catch (error) {
      if (isRefusal(error) && mayRefuse) search('a refusal', JSON.stringify(error.problem));
      else if (lens.faults.length === 0) lens.faults.push(error);
      return false;
    } finally {
      for (const fault of lens.faults.splice(0) as Error[]) note(String(fault), n, fault.stack);
    }
  };

  let accepted = 0;
  for (const [n, own] of cases.entries()) {
    const before = process.cpuUsage();
    inputs.push(target.make(new Mutator(own, secretOf(n)), n));
    if (await attempt(n, () => target.send(inputs[n]!), true)) accepted++;
    if (process.cpuUsage(before).user / 1000 > CASE_LIMIT_MS) note('It takes too long', n);
    if (lens.instance.services.index.table.size > seen.size) await attempt(n, () => readBack(lens, seen), false);
  }

  const since = '1970-01-01';
  const overviews: [string, object][] = [
    ['list_process_runs', { body: { groupBy: ['month', 'failure'], metrics: true } }],
    ['get_failure_report', { body: { since } }],
    ['export_process_runs', { body: { since } }],
    ...['get_project_state', 'get_catalog_schema', 'get_metrics'].map((name): [string, object] => [name, {}]),
  ];
  for (const [name, args] of overviews) await attempt(-1, async () => unwrap(await lens.tool(name, args)), false);
  const verdict = await lens.call('verify_store');
  if (!verdict.ok) note(`verify fails: ${JSON.stringify(verdict)}`, -1);
  await lens.instance.services.audit.flush();
  for (const file of readdirSync(lens.folder, { withFileTypes: true }))
    if (file.isFile()) search('the store', readFileSync(join(lens.folder, file.name), 'latin1'));
  return { faults: [...faults.values()], accepted };
}
