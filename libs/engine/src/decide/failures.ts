import type { EngineEvent } from '#runs/engine-events';
import { isStepFailure } from '#runs/statuses';
import type { EndedStepStatus } from '#runs/statuses';
import { reach } from '../plan/graph.js';
import type { Node } from '../plan/graph.js';
import { stepFields } from './execution.js';
import type { Execution } from './execution.js';

export type Finished = EngineEvent & { type: 'StepFinished' };

export function statusFits(wanted: string[] | undefined, status: EndedStepStatus | undefined): boolean {
  return wanted?.some((one) => one === status || (one === 'Failed' && status === 'Timeout')) ?? false;
}

/** Whether the gateway has a case for this ending of the step before it. */
export function handles({ element }: Node, status: EndedStepStatus | undefined): boolean {
  return element.cases?.some((branch) => statusFits(branch.status, status)) ?? false;
}

/** Whether the run goes on after the node has failed like this. */
export function survives(node: Node, status: EndedStepStatus | undefined): boolean {
  return (
    Boolean(node.element.tolerateFailure) ||
    node.absorbedBy !== undefined ||
    node.after.some((next) => handles(next, status))
  );
}

/** The failed node of the scope that ends it, if there is one. */
export function fatalIn(state: Execution, scope: Node[]): Node | undefined {
  return scope.find((node) => {
    const status = state.steps.get(node.id)?.status;
    return isStepFailure(status) && !survives(node, status);
  });
}

/** An error element or a join fails because of steps before it that were let through. These are those steps. */
export function failuresBehind(state: Execution, node: Node): Node[] {
  if (node.element.type !== 'error' && node.element.type !== 'parallel') return [];
  const failed = [...reach([node], 'before')].filter(
    ({ id, element }) => isStepFailure(state.steps.get(id)?.status) && !element.tolerateFailure,
  );
  return [...state.steps.keys()].flatMap((id) => failed.filter((other) => other.id === id));
}

/** The step where the failure of this one began. */
export function firstCause(state: Execution, node: Node): Node {
  const earlier = fatalIn(state, node.body) ?? failuresBehind(state, node)[0];
  return earlier ? firstCause(state, earlier) : node;
}

export function finished(
  state: Execution,
  node: Node,
  status: EndedStepStatus,
  rest: Partial<Finished> = {},
): Finished {
  const tolerated = isStepFailure(status) && survives(node, status);
  return { type: 'StepFinished', ...stepFields(state, node), status, ...(tolerated && { tolerated }), ...rest };
}

/** The steps that a retry does again: those that failed the run or were cut off, and what followed from a failure. */
export function stepsToRedo(state: Execution, scope: Node[] = state.plan.top): string[] {
  const statusOf = ({ id }: Node): EndedStepStatus | undefined => state.steps.get(id)?.status;
  const broken = scope.filter(
    (node) => statusOf(node) === 'Cancelled' || (isStepFailure(statusOf(node)) && !survives(node, statusOf(node))),
  );
  const behind = broken.flatMap((node) => failuresBehind(state, node));
  const redo = new Set([...broken, ...behind, ...reach(behind, 'after')]);
  // A step that was never begun has no state to clear, and one left over from an earlier retry keeps its own.
  const begun = [...redo].filter((node) => statusOf(node) !== undefined);
  return begun.flatMap((node) => [node.id, ...(statusOf(node) === 'Success' ? [] : stepsToRedo(state, node.body))]);
}
