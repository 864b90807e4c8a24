import { compareText } from '#runs/state/final-of';
import type { EndedStepStatus } from '#runs/statuses';
import { podMessage } from '../kubernetes/status.js';
import { hasFailed, lastTryOf } from './nodes.js';
import type { Node } from './nodes.js';

export const SHUTDOWN = /workflow shutdown with strategy|Stopped with strategy/i;
export const DEADLINE =
  /exceeded its deadline|longer than the specified deadline|exceeded workflow deadline|Max duration limit exceeded|^timeout$/i;
/** How a pod that was told to stop reports it, where the controller did not get there first. */
const SIGNALLED = /^(?:terminated|(?:\S+: )?(?:Error \(|failed with )exit code 1(?:43|37)\)?)$/;
const POINTS_ON = /^(?:child '.*' (?:failed|errored)|No more retries left)$/;

/** What a message says of the cause. One that only points to another node says nothing. */
export function reasonIn(message: string | undefined): string | undefined {
  return POINTS_ON.test(message ?? '') ? undefined : podMessage(message?.replace(/^main: /, ''));
}

/** Why each failed node failed, and what that makes of its status. */
export class Outcomes {
  private readonly causes = new Map<Node, Node>();

  constructor(
    nodes: Node[],
    readonly handled: Set<Node>,
    private readonly stopped: boolean,
  ) {
    for (const node of nodes.toReversed().filter(hasFailed)) {
      const last = lastTryOf(node);
      const suspects = last ? [last] : node.parts;
      // With a reason of its own, a node did not fail for what it carried on from.
      const explained = !handled.has(node) && reasonIn(node.message) !== undefined;
      const inner = this.firstCause(explained ? suspects.filter((part) => !handled.has(part)) : suspects);
      this.causes.set(node, inner ?? node);
    }
  }

  /** The innermost first failure in these nodes. Last come those that were stopped, then hooks, then those handled. */
  firstCause(nodes: Node[]): Node | undefined {
    const rank = (node: Node): number =>
      4 * Number(this.handled.has(node)) + 2 * Number(node.isHook) + Number(this.statusOf(node) === 'Cancelled');
    const endOf = (node: Node): string => this.causes.get(node)!.finishedAt ?? node.finishedAt ?? '~';
    const [first] = nodes
      .filter(hasFailed)
      .toSorted((a, b) => rank(a) - rank(b) || compareText(endOf(a), endOf(b)) || compareText(a.name, b.name));
    return first && this.causes.get(first);
  }

  isOwnCause(node: Node): boolean {
    return this.causes.get(node) === node;
  }

  /** Undefined while the node has not ended. */
  statusOf(node: Node): EndedStepStatus | undefined {
    if (node.phase === 'Succeeded') return 'Success';
    if (node.phase === 'Skipped' || node.phase === 'Omitted') return 'Skipped';
    const cause = this.causes.get(node);
    if (!cause) return undefined;
    const { message = '' } = cause;
    if (SHUTDOWN.test(message) || (this.stopped && SIGNALLED.test(message))) return 'Cancelled';
    return cause === node && DEADLINE.test(message) ? 'Timeout' : 'Failed';
  }
}
