import type { Command } from '#engine/decide/decide';
import { nodesIn, stepIdOf } from '#engine/decide/execution';
import type { Phase } from '#engine/decide/execution';
import type { Node } from '#engine/plan/graph';
import type { Plan } from '#engine/plan/plan';
import { DURATION_FORM, parseDuration } from '#operations/duration';
import { quote } from '#operations/refusal';
import { ENGINE_SOURCE } from '#runs/engine-events';
import { instantOf } from '#runs/report/check-event';
import { planFrom, readDefinitions } from './definitions.js';
import { Machine } from './machine.js';
import { Player } from './player.js';
import { recordedAt } from './recordings.js';
import { parametersOf, played } from './replay.js';
import { Overrides, answering, concluding } from './scripted.js';
import { endingText, pathLines, standingOf } from './standing.js';
import type { Given, SimulatedRun, When } from './types.js';

const UUID = '00000000-0000-4000-8000-000000000000';
const START = '2030-01-07T09:00:00Z';
const ENTITY = { uuid: UUID, slug: 'entity', name: 'entity', team: null, owner: null, status: null, properties: {} };

/** The facts of a start that were given. */
function factsOf({ context, actions, skipped, entity }: Given, plan: Plan, base: { properties?: unknown }): object {
  const odd = [...(skipped ?? []), ...Object.keys(actions ?? {})].find((id) => !plan.nodes.has(id));
  if (odd !== undefined) throw new Error(`${plan.process.slug} has no element ${quote(odd)}.`);
  const entityValues = entity && {
    ...base,
    ...entity,
    properties: { ...(base.properties as object), ...entity.properties },
  };
  return Object.fromEntries(Object.entries({ context, actions, skipped, entityValues }).filter(([, value]) => value));
}

function playerFor(options: Given): Player {
  const recorded = options.recording === undefined ? undefined : recordedAt(options.recording);
  const plan = planFrom(
    readDefinitions(options.definitions),
    options.process ?? recorded?.plan.process.slug,
    recorded?.plan,
  );
  if (recorded) return played(recorded, plan, options, factsOf(options, plan, recorded.start.entityValues as object));
  const at = instantOf(options.now ?? START);
  if (at === undefined) throw new Error(`now must be an ISO time with its offset, not ${quote(options.now)}.`);
  const entityValues = { ...ENTITY, resource: plan.process.resources?.[0] ?? null };
  const machine = new Machine(UUID, plan, at);
  const overrides = new Overrides(plan, options.outcomes);
  machine.start({
    type: 'RunStarted',
    at,
    plan: plan.version,
    process: plan.process.slug,
    entity: UUID,
    source: ENGINE_SOURCE,
    initiator: 'tester',
    entityValues,
    parameters: parametersOf(plan, options.parameters),
    ...factsOf(options, plan, entityValues),
  });
  return new Player(machine, { overrides, exact: false, assumes: options.otherwise !== undefined });
}

/** Starts a run of the definitions on a virtual clock. Nothing is sent or stored. */
export function given(options: Given): SimulatedRun {
  const player = playerFor(options);
  const { machine } = player;
  const after = (work: () => void): SimulatedRun => {
    work();
    return Object.assign(run, standingOf(player), { now: new Date(machine.now) });
  };
  const put = (step: string, phases: Phase[], commandOf: (node: Node) => Command): SimulatedRun => {
    const node = nodesIn(machine.state, ...phases).find(
      (one) => one.id === step || stepIdOf(machine.state, one) === step,
    );
    if (!node)
      throw new Error([`${quote(step)} is not waiting for that. ${endingText(run)}`, ...pathLines(run, 20)].join('\n'));
    return after(() => player.put(commandOf(node)));
  };
  const ends = (step: string, outcome: Parameters<typeof concluding>[2]): SimulatedRun =>
    put(step, ['running', 'probing'], (node) => concluding(machine.state, node, outcome));

  const when: When = {
    succeeds: (step, response) => ends(step, { response }),
    fails: (step, message) => ends(step, { status: 'Failed', message }),
    timesOut: (step) => ends(step, { status: 'Timeout' }),
    answered: (step, answer) => put(step, ['approving', 'deciding'], (node) => answering(machine.state, node, answer)),
    timePasses(duration) {
      const until = machine.now + (parseDuration(duration) ?? NaN);
      if (Number.isNaN(until)) throw new Error(`${quote(duration)} is not ${DURATION_FORM}.`);
      return after(() => {
        player.skip(until);
        machine.now = until;
      });
    },
    controlled: (action) =>
      after(() => {
        const { initiator, entity: entityValues } = machine.state;
        if (action === 'retry' || action === 'restart') machine.again(action, { initiator, entityValues });
        else machine.put({ type: action, by: initiator });
        player.respond();
      }),
  };
  const run = { when, finish: () => after(() => player.skip(Infinity)) } as SimulatedRun;
  return after(() => player.skip(machine.now));
}
