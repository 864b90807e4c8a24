import { isStepFailure } from '#runs/statuses';
import type { Node } from '../plan/graph.js';
import type { Execution } from './execution.js';
import { handles } from './failures.js';

/**
 * What comes along an edge. A branch that was not taken is `dead`, and that is passed on too, so that whatever lies
 * after it knows not to wait. `failed` travels as far as the join that goes on without the branch.
 */
export type Signal = 'pending' | 'live' | 'dead' | 'failed';

/** `passed` holds the signal of each node before this one that has not begun. */
export function signalFrom(state: Execution, from: Node, to: Node, passed: Map<Node, Signal>): Signal {
  const { status, route } = state.steps.get(from.id) ?? {};
  if (status === undefined) return passed.get(from) ?? 'pending';
  if (status === 'Cancelled' || (route && !route.includes(to.id))) return 'dead';
  if (!isStepFailure(status) || from.element.tolerateFailure || handles(to, status)) return 'live';
  return from.after.some((next) => handles(next, status)) && !from.absorbedBy ? 'dead' : 'failed';
}

/** What the signals on a node's incoming edges mean for it. */
export function arrival(state: Execution, node: Node, incoming: Signal[], passed: Map<Node, Signal>): Signal {
  const { join, on } = node.element;
  // A failure from before the fork is not the ending of a branch.
  const forgives =
    on === 'ending' && node.fork!.after.some((to) => signalFrom(state, node.fork!, to, passed) === 'live');
  const signals = forgives ? incoming.map((signal) => (signal === 'failed' ? 'live' : signal)) : incoming;
  if (signals.length === 0 || (join === 'any' && signals.includes('live'))) return 'live';
  if (signals.includes('pending')) return 'pending';
  if (signals.includes('failed')) return 'failed';
  return (join === 'all' ? !signals.includes('dead') : signals.includes('live')) ? 'live' : 'dead';
}

/** Whether the node is on a branch that a join has already gone on without. */
export function isOvertaken(state: Execution, node: Node): boolean {
  for (let join = node.absorbedBy; join; join = join.absorbedBy) {
    if (join.element.join === 'any' && state.steps.has(join.id)) return true;
  }
  return false;
}
