import type { Element } from '#catalog/process-definitions';
import type { Node } from './graph.js';
import { actionOf } from './plan.js';
import type { Plan } from './plan.js';

const NEEDS = ['none', 'conditional', 'required'] as const;
export type ModelNeed = (typeof NEEDS)[number];

export const mostOf = (needs: ModelNeed[]): ModelNeed => NEEDS.findLast((need) => needs.includes(need)) ?? 'none';

function runsOnce({ count, over, repair }: Element): boolean {
  return repair !== undefined || (typeof count === 'number' && count > 0) || (Array.isArray(over) && over.length > 0);
}

function canBeOvertaken(node: Node): boolean {
  for (let join = node.absorbedBy; join; join = join.absorbedBy) if (join.element.join === 'any') return true;
  return false;
}

/** The nodes of a scope that are reached whatever its gateways choose. */
function surelyReached(scope: Node[]): Set<Node> {
  const [sure, followFork] = [new Set(scope.slice(0, 1)), new Set<Node>()];
  /** Whether a run that is at the node's fork must come to it from one of these. */
  function arrives(node: Node, sources: Node[]): boolean {
    const leading = new Set<Node>();
    for (const from of scope.slice(scope.indexOf(node.fork!), scope.indexOf(node)).toReversed()) {
      const leads = (to: Node): boolean =>
        to === node ? sources.includes(from) : leading.has(to) && (to.element.join !== 'all' || followFork.has(to));
      const open = new Set(from.after.filter(leads).map(({ id }) => id));
      const { cases = [], next = [] } = from.element;
      if (cases.every((branch) => open.has(branch.next)) && next.some((id) => open.has(id))) leading.add(from);
    }
    return leading.has(node.fork!);
  }
  for (const node of scope.slice(1)) {
    const awaited = node.element.join === 'all' ? node.before.map((from) => [from]) : [node.before];
    if (awaited.every((sources) => arrives(node, sources))) followFork.add(node);
    if (followFork.has(node) && sure.has(node.fork!)) sure.add(node);
  }
  return sure;
}

/** By element, whether a run needs a model for it, provided that no step fails and none is skipped. */
export function modelNeeds(plan: Plan): Map<string, ModelNeed> {
  const needs = new Map<string, ModelNeed>();
  const hasAgents = plan.actions.some(({ type }) => type === 'agent');
  function visit(scope: Node[], isEntered: boolean): ModelNeed {
    const reached = isEntered ? surelyReached(scope) : new Set<Node>();
    for (const node of scope) {
      const isSure = reached.has(node) && !canBeOvertaken(node);
      if (actionOf(plan, node)?.type === 'agent') needs.set(node.id, isSure ? 'required' : 'conditional');
      else needs.set(node.id, visit(node.body, isSure && runsOnce(node.element)));
    }
    return mostOf(scope.map(({ id }) => needs.get(id)!));
  }
  visit(plan.top, hasAgents);
  return needs;
}
