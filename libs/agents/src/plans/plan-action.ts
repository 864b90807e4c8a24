import { keyOf } from '#catalog/definitions';
import { Grounds, contentHashOf, digestFor, recordedOf } from '#catalog/plans/grounds';
import type { Action } from '#catalog/process-definitions';
import type { Execution } from '#engine/decide/execution';
import type { Outcome } from '#engine/decide/tasks';
import { RevisionConflict } from '#event-log/event-log';
import { LogUnavailable } from '#event-log/storage-errors';
import { canonicalJson } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { AgentServices } from '../agent-services.js';
import { checkIsPlan, readableGrounds } from './basis-text.js';
import { gapsOf } from './gaps.js';
import { Staleness } from './staleness.js';

/** Whoever may read the run reads its message, so that names nothing but the plan. */
function check({ entity }: Execution, { catalog }: AgentServices): void {
  const staleness = Staleness.of(catalog);
  const plan = staleness.grounds.entity(entity.uuid);
  checkIsPlan(plan, staleness.grounds);
  const problems = new Set(gapsOf(plan, staleness.grounds).map(({ problem }) => problem));
  if (staleness.among([plan]).has(plan)) problems.add('it is stale');
  if (problems.size === 0) return;
  const message = `The plan ${keyOf(plan)} is not complete: ${[...problems].join('; ')}.`;
  throw new Refusal(409, 'PLAN_INCOMPLETE', message, 'get_plan says which.');
}

async function record(state: Execution, { catalog, journal, callerNamed }: AgentServices): Promise<void> {
  const hasPlanner = state.plan.actions.some(({ role }) => role === 'planner');
  const planned = (await journal.triesOf(state.uuid)).findLast(
    ({ role, verdict }) => role === 'planner' && verdict === 'accepted',
  );
  await catalog.change((draft) => {
    const grounds = new Grounds(draft);
    const plan = grounds.entity(state.entity.uuid);
    const byRun = readableGrounds(plan, grounds, callerNamed(state.initiator).rights);
    const digest = digestFor(plan, byRun);
    if (hasPlanner && !planned?.context.some(({ basis }) => basis === digest)) {
      const why = planned ? 'what it rests on has changed since its planner was given that' : 'no planner has answered';
      throw new Refusal(409, 'PLAN_STALE', `${keyOf(plan)} was not recorded: ${why}.`, 'Start a new run.');
    }
    if (canonicalJson(recordedOf(plan) ?? null) === canonicalJson(byRun)) return;
    const planRecord = { written: contentHashOf(plan), asWritten: {}, ...plan.planRecord, byRun };
    draft.define<'Entity'>(Object.assign({}, plan, { planRecord }));
  });
}

/** An action of the type plan, on the run's entity. It gives no outcome where the work is to be taken up anew. */
export async function performPlan(
  action: Action,
  state: Execution,
  services: AgentServices,
): Promise<Outcome | undefined> {
  try {
    if (action.plan === 'check') check(state, services);
    else await record(state, services);
    return { kind: 'success', response: null };
  } catch (error) {
    if (error instanceof LogUnavailable || error instanceof RevisionConflict) return undefined;
    if (!(error instanceof Refusal)) throw error;
    return { kind: 'failure', status: 'Failed', message: `${error.message} ${error.hint}`, final: true };
  }
}
