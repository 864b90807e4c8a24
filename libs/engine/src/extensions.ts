import type { Action } from '#catalog/process-definitions';
import type { Redactor } from '#evidence/redactor';
import type { JsonObject } from '#operations/json';
import type { Job } from './actions/job.js';
import type { Execution } from './decide/execution.js';
import type { Outcome } from './decide/tasks.js';
import type { Node } from './plan/graph.js';
import type { Plan } from './plan/plan.js';
import type { Blocker, StartRequest, StartValues } from './start/start-request.js';

/** A start as far as it has been checked. For a retry or a restart, its values are those of the run. */
export interface Intended extends Pick<StartRequest, 'process' | 'entity' | 'caller'> {
  plan: Plan;
  values: StartValues;
  /** Missing where the values cannot be changed. */
  spelling?: StartRequest['spelling'];
  /** The elements that a retry keeps. */
  done?: string[];
}

export interface Step {
  state: Execution;
  node: Node;
  redactor: Redactor;
}

/** What the libraries after this one add to the engine. They fill it in before the first call. */
export class Extensions {
  /** Readiness, a start and a new attempt all ask each. They read the views alone. */
  readonly startChecks: ((start: Intended) => Blocker[])[] = [];
  performAgent!: (job: Job, step: Step) => Promise<Outcome>;
  /** It gives no outcome where the work is to be taken up anew. */
  performPlan!: (action: Action, state: Execution) => Promise<Outcome | undefined>;
  /** Why a response that a person gives for the action will not do, if it will not. */
  misfitOf: (action: Action, response: JsonObject | undefined) => string | undefined = () => undefined;
  /** The folder that the run's commands and agents work in, where it has one. A Refusal fails the step. */
  directoryOf: (run: string) => string | undefined = () => undefined;
}
