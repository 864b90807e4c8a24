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

function isFatal(state: Execution, node: Node): boolean {
  const status = state.steps.get(node.id)?.status;
  return isStepFailure(status) && !survives(node, status);
}

/** Whether a failure ends the scope. One inside a loop counts while the loop still waits for its other effects. */
export function isFailing(state: Execution, scope: Node[]): boolean {
  return scope.some((node) =>
    node.body.length > 0 && state.steps.get(node.id)?.phase === 'looping'
      ? !survives(node, 'Failed') && isFailing(state, node.body)
      : isFatal(state, node),
  );
}

/**
 * An error element or a join fails because of steps before it that were let through. These are the nearest such steps
 * on the paths that the run took, and where those were only clearing up, the ones before them.
 */
function failuresBehind(state: Execution, node: Node): Node[] {
  if (node.element.type !== 'error' && node.element.type !== 'parallel') return [];
  const failed = new Set<Node>();
  const walked = new Set([node]);
  for (const to of walked) {
    const { join, on } = to.element;
    const isWon = join === 'any' && on !== 'ending' && state.steps.get(to.id)?.status === 'Success';
    for (const from of to.before) {
      const { status, route } = state.steps.get(from.id) ?? {};
      const counts = isStepFailure(status) && (!from.element.tolerateFailure || handles(to, status));
      if ((route && !route.includes(to.id)) || (isWon && (counts || status === undefined))) continue;
      if (counts) failed.add(from);
      if (!counts || from.doomed || from.element.type === 'parallel') walked.add(from);
    }
  }
  return [...failed];
}

/** The step where the failure that ends the scope began, if one does. */
export function firstCause(state: Execution, scope: Node[]): Node | undefined {
  const innermost = (node: Node): Node => firstCause(state, node.body) ?? node;
  const orderOf = ({ id }: Node): number => state.steps.get(id)!.endedAfter!;
  return scope
    .filter((node) => isFatal(state, node))
    .flatMap((node) => [node, ...failuresBehind(state, node)].map(innermost))
    .toSorted((a, b) => orderOf(a) - orderOf(b))[0];
}

export function finished(
  state: Execution,
  node: Node,
  status: EndedStepStatus,
  rest: Partial<Finished> = {},
): Finished {
  const tolerated = isStepFailure(status) && survives(node, status);
  const effectUnknown = status !== 'Success' && state.steps.get(node.id)?.effectUnknown;
  const facts = { ...(tolerated && { tolerated }), ...(effectUnknown && { effectUnknown }), ...rest };
  return { type: 'StepFinished', ...stepFields(state, node), status, ...facts };
}

/** The steps that a retry does again: those that failed the run or were cut off, and what followed from a failure. */
export function stepsToRedo(state: Execution, scope: Node[] = state.plan.top): string[] {
  const statusOf = ({ id }: Node): EndedStepStatus | undefined => state.steps.get(id)?.status;
  const broken = scope.filter((node) => statusOf(node) === 'Cancelled' || isFatal(state, node));
  const behind = broken.flatMap((node) => failuresBehind(state, node));
  const redo = new Set([...broken, ...behind, ...reach(behind, 'after')]);
  // A step that was never begun has no state to clear, and one left over from an earlier retry keeps its own.
  const begun = [...redo].filter((node) => statusOf(node) !== undefined);
  return begun.flatMap((node) => [node.id, ...(statusOf(node) === 'Success' ? [] : stepsToRedo(state, node.body))]);
}
