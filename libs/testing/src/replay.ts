import { misfit } from '#catalog/definition-parts';
import type { Plan } from '#engine/plan/plan';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { firstDivergence } from './divergence.js';
import { Machine } from './machine.js';
import { Player } from './player.js';
import type { RecordedRun } from './recorded-run.js';
import { Overrides } from './scripted.js';
import { standingOf } from './standing.js';
import type { ReplayResult, Values, WhatIf } from './types.js';

/** `given` over `base`. A default stands in where a parameter is not among those that the start `knew`. */
export function parametersOf({ process }: Plan, given: Values = {}, base: Values = {}, knew: object = {}): Values {
  const declared = process.parameters ?? {};
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(declared, name))
      throw new Error(`${process.slug} has no parameter ${quote(name)}. ${suggest(name, Object.keys(declared))}`);
    const expected = misfit(value, declared[name]!);
    if (expected) throw new Error(`The parameter ${name} must be ${expected}.`);
  }
  const defaults = Object.entries(declared).filter(
    ([name, own]) => own.default !== undefined && (own.required === true || !Object.hasOwn(knew, name)),
  );
  const values = { ...Object.fromEntries(defaults.map(([name, own]) => [name, own.default])), ...base, ...given };
  const missing = Object.keys(declared).find((name) => declared[name]!.required && values[name] === undefined);
  if (missing) throw new Error(`${process.slug} needs the parameter ${missing}, and no value was given for it.`);
  return values;
}

/** A run of the plan that has been given all that the recorded one was. `facts` replace those of its start. */
export function played(recorded: RecordedRun, plan: Plan, whatIf: WhatIf, facts: object = {}): Player {
  const { start } = recorded;
  const overrides = new Overrides(plan, whatIf.outcomes);
  const asRecorded = overrides.size + Object.keys({ ...whatIf.parameters, ...facts }).length === 0;
  const exact = asRecorded && plan.version === recorded.plan.version;
  const machine = new Machine(
    recorded.uuid,
    plan,
    start.at,
    recorded,
    exact ? 'all' : asRecorded ? 'unchanged' : undefined,
  );
  const player = new Player(machine, { recorded, overrides, exact, assumes: whatIf.otherwise !== undefined });
  player.play(recorded, {
    parameters: parametersOf(plan, whatIf.parameters, start.parameters, recorded.plan.process.parameters),
    skipped: start.skipped?.filter((id) => plan.nodes.has(id)),
    ...facts,
  });
  return player;
}

export function replay(recorded: RecordedRun, plan: Plan = recorded.plan, whatIf: WhatIf = {}): ReplayResult {
  const player = played(recorded, plan, whatIf);
  const asks = Object.keys({ ...whatIf.outcomes, ...whatIf.parameters }).length > 0 || whatIf.otherwise !== undefined;
  if (recorded.ended || player.hasOutcomesLeft || asks) player.skip(Infinity);
  const standing = standingOf(player);
  const [lack] = standing.unknown;
  const stuck = lack
    ? `nothing: at ${lack.step}, ${lack.reason.replace(/^I/, 'i')}`
    : standing.status
      ? `nothing: the run has ended as ${standing.status}`
      : 'nothing';
  return { run: recorded.uuid, divergence: firstDivergence(recorded, plan, player.machine.events, stuck), ...standing };
}
