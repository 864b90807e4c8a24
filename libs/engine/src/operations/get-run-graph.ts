import type { Element } from '#catalog/process-definitions';
import type { Operation } from '#operations/operation';
import { fitRows } from '#operations/paging';
import { PLAN_STREAM } from '#runs/engine-events';
import type { RunServices } from '#runs/run-services';
import { withKeptSteps } from '#runs/state/kept-steps';
import { stepStatus } from '#runs/state/progress';
import type { StepStatus } from '#runs/statuses';
import { findRun } from '#runs/visibility';
import { MomentInput, momentOf } from '#runs/diagnosis/moment';
import { modelNeeds } from '../plan/model-needs.js';
import type { ModelNeed } from '../plan/model-needs.js';
import { planOf } from '../plan/plan.js';
import type { Pinned } from '../plan/plan.js';

export interface GraphElement extends Pick<Element, 'id' | 'type' | 'body'> {
  next: string[];
  model: ModelNeed;
  /** Null where the run has not come to it. Inside a loop, that of its last round. */
  status: StepStatus | null;
  /** Those of `next` that a gateway chose. */
  chosen?: string[];
}

export interface GraphAnswer {
  definitionVersion: string | null;
  /** The first is the start. Null where the graph is not known. */
  elements: GraphElement[] | null;
  hints: string[];
}

export const getRunGraph: Operation<MomentInput, RunServices> = {
  name: 'get_run_graph',
  description:
    'The shape of the process that a run pinned: its elements with their types, edges, statuses and need of a model, and no requests or conditions. A run that another system executes has none.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/process-runs/:run_uuid/graph' },
  input: MomentInput,
  async handle(input, caller, services): Promise<GraphAnswer> {
    const { run, attempt } = await momentOf(await findRun(input.run_uuid, caller, services), input, services);
    const definitionVersion = attempt.executed?.plan ?? null;
    const [pinned] = definitionVersion ? await services.log.read(PLAN_STREAM + definitionVersion) : [];
    if (!pinned) {
      const why = definitionVersion ? 'It was imported without its definitions' : 'Runlens only records this run';
      return { definitionVersion, elements: null, hints: [`${why}, so its graph is not known.`] };
    }
    const steps = [...withKeptSteps(run, attempt).attempt.steps.values()];
    const outcomes = new Map(
      steps.map((step) => {
        const { route } = (step.latest.finish ?? {}) as { route?: string[] };
        return [step.id.replace(/\[.*/, ''), { status: stepStatus(attempt, step), chosen: route }];
      }),
    );
    const plan = planOf(pinned.data as Pinned);
    const [{ elements = [] }, needs] = [plan.process, modelNeeds(plan)];
    const all = elements.map(({ id, type, body, cases = [], next = [] }): GraphElement => ({
      id,
      type,
      next: [...new Set([...cases.map((branch) => branch.next), ...next])],
      body,
      model: needs.get(id)!,
      status: null,
      ...outcomes.get(id),
    }));
    return fitRows(all.length, input.maxBytes, (count) => ({
      definitionVersion,
      elements: all.slice(0, count),
      hints: count < all.length ? [`${all.length - count} elements are left out. Raise maxBytes.`] : [],
    }));
  },
};
